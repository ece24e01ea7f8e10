//! What is known of the Argo CD installations in a cluster. Each is identified by its namespace.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use super::markers::INSTANCE_LABEL;

pub const GROUP: &str = "argoproj.io";
pub const APPLICATION: &str = "Application";

/// The uid of each Application, by namespace and name.
pub type Apps = BTreeMap<(String, String), String>;

#[derive(Debug, Default, Clone)]
pub struct ArgoCd {
    pub settings: Arc<BTreeMap<String, Settings>>,
    /// The major version of each application controller, where its image says.
    pub versions: Arc<BTreeMap<String, u32>>,
    /// The installations that diff every app on the server side.
    pub server_side_diff: Arc<BTreeSet<String>>,
    /// `None` until they have been listed.
    pub apps: Option<Arc<Apps>>,
    /// The apps that sync with `RespectIgnoreDifferences=true`, by namespace and name.
    pub respecting_ignores: Arc<BTreeSet<(String, String)>>,
}

/// From `argocd-cm`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// `None` where the version's default applies.
    tracks_by_label: Option<bool>,
    label_key: String,
    /// From the label that Argo CD's Helm chart sets.
    version: Option<u32>,
    /// `ignoreResourceStatusField` of `resource.compareoptions`.
    ignored_status: Option<Value>,
}

impl Settings {
    pub fn new(data: &Value, version_label: Option<&str>) -> Self {
        let get = |key: &str| data[key].as_str().filter(|value| !value.is_empty());
        Self {
            tracks_by_label: match get("application.resourceTrackingMethod") {
                Some("label") => Some(true),
                Some("annotation" | "annotation+label") => Some(false),
                _ => None,
            },
            label_key: get("application.instanceLabelKey").unwrap_or(INSTANCE_LABEL).to_owned(),
            version: version_label.and_then(major_version),
            ignored_status: get("resource.compareoptions")
                .and_then(|yaml| serde_saphyr::from_str::<Value>(yaml).ok())
                .and_then(|options| options.get("ignoreResourceStatusField").cloned()),
        }
    }
}

/// The major version in a tag such as `v3.1.2`. A tag of any other form says nothing.
pub fn major_version(tag: &str) -> Option<u32> {
    let mut parts = tag.strip_prefix('v').unwrap_or(tag).splitn(3, '.');
    let (major, minor, _patch) = (parts.next()?, parts.next()?, parts.next()?);
    minor.parse::<u32>().and(major.parse()).ok().filter(|&major| major < 10)
}

impl ArgoCd {
    pub fn is_known(&self) -> bool {
        !self.settings.is_empty()
    }

    /// The namespace and label key of each installation that tracks by label. That was the default up
    /// to 2.14, and is assumed of an unknown version.
    pub fn label_trackers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().filter_map(|(namespace, settings)| {
            let version = self.versions.get(namespace).copied().or(settings.version);
            let by_label = settings.tracks_by_label.unwrap_or(version.is_none_or(|major| major < 3));
            by_label.then_some((namespace.as_str(), settings.label_key.as_str()))
        })
    }

    /// Whether the installation in `namespace` has the app that a marker names. Until apps are known, it may.
    pub fn may_have_app(&self, namespace: &str, instance: &str) -> bool {
        self.apps.as_ref().is_none_or(|apps| apps.contains_key(&key(namespace, instance)))
    }

    /// The namespace, name and uid of the app that a marker names.
    pub fn find_app(&self, instance: &str) -> Option<(&str, &str, &str)> {
        let apps = self.apps.as_ref()?;
        let ((namespace, name), uid) =
            self.settings.keys().find_map(|home| apps.get_key_value(&key(home, instance)))?;
        Some((namespace, name, uid))
    }

    /// Whether the app that a marker names syncs with `RespectIgnoreDifferences=true`. `None` for an unknown app.
    pub fn respects_ignores(&self, instance: &str) -> Option<bool> {
        let (namespace, name, _) = self.find_app(instance)?;
        Some(self.respecting_ignores.contains(&(namespace.to_owned(), name.to_owned())))
    }

    /// Whether the installation that has this app is known to compare a CRD's status. None does by default.
    pub fn compares_crd_status(&self, instance: Option<&str>) -> bool {
        let has_app = |namespace: &str| instance.is_none_or(|instance| self.may_have_app(namespace, instance));
        let compares = |(namespace, settings): (&String, &Settings)| match &settings.ignored_status {
            Some(Value::Bool(false)) => true,
            // Argo CD 2 does not know `none`, and falls back to its default.
            Some(value) if value == "none" => self.versions.get(namespace).copied().or(settings.version) != Some(2),
            Some(value) => value == "off" || value == "false",
            None => false,
        };
        let mut candidates = self.settings.iter().filter(|(namespace, _)| has_app(namespace)).peekable();
        candidates.peek().is_some() && candidates.all(compares)
    }

    /// Whether an app in `namespace` is diffed on the server side without asking for it.
    pub fn diffs_server_side(&self, namespace: &str) -> bool {
        if self.settings.contains_key(namespace) {
            self.server_side_diff.contains(namespace)
        } else {
            !self.server_side_diff.is_empty()
        }
    }
}

/// An app outside its installation's namespace is named `<namespace>_<name>`.
fn key(home: &str, instance: &str) -> (String, String) {
    let (namespace, name) = instance.split_once('_').unwrap_or((home, instance));
    (namespace.to_owned(), name.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_crds_status_is_compared_only_on_request() {
        for (options, tag, compares) in [
            ("", "v2.14.21", false),
            ("ignoreResourceStatusField: crd", "v3.5.1", false),
            ("ignoreResourceStatusField: none", "v2.14.21", false),
            ("ignoreResourceStatusField: none", "v3.5.1", true),
            ("ignoreResourceStatusField: off", "v2.14.21", true),
            ("ignoreResourceStatusField: 'off'", "v3.5.1", true),
            ("[", "v3.5.1", false),
        ] {
            let settings = Settings::new(&json!({"resource.compareoptions": options}), Some(tag));
            let argocd = ArgoCd { settings: Arc::new([("argocd".to_owned(), settings)].into()), ..ArgoCd::default() };
            assert_eq!(argocd.compares_crd_status(Some("shop")), compares, "{options} {tag}");
        }
        assert!(!ArgoCd::default().compares_crd_status(None));
    }

    #[test]
    fn the_default_method_follows_the_version() {
        for (method, tag, by_label) in [
            ("", "v2.14.21", true),
            ("", "v3.0.0-rc1", false),
            ("", "latest", true),
            ("", "2025.01.02", true),
            ("label", "v3.5.1", true),
            ("annotation+label", "v2.9.0", false),
        ] {
            let settings = Settings::new(&json!({"application.resourceTrackingMethod": method}), Some(tag));
            let argocd = ArgoCd { settings: Arc::new([("argocd".to_owned(), settings)].into()), ..ArgoCd::default() };
            assert_eq!(argocd.label_trackers().count(), usize::from(by_label), "{method} {tag}");
        }
    }
}

//! What is known of the Argo CD installations in a cluster. Each is identified by its namespace.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Value, json};

use super::customizations;
use crate::{
    gitops::{
        app::App,
        ignore::IgnoreRule,
        table::{Listing, Table},
    },
    model::{app::AppRef, object::Identity},
};

pub const GROUP: &str = "argoproj.io";
pub const APPLICATION: &str = "Application";

/// Argo CD's default tracking label up to 2.14. Helm charts and operators use it too.
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

/// Each table is by namespace and name.
#[derive(Default)]
pub struct Installations {
    pub settings: Table<InstallationSettings>,
    /// The major version of each application controller, where its image says.
    pub versions: Table<u32>,
    /// A row for each installation that diffs every app on the server side.
    pub server_side_diff: Table<()>,
    pub apps: Table<App>,
}

/// From `argocd-cm`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InstallationSettings {
    /// `None` where the version's default applies.
    tracks_by_label: Option<bool>,
    label_key: String,
    /// From the label that Argo CD's Helm chart sets.
    version: Option<u32>,
    /// `ignoreResourceStatusField` of `resource.compareoptions`.
    ignored_status: Option<Value>,
    /// What every app of this installation ignores.
    ignore_rules: Vec<IgnoreRule>,
}

/// How one installation compares its apps.
#[derive(Default)]
pub struct Comparison {
    pub ignore_rules: Vec<IgnoreRule>,
    pub compares_status: bool,
    pub compares_crd_status: bool,
    pub is_server_side: bool,
}

impl InstallationSettings {
    pub fn new(data: &Value, version_label: Option<&str>) -> Self {
        let get = |key: &str| data[key].as_str().filter(|value| !value.is_empty());
        let compare_options = customizations::parse(&data["resource.compareoptions"]);
        Self {
            tracks_by_label: match get("application.resourceTrackingMethod") {
                Some("label") => Some(true),
                Some("annotation" | "annotation+label") => Some(false),
                _ => None,
            },
            label_key: get("application.instanceLabelKey").unwrap_or(INSTANCE_LABEL).to_owned(),
            version: version_label.and_then(major_version),
            ignored_status: compare_options.get("ignoreResourceStatusField").cloned(),
            ignore_rules: customizations::ignore_rules(data, &compare_options),
        }
    }
}

/// The major version in a tag such as `v3.1.2`. A tag of any other form says nothing.
pub fn major_version(tag: &str) -> Option<u32> {
    let mut parts = tag.strip_prefix('v').unwrap_or(tag).splitn(3, '.');
    let (major, minor, _patch) = (parts.next()?, parts.next()?, parts.next()?);
    minor.parse::<u32>().and(major.parse()).ok().filter(|&major| major < 10)
}

impl Installations {
    pub fn listings(&self) -> [Listing; 4] {
        [self.settings.listing(), self.versions.listing(), self.server_side_diff.listing(), self.apps.listing()]
    }

    pub fn is_known(&self) -> bool {
        !self.settings.is_empty()
    }

    /// The namespace and label key of each installation that tracks by label. That was the default up
    /// to 2.14, and is assumed of an unknown version.
    pub fn label_trackers(&self) -> Vec<(String, String)> {
        let tracks_by_label = |(home, settings): &(String, Arc<InstallationSettings>)| {
            settings.tracks_by_label.unwrap_or_else(|| self.version(home, settings).is_none_or(|major| major < 3))
        };
        let trackers = self.settings.all().into_iter().filter(tracks_by_label);
        trackers.map(|(home, settings)| (home, settings.label_key.clone())).collect()
    }

    /// Whether the installation in the namespace `home` has this app. Until apps are known, it may.
    pub fn may_have_app(&self, home: &str, app: &AppRef) -> bool {
        !self.apps.has_listed() || self.apps.get(namespace_of(app, home), &app.name).is_some()
    }

    /// The Application that an object's tracking names, with its namespace.
    pub fn find_app(&self, app: &AppRef) -> Option<(String, Arc<App>)> {
        self.settings.all().iter().find_map(|(home, _)| {
            let namespace = namespace_of(app, home);
            Some((namespace.to_owned(), self.apps.get(namespace, &app.name)?))
        })
    }

    /// What `argocd-cm` has every app ignore, in the installations that have this app.
    pub fn shared_ignore_rules(&self, app: &AppRef) -> Vec<IgnoreRule> {
        let homes = self.settings.all().into_iter().filter(|(home, _)| self.may_have_app(home, app));
        homes.flat_map(|(_, settings)| settings.ignore_rules.clone()).collect()
    }

    /// The distinct rules of every app and of every `argocd-cm`, as far as they may concern this object.
    pub fn every_ignore_rule(&self, id: &Identity<'_>) -> Vec<IgnoreRule> {
        let (apps, settings) = (self.apps.all(), self.settings.all());
        let of_apps = apps.iter().flat_map(|(_, app)| &app.ignore_rules);
        let all = of_apps.chain(settings.iter().flat_map(|(_, settings)| &settings.ignore_rules));
        let distinct: HashSet<_> = all.filter(|rule| rule.may_concern(id)).collect();
        distinct.into_iter().cloned().collect()
    }

    /// Whether the installation that has this app is known to compare a CRD's status. None does by default.
    pub fn compares_crd_status(&self, app: Option<&AppRef>) -> bool {
        let mut candidates = self.settings.all();
        candidates.retain(|(home, _)| app.is_none_or(|app| self.may_have_app(home, app)));
        !candidates.is_empty() && candidates.iter().all(|(home, settings)| self.compares_every_status(home, settings))
    }

    fn compares_every_status(&self, home: &str, settings: &InstallationSettings) -> bool {
        match &settings.ignored_status {
            Some(Value::Bool(false)) => true,
            // Argo CD 2 does not know `none`, and falls back to its default.
            Some(value) if value == "none" => self.version(home, settings) != Some(2),
            Some(value) => value == "off" || value == "false",
            None => false,
        }
    }

    /// Whether Argo CD runs in this namespace, or is not known to run in any other.
    pub fn may_be_home(&self, namespace: &str) -> bool {
        !self.is_known() || !self.settings.within(namespace).is_empty()
    }

    /// For an app in `namespace`. With no installation in sight, it is that of Argo CD 3's defaults.
    pub fn comparison(&self, namespace: &str) -> Comparison {
        let all = self.settings.all();
        let Some((home, settings)) = all.iter().find(|(home, _)| home == namespace).or(all.first()) else {
            return Comparison::default();
        };
        let is_version_2 = self.version(home, settings) == Some(2);
        let mut ignore_rules = settings.ignore_rules.clone();
        if is_version_2 {
            let built_in = json!({"jsonPointers": ["/spec/preserveUnknownFields"]});
            ignore_rules.push(IgnoreRule::of_argocd_kind(
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                &built_in,
            ));
        }
        let compares_crd_status = self.compares_every_status(home, settings);
        let spares_only_crds = match settings.ignored_status.as_ref().and_then(Value::as_str) {
            Some("crd") => true,
            Some("all") => false,
            _ => is_version_2,
        };
        Comparison {
            ignore_rules,
            compares_status: compares_crd_status || spares_only_crds,
            compares_crd_status,
            is_server_side: self.diffs_server_side(namespace),
        }
    }

    /// Whether an app in `namespace` is diffed on the server side without asking for it.
    pub fn diffs_server_side(&self, namespace: &str) -> bool {
        if self.settings.within(namespace).is_empty() {
            !self.server_side_diff.is_empty()
        } else {
            !self.server_side_diff.within(namespace).is_empty()
        }
    }

    fn version(&self, home: &str, settings: &InstallationSettings) -> Option<u32> {
        self.versions.within(home).last().map(|major| **major).or(settings.version)
    }
}

fn namespace_of<'a>(app: &'a AppRef, home: &'a str) -> &'a str {
    if app.namespace.is_empty() { home } else { &app.namespace }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(settings: InstallationSettings) -> Installations {
        let argocd = Installations::default();
        argocd.settings.set(("argocd".to_owned(), "argocd-cm".to_owned()), Some(settings));
        argocd
    }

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
            let settings = InstallationSettings::new(&json!({"resource.compareoptions": options}), Some(tag));
            let argocd = installed(settings);
            assert_eq!(argocd.compares_crd_status(Some(&AppRef::of_argocd("shop"))), compares, "{options} {tag}");
        }
        assert!(!Installations::default().compares_crd_status(None));
    }

    #[test]
    fn the_status_of_other_kinds_is_compared_by_version() {
        for (options, tag, compares) in [
            ("", "v2.14.21", true),
            ("", "v3.5.1", false),
            ("ignoreResourceStatusField: all", "v2.14.21", false),
            ("ignoreResourceStatusField: crd", "v3.5.1", true),
        ] {
            let settings = InstallationSettings::new(&json!({"resource.compareoptions": options}), Some(tag));
            assert_eq!(installed(settings).comparison("argocd").compares_status, compares, "{options} {tag}");
        }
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
            let settings = InstallationSettings::new(&json!({"application.resourceTrackingMethod": method}), Some(tag));
            let argocd = installed(settings);
            assert_eq!(argocd.label_trackers().len(), usize::from(by_label), "{method} {tag}");
        }
    }
}

//! The configuration file. `docs/configuration.md` describes every key.

mod exemptions;
mod rules;
mod writers;

use std::path::{Path, PathBuf};

pub use exemptions::Exemptions;
pub use rules::{Action, Generator, Remedy, RuleId, Rules, Stubs};
use serde::Deserialize;
pub use writers::Writers;

use crate::{json::null_as_default, text};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub observe: bool,
    #[serde(deserialize_with = "null_as_default")]
    pub rules: Rules,
    #[serde(deserialize_with = "null_as_default")]
    pub exemptions: Exemptions,
    #[serde(deserialize_with = "null_as_default")]
    pub argocd: ArgoCd,
    #[serde(deserialize_with = "null_as_default")]
    pub writers: Writers,
}

/// An API group; empty for the core group.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Group(pub String);

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ArgoCd {
    pub discover: bool,
    pub tracking_method: TrackingMethod,
    pub instance_label_key: String,
    pub server_side_diff: bool,
}

impl Default for ArgoCd {
    fn default() -> Self {
        Self {
            discover: true,
            tracking_method: TrackingMethod::Auto,
            instance_label_key: String::new(),
            server_side_diff: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrackingMethod {
    Auto,
    Label,
    #[serde(alias = "annotation+label")]
    Annotation,
}

#[derive(Debug, thiserror::Error)]
#[error("configuration {}: {cause}", path.display())]
pub struct LoadError {
    path: PathBuf,
    cause: String,
}

impl Config {
    /// Reads the file, or gives the defaults when there is none.
    pub fn load(path: Option<&Path>) -> Result<Self, LoadError> {
        let Some(path) = path else {
            return Ok(Self::default());
        };
        let read = || {
            let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
            Self::parse(&text::decode(&bytes).map_err(|error| error.to_string())?)
        };
        read().map_err(|cause| LoadError { path: path.to_owned(), cause })
    }

    pub fn parse(yaml: &str) -> Result<Self, String> {
        let mut track = serde_path_to_error::Track::new();
        let parsed = serde_saphyr::with_deserializer_from_str(yaml, |yaml| {
            Option::<Self>::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track))
        });
        parsed.map(Option::unwrap_or_default).map_err(|error| {
            let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let key = track.path();
            match key.iter().next() {
                Some(_) => format!("{}: {cause}", text::inline(&key.to_string())),
                None => cause,
            }
        })
    }

    /// What a rule does, with `observe` taken into account.
    pub fn action(&self, rule: RuleId) -> Action {
        match self.rules.action(rule) {
            Action::Deny | Action::Fix if self.observe => Action::Warn,
            action => action,
        }
    }
}

impl TryFrom<String> for Group {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['/', '*']) || text == "v1" || text == "core" {
            return Err("expected an API group with no version, such as `apps`, or \"\" for the core group");
        }
        Ok(Self(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_files_and_sections_are_the_defaults() {
        for yaml in ["", "# nothing\n", "---\n", "rules:\nexemptions:\n  users:\n", "{}"] {
            let config = Config::parse(yaml).unwrap();
            assert_eq!(config.action(RuleId::StatusInManifest), Action::Deny, "{yaml:?}");
            assert_eq!(config.action(RuleId::CopiedTracking), Action::Fix, "{yaml:?}");
        }
    }

    #[test]
    fn off_survives_yaml_that_reads_it_as_false() {
        for word in ["off", "'off'", "false"] {
            let config = Config::parse(&format!("rules: {{copied-tracking: {{action: {word}}}}}"));
            assert_eq!(config.unwrap().action(RuleId::CopiedTracking), Action::Off);
        }
    }

    #[test]
    fn observe_turns_deny_and_fix_into_warn() {
        let yaml = "observe: true\nrules: {namespace-on-cluster-scoped: {action: off}}";
        let config = Config::parse(yaml).unwrap();
        assert_eq!(config.action(RuleId::StatusInManifest), Action::Warn);
        assert_eq!(config.action(RuleId::CopiedTracking), Action::Warn);
        assert_eq!(config.action(RuleId::NamespaceOnClusterScoped), Action::Off);
    }

    #[test]
    fn errors_name_the_key_the_line_and_what_was_expected() {
        for (yaml, parts) in [
            ("observe: true\nobsrve: 1", ["obsrve", "line 2", "observe"]),
            ("rules:\n  copied-traking: {}", ["copied-traking", "line 2", "copied-tracking"]),
            ("rules:\n  status-in-manifest:\n    action: fix", ["rules.status-in-manifest.action", "line 3", "deny"]),
            ("\nobserve: maybe", ["observe", "line 2", "bool"]),
            ("exemptions:\n  users: [a, 'b*c']", ["exemptions.users[1]", "line 2", "prefix"]),
            ("exemptions:\n  kinds:\n  - group: apps/v1", ["exemptions.kinds[0].group", "line 3", "no version"]),
            ("exemptions:\n  objects:\n  - {}", ["exemptions.objects", "line 3", "at least one"]),
            ("exemptions:\n  objects:\n  - rules: [statu]", ["exemptions.objects[0].rules", "line 3", "status-in"]),
            ("argocd:\n  trackingMethod: labels", ["argocd.trackingMethod", "line 2", "annotation"]),
        ] {
            let error = Config::parse(yaml).unwrap_err();
            assert!(parts.iter().all(|part| error.contains(part)), "{error}");
        }
    }
}

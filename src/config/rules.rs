//! The `rules` section: rule ids, their actions and their own settings.

use std::fmt;

use serde::Deserialize;

use super::Group;
use crate::json::null_as_default;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Fix,
    Warn,
    /// Helm reads a bare `off` as `false`.
    #[serde(alias = "false")]
    Off,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Fix => "fix",
            Self::Warn => "warn",
            Self::Off => "off",
        }
    }
}

/// The actions of a rule that has no fix.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum NoFix {
    Deny,
    Warn,
    #[serde(alias = "false")]
    Off,
}

impl From<NoFix> for Action {
    fn from(action: NoFix) -> Self {
        match action {
            NoFix::Deny => Self::Deny,
            NoFix::Warn => Self::Warn,
            NoFix::Off => Self::Off,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plain<A> {
    action: Option<A>,
}

impl<A> Default for Plain<A> {
    fn default() -> Self {
        Self { action: None }
    }
}

/// Declares each rule once: its variant, its id, the type of its settings and its default action.
macro_rules! rules {
    ($($variant:ident $id:literal $vis:vis $field:ident: $settings:ty = $default:ident;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
        pub enum RuleId {
            $(#[serde(rename = $id)] $variant,)*
        }

        impl RuleId {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $id,)*
                }
            }
        }

        #[derive(Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Rules {
            $(#[serde(rename = $id, deserialize_with = "null_as_default")] $vis $field: $settings,)*
        }

        impl Rules {
            /// The configured action, before `observe`.
            pub fn action(&self, rule: RuleId) -> Action {
                match rule {
                    $(RuleId::$variant => self.$field.action.map_or(Action::$default, Action::from),)*
                }
            }
        }
    };
}

rules! {
    StatusInManifest "status-in-manifest" pub status_in_manifest: StatusInManifest = Deny;
    NamespaceOnClusterScoped "namespace-on-cluster-scoped" namespace_on_cluster_scoped: Plain<Action> = Fix;
    CopiedTracking "copied-tracking" pub copied_tracking: CopiedTracking = Fix;
    OversizedLastApplied "oversized-last-applied" oversized_last_applied: Plain<Action> = Fix;
    PrunedField "pruned-field" pruned_field: Plain<NoFix> = Warn;
    TwoOwners "two-owners" two_owners: Plain<NoFix> = Warn;
    DuplicateSync "duplicate-sync" duplicate_sync: Plain<NoFix> = Warn;
    ServerSideApplyDiff "server-side-apply-diff" server_side_apply_diff: Plain<Action> = Warn;
    DefaultInList "default-in-list" default_in_list: Plain<Action> = Fix;
    DroppedEmptyValue "dropped-empty-value" dropped_empty_value: Plain<Action> = Fix;
    ServerOwnedMetadata "server-owned-metadata" server_owned_metadata: Plain<Action> = Fix;
    AggregatedRoleRules "aggregated-role-rules" aggregated_role_rules: Plain<Action> = Fix;
    ReplicasWithAutoscaler "replicas-with-autoscaler" replicas_with_autoscaler: Plain<NoFix> = Warn;
    DuplicateObject "duplicate-object" duplicate_object: Plain<NoFix> = Warn;
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatusInManifest {
    action: Option<NoFix>,
    pub stubs: Stubs,
}

/// When to refuse the empty status that generators print on a CRD.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stubs {
    /// From kubectl, and from an Argo CD that compares a CRD's status.
    #[default]
    Auto,
    Deny,
    Warn,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CopiedTracking {
    action: Option<Action>,
    pub include_owned: bool,
    /// Further labels that only tracking uses.
    #[serde(deserialize_with = "null_as_default")]
    pub labels: Vec<String>,
    /// Further annotations that only tracking uses.
    #[serde(deserialize_with = "null_as_default")]
    pub annotations: Vec<String>,
    /// Consulted before the built-in catalogue.
    #[serde(deserialize_with = "null_as_default")]
    pub generators: Vec<Generator>,
}

/// What is safe on the objects of one generator. Every selector that is given must fit.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generator {
    pub group: Option<Group>,
    pub kind: Option<String>,
    /// A label key that the generator puts on its objects.
    pub label: Option<String>,
    pub remedy: Remedy,
    pub reason: Option<String>,
    pub cure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Strip,
    Shield,
    Warn,
}

//! When the API server must call the webhook, so that a rule can act.

/// One sort of write on which a rule may act. The chart's filters are made of these, narrowed to the rule's kinds.
#[cfg_attr(not(test), allow(dead_code, reason = "`make docs` alone reads it"))]
pub struct Trigger {
    pub by: By,
    /// A CEL condition on the request, as a Helm template. It may be wider than the rule, and never narrower.
    pub when: &'static str,
}

/// Whose writes are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    /// A field manager in `writers.appliers`.
    Appliers,
    /// An applier, or Argo CD at its other work.
    Git,
    /// Anybody who is no applier.
    Others,
}

pub const ALWAYS: &str = "true";

/// A client-side apply brings a new manifest.
pub const NEW_LAST_APPLIED: Trigger =
    Trigger { by: By::Git, when: r#"{{ include "driftgate.cel.lastAppliedChanged" . }}"# };

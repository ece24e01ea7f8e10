//! A finding on its way out of the request path, to become an Event.

use super::{request::Request, verdict::Decided};
use crate::{
    config::{Action, RuleId},
    text::inline,
};

#[derive(Debug, Hash)]
pub struct Report {
    pub rule: RuleId,
    pub action: Action,
    pub message: String,
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Empty for an object that is not stored yet.
    pub uid: String,
    pub app: Option<String>,
}

impl Report {
    pub(super) fn new(request: &Request<'_>, decided: &Decided) -> Self {
        let finding = &decided.finding;
        let id = request.identity();
        Self {
            rule: finding.rule,
            action: decided.action,
            message: format!("{} Written by {}.", decided.message(), inline(&request.user)),
            api_version: inline(format!("{}/{}", id.group, &*request.version).trim_start_matches('/')),
            kind: inline(id.kind),
            namespace: inline(id.namespace),
            name: inline(request.display_name()),
            uid: inline(request.old_object.as_ref().map_or("", |old| &old.metadata.uid)),
            app: finding.app.as_deref().map(inline),
        }
    }
}

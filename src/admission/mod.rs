//! The webhook's door: an AdmissionReview in, an answer out. No I/O but logs and metrics.

mod request;
mod response;
mod verdict;
mod writer;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use arc_swap::ArcSwap;
pub use request::NotAReview;
use request::{Parsed, Request};
use response::Response;
use verdict::Verdict;

use crate::{
    config::{Action, Config},
    facts::Facts,
    metrics::{Decision, ErrorKind, Metrics},
    text::inline,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Mutate,
    Validate,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

pub struct Webhook {
    pub config: Config,
    pub facts: Arc<ArcSwap<Facts>>,
    pub metrics: Arc<Metrics>,
}

impl Webhook {
    /// Answers one review. Whatever goes wrong once its uid is known, the write is admitted.
    pub fn answer(&self, phase: Phase, body: &[u8]) -> Result<Vec<u8>, NotAReview> {
        let started = Instant::now();
        let parsed = request::parse(body).inspect_err(|_| self.metrics.error(ErrorKind::BadRequest))?;
        let (answer, decision, operation) = match &parsed {
            Parsed::Whole(request) => {
                let judged = catch_unwind(AssertUnwindSafe(|| self.judge(phase, request)));
                let response =
                    judged.unwrap_or_else(|_| self.give_up(&request.uid, ErrorKind::Panic, "a rule panicked"));
                (response.to_json(), response.decision(), &*request.operation)
            }
            Parsed::Envelope { uid, operation, cause } => {
                let response = self.give_up(uid, ErrorKind::UnreadableObject, cause);
                (response.to_json(), Decision::Allowed, &**operation)
            }
        };
        self.metrics.review(phase.as_str(), operation, decision, started.elapsed());
        Ok(answer)
    }

    fn judge<'a>(&self, phase: Phase, request: &'a Request<'a>) -> Response<'a> {
        match verdict::reach(phase, request, &self.config, &self.facts.load()) {
            Ok(verdict) => {
                self.record(request, &verdict);
                Response::new(request, &verdict)
            }
            Err(cause) => {
                let id = request.identity();
                let cause = format!("{} {}/{}: {cause}", id.kind, id.namespace, id.name);
                self.give_up(&request.uid, ErrorKind::UnreadableObject, &cause)
            }
        }
    }

    fn give_up<'a>(&self, uid: &'a str, kind: ErrorKind, cause: &str) -> Response<'a> {
        self.metrics.error(kind);
        tracing::error!(uid = inline(uid), cause = inline(cause), "admitted without judging");
        Response::allow(uid)
    }

    fn record(&self, request: &Request<'_>, verdict: &Verdict) {
        let id = request.identity();
        for (finding, action) in &verdict.findings {
            self.metrics.finding(finding.rule, *action, &id);
            if *action == Action::Fix && request.old_object.is_some() && !request.is_dry_run() {
                self.metrics.fixed_update(finding.rule, &id);
            }
            tracing::info!(
                rule = finding.rule.as_str(),
                action = action.as_str(),
                operation = &*request.operation,
                group = inline(id.group),
                kind = inline(id.kind),
                namespace = inline(id.namespace),
                name = inline(request.display_name()),
                user = inline(&request.user_info.username),
                field_manager = inline(request.field_manager()),
                dry_run = request.is_dry_run(),
                path = inline(finding.path.as_str()),
                "{finding}"
            );
        }
    }
}

#[cfg(test)]
mod tests;

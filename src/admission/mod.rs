//! The webhook's door: an AdmissionReview in, an answer out. No I/O but logs and metrics.

#[cfg(any(test, fuzzing))]
pub mod invariants;
#[cfg(test)]
mod properties;
mod report;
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
pub use report::Report;
pub use request::NotAReview;
use request::{Parsed, Request};
use response::Response;
use tokio::sync::mpsc;
use verdict::Verdict;

use crate::{
    config::{Action, Config},
    facts::Facts,
    metrics::{Decision, ErrorKind, EventOutcome, Metrics},
    text::inline,
};

/// A dry run with this annotation gets a warning from each phase that it reaches.
pub const PROBE: &str = "driftgate.io/probe";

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

    pub fn probe_answer(self) -> String {
        format!("driftgate: /{} was reached", self.as_str())
    }
}

pub struct Webhook {
    pub config: Arc<Config>,
    /// Where findings go to become Events.
    pub reports: Option<mpsc::Sender<Report>>,
    pub facts: Arc<ArcSwap<Facts>>,
    pub metrics: Arc<Metrics>,
}

impl Webhook {
    pub fn new(config: Config, metrics: Arc<Metrics>) -> Self {
        Self { config: Arc::new(config), reports: None, facts: Arc::default(), metrics }
    }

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
                let response = self.give_up(uid, ErrorKind::UnreadableObject, &cause.to_string());
                (response.to_json(), Decision::Allowed, &**operation)
            }
        };
        self.metrics.review(phase.as_str(), operation, decision, started.elapsed());
        Ok(answer)
    }

    fn judge<'a>(&self, phase: Phase, request: &'a Request<'a>) -> Response<'a> {
        if request.dry_run && request.object.as_ref().is_some_and(|object| object.metadata.annotations.contains(PROBE))
        {
            return Response::warn(&request.uid, phase.probe_answer());
        }
        match verdict::reach(phase, request, &self.config, &self.facts.load()) {
            Ok(verdict) => {
                self.record(request, &verdict);
                Response::new(request, &verdict)
            }
            Err(cause) => {
                let cause = format!("{}: {cause}", request.identity());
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
            if *action == Action::Fix && request.old_object.is_some() && !request.dry_run {
                self.metrics.fixed_update(finding.rule, &id);
            }
            if let Some(reports) = self.reports.as_ref().filter(|_| !request.dry_run)
                && reports.try_send(Report::new(request, finding, *action)).is_err()
            {
                self.metrics.event(EventOutcome::Dropped);
            }
            tracing::info!(
                rule = finding.rule.as_str(),
                action = action.as_str(),
                operation = &*request.operation,
                group = inline(id.group),
                kind = inline(id.kind),
                namespace = inline(id.namespace),
                name = inline(request.display_name()),
                user = inline(&request.user),
                field_manager = inline(&request.field_manager),
                dry_run = request.dry_run,
                path = inline(finding.path.pointer().as_str()),
                "{finding}"
            );
        }
    }
}

#[cfg(test)]
mod tests;

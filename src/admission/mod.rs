//! The webhook's door: an AdmissionReview in, an answer out. No I/O but logs and metrics.

#[cfg(any(test, fuzzing))]
pub mod invariants;
#[cfg(test)]
mod properties;
mod report;
mod request;
mod response;
mod restore;
mod verdict;
mod writer;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
pub use report::Report;
pub use request::NotAReview;
use request::{Parsed, Request};
use response::Response;
use restore::RecentUpdates;
use tokio::sync::mpsc;
use verdict::{Decided, Verdict};

use crate::{
    config::{Action, Config},
    facts::Facts,
    metrics::{ErrorKind, EventOutcome, Metrics},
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
    recent_updates: RecentUpdates,
}

/// How long the CRD watch gets to catch up with the API server, before a refusal that rests on it is final.
const WATCH_LAG: Duration = Duration::from_millis(300);

impl Webhook {
    pub fn new(config: Config, metrics: Arc<Metrics>) -> Self {
        Self {
            config: Arc::new(config),
            reports: None,
            facts: Arc::default(),
            metrics,
            recent_updates: RecentUpdates::default(),
        }
    }

    /// Answers one review. Whatever goes wrong once its uid is known, the write is admitted.
    pub async fn answer(&self, phase: Phase, body: &[u8]) -> Result<Vec<u8>, NotAReview> {
        let started = Instant::now();
        let parsed = request::parse(body).inspect_err(|_| self.metrics.error(ErrorKind::BadRequest))?;
        let (response, operation) = match &parsed {
            Parsed::Whole(request) => (self.judge(phase, request).await, &request.operation),
            Parsed::Envelope { uid, operation, cause } => {
                (self.give_up(uid, ErrorKind::UnreadableObject, &cause.to_string()), operation)
            }
        };
        let answer = response.to_json();
        self.metrics.review(phase.as_str(), operation, response.decision(), started.elapsed());
        Ok(answer)
    }

    /// For reviews that never wait, as none does while no CRD is known.
    #[cfg(any(test, fuzzing))]
    pub fn answer_at_once(&self, phase: Phase, body: &[u8]) -> Result<Vec<u8>, NotAReview> {
        futures_util::FutureExt::now_or_never(self.answer(phase, body)).expect("an answer with no wait")
    }

    async fn judge<'a>(&self, phase: Phase, request: &'a Request<'a>) -> Response<'a> {
        if request.dry_run && request.object.as_ref().is_some_and(|object| object.metadata.annotations.contains(PROBE))
        {
            return Response::warn(&request.uid, phase.probe_answer());
        }
        let reach = || catch_unwind(AssertUnwindSafe(|| verdict::reach(phase, request, self))).ok();
        let mut reached = reach();
        if matches!(&reached, Some(Ok(verdict)) if verdict.rests_on_a_crd()) {
            tokio::time::sleep(WATCH_LAG).await;
            reached = reach();
        }
        match reached {
            Some(Ok(verdict)) => {
                self.record(request, &verdict);
                Response::new(request, &verdict)
            }
            Some(Err(cause)) => {
                let cause = format!("{}: {cause}", request.identity());
                self.give_up(&request.uid, ErrorKind::UnreadableObject, &cause)
            }
            None => self.give_up(&request.uid, ErrorKind::Panic, "a rule panicked"),
        }
    }

    fn give_up<'a>(&self, uid: &'a str, kind: ErrorKind, cause: &str) -> Response<'a> {
        self.metrics.error(kind);
        tracing::error!(uid = inline(uid), cause = inline(cause), "admitted without judging");
        Response::allow(uid)
    }

    fn record(&self, request: &Request<'_>, verdict: &Verdict) {
        let id = request.identity();
        for decided in &verdict.findings {
            let Decided { finding, action, .. } = decided;
            self.metrics.finding(finding.rule, *action, &id);
            if *action == Action::Fix && request.old_object.is_some() && !request.dry_run {
                self.metrics.fixed_update(finding.rule, &id);
            }
            if let Some(reports) = self.reports.as_ref().filter(|_| !request.dry_run)
                && reports.try_send(Report::new(request, decided)).is_err()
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
                "{}",
                decided.message()
            );
        }
    }
}

#[cfg(test)]
mod tests;

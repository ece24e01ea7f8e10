//! Findings as Kubernetes Events, which Argo CD shows where it hides warnings.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use arc_swap::ArcSwap;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use tokio::{
    sync::mpsc::Receiver,
    time::{Instant, timeout},
};

use super::{argocd::applications, describe};
use crate::{
    admission::Report,
    config::{Action, RuleId},
    facts::Facts,
    metrics::{EventOutcome, Metrics},
};

/// The same finding on the same object is reported once in this time.
const QUIET_TIME: Duration = Duration::from_secs(10 * 60);
const MAX_REMEMBERED: usize = 4096;
/// Each rule and action has its own allowance, so that a flood of fixes cannot hide a denial.
const BURST: u32 = 25;
const INTERVAL: Duration = Duration::from_secs(5);
const SEND_TIME: Duration = Duration::from_secs(10);

pub async fn publish(client: Client, mut reports: Receiver<Report>, facts: &ArcSwap<Facts>, metrics: &Metrics) {
    let mut throttle = Throttle::default();
    while let Some(report) = reports.recv().await {
        if let Err(outcome) = throttle.admit(&report, Instant::now()) {
            metrics.event(outcome);
            continue;
        }
        metrics.event(send(&client, &report, subject(&report), report.message.clone()).await);
        // A refused object does not exist and a stripped one has left its app, so Argo CD would show the Events of neither.
        if let Some(app) = app(&report, facts) {
            let place = format!("{}/{}", report.namespace, report.name);
            let message = format!("{} {}: {}", report.kind, place.trim_start_matches('/'), report.message);
            metrics.event(send(&client, &report, app, message).await);
        }
    }
}

fn app(report: &Report, facts: &ArcSwap<Facts>) -> Option<ObjectReference> {
    let (facts, resource) = (facts.load(), applications());
    let (namespace, name, uid) = facts.argocd.find_app(report.app.as_ref()?)?;
    Some(ObjectReference {
        api_version: Some(resource.api_version),
        kind: Some(resource.kind),
        namespace: Some(namespace.to_owned()),
        name: Some(name.to_owned()),
        uid: Some(uid.to_owned()),
        ..ObjectReference::default()
    })
}

fn subject(report: &Report) -> ObjectReference {
    let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    ObjectReference {
        api_version: some(&report.api_version),
        kind: some(&report.kind),
        namespace: some(&report.namespace),
        name: some(&report.name),
        uid: some(&report.uid),
        ..ObjectReference::default()
    }
}

async fn send(client: &Client, report: &Report, subject: ObjectReference, message: String) -> EventOutcome {
    // Events about cluster-scoped objects live in `default`.
    let api = Api::<Event>::namespaced(client.clone(), subject.namespace.as_deref().unwrap_or("default"));
    let (kind, reason) = match report.action {
        Action::Deny => ("Warning", "DriftDenied"),
        Action::Fix => ("Normal", "DriftFixed"),
        Action::Warn | Action::Off => ("Warning", "DriftFound"),
    };
    let now = Time(Timestamp::now());
    let event = Event {
        metadata: ObjectMeta { generate_name: Some("driftgate-".to_owned()), ..ObjectMeta::default() },
        involved_object: subject,
        type_: Some(kind.to_owned()),
        reason: Some(reason.to_owned()),
        message: Some(message),
        source: Some(EventSource { component: Some("driftgate".to_owned()), host: None }),
        count: Some(1),
        first_timestamp: Some(now.clone()),
        last_timestamp: Some(now),
        ..Event::default()
    };
    let cause = match timeout(SEND_TIME, api.create(&PostParams::default(), &event)).await {
        Ok(Ok(_)) => return EventOutcome::Sent,
        Ok(Err(error)) => describe(&error),
        Err(_) => "the API server did not answer".to_owned(),
    };
    tracing::warn!(cause, "cannot create an Event");
    EventOutcome::Failed
}

#[derive(Default)]
struct Throttle {
    hasher: RandomState,
    sent: HashMap<u64, Instant>,
    /// When each allowance will be whole again.
    spent_until: HashMap<(RuleId, Action), Instant>,
}

impl Throttle {
    fn admit(&mut self, report: &Report, now: Instant) -> Result<(), EventOutcome> {
        let key = self.hasher.hash_one(report);
        if self.sent.get(&key).is_some_and(|&sent| now < sent + QUIET_TIME) {
            return Err(EventOutcome::Duplicate);
        }
        let spent_until = self.spent_until.entry((report.rule, report.action)).or_insert(now);
        if *spent_until >= now + INTERVAL * BURST {
            return Err(EventOutcome::Dropped);
        }
        *spent_until = now.max(*spent_until) + INTERVAL;
        // The allowances keep fewer than this many keys fresh.
        if self.sent.len() >= MAX_REMEMBERED {
            self.sent.retain(|_, &mut sent| now < sent + QUIET_TIME);
        }
        self.sent.insert(key, now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(action: Action, name: u32) -> Report {
        let empty = String::new;
        Report {
            rule: RuleId::CopiedTracking,
            action,
            message: empty(),
            api_version: empty(),
            kind: empty(),
            namespace: empty(),
            name: name.to_string(),
            uid: empty(),
            app: None,
        }
    }

    #[test]
    fn repeats_wait_for_the_quiet_time() {
        let (mut throttle, now, report) = (Throttle::default(), Instant::now(), report(Action::Fix, 1));
        assert_eq!(throttle.admit(&report, now), Ok(()));
        assert_eq!(throttle.admit(&report, now + QUIET_TIME / 2), Err(EventOutcome::Duplicate));
        assert_eq!(throttle.admit(&report, now + QUIET_TIME), Ok(()));
    }

    #[test]
    fn a_flood_of_fixes_is_cut_and_does_not_hide_a_denial() {
        let (mut throttle, now) = (Throttle::default(), Instant::now());
        let mut flood = |names: std::ops::Range<u32>, at| {
            names.filter(|&name| throttle.admit(&report(Action::Fix, name), at).is_ok()).count()
        };
        assert_eq!(flood(0..100, now), 25);
        assert_eq!(flood(100..200, now + INTERVAL * 2), 2);
        assert_eq!(throttle.admit(&report(Action::Deny, 1), now), Ok(()));
    }
}

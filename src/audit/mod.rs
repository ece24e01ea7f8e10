//! The audit's door: the same rules, on what is already in a cluster.

mod judge;
mod outcome;
mod scan;

use anyhow::{anyhow, ensure};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use judge::{Judge, Judged, Tally};
use kube::Client;
pub use outcome::{Harm, Repair, Row};

use crate::{
    cluster::{
        listing::{self, Failure, Kind},
        survey::Survey,
    },
    config::{Config, TrackingMethod},
    facts::Facts,
    gitops::argocd,
    report::{Note, Report},
};

/// Requests at a time: enough to hide latency, and too few to trouble an API server.
const CONCURRENCY: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Report,
    Fix,
    Unshield,
}

pub struct Audit {
    pub client: Client,
    /// The cluster that Argo CD runs in, if it is another.
    pub argocd_client: Option<Client>,
    pub namespace: Option<String>,
    pub config: Config,
    pub mode: Mode,
    pub dry_run: bool,
    pub progress: ProgressBar,
}

impl Audit {
    pub async fn run(&self) -> anyhow::Result<Report<Row>> {
        let discovered =
            listing::discover(&self.client).await.map_err(|cause| anyhow!("cannot reach the cluster: {cause}"))?;
        let unavailable = discovered
            .failures
            .iter()
            .map(|(api, cause)| Note::new("api-unavailable", format!("{api} was not scanned: {cause}")));
        let mut notes: Vec<_> = unavailable.collect();
        let mut targets: Vec<_> = discovered
            .kinds
            .iter()
            .filter(|kind| self.is_scanned(kind))
            .map(|kind| (&self.client, kind, false))
            .collect();
        let argocd_kinds = self.argocd_kinds().await?;
        targets.extend(
            self.argocd_client.iter().flat_map(|client| argocd_kinds.iter().map(move |kind| (client, kind, true))),
        );

        let survey = self.survey(&mut notes).await;
        let facts = Facts { argocd: survey.argocd.clone(), ..Facts::default() };
        self.progress.set_length(targets.len() as u64);
        let scan = async |(client, kind, elsewhere): (_, &Kind, bool)| {
            let judge = Judge {
                resource: &kind.resource,
                config: &self.config,
                facts: &facts,
                survey: &survey,
                mode: self.mode,
                elsewhere,
            };
            self.progress.set_message(kind.resource.plural.clone());
            let namespace = self.namespace.as_deref().filter(|_| !elsewhere);
            let scanned = scan::kind(client, namespace, &judge).await;
            self.progress.inc(1);
            (format!("{}.{}", kind.resource.plural, kind.resource.group), scanned)
        };
        let (mut tally, mut kinds, mut scans) =
            (Tally::default(), 0, stream::iter(targets).map(scan).buffer_unordered(CONCURRENCY));
        while let Some((name, scanned)) = scans.next().await {
            match scanned {
                Ok(found) => {
                    tally.add(found);
                    kinds += 1;
                }
                Err(cause) => notes.push(Note::new(
                    "kind-not-listed",
                    format!("{} was not scanned: {cause}", name.trim_end_matches('.')),
                )),
            }
        }
        notes.sort();
        ensure!(
            kinds > 0,
            "no kind could be listed: {}",
            notes.iter().rfind(|note| note.reason == "kind-not-listed").map_or("", |note| &note.message)
        );

        notes.extend(tally.notes(kinds));
        let mut findings = self.repair(tally.judged).await;
        outcome::sort(&mut findings);
        Ok(Report { findings, notes })
    }

    /// What cannot be deleted is computed, as metrics are, and so can be neither declared nor pruned. Events are never either.
    fn is_scanned(&self, kind: &Kind) -> bool {
        let is_event = kind.resource.kind == "Event" && matches!(kind.resource.group.as_str(), "" | "events.k8s.io");
        let can = |verb| kind.verbs.iter().any(|offered| offered == verb);
        can("list") && can("delete") && !is_event && (kind.namespaced || self.namespace.is_none())
    }

    /// The kinds that are judged in Argo CD's own cluster, when that is another.
    async fn argocd_kinds(&self) -> anyhow::Result<Vec<Kind>> {
        let Some(client) = &self.argocd_client else {
            return Ok(Vec::new());
        };
        let mut kinds =
            listing::discover(client).await.map_err(|cause| anyhow!("cannot reach Argo CD's cluster: {cause}"))?.kinds;
        kinds.retain(|kind| judge::is_argocds(&kind.resource));
        let has_argocd = kinds.iter().any(|kind| kind.resource.kind == argocd::APPLICATION);
        ensure!(has_argocd, "the cluster that --argocd-context names has no Argo CD");
        Ok(kinds)
    }

    async fn survey(&self, notes: &mut Vec<Note>) -> Survey {
        let survey = match &self.argocd_client {
            Some(client) => Survey::take(client).await,
            None if self.config.argocd.discover => Survey::take(&self.client).await,
            None => Survey::default(),
        };
        let unread = |(what, cause): &(_, Failure)| {
            Note::new("argocd-not-read", format!("Argo CD: cannot list {what}: {cause}"))
        };
        notes.extend(survey.failures.iter().map(unread));
        if !survey.argocd.is_known() && self.config.argocd.tracking_method == TrackingMethod::Auto {
            notes.push(Note::new(
                "tracking-assumed",
                "no Argo CD was found, so label tracking is assumed; give --argocd-context, or set argocd.trackingMethod",
            ));
        }
        survey
    }

    async fn repair(&self, judged: Vec<Judged>) -> Vec<Row> {
        self.progress.set_message("finishing");
        let repair = async |Judged { mut rows, patch }| {
            if let Some(patch) = patch.filter(|_| self.mode != Mode::Report) {
                let outcome = if self.dry_run {
                    Repair::Planned
                } else {
                    patch.send(&self.client).await.map_or_else(|cause| Repair::failed(&cause), |()| Repair::Done)
                };
                rows.iter_mut().filter(|row| row.remedy.is_some()).for_each(|row| row.repair = Some(outcome.clone()));
            }
            rows
        };
        stream::iter(judged).map(repair).buffered(CONCURRENCY).concat().await
    }
}

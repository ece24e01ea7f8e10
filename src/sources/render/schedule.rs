//! Decides what to render, and renders it in parallel.
//!
//! An app may be written in a file, or come out of another's rendering, patched or templated. So rendering starts at what
//! no app names, and goes on with the apps that each round brings out.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use indicatif::ProgressBar;

use super::{
    discovery::{app_kind, applies_itself, jobs_of, makes_apps, of_chart, of_root, written_apps},
    job::{Failure, Job, Rendering},
    locate::Locator,
    output::carry_out,
    program::Runner,
    workspace::Workspace,
};
use crate::{
    model::{
        app::AppRef,
        note::{Note, count},
        text::inline,
    },
    sources::{files::InputError, kustomize::kustomization_in, manifest::Origin},
};

/// A chart that makes an app of itself under a new name would go on for ever.
const MAX_ROUNDS: usize = 12;

pub struct Rendered {
    pub renderings: Vec<Rendering>,
    pub notes: Vec<Note>,
    pub errors: Vec<InputError>,
}

struct Schedule<'a> {
    workspace: &'a Workspace<'a>,
    progress: &'a ProgressBar,
    renderings: Vec<Rendering>,
    failures: Vec<(Job, Failure)>,
    /// Each app that has been taken up, with its cluster.
    seen: HashSet<(String, AppRef)>,
    /// The folders that those and the roots have been rendered from, or tried.
    folders: HashSet<PathBuf>,
}

pub fn render(workspace: &Workspace<'_>, progress: &ProgressBar) -> anyhow::Result<Rendered> {
    let mut schedule = Schedule {
        workspace,
        progress,
        renderings: Vec::new(),
        failures: Vec::new(),
        seen: HashSet::new(),
        folders: HashSet::new(),
    };
    let written = written_apps(workspace);
    let named: HashSet<_> = written.iter().flat_map(Job::folders).cloned().collect();
    let trees: Vec<_> = named.iter().filter(|folder| kustomization_in(folder).is_none()).collect();
    let is_named = |path: &Path| named.contains(path) || trees.iter().any(|tree| path.starts_with(tree));
    let roots = workspace.input.repository.roots(|folder| workspace.covers(folder));
    let charts: Vec<_> = workspace.input.charts.iter().filter_map(|folder| folder.canonicalize().ok()).collect();

    // An app in a file that something else applies is taken up when that is rendered.
    let is_applied = |job: &Job| workspace.input.repository.is_resource(&job.declared_in) || is_named(&job.declared_in);
    let (applied, mut first): (Vec<_>, Vec<_>) = written.into_iter().partition(is_applied);
    // An app that applies itself, as Flux's bootstrap does, is reached from nowhere else.
    let (own, others): (Vec<_>, Vec<_>) = applied.into_iter().partition(applies_itself);
    first.extend(own);
    first.extend(roots.iter().filter(|root| !is_named(root)).map(|root| of_root(workspace, root)));
    first.extend(
        charts
            .iter()
            .filter(|chart| !is_named(chart) && makes_apps(chart))
            .flat_map(|chart| of_chart(workspace, chart)),
    );
    schedule.run(first)?;

    let is_new = |job: &Job| job.folders().any(|folder| !schedule.folders.contains(folder));
    let is_in_unbuilt_file =
        |job: &Job| !schedule.renderings.iter().any(|rendering| rendering.files.resources.contains(&job.declared_in));
    let stranded: Vec<_> = others
        .into_iter()
        .filter(|job| is_in_unbuilt_file(job) && (is_new(job) || job.folders().next().is_none()))
        .collect();
    schedule.run(stranded)?;

    let mut rest: Vec<_> =
        roots.iter().filter(|root| !schedule.folders.contains(*root)).map(|root| of_root(workspace, root)).collect();
    rest.extend(
        charts.iter().filter(|chart| !schedule.folders.contains(*chart)).flat_map(|chart| of_chart(workspace, chart)),
    );
    schedule.run(rest)?;
    Ok(schedule.finish())
}

impl Schedule<'_> {
    /// Renders `jobs`, and then the apps that they bring out.
    fn run(&mut self, mut jobs: Vec<Job>) -> anyhow::Result<()> {
        let runner = Runner { options: self.workspace.options, roots: self.workspace.roots.clone() };
        let mut locator = Locator::new(self.workspace);
        for _ in 0..MAX_ROUNDS {
            jobs.retain(|job| job.app.clone().is_none_or(|app| self.seen.insert((job.cluster.clone(), app))));
            jobs.retain(|job| !job.folders().any(|folder| self.workspace.exclusions.covers(folder)));
            self.folders.extend(jobs.iter().flat_map(Job::folders).cloned());
            self.progress.inc_length(jobs.len() as u64);
            let progress = self.progress;
            let outcomes = in_parallel(&jobs, |job| {
                let outcome = carry_out(&runner, job);
                progress.inc(1);
                outcome
            });
            let mut next = Vec::new();
            for (job, outcome) in jobs.into_iter().zip(outcomes) {
                match outcome {
                    Ok((objects, files)) => {
                        self.folders.extend(files.folders.iter().cloned());
                        let rendering = Rendering { job, objects, files };
                        for object in rendering.objects.iter().filter(|object| app_kind(&object.value).is_some()) {
                            let file = locator.file_of(&rendering, object);
                            next.extend(jobs_of(
                                self.workspace,
                                &object.value,
                                &file,
                                &rendering.job.cluster,
                                &rendering.objects,
                            ));
                        }
                        self.renderings.push(rendering);
                    }
                    Err(Failure::NoProgram(message)) => anyhow::bail!(message),
                    Err(failure) => self.failures.push((job, failure)),
                }
            }
            jobs = next;
        }
        self.failures.extend(
            jobs.into_iter().map(|job| (job, Failure::skipped(format!("it is nested in more than {MAX_ROUNDS} apps")))),
        );
        Ok(())
    }

    fn finish(mut self) -> Rendered {
        // What an app renders is known better than what its folder gives with no settings.
        let of_apps = self.renderings.iter().filter(|rendering| rendering.job.app.is_some());
        let of_apps: HashSet<_> =
            of_apps.flat_map(|rendering| rendering.job.folders().chain(&rendering.files.folders)).cloned().collect();
        let is_superseded = |job: &Job| job.app.is_none() && job.folders().any(|folder| of_apps.contains(folder));
        self.renderings.retain(|rendering| !is_superseded(&rendering.job));
        self.failures.retain(|(job, _)| !is_superseded(job));

        let mut notes = BTreeSet::new();
        let mut errors = Vec::new();
        for (job, failure) in &self.failures {
            let file = Origin::File(self.workspace.shown(&job.declared_in)).name();
            match failure {
                // A folder that no app names may be a fixture, or need values that are kept elsewhere.
                Failure::Broken(cause) if job.app.is_some() && !job.is_of_other_revision => {
                    errors.push((file, format!("{} cannot be rendered: {cause}", inline(&job.name))))
                }
                Failure::Broken(cause) | Failure::Skipped(cause) | Failure::NoProgram(cause) => {
                    notes.insert(Note::new(
                        "not-rendered",
                        format!("{file}: {} was not rendered: {cause}", inline(&job.name)),
                    ));
                }
            }
        }
        errors.sort();
        errors.dedup();
        let objects = self.renderings.iter().map(|rendering| rendering.objects.len()).sum();
        let summary = format!(
            "rendered {} with {}; {} not rendered",
            count(self.renderings.len(), "app"),
            count(objects, "object"),
            notes.len() + errors.len()
        );
        Rendered {
            renderings: self.renderings,
            notes: notes.into_iter().chain([Note::new("rendered", summary)]).collect(),
            errors: errors.into_iter().map(|(file, message)| InputError { file, line: None, message }).collect(),
        }
    }
}

/// The results are in the order of `items`.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).and_then(|index| Some((index, work(items.get(index)?))));
    let workers = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..workers).map(|_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

//! What to tell a person who changes an object outside Git: the way that lasts, and one that keeps the change until then.

use crate::{
    gitops::{Context, argocd::options::SKIP_RECONCILE, flux, holds::HOLD},
    model::{
        advice::{Advice, RemedyKind},
        app::{AppRef, Tool},
        command::ShellCommand,
        object::ObjectKey,
    },
    rules::contract::{Operation, Subject},
};

pub const IN_GIT: &str = "Make the change in Git";

/// Two sentences. Each way also lets the change past `deny`.
pub fn advice(subject: &Subject<'_>, context: &Context<'_>, tool: Tool, app: Option<&AppRef>) -> Advice {
    let holds = &context.settings.holds;
    let object = ObjectKey::from(subject.id);
    let is_scale = subject.write.is_some_and(|write| write.operation == Operation::Scale);
    let may_hold = subject.write.is_some_and(|write| holds.admit(write.groups));
    let hold = || annotate(&object, &format!("{HOLD}=1h"));
    // Argo CD still runs a refresh that it had queued before the pause.
    let again = if tool == Tool::ArgoCd { " (and again if it is undone within a minute)" } else { "" };
    let until_then = format!("repeat the change{again}, and remove that annotation once Git has it");
    let steps = match tool {
        _ if may_hold && is_scale => format!("{} while it has Git's count, then scale", hold()),
        _ if may_hold => format!("{}, then repeat the change", hold()),
        _ if holds.are_on() => "ask somebody in driftgate's holds.groups to make it under a hold".to_owned(),
        Tool::FluxKustomization => {
            format!("{}, {until_then}", annotate(&object, &format!("{}=disabled", flux::RECONCILE)))
        }
        Tool::FluxHelmRelease => {
            let command = annotate(&object, &format!("{}=disabled", flux::DRIFT_DETECTION));
            format!("{command}, {until_then}; an upgrade still undoes it")
        }
        _ => format!("{}, {until_then}", pause(context, app)),
    };
    Advice::in_git(IN_GIT)
        .or(RemedyKind::Run(None).saying(&steps))
        .printed_as(format!("{IN_GIT}. To keep it for a while, {steps}."))
}

/// Argo CD can pause only a whole app. A parent app would undo a change of its sync policy, but leaves an annotation.
fn pause(context: &Context<'_>, app: Option<&AppRef>) -> String {
    let annotation = format!("{SKIP_RECONCILE}=true");
    let Some((app, (namespace, known))) = app.zip(app.and_then(|app| context.facts.find_app(app))) else {
        return format!(
            "annotate its Application with {annotation} (an ApplicationSet must list that in preservedFields)"
        );
    };
    let command = annotate(&ObjectKey::new("argoproj.io", "Application", &namespace, &app.name), &annotation);
    match known.is_generated {
        true => format!("add {SKIP_RECONCILE} to spec.preservedFields.annotations of its ApplicationSet, {command}"),
        false => format!("{command} to pause the whole app"),
    }
}

fn annotate(object: &ObjectKey, annotation: &str) -> String {
    let command = ShellCommand::kubectl(&[], "annotate", object, &["--overwrite", annotation]);
    command.map_or_else(|| format!("annotate it with {annotation}"), |command| format!("run `{command}`"))
}

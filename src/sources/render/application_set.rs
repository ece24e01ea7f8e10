//! The Applications that an ApplicationSet makes from its list and Git directory generators, and from a matrix of those.

use std::path::Path;

use globset::GlobBuilder;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{job::Failure, workspace::Workspace};
use crate::model::{
    text::inline,
    tree::{items, text},
};

/// Bounds a matrix.
const MAX_APPLICATIONS: usize = 10_000;

/// One entry for each Application, or for a generator that cannot be followed.
pub fn applications(workspace: &Workspace<'_>, set: &Value, file: &Path) -> Vec<Result<Value, Failure>> {
    let spec = &set["spec"];
    if spec["templatePatch"].is_string() {
        return vec![Err(Failure::skipped("it has a templatePatch"))];
    }
    let application = |generator: &Value, parameters: Value| {
        let mut template = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"namespace": set["metadata"]["namespace"]}});
        let own_templates = generator.as_object().into_iter().flatten().map(|(_, settings)| &settings["template"]);
        [&spec["template"]]
            .into_iter()
            .chain(own_templates)
            .filter(|part| part.is_object())
            .for_each(|part| json_patch::merge(&mut template, part));
        fill(&mut template, &parameters).map(|()| template)
    };
    let of_generator = |generator: &Value| match generate(workspace, generator, file) {
        Ok(all) => all.into_iter().map(|parameters| application(generator, parameters)).collect(),
        Err(failure) => vec![Err(failure)],
    };
    items(&spec["generators"]).iter().flat_map(of_generator).collect()
}

fn generate(workspace: &Workspace<'_>, generator: &Value, file: &Path) -> Result<Vec<Value>, Failure> {
    if generator["selector"].is_object() {
        return Err(Failure::skipped("one of its generators has a selector"));
    }
    if let Some(elements) = generator["list"]["elements"].as_array() {
        return Ok(elements.clone());
    }
    if generator["git"]["directories"].is_array() {
        return directories(workspace, &generator["git"], file);
    }
    let [first, second] = items(&generator["matrix"]["generators"]) else {
        let name =
            generator.as_object().and_then(|fields| fields.keys().next()).map(|name| inline(name)).unwrap_or_default();
        return Err(Failure::skipped(format!("its {name} generator is neither a list nor one of Git directories")));
    };
    let mut combined = Vec::new();
    for outer in generate(workspace, first, file)? {
        let mut second = second.clone();
        fill(&mut second, &outer)?;
        for mut inner in generate(workspace, &second, file)?.into_iter().take(MAX_APPLICATIONS - combined.len()) {
            json_patch::merge(&mut inner, &outer);
            combined.push(inner);
        }
    }
    Ok(combined)
}

fn directories(workspace: &Workspace<'_>, git: &Value, file: &Path) -> Result<Vec<Value>, Failure> {
    workspace.check_is_own(text(&git["repoURL"]))?;
    let patterns = items(&git["directories"]).iter().filter_map(|entry| {
        let glob = GlobBuilder::new(&text(&entry["path"]).replace("**", "*")).literal_separator(true).build().ok()?;
        Some((glob.compile_matcher(), entry["exclude"] == true))
    });
    let patterns: Vec<_> = patterns.collect();
    let depth =
        items(&git["directories"]).iter().map(|entry| text(&entry["path"]).split('/').count()).max().unwrap_or(0);
    let root = workspace.root_of(file);
    let walk = WalkDir::new(root).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    let folders = walk
        .filter_entry(|entry| entry.file_type().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .flatten();
    let parameters = |folder: walkdir::DirEntry| {
        let path = folder.path().strip_prefix(root).ok()?;
        let has = |excludes: bool| {
            patterns.iter().any(|(glob, is_exclusion)| *is_exclusion == excludes && glob.is_match(path))
        };
        let segments: Vec<_> = path.iter().map(|segment| segment.to_string_lossy()).collect();
        let name = segments.last()?;
        let normalized = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let about = json!({"path": segments.join("/"), "basename": name, "basenameNormalized": normalized, "segments": segments});
        let about = git["pathParamPrefix"]
            .as_str()
            .map_or_else(|| json!({"path": about}), |prefix| json!({prefix: {"path": about}}));
        let mut parameters = json!({"values": git["values"]});
        json_patch::merge(&mut parameters, &about);
        (has(false) && !has(true)).then_some(parameters)
    };
    Ok(folders.filter_map(parameters).collect())
}

/// Fills in `{{name}}` and `{{.name}}`. A template that computes anything is beyond this.
fn fill(template: &mut Value, parameters: &Value) -> Result<(), Failure> {
    match template {
        Value::String(written) if written.contains("{{") => {
            let mut filled = String::new();
            let mut rest = written.as_str();
            while let Some((before, (action, after))) =
                rest.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
            {
                let unknown = || {
                    Failure::skipped(format!(
                        "its template has {{{{{}}}}}, which driftgate cannot fill in",
                        inline(action)
                    ))
                };
                filled += before;
                filled += &look_up(action.trim(), parameters).ok_or_else(unknown)?;
                rest = after;
            }
            *written = filled + rest;
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, parameters)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, parameters)),
        _ => Ok(()),
    }
}

fn look_up(action: &str, parameters: &Value) -> Option<String> {
    // Both `path[1]` and `index .path.segments 1` become `path.segments.1`.
    let name = match action.strip_prefix("index ") {
        Some(rest) => rest.split_whitespace().collect::<Vec<_>>().join(".").replace('"', ""),
        None => action.replace('[', ".segments.").replace(']', ""),
    };
    let name = name.trim_start_matches('.');
    let value = parameters.get(name).or_else(|| parameters.pointer(&format!("/{}", name.replace('.', "/"))))?;
    match value.get("path").unwrap_or(value) {
        Value::String(text) => Some(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

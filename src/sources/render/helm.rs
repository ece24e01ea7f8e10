//! Renders a chart with `helm template`, and a second time if its output may change.

mod dependencies;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use dependencies::Prepared;
pub use dependencies::description;
use serde_json::Value;
use walkdir::WalkDir;

use super::{
    job::{Chart, Failure, Release, RenderedObject},
    kustomize,
    program::Runner,
};
use crate::{
    gitops::delivery::is_hook,
    model::{schema::built_in::KUBERNETES_VERSION, text::inline},
    sources::{files::given, manifest::Stream},
};

pub const MISSING: &str = "helm is not on PATH, and a chart needs it";

/// Beginnings of the names of template functions whose result is drawn by chance.
const RANDOM: [&str; 8] = ["rand", "gen", "uuidv4", "shuffle", "htpasswd", "bcrypt", "encryptAES", "keys"];
/// Far enough apart that even the date differs.
const TIME_ZONES: [&str; 2] = ["Etc/GMT+12", "Etc/GMT-14"];

pub fn render(runner: &Runner, release: &Release, namespace: &str) -> Result<Vec<RenderedObject>, Failure> {
    let scratch = tempfile::tempdir()?;
    let prepared = dependencies::prepare(runner, &release.chart, scratch.path())?;
    let mut arguments = vec![format!("--kube-version={KUBERNETES_VERSION}"), format!("--namespace={namespace}")];
    arguments.extend((!release.skips_crds).then(|| "--include-crds".to_owned()));
    // Helm splits this flag at commas, so each file gets a plain name.
    let files = release.value_files.iter().map(fs::read);
    for (index, values) in
        files.chain(release.values.iter().map(|values| Ok(values.to_string().into_bytes()))).enumerate()
    {
        fs::write(scratch.path().join(format!("values-{index}.yaml")), values?)?;
        arguments.push(format!("--values=values-{index}.yaml"));
    }
    let template = |time_zone: Option<&str>| {
        let mut helm = Command::new("helm");
        helm.current_dir(scratch.path()).envs(time_zone.map(|zone| ("TZ", zone)));
        helm.arg("template")
            .args(&arguments)
            .args(&release.flags)
            .arg("--")
            .arg(&release.name)
            .arg(dunce::simplified(&prepared.folder));
        objects(runner, &runner.run(&mut helm, MISSING)?, release, &prepared)
    };

    let calls = Calls::in_chart(&prepared.folder, release);
    let [first_zone, second_zone] = TIME_ZONES.map(|zone| calls.clock.then_some(zone));
    let mut first = template(first_zone)?;
    if calls.clock {
        let into_second = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
        thread::sleep(Duration::from_secs(1) - Duration::from_nanos(into_second.into()));
    }
    if calls.clock || calls.chance {
        pair(&mut first, template(second_zone)?);
    }
    Ok(first)
}

fn objects(
    runner: &Runner,
    text: &str,
    release: &Release,
    prepared: &Prepared,
) -> Result<Vec<RenderedObject>, Failure> {
    let stream = Stream::parse(text);
    if let Some(problem) = stream.problems.first() {
        let template =
            text[..problem.at].lines().rev().find_map(|line| line.strip_prefix("# Source: ")).unwrap_or("the chart");
        return Err(Failure::Broken(format!("{} renders YAML that is not valid", inline(template))));
    }
    let mut objects = Vec::new();
    // Only the first document of a file in `crds/` has the comment, which may stand in an empty document.
    let mut comments = text.match_indices("\n# Source: ").peekable();
    let mut template = "";
    for document in &stream.documents {
        while let Some((at, mark)) = comments.next_if(|(at, _)| *at < document.range.end - 1) {
            template = text[at + mark.len()..].lines().next().unwrap_or_default();
        }
        let is_only_installed = !template.contains("/templates/");
        let object = |manifest| RenderedObject {
            is_only_installed,
            ..RenderedObject::new(manifest, prepared.source_of(template))
        };
        objects.extend(given::of_document(document, text).into_iter().map(object));
    }
    // Kustomize would refuse those, and the finding says more than its error.
    if objects.iter().any(|object| !object.duplicate_keys.is_empty()) {
        return Ok(objects);
    }
    for overlay in &release.post_renderers {
        objects = post_render(runner, objects, overlay)?;
    }
    Ok(objects)
}

fn post_render(runner: &Runner, objects: Vec<RenderedObject>, overlay: &Value) -> Result<Vec<RenderedObject>, Failure> {
    let key =
        |value: &Value| format!("{} {} {}", value["kind"], value["metadata"]["namespace"], value["metadata"]["name"]);
    let (mut kept, patched): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|object| object.is_only_installed || is_hook(&object.value));
    let text: String = patched.iter().map(|object| format!("---\n{}\n", object.value)).collect();
    let sources: HashMap<_, _> = patched.into_iter().map(|object| (key(&object.value), object.source)).collect();
    let manifests = given::parse(&kustomize::post_render(runner, &text, overlay)?);
    for manifest in
        manifests.map_err(|error| Failure::Broken(format!("cannot read what the post-renderer built: {error}")))?
    {
        let source = sources.get(&key(&manifest.value)).cloned().flatten();
        kept.push(RenderedObject::new(manifest, source));
    }
    Ok(kept)
}

/// Objects are paired by their place in their template, since even a name may be random.
fn pair(first: &mut [RenderedObject], second: Vec<RenderedObject>) {
    let place = |object: &RenderedObject| (object.source.clone(), object.value["kind"].to_string());
    let mut others = HashMap::<_, Vec<_>>::new();
    for object in second.into_iter().rev() {
        others.entry(place(&object)).or_default().push(object.value);
    }
    for object in first {
        let Some(candidates) = others.get_mut(&place(object)) else { continue };
        let namesake =
            candidates.iter().rposition(|other| other["metadata"]["name"] == object.value["metadata"]["name"]);
        let other = namesake.or(candidates.len().checked_sub(1)).map(|position| candidates.remove(position));
        object.second_render = other.filter(|other| *other != object.value);
    }
}

/// The sorts of function that a chart's templates and values may call.
#[derive(Default)]
struct Calls {
    chance: bool,
    clock: bool,
}

impl Calls {
    fn in_chart(folder: &Path, release: &Release) -> Self {
        let mut calls = Self::default();
        let files = WalkDir::new(folder)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "crds" || entry.depth() > 1)
            .flatten();
        let files: Vec<PathBuf> =
            files.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect();
        for file in files
            .iter()
            .chain(&release.value_files)
            .filter(|file| file.extension().is_none_or(|name| name != "md" && name != "gotmpl"))
        {
            match fs::read_to_string(file) {
                Ok(text) => calls.add(&text),
                // A packed subchart, or a link to a folder, may call anything.
                Err(_) if file.extension().is_none_or(|name| name == "tgz") => {
                    calls = Self { chance: true, clock: true }
                }
                Err(_) => {}
            }
        }
        release.values.iter().for_each(|values| calls.add(&values.to_string()));
        calls
    }

    fn add(&mut self, text: &str) {
        let actions = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
        let code = actions.filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*"));
        for word in code.flat_map(|action| action.split([' ', '(', ')', '|', '\n'])) {
            self.clock |= word == "now" || word == "ago";
            self.chance |= RANDOM.iter().any(|name| word.starts_with(name));
        }
    }
}

impl Release {
    pub fn of_local(folder: &Path, name: &str) -> Self {
        Self { chart: Chart::Local(folder.to_owned()), name: name.to_owned(), ..Self::default() }
    }
}

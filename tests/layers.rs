//! Imports point one way: down the layers that `docs/architecture.md` lists, and never in a circle within a folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Lowest first.
const LAYERS: [&str; 10] =
    ["platform", "model", "telemetry", "gitops", "rules", "engine", "sources", "sinks", "commands", "cli"];

/// Modules that only tests use, and that may import from anywhere.
const TEST_MODULES: [&str; 6] = ["tests", "testing", "properties", "invariants", "generated", "against_kubectl"];

type Module = Vec<String>;

/// The absolute paths that each module imports.
fn imports() -> BTreeMap<Module, Vec<Module>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut imports = BTreeMap::new();
    for file in files {
        let name = file.path().strip_prefix(&root).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Module = parts.filter(|part| !["mod", "lib", "main"].contains(&part.as_str())).collect();
        if !module.iter().any(|part| TEST_MODULES.contains(&part.as_str())) {
            let text = fs::read_to_string(file.path()).unwrap().replace("\npub use ", "\nuse ");
            let statements = text.split("\nuse ").skip(1).map(|rest| rest.split(';').next().unwrap());
            let paths = statements.flat_map(expand).map(|path| absolute(&path, &module)).collect();
            imports.insert(module, paths);
        }
    }
    imports
}

/// `a::{b, c::{d}}` gives `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes, mut current) = (Vec::new(), vec![String::new()], String::new());
    for character in tree.chars().chain([',']).filter(|character| !character.is_whitespace()) {
        if !"{},".contains(character) {
            current.push(character);
            continue;
        }
        let path = format!("{}{current}", prefixes.last().unwrap());
        match character {
            '{' => prefixes.push(path),
            _ if current.is_empty() => {}
            _ => paths.push(path),
        }
        if character == '}' {
            prefixes.pop();
        }
        current.clear();
    }
    paths
}

/// Another crate's path comes out below `module`, where it names no file and so counts for nothing.
fn absolute(path: &str, module: &Module) -> Module {
    path.split("::").fold(module.clone(), |mut absolute, part| {
        match part {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            "self" => {}
            name => absolute.push(name.to_owned()),
        }
        absolute
    })
}

/// The module that defines what `path` names, past any re-export.
fn definer(path: &Module, imports: &BTreeMap<Module, Vec<Module>>) -> Module {
    let length = (0..=path.len()).rfind(|length| imports.contains_key(&path[..*length])).unwrap();
    let origin = imports[&path[..length]].iter().find(|import| *import != path && import.last() == path.get(length));
    origin.map_or_else(|| path[..length].to_vec(), |origin| definer(origin, imports))
}

/// Who imports from whom, among the entries of each folder.
fn edges() -> BTreeSet<(Module, Module)> {
    let imports = imports();
    let mut edges = BTreeSet::new();
    for (module, paths) in &imports {
        for target in paths.iter().map(|path| definer(path, &imports)) {
            let shared = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
            if shared < module.len() && shared < target.len() {
                edges.insert((module[..=shared].to_vec(), target[..=shared].to_vec()));
            }
        }
    }
    edges
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let rank = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).expect("a listed layer");
    let between_layers: Vec<_> = edges().into_iter().filter(|(from, _)| from.len() == 1).collect();
    assert!(between_layers.len() > LAYERS.len(), "{between_layers:?}");
    for (from, to) in between_layers {
        assert!(rank(&from) > rank(&to), "{from:?} imports from {to:?}");
    }
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    let mut edges = edges();
    // What imports nothing is in no circle, and neither is an import of it.
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
        let before = edges.len();
        edges.retain(|(_, to)| importers.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "these imports lead into a circle: {edges:?}");
}

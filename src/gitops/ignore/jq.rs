//! Evaluates Argo CD's `jqPathExpressions`.
//!
//! jq is a full language, and whoever can write an Application chooses the program. An interpreter in this process
//! cannot be stopped, so only the part of jq that selects paths is accepted, and it runs on one thread of its own. An
//! expression that is refused, fails or takes too long counts as unreadable, which never leads to a refusal.

use std::{
    collections::HashMap,
    sync::{
        LazyLock,
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::Duration,
};

use jaq_core::{
    Compiler, Ctx, Filter, Vars,
    data::JustLut,
    load::{Arena, File, Loader},
};
use jaq_json::Val;
use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

const MAX_EXPRESSION_BYTES: usize = 1024;
const MAX_PATHS: usize = 10_000;
const MAX_CACHED: usize = 64;
/// How long a review waits, queue included.
pub const REVIEW_TIME: Duration = Duration::from_millis(250);
const QUEUE: usize = 8;

/// None of these loops, reads anything but its input, or builds a value much larger than that.
const ALLOWED_WORDS: &str = "select and or not if then elif else end true false null empty has contains inside \
    startswith endswith test any all length type keys index ascii_downcase ascii_upcase first last objects arrays \
    strings numbers booleans nulls values scalars iterables";

struct Job {
    expressions: Vec<Box<str>>,
    object: String,
    answer: SyncSender<Option<Vec<PointerBuf>>>,
}

static WORKER: LazyLock<SyncSender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::sync_channel(QUEUE);
    // If the thread cannot start, the channel is closed and every expression is unreadable.
    let _ = thread::Builder::new().name("jq".to_owned()).stack_size(64 << 20).spawn(move || work(&jobs));
    sender
});

/// The paths that the expressions select in an object, which is JSON text. `None` if that cannot be told.
pub fn paths(expressions: &[Box<str>], object: &str, time_limit: Duration) -> Option<Vec<PointerBuf>> {
    if !expressions.iter().all(|expression| only_selects(expression)) {
        return None;
    }
    let (answer, answers) = mpsc::sync_channel(1);
    WORKER.try_send(Job { expressions: expressions.to_vec(), object: object.to_owned(), answer }).ok()?;
    answers.recv_timeout(time_limit).ok()?
}

/// Whether an expression has no arithmetic, variables, definitions, string interpolation or constructed values.
fn only_selects(expression: &str) -> bool {
    let mut rest = expression;
    let mut previous = ' ';
    while let Some(next) = rest.chars().next() {
        let length = match next {
            '"' => string_length(rest),
            _ if next.is_ascii_alphabetic() || next == '_' => {
                let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
                let is_field = previous == '.' && !expression[..expression.len() - rest.len()].ends_with("..");
                (is_field || ALLOWED_WORDS.split(' ').any(|allowed| allowed == word)).then_some(word.len())
            }
            // A bracket that follows no value opens a new array.
            '[' if !(previous.is_ascii_alphanumeric() || "._])?\"".contains(previous)) => None,
            '=' | '!' | '<' | '>' if rest[1..].starts_with('=') => Some(2),
            _ => (next.is_ascii_digit() || next.is_ascii_whitespace() || ".[]()|,?;<>-".contains(next)).then_some(1),
        };
        let Some((token, after)) = length.and_then(|length| rest.split_at_checked(length)) else {
            return false;
        };
        previous = token.chars().next_back().unwrap_or(' ');
        rest = after;
    }
    expression.len() <= MAX_EXPRESSION_BYTES
}

/// The length of the string literal that `text` starts with. `None` if it has no end, or interpolates.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (index, b'"') => return Some(index + 1),
            (_, b'\\') if bytes.next()?.1 == b'(' => return None,
            _ => {}
        }
    }
}

type Program = Filter<JustLut<Val>>;

fn work(jobs: &Receiver<Job>) {
    let mut programs: HashMap<Box<str>, Option<Program>> = HashMap::new();
    for Job { expressions, object, answer } in jobs {
        let evaluate = || {
            let input = jaq_json::read::parse_single(object.as_bytes()).ok()?;
            let mut paths = Vec::new();
            for expression in expressions {
                if programs.len() >= MAX_CACHED {
                    programs.clear();
                }
                let program = programs.entry(expression).or_insert_with_key(|expression| compile(expression));
                paths.extend(run(program.as_ref()?, input.clone())?);
            }
            Some(paths)
        };
        let _ = answer.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(evaluate)).ok().flatten());
    }
}

fn compile(expression: &str) -> Option<Program> {
    let code = format!("path({expression})");
    let arena = Arena::default();
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let modules = Loader::new(definitions).load(&arena, File { code: &code, path: () }).ok()?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    Compiler::default().with_funs(functions).compile(modules).ok()
}

fn run(program: &Program, input: Val) -> Option<Vec<PointerBuf>> {
    let context = Ctx::<JustLut<Val>>::new(&program.lut, Vars::new([]));
    let mut paths = Vec::new();
    for output in program.id.run((context, input)) {
        // Argo CD, too, ignores nothing by an expression that fails on this object.
        let Ok(output) = output else { return Some(Vec::new()) };
        let segments: Vec<Value> = serde_json::from_str(&output.to_string()).ok()?;
        let token =
            |segment: &Value| segment.as_str().map(str::to_owned).or_else(|| Some(segment.as_u64()?.to_string()));
        paths.push(PointerBuf::from_tokens(segments.iter().map(token).collect::<Option<Vec<_>>>()?));
        if paths.len() > MAX_PATHS {
            return None;
        }
    }
    Some(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs on this thread, so that no time limit is involved.
    fn selected(expression: &str) -> Option<Vec<String>> {
        let object = r#"{"metadata": {"annotations": {"a.io/b": "1"}}, "list": [{"name": "a", "x": 1}, {"name": "b-1", "x": 2}]}"#;
        let program = compile(expression).filter(|_| only_selects(expression))?;
        let paths = run(&program, jaq_json::read::parse_single(object.as_bytes()).unwrap())?;
        Some(paths.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn selects_what_the_usual_expressions_do() {
        for (expression, expected) in [
            (".list[]?.x", &["/list/0/x", "/list/1/x"][..]),
            (r#".list[] | select(.name == "a" or .x >= 5) | .x"#, &["/list/0/x"]),
            (r#".list[] | select(.name | test("^b-\\d"))"#, &["/list/1"]),
            (
                r#".metadata.annotations."a.io/b", .metadata["labels"]"#,
                &["/metadata/annotations/a.io~1b", "/metadata/labels"],
            ),
            (r#".. | select(.name? == "a")"#, &["/list/0"]),
            (".absent[]?.x", &[]),
            (".absent[].x", &[]),
        ] {
            assert_eq!(selected(expression).expect(expression), expected, "{expression}");
        }
    }

    #[test]
    fn what_could_loop_or_grow_is_unreadable() {
        for expression in [
            "def f: f; f",
            "repeat(.)",
            r#".["a" * 1e9]"#,
            ".[. + .]",
            r#".["\(1)"]"#,
            "[., .]",
            "..repeat(.)",
            ".a = 1",
            "env",
            ".[",
        ] {
            assert_eq!(selected(expression), None, "{expression}");
        }
    }
}

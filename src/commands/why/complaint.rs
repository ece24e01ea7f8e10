//! Reads the messages in which the API server, Argo CD and Flux say why they refuse something.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::reason::Reason;
use crate::model::{keyed_path::KeyedPath, text::inline};

/// One fault that the API server has found in a field.
#[derive(Debug, PartialEq)]
pub struct FieldError {
    /// As the server names it.
    pub field: String,
    /// Such as `Invalid value`.
    pub kind: String,
    /// The rest, which may quote the value.
    pub detail: String,
}

/// Phrases with which the server says that an update may not change a field.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "updates to statefulset spec for fields other than",
    "pod updates may not change",
    "cannot change roleRef",
    "may not change once set",
    "updates to parameters are forbidden",
];

type Pattern = LazyLock<Option<Regex>>;

static VALIDATION: Pattern = LazyLock::new(|| {
    let kinds = "Invalid value|Forbidden|Required value|Unsupported value|Duplicate value|Too long|Too many|Not found";
    Regex::new(&format!(r"(?:: \[?|, )([a-zA-Z][^\s:]*): ({kinds})")).ok()
});
static SCHEMA: Pattern = LazyLock::new(|| Regex::new(r"(?m)(?:: |^ +)(\.[^\s:]+): ([^\n]*)").ok());
static DECODING: Pattern =
    LazyLock::new(|| Regex::new(r"cannot unmarshal (\w+) into Go struct field \w*\.(\S+) of type (\S+)").ok());
static INVALID_OBJECT: Pattern =
    LazyLock::new(|| Regex::new(r#"([A-Z]\w*)(?:\.[a-z0-9.-]+)? "([^"]+)" is invalid"#).ok());
static UNTYPED_OBJECT: Pattern =
    LazyLock::new(|| Regex::new(r"typed patch object \([^/]*/([^;]+); [^,]+, Kind=(\w+)\)").ok());
static DUPLICATE_KEY: Pattern = LazyLock::new(|| Regex::new(r#"key \\?"([^"\\]+)\\?" already (?:defined|set)"#).ok());
static NOT_A_STRING: Pattern = LazyLock::new(|| {
    Regex::new(r#"Kind=(\w+) \S*/([^\s:]+): \.metadata\.(labels|annotations) accessor error: contains non-string value in the map under key "([^"]+)""#).ok()
});
static UNSET_VARIABLE: Pattern = LazyLock::new(|| {
    Regex::new(r#"post build failed for '(?:(\w+)\.[^/']*/)?([^']+?)(?:\.[^.']+)?': .*variable not set[^"]*"(\w+)""#)
        .ok()
});

fn captures<const N: usize>(pattern: &Pattern, message: &str) -> Option<[String; N]> {
    let found = pattern.as_ref()?.captures(message)?;
    Some(std::array::from_fn(|index| found.get(index + 1).map_or("", |part| part.as_str()).to_owned()))
}

/// The fields that a refusal names.
pub fn field_errors(message: &str) -> Vec<FieldError> {
    let error = |field: &str, kind: &str, detail: &str| FieldError {
        field: field.to_owned(),
        kind: kind.to_owned(),
        detail: detail.to_owned(),
    };
    let starts: Vec<_> = VALIDATION.iter().flat_map(|pattern| pattern.captures_iter(message)).collect();
    let mut errors = Vec::new();
    for (index, found) in starts.iter().enumerate() {
        let start = found.get(0).map_or(0, |whole| whole.end());
        let end = starts.get(index + 1).and_then(|next| next.get(0)).map_or(message.len(), |next| next.start());
        let detail = message[start..end].trim_start_matches([':', ' ']).trim_end();
        let detail = if starts.len() > 1 && end == message.len() { detail.trim_end_matches(']') } else { detail };
        errors.push(error(&found[1], &found[2], detail));
    }
    if message.contains("typed patch object") || message.contains("building typed value") {
        let found = SCHEMA.iter().flat_map(|pattern| pattern.captures_iter(message));
        errors.extend(found.map(|found| error(&found[1], "Does not fit the schema", &found[2])));
    }
    let decoding = captures(&DECODING, message);
    errors.extend(
        decoding.map(|[given, field, wanted]| error(&field, "Wrong type", &format!("{given} in place of {wanted}"))),
    );
    errors
}

impl FieldError {
    pub fn says_immutable(&self) -> bool {
        IMMUTABLE.iter().any(|phrase| self.detail.contains(phrase))
    }

    pub fn is_unknown_field(&self) -> bool {
        self.detail.contains("field not declared in schema")
    }

    /// Safe to print. The detail of an error about a Secret is left out.
    pub fn words(&self, is_secret: bool) -> String {
        if is_secret || self.detail.is_empty() {
            self.kind.clone()
        } else {
            inline(&format!("{}: {}", self.kind, self.detail))
        }
    }

    /// For a fault of the manifest itself.
    pub fn as_invalid(&self, is_secret: bool) -> Reason {
        let cure = match &*self.kind {
            _ if self.is_unknown_field() => "Remove it, or correct its name or its indentation.",
            "Required value" => "Add it to the manifest.",
            "Forbidden" => "Remove it from the manifest.",
            "Too long" if self.field == "metadata.annotations" => {
                "Apply this object server-side, with ServerSideApply=true."
            }
            _ => "Correct it in the manifest.",
        };
        Reason::invalid(format!("the server refuses it: {}", self.words(is_secret)), cure)
    }
}

/// What a tool's own message tells, where no dry run has shown the fault.
pub struct Complaint {
    /// Empty where the message does not say.
    pub kind: String,
    pub name: String,
    pub field: KeyedPath,
    pub reason: Reason,
}

pub fn read(message: &str) -> Vec<Complaint> {
    let about = |kind: &str, name: &str, field, reason| Complaint {
        kind: kind.to_owned(),
        name: name.to_owned(),
        field,
        reason,
    };
    if let Some([key]) = captures(&DUPLICATE_KEY, message) {
        return vec![about("", "", KeyedPath::default(), Reason::DuplicateYamlKey(inline(&key)))];
    }
    if let Some([kind, name, map, key]) = captures(&NOT_A_STRING, message) {
        return vec![about(&kind, &name, KeyedPath::of_fields(&["metadata", &map, &key]), Reason::not_a_string())];
    }
    if let Some([kind, name, variable]) = captures(&UNSET_VARIABLE, message) {
        return vec![about(&kind, &name, KeyedPath::default(), Reason::unset_variable(&variable))];
    }
    let untyped = || captures(&UNTYPED_OBJECT, message).map(|[name, kind]| [kind, name]);
    let [kind, name] = captures(&INVALID_OBJECT, message).or_else(untyped).unwrap_or_default();
    let of_error = |error: FieldError| {
        let reason =
            if error.says_immutable() { Reason::Immutable } else { error.as_invalid(may_quote_a_secret(message)) };
        about(&kind, &name, KeyedPath::parse(&error.field, &serde_json::Value::Null), reason)
    };
    // With several objects in one message, it is not clear which field is whose.
    let first_object = message.match_indices(" is invalid").nth(1).map_or(message, |(at, _)| &message[..at]);
    field_errors(first_object).into_iter().map(of_error).collect()
}

/// The tools quote whole patches and manifests in their errors.
pub fn may_quote_a_secret(message: &str) -> bool {
    ["Secret", "secrets", "stringData", "\"data\"", "data:map"].iter().any(|sign| message.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_field_of_a_refusal() {
        let fields = |message| {
            field_errors(message)
                .iter()
                .map(|error| format!("{} {}", error.field, error.words(false)))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            fields(
                r#"Job.batch "a" is invalid: [spec.x[0].y: Required value, metadata.labels[a.b/c]: Invalid value: "-": no]"#
            ),
            ["spec.x[0].y Required value", r#"metadata.labels[a.b/c] Invalid value: "-": no"#]
        );
        assert_eq!(
            fields(
                r#"failed to create typed patch object (a/b; apps/v1, Kind=Deployment): .spec.c[name="d"].e: field not declared in schema"#
            ),
            [r#".spec.c[name="d"].e Does not fit the schema: field not declared in schema"#]
        );
        assert!(fields("admission webhook \"a\" denied the request: no").is_empty());
    }
}

use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;

use super::{
    contract::{Faults, Needs, Rule, RuleInfo, Subject},
    known_cause::KnownCause,
};
use crate::{
    gitops::{Context, app::ApplyMode},
    model::{
        advice::Advice,
        finding::{Action, Fault, FieldEdit, Impact},
        object::Identity,
        path::Path,
        schema::{Schema, UNTYPED_IN_CRD, walk::each_object},
        tree::items,
    },
};

page! {
    /// A value has another type than its field takes.
    ///
    /// **Why it matters.** YAML reads an unquoted `true`, `no` or `8080` as a boolean or a number, and the server refuses
    /// that in a label, an annotation or a variable. Argo CD then cannot even compare the app. A `null` that a CRD does not
    /// allow is dropped by client-side apply, and refused by server-side apply.
    ///
    /// **In `check` and `fix`.** Types come from the schema of the kind. `fix` puts a value in quotes as it is spelled, and
    /// removes such a `null`. A value with a placeholder, such as `${PORT}`, is not judged.
    ///
    /// **What to do.** Quote the value, in a chart with `| quote`; or remove the `null`.
}

static INFO: RuleInfo = RuleInfo {
    id: "wrong-type",
    page: PAGE,
    finds: "an unquoted boolean or number, or a `null` that is refused",
    default_action: Action::Fix,
    takes_fix: true,
    fixes_manifests: true,
    needs: Needs::File,
    ..RuleInfo::DEFAULTS
};

#[derive(Default, Deserialize)]
pub struct WrongType {}

impl Rule for WrongType {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, _: &Context<'_>) -> Faults {
        let Some(manifest) = subject.file() else {
            return Ok(Vec::new());
        };
        let fault = |mismatch: Mismatch| match mismatch.value {
            Value::Null => null(mismatch.path, subject),
            _ => mismatch.fault(subject),
        };
        Ok(mismatches(manifest, subject.schema, &subject.id).into_iter().map(fault).collect())
    }
}

/// A value that its field does not take.
pub struct Mismatch {
    pub path: Path,
    value: Value,
    /// The field's type in the schema.
    kind: String,
}

/// With no schema, only labels and annotations are judged.
pub fn mismatches(manifest: &Value, root: Option<&Schema>, id: &Identity<'_>) -> Vec<Mismatch> {
    let mut found = Vec::new();
    let mut report =
        |path, value: &Value, kind: &str| found.push(Mismatch { path, value: value.clone(), kind: kind.to_owned() });
    for map in ["labels", "annotations"] {
        let entries = manifest["metadata"][map].as_object().into_iter().flatten();
        for (key, value) in entries.filter(|(_, value)| !fits(value, "string")) {
            report(Path::from(["metadata", map, key]), value, "string");
        }
    }
    let Some(root) = root else { return found };
    each_object(manifest, root, |place| {
        for (name, value) in place.fields.iter().filter(|(name, _)| !place.is_reserved(name)) {
            let Some(schema) = place.schema.field(name) else { continue };
            let path = || place.path.join(name.as_str());
            let is_refused_null = value.is_null() && root.origin.is_custom() && is_null_refused(schema);
            let is_untyped = || id.is_crd() && UNTYPED_IN_CRD.contains(&name.as_str());
            if is_refused_null || (!fits(value, &schema.kind) && !is_untyped()) {
                report(path(), value, &schema.kind);
            } else if let Some(kind) = schema.items().map(|item| &item.kind) {
                let wrong = items(value).iter().enumerate().filter(|(_, item)| !fits(item, kind));
                wrong.for_each(|(index, item)| report(path().join(index), item, kind));
            }
        }
    });
    found
}

/// A null fits, as it stands for no value.
fn fits(value: &Value, kind: &str) -> bool {
    match (kind, value) {
        (_, Value::Null)
        | ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_)) => true,
        ("object", Value::Object(_)) | ("array", Value::Array(_)) => true,
        ("integer", Value::Number(number)) => number.as_f64().is_some_and(|number| number.fract() == 0.0),
        (_, Value::String(text)) if has_placeholder(text) => true,
        _ => !["string", "boolean", "number", "integer", "object", "array"].contains(&kind),
    }
}

/// Whether Flux, Kustomize, an ApplicationSet or SOPS may yet put something else in the place of this text.
pub fn has_placeholder(text: &str) -> bool {
    ["${", "$(", "{{", "ENC["].iter().any(|mark| text.contains(mark))
}

fn is_null_refused(schema: &Schema) -> bool {
    !schema.kind.is_empty() && !schema.nullable && schema.default.is_none()
}

impl Mismatch {
    /// `Some` if quotes around the value would correct it.
    pub fn as_unquoted(&self) -> Option<KnownCause> {
        let is_unquoted = self.kind == "string" && (self.value.is_boolean() || self.value.is_number());
        is_unquoted.then(|| KnownCause::Unquoted { found: self.found() })
    }

    /// What is wrong, and what to do, where quotes would not help. `field` is what the sentence calls the field.
    pub fn in_words(&self, field: impl Display) -> (String, Advice) {
        let wanted = match &*self.kind {
            "object" => "a map",
            "array" => "a list",
            "integer" => "a whole number",
            "number" => "a number",
            "boolean" => "a boolean",
            _ => "a string",
        };
        (format!("{field} is {}, and must be {wanted}", self.found()), Advice::in_git(format!("write it as {wanted}")))
    }

    fn found(&self) -> &'static str {
        match self.value {
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "a list",
            Value::Object(_) | Value::Null => "a map",
        }
    }

    fn fault(self, subject: &Subject<'_>) -> Fault {
        let impact = subject.impact(|_| Impact::Breaks);
        let Some(cause) = self.as_unquoted() else {
            let (message, cure) = self.in_words(&self.path);
            return Fault::new(self.path, message, cure).with_impact(impact);
        };
        let spelling = subject.surroundings.and_then(|surroundings| (surroundings.spelling)(&self.path));
        Fault { git_fix: spelling.map(|text| FieldEdit::Set(text.into())), impact, ..cause.fault(self.path) }
    }
}

fn null(path: Path, subject: &Subject<'_>) -> Fault {
    let fault = Fault::new(
        path.clone(),
        format!("{path} is null, which server-side apply refuses there"),
        Advice::in_git("remove it"),
    );
    let impact = subject
        .impact(|app| if subject.apply_mode(app) == ApplyMode::ServerSide { Impact::Breaks } else { Impact::Harmless });
    fault.with_impact(impact).fixed_in_git(FieldEdit::Remove)
}

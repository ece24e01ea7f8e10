use serde_json::Value;

use super::{FieldEdit, Finding, Manifest, ManifestFinding};
use crate::{config::RuleId, path::Path};

page! {
    /// A CRD declares an empty value that the server drops.
    ///
    /// **Why it matters.** The server stores a CRD without its empty optional fields, such as `labels: {}`,
    /// `preserveUnknownFields: false` or `description: ""`. Argo CD's own diff has no schema for CRD objects, so it
    /// takes each for a difference; 2.x ignores only `preserveUnknownFields` by default.
    ///
    /// **In `check` and `fix`.** Only fields that the server is known to drop count. `default: ""`, `minimum: 0` and
    /// `subresources: {status: {}}` mean something, and stay. `fix` removes the rest.
    ///
    /// **Cure.** Remove the field.
}

/// Where the server omits empty values, outside schemas. `*` stands for each item of a list.
const OMITTED: &[(&[&str], &[&str])] = &[
    (&["metadata"], &["labels", "annotations", "finalizers", "ownerReferences"]),
    (&["spec"], &["preserveUnknownFields"]),
    (&["spec", "names"], &["shortNames", "categories"]),
    (&["spec", "versions", "*"], &["deprecated", "additionalPrinterColumns", "selectableFields"]),
    (&["spec", "versions", "*", "additionalPrinterColumns", "*"], &["description", "format", "priority"]),
];

const OMITTED_IN_SCHEMA: &[&str] = &[
    "description",
    "title",
    "type",
    "format",
    "pattern",
    "enum",
    "required",
    "properties",
    "nullable",
    "uniqueItems",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "allOf",
    "anyOf",
    "oneOf",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-validations",
];
const OMITTED_IN_VALIDATION: &[&str] = &["message", "messageExpression", "fieldPath"];

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let mut findings = Vec::new();
    if manifest.value["apiVersion"] != "apiextensions.k8s.io/v1" || manifest.id.kind != "CustomResourceDefinition" {
        return findings;
    }
    let root = &mut Path::default();
    for (pattern, names) in OMITTED {
        each(manifest.value, pattern, root, &mut |value, path| report(value, names, path, &mut findings));
    }
    let schemas = ["spec", "versions", "*", "schema", "openAPIV3Schema"];
    each(manifest.value, &schemas, root, &mut |value, path| schema(value, path, &mut findings));
    findings
}

fn schema(value: &Value, path: &mut Path, findings: &mut Vec<ManifestFinding>) {
    report(value, OMITTED_IN_SCHEMA, path, findings);
    each(value, &["x-kubernetes-validations", "*"], path, &mut |rule, path| {
        report(rule, OMITTED_IN_VALIDATION, path, findings)
    });
    let nested: [&[&str]; 7] = [
        &["properties", "*"],
        &["items"],
        &["additionalProperties"],
        &["not"],
        &["allOf", "*"],
        &["anyOf", "*"],
        &["oneOf", "*"],
    ];
    for pattern in nested {
        each(value, pattern, path, &mut |nested, path| schema(nested, path, findings));
    }
}

/// Visits what `pattern` selects below `value`.
fn each(value: &Value, pattern: &[&str], path: &mut Path, visit: &mut dyn FnMut(&Value, &mut Path)) {
    match (pattern, value) {
        ([], _) => visit(value, path),
        (["*", rest @ ..], Value::Array(items)) => {
            items.iter().enumerate().for_each(|(index, item)| path.within(index, |path| each(item, rest, path, visit)));
        }
        (["*", rest @ ..], Value::Object(fields)) => {
            fields.iter().for_each(|(name, field)| path.within(name.as_str(), |path| each(field, rest, path, visit)));
        }
        ([name, rest @ ..], _) => {
            value.get(name).into_iter().for_each(|field| path.within(*name, |path| each(field, rest, path, visit)))
        }
    }
}

fn report(parent: &Value, names: &[&str], path: &Path, findings: &mut Vec<ManifestFinding>) {
    // Outside the list of versions, which is compared whole, a null only asks for the field to be absent.
    let null_counts = path.0.len() > 2;
    let is_empty = |value: &Value| match value {
        Value::Null => null_counts,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    };
    for (name, _) in parent
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, value)| is_empty(value) && names.contains(&name.as_str()))
    {
        let path = path.join(name.as_str());
        let message = format!("the server drops the empty value of {path}");
        findings.push(
            Finding::new(RuleId::DroppedEmptyValue, path, message, "Remove it.").fixed_by(vec![FieldEdit::Remove]),
        );
    }
}

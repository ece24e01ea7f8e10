use serde::Deserialize;
use serde_json::Value;

use super::{
    contract::{Faults, Needs, Rule, RuleInfo, Subject},
    known_cause::{KnownCause, set_to},
};
use crate::{
    gitops::{
        Context,
        app::{App, ApplyMode, Noticed, ServerChange},
    },
    model::{
        advice::{Advice, RemedyKind},
        equivalence::{canonical_duration, canonical_quantity},
        finding::{Action, Fault, FieldEdit, Impact},
        path::Path,
        schema::{QUANTITY, Schema, walk::each_object},
    },
};

page! {
    /// A quantity or a duration is stored in another form, where the tool would see that.
    ///
    /// **Why it matters.** The server stores `1000m` as `1`, and `1024Mi` as `1Gi`. Argo CD evens that out by reading the
    /// manifest into the Go type of its kind, but gives up if the manifest has a field that the type lacks, even a `null`
    /// one. An issuer that writes a Certificate back turns `8760h` into `8760h0m0s`, which any tool sees.
    ///
    /// **In `check` and `fix`.** A quantity of one of Kubernetes' own kinds is a finding only beside such a field. A
    /// Certificate's `duration` and `renewBefore` are warnings, since only some issuers rewrite them. `fix` writes the
    /// stored form. It leaves the unknown field, which `pruned-field` goes on reporting unless it is `null`.
    ///
    /// **What to do.** Write the value as it is stored, or remove the unknown field. Under server-side apply, a
    /// cluster that does not know that field refuses the object, so there it has to go.
}

static INFO: RuleInfo = RuleInfo {
    id: "non-canonical-value",
    page: PAGE,
    finds: "a quantity or a duration that is stored in another form",
    default_action: Action::Fix,
    takes_fix: true,
    fixes_manifests: true,
    needs: Needs::File,
    ..RuleInfo::DEFAULTS
};

#[derive(Default, Deserialize)]
pub struct NonCanonicalValue {}

impl Rule for NonCanonicalValue {
    fn info(&self) -> &'static RuleInfo {
        &INFO
    }

    fn judge(&self, subject: &Subject<'_>, _: &Context<'_>) -> Faults {
        Ok(match (subject.file(), subject.schema) {
            (Some(manifest), _) if subject.id.kind == "Certificate" => durations(manifest, subject),
            (Some(manifest), Some(schema))
                if !schema.origin.is_custom() && subject.app().is_none_or(|app| is_noticed(app, subject)) =>
            {
                quantities(manifest, schema, subject)
            }
            _ => Vec::new(),
        })
    }
}

/// Given that the manifest has an unknown field.
fn is_noticed(app: &App, subject: &Subject<'_>) -> bool {
    subject.notices(app, ServerChange::Respells) != Noticed::Never
}

/// The first field, even a null one, that keeps Argo CD from decoding the manifest into the Go type of its kind.
pub fn first_unknown_field(manifest: &Value, schema: &Schema) -> Option<Path> {
    let mut unknown = None;
    each_object(manifest, schema, |place| {
        let is_unknown =
            |name: &&String| !place.is_reserved(name) && place.schema.field(name).is_none() && *name != "sops";
        if unknown.is_none() && place.schema.prunes() {
            unknown = place.fields.keys().find(is_unknown).map(|name| place.path.join(name.as_str()));
        }
    });
    unknown
}

fn quantities(manifest: &Value, schema: &Schema, subject: &Subject<'_>) -> Vec<Fault> {
    let Some(unknown) = first_unknown_field(manifest, schema) else { return Vec::new() };
    let cause = KnownCause::Respelled { unknown_field: Some(unknown.clone()) };
    let applies_server_side = subject.app().is_some_and(|app| subject.apply_mode(app) == ApplyMode::ServerSide);
    let impact = subject.impact(|app| Impact::drifts_if(is_noticed(app, subject)));
    let mut faults = Vec::new();
    each_object(manifest, schema, |place| {
        let is_quantity = |name: &str| place.schema.field(name).is_some_and(|field| field.kind == QUANTITY);
        for (name, value) in place.fields.iter().filter(|(name, _)| is_quantity(name)) {
            let Some(stored) = canonical_quantity(value).map(Value::from).filter(|stored| value != stored) else {
                continue;
            };
            let path = place.path.join(name.as_str());
            let fault = match applies_server_side {
                true => beside_a_refused_field(path, &stored, &unknown),
                false => cause.fault_of(subject, path, Some(&stored)).fixed_in_git(FieldEdit::Set(stored)),
            };
            faults.push(fault.with_impact(impact));
        }
    });
    faults
}

/// It does not point to `fix`: the stored form would end the finding, and the apply would still fail.
fn beside_a_refused_field(path: Path, stored: &Value, unknown: &Path) -> Fault {
    let message = format!(
        "server-side apply refuses the unknown field {unknown}; a newer cluster that knows it stores {path} as {stored}, which Argo CD sees"
    );
    let respell = RemedyKind::EditGit.saying(format!("if the cluster knows that field, set {path} to {stored}"));
    Fault::new(path, message, Advice::in_git(format!("remove {unknown}")).or(respell))
}

fn durations(certificate: &Value, subject: &Subject<'_>) -> Vec<Fault> {
    let fault = |name: &str| {
        let written =
            certificate["spec"][name].as_str().filter(|_| subject.app().is_none_or(|app| app.reconciles()))?;
        let stored = canonical_duration(written).filter(|stored| stored != written)?;
        let fault = Fault::new(
            ["spec", name],
            format!("an issuer may write spec.{name} back as {stored}"),
            Advice::in_git(set_to(&format!("\"{stored}\""))),
        );
        Some(fault.with_impact(Impact::Possible).fixed_in_git(FieldEdit::Set(stored.into())))
    };
    ["duration", "renewBefore"].into_iter().filter_map(fault).collect()
}

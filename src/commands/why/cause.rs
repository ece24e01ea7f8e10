//! Why one field of an object that exists differs from its manifest.

use k8s_openapi::{
    api::{autoscaling::v2::HorizontalPodAutoscaler, core::v1::Namespace},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::api::{ApiResource, ListParams};
use serde_json::Value;

use super::{
    case::Case,
    desired::Source,
    reason::{Reason, Writer},
    rehearsal::Rehearsal,
};
use crate::{
    gitops::writer::is_by_hand,
    model::{
        catalog::Catalog,
        compare::keeps,
        defaults::is_server_default,
        equivalence::is_same_amount,
        keyed_path::KeyedPath,
        kinds,
        ownership::Ownership,
        text::inline,
        tree::{is_empty, text},
    },
    sources::cluster::objects::Verb,
};

/// Beginnings of the field managers of programs that a person drives. A browser is `Mozilla`.
const DRIVEN_BY_PEOPLE: [&str; 10] = [
    "k9s",
    "Mozilla",
    "dashboard",
    "headlamp",
    "lens",
    "node-fetch",
    "argocd-server",
    "curl",
    "terraform",
    "Terraform",
];

impl Case<'_> {
    /// `stored` is the result of a dry run, if there was one.
    pub async fn cause_of(&self, field: &KeyedPath, stored: Option<&Value>) -> Reason {
        let declared = field.get(&self.manifest);
        let live = field.get(self.live);
        if field.name_at(0) == "status" && stored.is_none_or(|stored| field.get(stored) != declared) {
            return Reason::DroppedStatus;
        }
        if let Some(stored) = stored
            && field.get(stored) == live
            && declared != live
        {
            return self.rewritten_on_the_way_in(field, stored).await;
        }
        let holders = Ownership(self.live).holders(field);
        let is_tools = holders.iter().any(|holder| self.is_tools(holder));
        // After a change inside a list or a map, the tool may still hold other parts of it.
        let is_shared = live.is_some_and(|live| live.is_array() || live.is_object());
        let taker = holders.into_iter().filter(|holder| !self.is_tools(holder)).max_by_key(|holder| holder.time);
        let applied = self.last_applied.map(|previous| field.get(previous));
        match taker.filter(|_| self.was_applied() && (!is_tools || is_shared)) {
            Some(_) if applied.is_some_and(|applied| applied.is_none() && declared.is_some()) => Reason::Pending,
            Some(taker) => self.taken_by(field, taker.into()).await,
            None if live.is_none() && declared.is_some() && self.has_applied(field) => self.removed(field),
            None => self.not_applied(field, stored).await,
        }
    }

    /// Whether the tool has applied the manifest with this field in it.
    fn has_applied(&self, field: &KeyedPath) -> bool {
        self.last_applied.map_or_else(|| self.is_current(), |previous| field.get(previous).is_some())
    }

    fn removed(&self, field: &KeyedPath) -> Reason {
        // A controller that reads an object into its Go type and writes it back leaves out empty values.
        if field.get(&self.manifest).is_some_and(is_empty) {
            return Reason::DroppedAsEmpty;
        }
        Reason::unknown(
            "it was applied and is gone, and managedFields keeps no record of who removes a field",
            "Sync the app to put it back. If driftgate's webhook runs there, its Events on the object name the user.",
        )
    }

    async fn taken_by(&self, field: &KeyedPath, writer: Writer) -> Reason {
        let manager = &*writer.manager;
        if is_by_hand(manager)
            || ["helm", "oc"].contains(&manager)
            || DRIVEN_BY_PEOPLE.iter().any(|name| manager.starts_with(name))
        {
            return Reason::ChangedByHand(writer);
        }
        if *field != KeyedPath::of_fields(&["spec", "replicas"]) || manager != "kube-controller-manager" {
            return Reason::ChangedByController(writer);
        }
        let resource = ApiResource::erase::<HorizontalPodAutoscaler>(&());
        let autoscalers =
            self.cluster().list(&resource, &self.key.namespace, ListParams::default()).await.unwrap_or_default();
        let targets_it = |autoscaler: &&Value| {
            let target = &autoscaler["spec"]["scaleTargetRef"];
            target["kind"] == *self.key.kind && target["name"] == *self.key.name
        };
        match autoscalers.iter().find(targets_it) {
            Some(autoscaler) => {
                let time = writer.time.or(autoscaler["status"]["lastScaleTime"].as_str().map(str::to_owned));
                Reason::ScaledBy {
                    autoscaler: inline(text(&autoscaler["metadata"]["name"])),
                    writer: Writer { time, ..writer },
                }
            }
            None => Reason::ChangedByController(writer),
        }
    }

    /// Nobody else has taken the field, and a sync would change it.
    async fn not_applied(&self, field: &KeyedPath, stored: Option<&Value>) -> Reason {
        let declared = field.get(&self.manifest);
        let is_unchanged =
            !self.is_masked() && self.last_applied.is_some_and(|previous| field.get(previous) == declared);
        match stored {
            // Each apply gives another result, as when a webhook stamps the time.
            Some(stored)
                if field.get(stored) != declared
                    && (is_unchanged || self.is_current())
                    && !is_kept(field, &self.manifest, stored) =>
            {
                self.rewritten_on_the_way_in(field, stored).await
            }
            None if declared
                .zip(field.get(self.live))
                .is_some_and(|(declared, live)| is_same_amount(declared, live)) =>
            {
                Reason::Normalized
            }
            _ if is_unchanged => Reason::unknown(
                "the manifest was applied as it is, and no other manager holds the field",
                "It may have been changed on the way in. That takes a dry run to tell, and so the right to patch the object.",
            ),
            _ if self.is_current() && matches!(self.declared.source, Source::Given | Source::ArgoCdApi) => {
                Reason::UnstableRender
            }
            _ => Reason::Pending,
        }
    }

    /// The server does not store what the manifest says.
    async fn rewritten_on_the_way_in(&self, field: &KeyedPath, stored: &Value) -> Reason {
        let by_the_server = match (field.get(&self.manifest), field.get(stored)) {
            (Some(declared), None) if is_empty(declared) => return Reason::DroppedAsEmpty,
            (Some(_), None) if self.is_unknown_to_the_server(field).await => return Reason::DroppedAsUnknown,
            (Some(_), None) => Reason::DroppedAsUnknown,
            (Some(declared), Some(kept)) if is_same_amount(declared, kept) => return Reason::Normalized,
            (Some(_), Some(_)) => Reason::Normalized,
            (None, Some(added)) if self.is_default(field, added).await => return Reason::Defaulted,
            (None, _) => Reason::Defaulted,
        };
        let Some(mutators) = self.session.mutators(self.cluster()).await else {
            return Reason::unknown(
                "it is changed on the way in, by the server or by a mutating webhook",
                "Declare the value that is stored. To tell which it is takes the right to list MutatingWebhookConfigurations.",
            );
        };
        let namespace = match &*self.key.namespace {
            "" => Some(self.live.clone()).filter(|_| self.key.id().is("", "Namespace")),
            name => self.cluster().get(&ApiResource::erase::<Namespace>(&()), "", name).await.ok().flatten(),
        };
        let matching = mutators.iter().filter(|mutator| mutator.matches(self.resource, stored, namespace.as_ref()));
        let names: Vec<_> = matching.map(|mutator| mutator.name.clone()).collect();
        if names.is_empty() { by_the_server } else { Reason::ChangedByAdmission(names) }
    }

    async fn is_unknown_to_the_server(&self, field: &KeyedPath) -> bool {
        let named = format!("unknown field \"{}\"", field.locate(&self.manifest));
        matches!(self.rehearse_create(Verb::StrictCreate).await, Ok(Rehearsal::Refused(message)) if message.contains(&named))
    }

    async fn is_default(&self, field: &KeyedPath, added: &Value) -> bool {
        if kinds::is_built_in(&self.key.group) {
            return is_empty(added) || is_server_default(field.name(), added);
        }
        let name = format!("{}.{}", self.resource.plural, self.key.group);
        let crd = self.cluster().get(&ApiResource::erase::<CustomResourceDefinition>(&()), "", &name).await;
        let mut catalog = Catalog::default();
        crd.iter().flatten().for_each(|crd| catalog.add_crd(crd));
        let mut filled = self.manifest.clone();
        catalog.schema(&self.key.id(), &self.resource.version).inspect(|schema| schema.fill(&mut filled));
        field.get(&filled) == Some(added)
    }
}

/// Whether the server keeps what is declared there, and at most adds defaults.
fn is_kept(field: &KeyedPath, manifest: &Value, stored: &Value) -> bool {
    field
        .get(manifest)
        .zip(field.get(stored))
        .is_some_and(|(declared, kept)| keeps(declared, kept) || is_same_amount(declared, kept))
}

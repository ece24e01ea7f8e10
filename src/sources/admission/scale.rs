//! Turns a request for the `scale` subresource into the update of the workload that it stands for.
//!
//! A Scale has no labels or annotations, so it does not say which app the workload belongs to, whether its manifest
//! declares `replicas`, or whether somebody has broken the glass. Only the workload itself does.

use serde_json::{Value, json};

use super::request::Request;
use crate::{gitops::facts::Facts, model::object::Object};

/// The kinds of Kubernetes itself that can be scaled, by group and plural name.
const BUILT_IN: [(&str, &str, &str); 4] = [
    ("apps", "deployments", "Deployment"),
    ("apps", "statefulsets", "StatefulSet"),
    ("apps", "replicasets", "ReplicaSet"),
    ("", "replicationcontrollers", "ReplicationController"),
];

/// The workload before and after the request, as JSON text.
pub struct ScaledWorkload {
    old: String,
    new: String,
}

/// Makes the request name the workload's kind in place of `Scale`, if that kind is known.
pub fn name_the_workload(request: &mut Request<'_>, facts: &Facts) {
    let [group, version, plural] = request.resource.clone();
    let built_in = BUILT_IN.iter().find(|known| known.0 == group && known.1 == plural);
    if let Some(kind) = built_in.map(|known| known.2.to_owned()).or_else(|| facts.custom_kind(&group, &plural)) {
        request.group = group;
        request.version = version;
        request.kind = kind.into();
    }
}

impl ScaledWorkload {
    /// `None` if the workload does not keep its replicas in `spec.replicas`, or they have changed since the request.
    pub fn new(request: &Request<'_>, mut workload: Value) -> Option<Self> {
        let (old_scale, new_scale) = (request.old_object.as_ref()?, request.object.as_ref()?);
        if *workload.pointer("/spec/replicas")? != replicas(old_scale)? {
            return None;
        }
        let old = workload.to_string();
        *workload.pointer_mut("/spec/replicas")? = replicas(new_scale)?;
        let entries = workload.pointer_mut("/metadata/managedFields")?.as_array_mut()?;
        for spec in entries.iter_mut().filter_map(|entry| entry.pointer_mut("/fieldsV1/f:spec")?.as_object_mut()) {
            spec.shift_remove("f:replicas");
        }
        // The new Scale lists whoever owns the field now.
        entries.extend(new_scale.metadata.managed_fields.iter().map(|entry| {
            let fields = json!({"f:spec": {"f:replicas": {}}});
            json!({"manager": entry.manager, "operation": entry.operation, "subresource": entry.subresource, "time": entry.time, "fieldsV1": fields})
        }));
        Some(Self { old, new: workload.to_string() })
    }

    /// Puts the workload in the place of the Scale.
    pub fn replace_in<'a>(&'a self, request: &mut Request<'a>) {
        if let (Ok(old), Ok(new)) = (Object::parse(&self.old), Object::parse(&self.new)) {
            request.old_object = Some(old);
            request.object = Some(new);
        }
    }
}

/// A Scale leaves out a count of zero.
fn replicas(scale: &Object<'_>) -> Option<Value> {
    let spec: Value = serde_json::from_str(scale.fields.raw("spec")?).ok()?;
    Some(spec.get("replicas").cloned().unwrap_or(json!(0)))
}

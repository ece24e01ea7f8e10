//! Finds the emergency bypass of `docs/operations.md` on driftgate's webhook configurations.

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use kube::{
    Client, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::Value;

use super::listing::{Pager, RequestError};

/// The configurations that have a bypassed entry, each as `kind/name`.
pub async fn find(client: &Client) -> Result<Vec<String>, RequestError> {
    let mut bypassed = Vec::new();
    for resource in [
        ApiResource::erase::<MutatingWebhookConfiguration>(&()),
        ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
    ] {
        let visit = |configuration: DynamicObject| {
            if configuration.data["webhooks"].as_array().is_some_and(|webhooks| webhooks.iter().any(is_bypassed)) {
                bypassed.push(format!("{}/{}", resource.kind.to_lowercase(), configuration.name_any()));
            }
        };
        Pager::new(client, &resource, None, ListParams::default()).for_each(visit).await?;
    }
    Ok(bypassed)
}

fn is_bypassed(webhook: &Value) -> bool {
    let is_ours = webhook["name"].as_str().is_some_and(|name| name.ends_with(".driftgate.io"));
    let mut conditions = webhook["matchConditions"].as_array().into_iter().flatten();
    let has_condition = conditions.any(|condition| condition["name"] == "bypass");
    let has_selector = webhook["objectSelector"]["matchLabels"]["bypass"].is_string();
    is_ours && (has_condition || has_selector)
}

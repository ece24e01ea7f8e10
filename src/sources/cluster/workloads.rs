//! Reads the workload behind a `scale` request. This is the one request for which a review waits.

use std::time::Duration;

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde_json::Value;
use tokio::time::timeout;

/// Well within the shortest time-out that the chart allows.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// `None` if it is forbidden, gone or late. The Scale is then judged by itself.
pub async fn read(client: &Client, [group, version, plural]: [&str; 3], namespace: &str, name: &str) -> Option<Value> {
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), plural);
    let api: Api<DynamicObject> = match namespace {
        "" => Api::all_with(client.clone(), &resource),
        _ => Api::namespaced_with(client.clone(), namespace, &resource),
    };
    serde_json::to_value(timeout(TIME_LIMIT, api.get(name)).await.ok()?.ok()?).ok()
}

//! Keeps a small digest of each object of one kind current.

use std::{collections::BTreeMap, fmt::Debug, pin::pin, time::Duration};

use futures_util::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    runtime::watcher::{self, Event},
};
use serde::de::DeserializeOwned;

use super::describe;
use crate::metrics::{ErrorKind, Metrics};

/// Digests by namespace and name.
pub type Digests<V> = BTreeMap<(String, String), V>;

const MAX_BACKOFF: Duration = Duration::from_secs(30);

pub struct Mirror<'a, K> {
    /// The value of the `watch` label.
    pub name: &'static str,
    pub api: Api<K>,
    pub config: watcher::Config,
    pub metrics: &'a Metrics,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Mirror<'_, K> {
    /// Calls `publish` whenever the digests change, and with `None` when they can no longer be
    /// trusted: a stale fact could cause a wrong denial, and a missing one cannot.
    pub async fn run<V: PartialEq>(self, digest: impl Fn(K) -> Option<V>, publish: impl Fn(Option<&Digests<V>>)) {
        let mut backoff = Duration::from_secs(1);
        loop {
            self.metrics.watch_synced(self.name, false);
            let started = tokio::time::Instant::now();
            let cause = self.follow(&digest, &publish).await;
            publish(None);
            self.metrics.watch_synced(self.name, false);
            if let Some(cause) = cause {
                self.metrics.error(ErrorKind::Watch);
                tracing::warn!(watch = self.name, cause, "watch failed; rules do without its facts until it is back");
            }
            if started.elapsed() > MAX_BACKOFF {
                backoff = Duration::from_secs(1);
            }
            tokio::time::sleep(backoff).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }

    /// Lists and watches until that fails. Returns the cause, unless it is routine.
    async fn follow<V: PartialEq>(
        &self,
        digest: &impl Fn(K) -> Option<V>,
        publish: &impl Fn(Option<&Digests<V>>),
    ) -> Option<String> {
        let key = |object: &K| (object.namespace().unwrap_or_default(), object.name_any());
        let mut digests = Digests::new();
        let mut synced = false;
        let mut events = pin!(watcher::watcher(self.api.clone(), self.config.clone()));
        loop {
            let changed = match events.next().await? {
                Err(error) => return cause(&error),
                Ok(Event::Init) => {
                    digests.clear();
                    synced = false;
                    false
                }
                Ok(Event::InitDone) => {
                    synced = true;
                    true
                }
                Ok(Event::Delete(object)) => digests.remove(&key(&object)).is_some(),
                Ok(Event::InitApply(object) | Event::Apply(object)) => match (key(&object), digest(object)) {
                    (key, None) => digests.remove(&key).is_some(),
                    (key, Some(new)) => {
                        let changed = digests.get(&key) != Some(&new);
                        digests.insert(key, new);
                        changed
                    }
                },
            };
            if changed && synced {
                publish(Some(&digests));
                self.metrics.watch_synced(self.name, true);
            }
        }
    }
}

fn cause(error: &watcher::Error) -> Option<String> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        // The server has compacted its history, and wants a new list.
        WatchError(status) if status.code == 410 => None,
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => Some(describe(error)),
        error => Some(error.to_string()),
    }
}

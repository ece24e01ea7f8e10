//! Keeps a small digest of each object of one kind current.

use std::{collections::BTreeMap, fmt::Debug, pin::pin, time::Duration};

use futures_util::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    runtime::watcher::{self, Event},
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::describe;
use crate::{
    facts::Listing,
    metrics::{ErrorKind, Metrics},
};

/// Digests by namespace and name.
pub type Digests<V> = BTreeMap<(String, String), V>;

const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A new pod stays unready for this many failed lists, or for this long, and then serves without the facts.
const ATTEMPTS_AT_START: u64 = 3;
const TIME_AT_START: Duration = Duration::from_secs(30);

pub struct Mirror<'a, K> {
    /// The value of the `watch` label.
    pub name: &'static str,
    pub api: Api<K>,
    pub config: watcher::Config,
    pub metrics: &'a Metrics,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Mirror<'_, K> {
    /// Calls `publish` with the digests whenever they change, and `report` whenever the watch's state does.
    /// A watch that breaks publishes nothing, so what it knew stays in force until it has listed again.
    pub async fn run<V: PartialEq>(
        self,
        digest: impl Fn(K) -> Option<V>,
        publish: impl Fn(&Digests<V>),
        report: impl Fn(Listing),
    ) {
        let state = watch::Sender::new(Listing::NotYetKnown);
        let enter = |listing| {
            if state.send_replace(listing) != listing {
                report(listing);
            }
            self.metrics.watch_synced(self.name, listing == Listing::Current);
        };
        enter(Listing::NotYetKnown);
        let give_up = || {
            if *state.borrow() == Listing::NotYetKnown {
                tracing::warn!(watch = self.name, "could not list; serving without these facts until it can");
                enter(Listing::GivenUp);
            }
        };
        let publish = |digests: &Digests<V>| {
            publish(digests);
            enter(Listing::Current);
        };
        let keep_following = async {
            let mut backoff = Duration::from_secs(1);
            for attempt in 1_u64.. {
                let started = Instant::now();
                let cause = self.follow(&digest, &publish).await;
                if *state.borrow() == Listing::Current {
                    enter(Listing::Stale);
                } else if attempt >= ATTEMPTS_AT_START {
                    give_up();
                }
                if let Some(cause) = cause {
                    self.metrics.error(ErrorKind::Watch);
                    tracing::warn!(watch = self.name, cause, "watch failed; keeping what it knew until it is back");
                }
                if started.elapsed() > MAX_BACKOFF {
                    backoff = Duration::from_secs(1);
                } else {
                    sleep(backoff).await;
                    backoff = MAX_BACKOFF.min(backoff * 2);
                }
            }
        };
        tokio::join!(keep_following, async {
            sleep(TIME_AT_START).await;
            give_up();
        });
    }

    /// Lists and watches until that fails. Returns the cause, unless it is routine.
    async fn follow<V: PartialEq>(
        &self,
        digest: &impl Fn(K) -> Option<V>,
        publish: &impl Fn(&Digests<V>),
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
                publish(&digests);
            }
        }
    }
}

fn cause(error: &watcher::Error) -> Option<String> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        // The server has compacted its history, and wants a new list.
        WatchError(status) if status.code == 410 => None,
        // A kind whose CRD is new is not served for a moment.
        InitialListFailed(kube::Error::Api(status)) if matches!(status.code, 404 | 429) => None,
        WatchStartFailed(kube::Error::Api(status)) if status.code == 429 => None,
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => Some(describe(error)),
        error => Some(error.to_string()),
    }
}

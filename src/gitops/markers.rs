//! The tracking markers on an object.

use std::borrow::Cow;

use super::tracking_id::{TRACKING_ID, TrackingId};
use crate::{
    config::{Config, TrackingMethod},
    facts::Facts,
    object::{Identity, Map, Metadata},
};

/// Argo CD's default label up to 2.14. Helm charts and operators use it too.
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
/// The label that Argo CD's Helm chart configures.
pub const ARGOCD_INSTANCE_LABEL: &str = "argocd.argoproj.io/instance";

#[derive(Debug)]
pub struct Marker<'a> {
    pub map: Map,
    pub key: &'a str,
    pub value: Cow<'a, str>,
    /// Whether something other than tracking may read it, as a selector does.
    pub shared: bool,
    /// Whether it counts only because an Argo CD that is out of sight may track by it.
    pub assumed: bool,
}

impl Marker<'_> {
    /// The Argo CD app that it points to, if it is one of Argo CD's.
    pub fn app(&self) -> Option<&str> {
        match self.map {
            Map::Labels => Some(&self.value),
            Map::Annotations => Some(TrackingId::parse(&self.value)?.app),
        }
    }
}

/// Whether the object's tracking id names the object itself, so that Git declares it.
pub fn tracks_itself(metadata: &Metadata<'_>, id: &Identity<'_>) -> bool {
    let value = metadata.annotation(TRACKING_ID);
    value.is_some_and(|value| TrackingId::parse(&value).is_some_and(|tracking| tracking.names(id)))
}

/// Every marker by which a GitOps tool would claim this object.
pub fn find<'a>(metadata: &'a Metadata<'a>, config: &'a Config, facts: &'a Facts) -> Vec<Marker<'a>> {
    let argocd = &facts.argocd;
    let mut markers: Vec<Marker<'a>> = Vec::new();
    let mut add = |map, key: &'a str, shared| {
        let value = metadata.map(map).get(key).filter(|value| !value.is_empty());
        if let Some(value) = value
            && !markers.iter().any(|marker| marker.map == map && marker.key == key)
            && (key != TRACKING_ID || TrackingId::parse(&value).is_some())
        {
            let is_configured = config.argocd.tracking_method != TrackingMethod::Auto
                || config.rules.copied_tracking.labels.iter().any(|label| label == key);
            let assumed = key == INSTANCE_LABEL && !is_configured && !argocd.is_known();
            markers.push(Marker { map, key, value, shared, assumed });
        }
    };
    let settings = &config.rules.copied_tracking;
    add(Map::Annotations, TRACKING_ID, false);
    for key in &settings.annotations {
        add(Map::Annotations, key, false);
    }
    for key in &settings.labels {
        add(Map::Labels, key, key == INSTANCE_LABEL);
    }
    let configured = Some(config.argocd.instance_label_key.as_str()).filter(|key| !key.is_empty());
    // Of a key that was only learned, nobody has said that selectors do not use it.
    let is_shared = |key| key == INSTANCE_LABEL || (key != ARGOCD_INSTANCE_LABEL && Some(key) != configured);
    let method = config.argocd.tracking_method;
    if method == TrackingMethod::Auto && !facts.is_settled() {
        // What Argo CD tracks by is not yet known, and a guess could strip or shield wrongly.
    } else if method == TrackingMethod::Auto && argocd.is_known() {
        for (namespace, learned) in argocd.label_trackers() {
            let key = configured.unwrap_or(learned);
            if metadata.labels.get(key).is_some_and(|app| argocd.may_have_app(namespace, &app)) {
                add(Map::Labels, key, is_shared(key));
            }
        }
    } else {
        add(Map::Labels, ARGOCD_INSTANCE_LABEL, false);
        let tracks_by_label = match method {
            TrackingMethod::Label => true,
            TrackingMethod::Annotation => false,
            TrackingMethod::Auto => configured.is_some() || facts.suggests_remote_argocd(),
        };
        if tracks_by_label {
            let key = configured.unwrap_or(INSTANCE_LABEL);
            add(Map::Labels, key, is_shared(key));
        }
    }
    markers
}

/// Whether a label key that Argo CD was seen to use is settled by the configuration, from which the chart's filters derive.
pub fn is_configured(key: &str, config: &Config) -> bool {
    !config.argocd.instance_label_key.is_empty()
        || [INSTANCE_LABEL, ARGOCD_INSTANCE_LABEL].contains(&key)
        || config.rules.copied_tracking.labels.iter().any(|label| label == key)
}

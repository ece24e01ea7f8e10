//! Probes and metrics.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use arc_swap::ArcSwap;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio_util::sync::CancellationToken;

use super::tls::Tls;
use crate::{facts::Facts, metrics::Metrics};

/// A pod is ready once it has a certificate, and each watch has listed once or has given up.
pub fn router(
    metrics: Arc<Metrics>,
    tls: Arc<Tls>,
    facts: Arc<ArcSwap<Facts>>,
    terminating: CancellationToken,
) -> Router {
    // A watch that starts later, as when Argo CD is installed, must not take every replica out of the Service.
    let has_settled = Arc::new(AtomicBool::new(false));
    let ready = move || async move {
        has_settled.fetch_or(facts.load().is_settled(), Relaxed);
        if terminating.is_cancelled() {
            (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
        } else if tls.acceptor().is_none() {
            (StatusCode::SERVICE_UNAVAILABLE, "no serving certificate yet\n")
        } else if !has_settled.load(Relaxed) {
            (StatusCode::SERVICE_UNAVAILABLE, "still listing the cluster's CRDs and GitOps settings\n")
        } else {
            (StatusCode::OK, "ok\n")
        }
    };
    let scrape = move || async move { ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics.render()) };
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
}

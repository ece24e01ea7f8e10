//! Probes and metrics.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio_util::sync::CancellationToken;

use super::tls::Tls;
use crate::metrics::Metrics;

/// Readiness does not wait for the API server: rules that lack a fact admit.
pub fn router(metrics: Arc<Metrics>, tls: Arc<Tls>, terminating: CancellationToken) -> Router {
    let ready = move || async move {
        if terminating.is_cancelled() {
            (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
        } else if tls.acceptor().is_none() {
            (StatusCode::SERVICE_UNAVAILABLE, "no serving certificate yet\n")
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

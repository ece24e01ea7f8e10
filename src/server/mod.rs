//! The two ports: HTTPS for reviews, plain HTTP for probes and metrics.

mod admin;
mod body;
mod connection;
mod limits;
mod listener;
mod log;
mod routes;
mod tls;
mod tls_files;

use std::{sync::Arc, time::Duration};

pub use listener::bind;
pub use log::Log;
pub use tls::Tls;
pub use tls_files::{TlsFiles, development_files};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::admission::Webhook;

pub struct Server {
    pub listener: TcpListener,
    pub admin_listener: TcpListener,
    pub webhook: Webhook,
    pub tls: Arc<Tls>,
    /// How long to keep serving after `terminating`, while the Service's endpoints catch up.
    pub shutdown_delay: Duration,
}

impl Server {
    /// Serves until `terminating` is cancelled. Then: unready, keep serving, drain, return.
    pub async fn run(self, terminating: CancellationToken) {
        limits::allow_connections();
        let metrics = Arc::clone(&self.webhook.metrics);
        let facts = Arc::clone(&self.webhook.facts);
        let (draining, stopped) = (CancellationToken::new(), CancellationToken::new());
        let reviews = listener::Port {
            router: routes::router(self.webhook),
            tls: Some(Arc::clone(&self.tls)),
            max_connections: limits::CONNECTIONS,
            metrics: Arc::clone(&metrics),
            terminating: terminating.clone(),
            draining: draining.clone(),
        };
        let admin = listener::Port {
            router: admin::router(Arc::clone(&metrics), self.tls, facts, terminating.clone()),
            tls: None,
            max_connections: limits::ADMIN_CONNECTIONS,
            metrics,
            terminating: terminating.clone(),
            draining: stopped.clone(),
        };
        tokio::join!(
            async {
                terminating.cancelled().await;
                tokio::time::sleep(self.shutdown_delay).await;
                draining.cancel();
            },
            async {
                reviews.serve(self.listener).await;
                stopped.cancel();
            },
            admin.serve(self.admin_listener),
        );
    }
}

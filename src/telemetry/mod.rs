//! The server's metrics and its log.

pub mod log;
pub mod metrics;

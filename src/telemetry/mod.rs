//! The server's metrics and its log.

mod line;
pub mod log;
pub mod metrics;

//! `driftgate serve`: the admission webhook.

pub mod certificates;
pub mod http;
pub mod tracking_notices;
pub mod webhook;

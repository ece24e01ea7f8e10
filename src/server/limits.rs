//! Every limit on what a client may ask of the server. Each is above what an API server does.

use std::time::Duration;

/// An UPDATE carries two objects of up to 3 MiB each.
pub const BODY_BYTES: usize = 8 << 20;
/// The start of each body is outside the shared budget, so that large ones cannot starve ordinary reviews.
pub const UNMETERED_BODY_BYTES: usize = 48 << 10;
/// The shared budget for bodies that are being received or judged.
pub const BYTES_IN_FLIGHT: usize = 48 << 20;
/// Also the size of a connection's read buffer.
pub const HEADER_BYTES: usize = 32 << 10;

pub const CONNECTIONS: usize = 2048;
pub const ADMIN_CONNECTIONS: usize = 256;

pub const HANDSHAKE_TIME: Duration = Duration::from_secs(5);
/// From a request's first byte.
pub const HEADER_TIME: Duration = Duration::from_secs(5);
pub const BODY_TIME: Duration = Duration::from_secs(5);
/// The API server drops an idle connection after 90 s. Closing first would race with its next call.
pub const IDLE_TIME: Duration = Duration::from_secs(120);
/// For requests in progress at shutdown.
pub const DRAIN_TIME: Duration = Duration::from_secs(10);

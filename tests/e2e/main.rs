//! driftgate end to end: the real binary, on a real control plane.

#[macro_use]
mod env;

mod actions;
mod commands;
mod copied_tracking;
mod namespace;
mod safety;
mod server;
mod status;

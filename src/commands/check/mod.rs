//! `driftgate check` and `driftgate fix`: the rules, on exactly what Git declares.

mod checker;
mod fix;
mod neighbours;

pub use checker::Checker;

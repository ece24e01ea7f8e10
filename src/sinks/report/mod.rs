//! The reports of `audit` and `check`, before they take a format.

pub mod audit;
pub mod check;
mod shared;

pub use shared::{Described, Report, notes};

//! Reading JSON without building trees. Nothing here recurses, so depth is no hazard.

mod borrowed;
mod tokens;
mod walk;

pub use borrowed::{Fields, MapOnly, Text, null_as_default, string};
pub use tokens::{Token, tokens};
pub use walk::{Name, Route, Step, walk};

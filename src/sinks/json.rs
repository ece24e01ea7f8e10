//! JSON, for scripts.

use serde::Serialize;

pub fn render(report: &impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

//! What `fix` would change, as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use crate::text::one_line;

/// Past this, the diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Where a Secret's data may be near, there is no context, and each changed line is cut off after its first key.
pub fn render(file: &str, old: &str, new: &str, may_hold_secret: bool) -> String {
    let (diff, file) = (TextDiff::configure().timeout(PATIENCE).diff_lines(old, new), one_line(file));
    let hunks = diff.unified_diff().context_radius(if may_hold_secret { 0 } else { 3 }).to_string();
    let hunks = if may_hold_secret { hunks.lines().map(without_value).collect() } else { hunks };
    format!("--- {file}\n+++ {file}\n{hunks}")
}

fn without_value(line: &str) -> String {
    let Some((sign @ ("+" | "-"), content)) = line.split_at_checked(1) else {
        return format!("{line}\n");
    };
    let is_key = |key: &&str| {
        key.trim_start_matches([' ', '\t', '-']).bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'"')
    };
    let key = content.split_once(':').map(|(key, _)| key).filter(is_key);
    format!("{sign}{}...\n", key.map_or_else(String::new, |key| format!("{key}: ")))
}

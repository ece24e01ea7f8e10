//! The rules page, and the README's table.

use super::{keep_current, keep_part_current};
use crate::{
    model::finding::Severity,
    rules::{
        self,
        contract::{Command, RuleInfo},
    },
};

#[test]
fn the_rules_page_is_current() {
    let pages: Vec<_> = rules::all().iter().map(|rule| rule.explanation()).collect();
    let heading = "# Rules\n\n<!-- Generated from src/rules/ by `make docs`. -->\n\n`driftgate explain RULE` prints the same text.";
    keep_current("docs/rules.md", &format!("{heading}\n\n{}", pages.join("\n")));
}

#[test]
fn the_readmes_table_is_current() {
    let rows: String = rules::all().into_iter().map(row).collect();
    let table = format!("\n| Rule | Finds | Webhook | `audit` | `check` |\n| --- | --- | --- | --- | --- |\n{rows}\n");
    keep_part_current(
        "README.md",
        "<!-- Generated from src/rules/ by `make docs`. -->\n",
        "<!-- End of the generated table. -->",
        &table,
    );
}

fn row(rule: &RuleInfo) -> String {
    let cell = |command| match command {
        _ if !rule.runs_in(command) => String::new(),
        Command::Serve if rule.only_warns_in.contains(&command) => "warn".to_owned(),
        Command::Serve => rule.default_action.as_str().to_owned(),
        Command::Check if rule.fixes_manifests => format!("{}, fixable", rule.severity_in(command).as_str()),
        Command::Check | Command::Audit => Severity::as_str(rule.severity_in(command)).to_owned(),
    };
    let cells = [Command::Serve, Command::Audit, Command::Check].map(cell).join(" | ");
    format!("| `{}` | {} | {cells} |\n", rule.id, rule.finds)
}

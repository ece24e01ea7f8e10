use std::process::ExitCode;

use clap::builder::PossibleValue;

use crate::{
    config::{RuleId, Rules},
    rules,
};

/// Print a rule's page, or list the rules
#[derive(clap::Args)]
pub struct Args {
    /// The rule's id
    rule: Option<RuleId>,
}

impl clap::ValueEnum for RuleId {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.as_str()))
    }
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let default = |rule| Rules::default().action(rule).as_str();
    let summary = |&rule: &RuleId| {
        let page = rules::page(rule);
        format!("{:<28} {:<5} {}\n", rule.as_str(), default(rule), page.lines().next().unwrap_or_default())
    };
    super::print(match args.rule {
        Some(rule) => format!("## {rule}\n\n{}\nDefault action: `{}`.\n", rules::page(rule), default(rule)),
        None => RuleId::ALL.iter().map(summary).collect(),
    })?;
    Ok(ExitCode::SUCCESS)
}

use std::io::Write;

use super::{Failure, Status};
use crate::lint::rules;
use crate::project::settings::Selector;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule to explain, or a category whose rules to list
    #[arg(value_parser = super::flags::selector)]
    rule: Option<Selector>,
    /// Print every rule's page, as Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub fn run(Arguments { rule, all }: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let selector = rule.unwrap_or(Selector::ALL);
    match rules::all().find(|rule| rule.name == selector.0) {
        Some(rule) => write!(out, "{}", report::rules::page(rule, "#"))?,
        None if all => write!(out, "{}", report::rules::manual())?,
        None => report::rules::list(
            out,
            rules::all().filter(|rule| selector.strength(rule.id()).is_some()),
        )?,
    }
    Ok(Status::Clean)
}

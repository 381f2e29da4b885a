//! Renders the documentation of each rule. `caffelint explain`, `docs/rules.md` and SARIF output all show this text.

use std::io::{self, Write};

use super::table;
use crate::lint::rules::{self, Rule};

const WIDTH: usize = 110;

pub fn list<'a>(out: &mut dyn Write, rules: impl Iterator<Item = &'a Rule>) -> io::Result<()> {
    let rows: Vec<_> = rules
        .map(|rule| {
            [
                rule.name,
                rule.category.name(),
                rule.severity.name(),
                rule.summary,
            ]
            .map(str::to_owned)
        })
        .collect();
    table::write(out, "", &rows, 4)?;
    writeln!(out, "\n`caffelint explain RULE` prints a rule's page.")
}

/// Returns a rule's page as Markdown that is also readable in a terminal. `heading` is the title's
/// prefix, such as `##`.
pub fn page(rule: &Rule, heading: &str) -> String {
    let wrapped = |text| {
        textwrap::fill(
            text,
            textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation),
        )
    };
    let code = |title: &str, text: &str| {
        format!(
            "\n{title}:\n\n{}\n",
            textwrap::indent(&text.replace('\u{FEFF}', "<BOM>"), "    ")
        )
    };
    let example = &rule.example;
    let mut page = format!(
        "{heading} {}\n\nCategory: {}. Severity: {}.\n\n{}\n\n{}\n",
        rule.name,
        rule.category.name(),
        rule.severity.name(),
        wrapped(rule.summary),
        wrapped(rule.explanation)
    );
    let texts = example
        .files
        .iter()
        .filter(|(_, text)| text.bytes().all(|byte| byte >= b' ' || byte == b'\n'));
    page.extend(texts.map(|(name, text)| code(&format!("With `{name}`"), text)));
    for (name, _) in example.binary_files {
        page += &format!("\nWith the binary file `{name}`.\n");
    }
    if !example.context.is_empty() {
        page += &code("In a file that starts", example.context);
    }
    page += &code(
        &if example.flags.is_empty() {
            "Bad".to_owned()
        } else {
            format!("Bad, under `{}`", example.flags)
        },
        example.bad,
    );
    page + &code("Good", example.good)
}

pub fn manual() -> String {
    let mut text = String::from(
        "# Rules\n\n`caffelint explain --all` writes this page. The table gives the usual severity of each rule. If a rule uses another severity in some cases, the rule's section below says when.\n\n| Rule | Category | Severity | Finds \
         |\n|---|---|---|---|\n",
    );
    for rule in rules::all() {
        text += &format!(
            "| [{0}](#{0}) | {1} | {2} | {3} |\n",
            rule.name,
            rule.category.name(),
            rule.severity.name(),
            rule.summary
        );
    }
    text.extend(rules::all().map(|rule| format!("\n{}", page(rule, "##"))));
    text
}

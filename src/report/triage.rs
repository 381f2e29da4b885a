//! The output of `triage`.

use std::io::{self, Write};

use serde_json::json;

use super::json::JsonFinding;
use super::{PageFormat, Terminal, drawn, inert, write_json};
use crate::triage::Diagnosis;

pub fn write(
    out: &mut dyn Write,
    found: &[Diagnosis],
    format: PageFormat,
    terminal: Terminal,
) -> io::Result<()> {
    if format == PageFormat::Json {
        let entry = |found: &Diagnosis| {
            let diagnostics: Vec<JsonFinding> = found
                .diagnostics
                .iter()
                .map(|(source, one)| JsonFinding::new(source, one))
                .collect();
            json!({
                "cause": found.cause.name, "fault": found.cause.fault, "message": found.message, "log_line": found.line,
                "log_text": found.quote, "next_steps": found.steps, "diagnostics": diagnostics,
            })
        };
        return write_json(
            out,
            &json!({ "findings": found.iter().map(entry).collect::<Vec<_>>() }),
        );
    }
    let filled = |text: &str, first: &str, rest: &str| {
        textwrap::fill(
            &inert(text),
            textwrap::Options::new(terminal.width)
                .break_words(false)
                .initial_indent(first)
                .subsequent_indent(rest),
        )
    };
    for found in found {
        let heading = format!("{} (fault: {})", found.cause.name, found.cause.fault.name());
        writeln!(
            out,
            "{}\n{}\n",
            terminal.paint("1;31", &heading),
            filled(&found.message, "  ", "  ")
        )?;
        writeln!(
            out,
            "  line {}: {}\n\n  What to try:",
            found.line,
            inert(&found.quote)
        )?;
        for (index, step) in found.steps.iter().enumerate() {
            writeln!(
                out,
                "{}",
                filled(step, &format!("  {}. ", index + 1), "     ")
            )?;
        }
        writeln!(out)?;
        for (source, diagnostic) in &found.diagnostics {
            writeln!(out, "{}", drawn::draw(source, diagnostic, "", terminal))?;
        }
    }
    if found.is_empty() {
        writeln!(out, "No failure found in the log.")
    } else {
        Ok(())
    }
}

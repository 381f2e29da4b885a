//! The output of `triage`.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::json::JsonFinding;
use super::{PageFormat, Terminal, chart, drawn, inert, write_json};
use crate::triage::{Curve, Curves, Diagnosis, Output};

pub fn write(
    out: &mut dyn Write,
    found: &[Diagnosis],
    curves: &Curves,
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
                "cause": found.cause.name, "fault": found.fault, "message": found.message, "log_line": found.line,
                "iteration": found.iteration, "log_text": found.quote, "next_steps": found.steps, "diagnostics": diagnostics,
            })
        };
        return write_json(
            out,
            &json!({ "findings": found.iter().map(entry).collect::<Vec<_>>(), "curves": curves_as_json(curves) }),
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
        let heading = format!("{} (fault: {})", found.cause.name, found.fault.name());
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
    chart::text::write(out, curves, found, terminal)?;
    if found.is_empty() {
        writeln!(out, "No failure found in the log.")
    } else {
        Ok(())
    }
}

/// A value that is no number is `null`.
fn curves_as_json(curves: &Curves) -> Value {
    let points = |curve: &Curve| -> Value {
        let points = curve.points.iter();
        points
            .map(|point| json!({ "iteration": point.iteration, "seconds": point.seconds, "value": point.value }))
            .collect()
    };
    let outputs = |outputs: &[Output]| -> Value {
        let outputs = outputs.iter();
        outputs
            .map(|output| json!({ "name": output.name, "net": output.net, "index": output.index, "points": points(&output.curve) }))
            .collect()
    };
    json!({
        "loss": points(&curves.loss), "rate": points(&curves.rate),
        "train": outputs(&curves.train), "test": outputs(&curves.test),
        "is_complete": !curves.has_more_outputs && !curves.all().any(Curve::is_thinned),
    })
}

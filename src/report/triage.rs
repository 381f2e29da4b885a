//! The output of `triage`.

use std::io::{self, Write};
use std::sync::Arc;

use serde_json::{Value, json};

use super::json::JsonFinding;
use super::{PageFormat, Terminal, chart, drawn, inert, write_json};
use crate::base::source::Source;
use crate::lint::Diagnostic;
use crate::triage::{Curve, Curves, Diagnosis, Outcome, Output, Step, Verdict};

type Diagnostics = [(Arc<Source>, Diagnostic)];

pub fn write(
    out: &mut dyn Write,
    verdict: &Verdict,
    curves: &Curves,
    format: PageFormat,
    terminal: Terminal,
) -> io::Result<()> {
    if format == PageFormat::Json {
        return write_json(out, &as_json(verdict, curves));
    }
    let mut page = Page { out, terminal };
    if let Some(judged) = &verdict.judged_run {
        page.paragraph(judged, "")?;
    }
    for found in &verdict.findings {
        page.finding(found)?;
    }
    chart::text::write(page.out, curves, &verdict.findings, terminal)?;
    match verdict.outcome {
        Outcome::Failed => Ok(()),
        Outcome::Healthy => page.wrapped(&verdict.message, "", ""),
        Outcome::CannotTell => {
            page.paragraph(&verdict.message, "")?;
            page.advice(
                Verdict::HEADING_OF_STEPS,
                &verdict.steps,
                &verdict.diagnostics,
            )
        }
    }
}

struct Page<'a> {
    out: &'a mut dyn Write,
    terminal: Terminal,
}

impl Page<'_> {
    fn finding(&mut self, found: &Diagnosis) -> io::Result<()> {
        let heading = format!("{} (fault: {})", found.cause.name, found.fault.name());
        writeln!(self.out, "{}", self.terminal.paint("1;31", &heading))?;
        self.paragraph(&found.message, "  ")?;
        for (line, text) in &found.excerpt {
            writeln!(self.out, "  line {line}: {}", inert(text))?;
        }
        writeln!(self.out)?;
        self.advice(found.heading_of_steps(), &found.steps, &found.diagnostics)
    }

    fn advice(
        &mut self,
        heading: &str,
        steps: &[Step],
        diagnostics: &Diagnostics,
    ) -> io::Result<()> {
        writeln!(self.out, "  {heading}")?;
        for (number, step) in (1..).zip(steps) {
            self.wrapped(&step.text, &format!("  {number}. "), "     ")?;
            if let Some(command) = step.command() {
                writeln!(self.out, "     $ {command}")?;
            }
        }
        writeln!(self.out)?;
        for (source, diagnostic) in diagnostics {
            writeln!(
                self.out,
                "{}",
                drawn::draw(source, diagnostic, "", self.terminal)
            )?;
        }
        Ok(())
    }

    fn paragraph(&mut self, text: &str, indent: &str) -> io::Result<()> {
        self.wrapped(text, indent, indent)?;
        writeln!(self.out)
    }

    fn wrapped(&mut self, text: &str, first: &str, rest: &str) -> io::Result<()> {
        let options = textwrap::Options::new(self.terminal.width)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(first)
            .subsequent_indent(rest);
        writeln!(self.out, "{}", textwrap::fill(&inert(text), options))
    }
}

fn as_json(verdict: &Verdict, curves: &Curves) -> Value {
    let steps = |steps: &[Step]| -> Value { steps.iter().map(Step::for_command_line).collect() };
    let diagnostics = |all: &Diagnostics| -> Value {
        all.iter()
            .map(|(source, one)| json!(JsonFinding::new(source, one)))
            .collect()
    };
    let finding = |found: &Diagnosis| {
        let excerpt = found
            .excerpt
            .iter()
            .map(|(line, text)| json!({ "line": line, "text": text }));
        json!({
            "cause": found.cause.name, "fault": found.fault, "message": found.message, "log_line": found.line,
            "iteration": found.iteration, "log_text": found.quote, "log_excerpt": excerpt.collect::<Value>(),
            "next_steps": steps(&found.steps), "diagnostics": diagnostics(&found.diagnostics),
        })
    };
    json!({
        "outcome": verdict.outcome, "message": verdict.message, "judged_run": verdict.judged_run,
        "next_steps": steps(&verdict.steps), "diagnostics": diagnostics(&verdict.diagnostics),
        "findings": verdict.findings.iter().map(finding).collect::<Value>(), "curves": curves_as_json(curves),
    })
}

/// Converts the curves to JSON. NaN and infinite values become `null`.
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

use std::fmt::{self, Display};
use std::io::{self, Write};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};
use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::{Terminal, inert};
use crate::finding::Severity;
use crate::lint::{Diagnostic, FileReport, located};
use crate::source::Source;
use crate::wording::counted;

const MOST_DRAWN: usize = 500;
const WORTH_THREADS: usize = 32;
const MOST_LABELS: usize = 12;

struct Drawing<'a> {
    diagnostic: &'a Diagnostic,
    excerpt: Excerpt,
}

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.diagnostic.rule.name)
    }
}

impl fmt::Debug for Drawing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Drawing<'_> {}

impl miette::Diagnostic for Drawing<'_> {
    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.diagnostic.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Note => miette::Severity::Advice,
        })
    }

    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        let help = &self.diagnostic.finding.help;
        (!help.is_empty()).then(|| Box::new(inert(help)) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let finding = &self.diagnostic.finding;
        let texts =
            std::iter::once(&finding.label).chain(finding.related.iter().map(|label| &label.text));
        Some(Box::new(texts.zip(&self.excerpt.labels).enumerate().map(
            |(index, (text, &(span, _)))| {
                let text = (!text.is_empty()).then(|| inert(text).into_owned());
                if index == 0 {
                    LabeledSpan::new_primary_with_span(text, span)
                } else {
                    LabeledSpan::new_with_span(text, span)
                }
            },
        )))
    }
}

pub fn draw(source: &Source, diagnostic: &Diagnostic, terminal: Terminal) -> String {
    let finding = &diagnostic.finding;
    let spans: Vec<_> = std::iter::once(finding.span)
        .chain(finding.related.iter().map(|label| label.span))
        .take(MOST_LABELS)
        .collect();
    let (mut theme, colour) = (
        GraphicalTheme::unicode_nocolor(),
        ["1;36", "1;33", "1;31"][diagnostic.severity as usize],
    );
    if terminal.has_colour {
        theme = GraphicalTheme::unicode();
    }
    let heading = format!("{}[{}]:", diagnostic.severity.name(), diagnostic.rule.name);
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(terminal.width)
        .with_break_words(false)
        .with_links(false);
    let handler = handler.with_word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut drawn = String::new();
    let drawing = Drawing {
        diagnostic,
        excerpt: Excerpt::new(source, &spans),
    };
    let _ = handler.render_report(&mut drawn, &drawing);
    // Our heading replaces miette's, so that the message stays on one line that can be searched.
    let snippets = drawn.lines().skip_while(|line| !line.contains('╭'));
    let body: String = snippets.flat_map(|line| [line.trim_end(), "\n"]).collect();
    format!(
        "{} {}\n{body}",
        terminal.paint(colour, &heading),
        terminal.paint("1", &inert(&finding.message))
    )
}

/// Of more findings than anyone reads, the most severe are drawn.
pub fn write(out: &mut dyn Write, reports: &[FileReport], terminal: Terminal) -> io::Result<()> {
    let mut room = MOST_DRAWN;
    let mut quotas = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let quota = super::count(reports, severity).min(room);
        room -= quota;
        quota
    });
    let all = located(reports).map(|(source, diagnostic)| (&**source, diagnostic));
    let has_room = |(_, diagnostic): &(&Source, &Diagnostic)| {
        let quota = &mut quotas[2 - diagnostic.severity as usize];
        std::mem::replace(quota, quota.saturating_sub(1)) > 0
    };
    let chosen: Vec<_> = all.clone().filter(has_room).collect();
    let draw_one =
        |&(source, diagnostic): &(&Source, &Diagnostic)| draw(source, diagnostic, terminal);
    let drawings: Vec<String> = match chosen.len() {
        ..WORTH_THREADS => chosen.iter().map(draw_one).collect(),
        _ => chosen.par_iter().map(draw_one).collect(),
    };
    drawings
        .iter()
        .try_for_each(|drawing| writeln!(out, "{drawing}"))?;
    let left_out = all.count() - chosen.len();
    if left_out > 0 {
        writeln!(
            out,
            "{} not drawn; --format concise lists them all.",
            counted(left_out, "more finding")
        )?;
    }
    Ok(())
}

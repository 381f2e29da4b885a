//! Draws one finding, with the source lines that it points at.

use std::fmt::{self, Display};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::excerpt::Excerpt;
use super::{Terminal, inert};
use crate::base::finding::Severity;
use crate::base::help::Help;
use crate::base::source::{Source, Span};
use crate::lint::Diagnostic;

const MOST_LABELS: usize = 12;

/// The part of a finding that lies in one file.
struct Drawing<'a> {
    diagnostic: &'a Diagnostic,
    /// The text of each label in the excerpt.
    texts: Vec<&'a str>,
    help: Option<&'a Help>,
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
        let lines = self.help.filter(|help| !help.is_empty())?.lines();
        let lines = Vec::from_iter(lines.iter().map(|line| inert(line)));
        Some(Box::new(lines.join("\n")))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(
            self.texts.iter().zip(&self.excerpt.labels).enumerate().map(
                |(index, (text, &(span, _)))| {
                    let text = if text.is_empty() {
                        None
                    } else {
                        Some(inert(text).into_owned())
                    };
                    if index == 0 {
                        LabeledSpan::new_primary_with_span(text, span)
                    } else {
                        LabeledSpan::new_with_span(text, span)
                    }
                },
            ),
        ))
    }
}

/// Draws a finding. `aside` is appended to its message.
pub fn draw(source: &Source, diagnostic: &Diagnostic, aside: &str, terminal: Terminal) -> String {
    let finding = &diagnostic.finding;
    let colour = ["1;36", "1;33", "1;31"][diagnostic.severity as usize];
    let heading = format!("{}[{}]:", diagnostic.severity.name(), diagnostic.rule.name);
    let mut drawn = format!(
        "{} {}{aside}\n",
        terminal.paint(colour, &heading),
        terminal.paint("1", &inert(&finding.message))
    );
    let files = labels_by_file(source, diagnostic);
    let last = files.len() - 1;
    for (index, (file, labels)) in files.into_iter().enumerate() {
        let (spans, texts): (Vec<Span>, Vec<&str>) = labels.into_iter().unzip();
        let drawing = Drawing {
            diagnostic,
            texts,
            help: (index == last).then_some(&finding.help),
            excerpt: Excerpt::new(file, &spans),
        };
        drawn += &snippets(&drawing, terminal);
    }
    drawn
}

type Labels<'a> = Vec<(Span, &'a str)>;

/// Groups a finding's labels by file. The finding's own file comes first.
fn labels_by_file<'a>(
    source: &'a Source,
    diagnostic: &'a Diagnostic,
) -> Vec<(&'a Source, Labels<'a>)> {
    let finding = &diagnostic.finding;
    let mut files = vec![(source, vec![(finding.span, finding.label.as_str())])];
    for label in finding.related.iter().take(MOST_LABELS - 1) {
        let file = label.file.as_deref().unwrap_or(source);
        let entry = (label.span, label.text.as_str());
        match files.iter_mut().find(|(known, _)| known.path == file.path) {
            Some((_, labels)) => labels.push(entry),
            None => files.push((file, vec![entry])),
        }
    }
    files
}

fn snippets(drawing: &Drawing, terminal: Terminal) -> String {
    let theme = if terminal.has_colour {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(terminal.width)
        .with_break_words(false)
        .with_links(false)
        .with_word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut drawn = String::new();
    let _ = handler.render_report(&mut drawn, drawing);
    // Remove the heading that miette (the diagnostics library) draws, because it wraps long messages. caffelint prints
    // its own heading on one line, so that users can search for the message.
    let lines = drawn.lines().skip_while(|line| !line.contains('╭'));
    lines.flat_map(|line| [line.trim_end(), "\n"]).collect()
}

//! The source lines that a finding shows, shortened and with control characters replaced. The miette library, which
//! draws the finding, sees only this excerpt and never the original file.

use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::terminal::{acts, inert};
use crate::base::source::{Position, Source, Span};

/// How many bytes of a line are shown on each side of a label's start.
const REACH: usize = 100;
/// Labels that are at most this many lines apart are shown in one continuous excerpt, with the lines between them.
const NEAR: usize = 3;

struct Window {
    range: std::ops::Range<usize>,
    first_line: usize,
    line_count: usize,
}

pub struct Excerpt {
    name: String,
    text: String,
    windows: Vec<Window>,
    /// For each label, its span in `text` and its start position in the file.
    pub labels: Vec<(SourceSpan, Position)>,
}

impl Excerpt {
    pub fn new(source: &Source, spans: &[Span]) -> Self {
        let lines = source.lines();
        let name = inert(&source.path.to_string_lossy()).into_owned();
        let labels = spans
            .iter()
            .map(|span| (SourceSpan::from(0..0), source.position(span.start())))
            .collect();
        let mut excerpt = Self {
            name,
            text: String::new(),
            windows: Vec::new(),
            labels,
        };
        let mut order: Vec<usize> = (0..spans.len()).collect();
        order.sort_by_key(|&index| spans[index]);
        let mut last_line = None;
        for group in order.chunk_by(|&left, &right| {
            lines.line_of(spans[left].start()) == lines.line_of(spans[right].start())
        }) {
            let line = lines.line_of(spans[group[0]].start());
            match last_line.replace(line) {
                Some(last) if line - last <= NEAR => {
                    for between in last + 1..line {
                        excerpt.add_line(source, between, &[], spans);
                    }
                }
                _ => excerpt.windows.push(Window {
                    range: excerpt.text.len()..0,
                    first_line: line,
                    line_count: 0,
                }),
            }
            excerpt.add_line(source, line, group, spans);
        }
        excerpt
    }

    /// Appends one line of the file. `labelled` holds the indices of the spans that start on this
    /// line, in order.
    fn add_line(&mut self, source: &Source, line: usize, labelled: &[usize], spans: &[Span]) {
        let whole = source.lines().span(line);
        let end = whole.end() - usize::from(source.bytes[whole.range()].ends_with(b"\r"));
        let mut marks: Vec<(usize, usize)> = Vec::new();
        let mut shown_to = whole.start();
        let mut centres: Vec<usize> = labelled.iter().map(|&index| spans[index].start()).collect();
        if centres.is_empty() {
            centres.push(whole.start());
        }
        for centre in centres {
            let start = centre.saturating_sub(REACH).max(shown_to);
            let stop = (centre + REACH).min(end);
            if start > shown_to {
                self.text.push('…');
            }
            let mut offset = start;
            for chunk in source.bytes[start..stop.max(start)].utf8_chunks() {
                let invalid = chunk
                    .invalid()
                    .iter()
                    .map(|_| (char::REPLACEMENT_CHARACTER, 1));
                for (character, length) in chunk
                    .valid()
                    .chars()
                    .map(|character| (character, character.len_utf8()))
                    .chain(invalid)
                {
                    marks.push((offset, self.text.len()));
                    offset += length;
                    self.text.push(match character {
                        '\t' => '\t',
                        '[' if self.text.ends_with("##") => '［',
                        _ if acts(character) || character == '\u{FEFF}' => {
                            char::REPLACEMENT_CHARACTER
                        }
                        _ => character,
                    });
                }
            }
            shown_to = stop.max(start);
        }
        let text_end = self.text.len();
        // Add a space, so that a label at the end of the line has a character to point at.
        self.text += if shown_to < end { "…\n" } else { " \n" };
        for &index in labelled {
            let place = |offset: usize| {
                marks
                    .get(marks.partition_point(|&(at, _)| at < offset))
                    .map_or(text_end, |&(_, place)| place)
            };
            let start = place(spans[index].start());
            let stop = place(spans[index].end());
            let first = self.text[start..].chars().next().map_or(1, char::len_utf8);
            self.labels[index].0 = (start..stop.max(start + first)).into();
        }
        if let Some(window) = self.windows.last_mut() {
            window.range.end = self.text.len();
            window.line_count += 1;
        }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let window = self
            .windows
            .iter()
            .find(|window| window.range.contains(&span.offset()))
            .ok_or(MietteError::OutOfBounds)?;
        // miette calls this method with `before` = 0 to get the line and column that it prints above the excerpt.
        let heading = self
            .labels
            .iter()
            .find(|(label, _)| before == 0 && label.offset() == span.offset())
            .or(self
                .labels
                .iter()
                .find(|(label, _)| window.range.contains(&label.offset())));
        let column = heading.map_or(0, |(_, at)| at.column - 1);
        let line = match heading {
            Some((_, at)) if before == 0 => at.line - 1,
            _ => window.first_line,
        };
        let data = &self.text.as_bytes()[window.range.clone()];
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            data,
            window.range.clone().into(),
            line,
            column,
            window.line_count,
        )))
    }
}

//! Edits parts of a net's text, and keeps all other bytes unchanged.

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::FxHashSet;

use crate::base::source::{Source, Span, decode};
use crate::caffe::model::{Block, Format, Kind, Layer, Net};
use crate::lint::fix::edited;
use crate::text::syntax::{Field, literal};

const USUAL_INDENT: &str = "  ";
const INPUT_FIELDS: [&str; 3] = ["input", "input_dim", "input_shape"];

pub enum NewField {
    Line(String),
    Block(&'static str, Vec<NewField>),
}

impl NewField {
    pub fn plain(name: &str, value: impl Display) -> Self {
        Self::Line(format!("{name}: {value}"))
    }

    pub fn text(name: &str, value: &str) -> Self {
        Self::plain(name, literal::quote(value))
    }

    pub fn shape(name: &str, dims: &[i64]) -> Self {
        let dims: Vec<String> = dims.iter().map(|dim| format!("dim: {dim}")).collect();
        Self::Line(format!("{name} {{ {} }}", dims.join(" ")))
    }

    /// Formats the field. `gap` separates the fields at this level, and each nested level adds `indent` to it.
    fn written(&self, gap: &str, indent: &str) -> String {
        let (name, fields) = match self {
            Self::Line(line) => return line.clone(),
            Self::Block(name, fields) => (name, fields),
        };
        let inner_gap = format!("{gap}{indent}");
        let mut text = format!("{name} {{");
        for field in fields {
            text += &inner_gap;
            text += &field.written(&inner_gap, indent);
        }
        text + gap + "}"
    }
}

pub struct Editor<'a> {
    net: Block<'a>,
    source: &'a Source,
    removals: Vec<Span>,
    replacements: BTreeMap<Span, String>,
    replaced_layers: FxHashSet<Span>,
}

impl<'a> Editor<'a> {
    pub fn new(net: &Net<'a>) -> Self {
        Self {
            net: net.block,
            source: &net.block.document.source,
            removals: Vec::new(),
            replacements: BTreeMap::new(),
            replaced_layers: FxHashSet::default(),
        }
    }

    pub fn has_replaced(&self, layer: &Layer) -> bool {
        self.replaced_layers.contains(&layer.block.span())
    }

    /// Replaces a layer with `fields`, using the layer's indentation. If `fields` is empty, the layer is removed.
    pub fn replace(&mut self, layer: &Layer, fields: &[NewField]) {
        self.replaced_layers.insert(layer.block.span());
        let mut span = layer.block.span();
        if layer.format == Format::NetInput {
            self.remove_fields(self.net, &INPUT_FIELDS);
            span = Span::at(self.net.place_of("input").start());
        } else if fields.is_empty() {
            self.removals.push(self.with_separator(span));
        }
        if fields.is_empty() {
            return;
        }
        let margin = self.margin(span.start()).unwrap_or_default();
        let gap = format!("{}{margin}", self.source.newline());
        let mut parts = Vec::new();
        for field in fields {
            if span.range().is_empty() || self.source.bytes[span.range()].contains(&b'\n') {
                parts.push(field.written(&gap, &self.indent(layer, &margin)));
            } else {
                parts.push(field.written(" ", ""));
            }
        }
        let mut text = parts.join(&gap);
        if layer.format == Format::NetInput {
            // The old fields are removed with their whole lines, so insert the new fields at the start of the line.
            span = Span::at(span.start() - margin.len());
            text = format!("{margin}{text}{}", self.source.newline());
        }
        self.replacements.insert(span, text);
    }

    /// Returns the indentation before `offset`, or `None` if other text comes before it on the line.
    fn margin(&self, offset: usize) -> Option<String> {
        let bytes = &self.source.bytes;
        let start = self.before_blanks(offset);
        if start > 0 && bytes[start - 1] != b'\n' {
            return None;
        }
        Some(decode(&bytes[start..offset]).into_owned())
    }

    fn indent(&self, layer: &Layer, margin: &str) -> String {
        let first = layer.block.fields().next();
        let inner = first.and_then(|(_, field, _)| self.margin(field.name.start()));
        match inner
            .as_deref()
            .and_then(|inner| inner.strip_prefix(margin))
        {
            Some(indent) if !indent.is_empty() => indent.to_owned(),
            _ => USUAL_INDENT.to_owned(),
        }
    }

    pub fn remove_fields(&mut self, block: Block, names: &[&str]) {
        for (_, field, declared) in block.fields() {
            if names.contains(&declared.name) {
                self.remove(field);
            }
        }
    }

    /// Removes every filler in the block, including those in nested and fork-specific blocks.
    pub fn remove_fillers(&mut self, block: Block) {
        let tree = &block.document.tree;
        let span = block.span();
        let first = tree
            .fields
            .partition_point(|field| field.value.start() < span.start());
        let inside = tree.fields[first..].iter();
        for field in inside.take_while(|field| field.value.start() < span.end()) {
            if self.source.bytes[field.name.range()].ends_with(b"filler") {
                self.remove(field);
            }
        }
    }

    /// Removes a field. A list element's span includes the list's name, so callers must remove a whole list or none of
    /// it.
    pub fn remove(&mut self, field: &Field) {
        let mut span = field.span();
        if field.in_list {
            let next = self.next_token(span.end());
            if self.source.bytes.get(next) == Some(&b']') {
                span = Span::new(span.start(), next + 1);
            }
        }
        self.removals.push(self.with_separator(span));
    }

    fn with_separator(&self, span: Span) -> Span {
        let next = self.next_token(span.end());
        match self.source.bytes.get(next) {
            Some(b',' | b';') => Span::new(span.start(), next + 1),
            _ => span,
        }
    }

    fn next_token(&self, mut offset: usize) -> usize {
        loop {
            match self.source.bytes.get(offset) {
                Some(b'#') => offset = self.next_line(offset),
                Some(byte) if byte.is_ascii_whitespace() => offset += 1,
                _ => return offset,
            }
        }
    }

    fn next_line(&self, offset: usize) -> usize {
        let bytes = &self.source.bytes;
        memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |at| offset + at + 1)
    }

    fn before_blanks(&self, offset: usize) -> usize {
        let before = self.source.bytes[..offset].iter().rev();
        offset
            - before
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count()
    }

    fn after_blanks(&self, offset: usize) -> usize {
        let after = self.source.bytes[offset..].iter();
        offset
            + after
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count()
    }

    /// Returns the removals in order. Removals with only whitespace between them are merged.
    fn joined_removals(&self) -> Vec<Span> {
        let mut removals = self.removals.clone();
        removals.sort_unstable();
        let mut joined: Vec<Span> = Vec::new();
        for span in removals {
            if let Some(last) = joined.last_mut() {
                let between = Span::new(last.end().min(span.start()), span.start());
                if self.source.bytes[between.range()].trim_ascii().is_empty() {
                    *last = last.to(span);
                    continue;
                }
            }
            joined.push(span);
        }
        joined
    }

    /// Extends a removal. If it fills whole lines, it takes those lines and any trailing comment. Otherwise it takes
    /// the adjacent spaces.
    fn widened(&self, span: Span) -> Span {
        let bytes = &self.source.bytes;
        let start = self.before_blanks(span.start());
        let end = self.after_blanks(span.end());
        let ends_line = matches!(bytes.get(end), None | Some(b'\r' | b'\n' | b'#'));
        if !ends_line {
            return Span::new(span.start(), end);
        }
        if self.margin(span.start()).is_none() {
            return Span::new(start, span.end());
        }
        let mut end = self.next_line(end);
        let follows_blank_line =
            bytes[..start].ends_with(b"\n\n") || bytes[..start].ends_with(b"\n\r\n");
        if follows_blank_line && bytes[end..self.next_line(end)].trim_ascii().is_empty() {
            end = self.next_line(end);
        }
        Span::new(start, end)
    }

    /// Returns the solver text before and after an inline net. The list is empty for a normal net file.
    fn surroundings(&self) -> Vec<Span> {
        let length = self.source.bytes.len();
        if self.net.document.kind != Kind::Solver {
            return Vec::new();
        }
        let mut opening = self.next_token(self.net.head().end());
        if self.source.bytes.get(opening) == Some(&b':') {
            opening = self.next_token(opening + 1);
        }
        vec![
            Span::new(0, opening + 1),
            Span::new(self.net.span().end() - 1, length),
        ]
    }

    pub fn finish(self) -> Vec<u8> {
        let mut edits = BTreeMap::new();
        for span in self.joined_removals() {
            edits.insert(self.widened(span), "");
        }
        for span in self.surroundings() {
            edits.insert(span, "");
        }
        for (span, text) in &self.replacements {
            edits.insert(*span, text.as_str());
        }
        edited(&self.source.bytes, edits)
    }
}

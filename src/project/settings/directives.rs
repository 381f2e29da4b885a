//! Parses the comments that start with `caffelint:`.

use super::{RuleId, Selector, ShapeHint};
use crate::base::finding::Finding;
use crate::caffe::model::Document;

use crate::base::source::Span;
use crate::base::wording::{did_you_mean, quoted};
use crate::text::comments::{SEPARATOR, directive_text, line_scope, line_start, split_word};
use crate::text::syntax::{FieldId, Tree, ValueKind};

pub const WORDS: [&str; 4] = ["ignore", "ignore-layer", "ignore-file", "shape"];

pub struct Suppression {
    pub comment: Span,
    pub selector: Selector,
    /// The comment suppresses the findings that start inside this span.
    pub scope: Span,
}

#[derive(Default)]
pub struct Directives {
    pub suppressions: Vec<Suppression>,
    pub shapes: Vec<ShapeHint>,
    pub mistakes: Vec<Finding>,
}

impl Directives {
    pub fn read(document: &Document, rules: &[RuleId]) -> Self {
        let mut directives = Self::default();
        let mut layers = None;
        for &comment in &document.tree.comments {
            let Some(text) = directive_text(&document.source, comment) else {
                continue;
            };
            let layers = layers.get_or_insert_with(|| layer_spans(document));
            for part in text.split(SEPARATOR) {
                if let Err(reason) = directives.add(document, layers, rules, comment, part.trim()) {
                    directives.mistakes.push(
                        Finding::new(comment, reason)
                            .help("Correct the comment. Until then, it has no effect."),
                    );
                }
            }
        }
        directives
    }

    fn add(
        &mut self,
        document: &Document,
        layers: &[Span],
        rules: &[RuleId],
        comment: Span,
        text: &str,
    ) -> Result<(), String> {
        let (word, rest) = split_word(text);
        let scope =
            match word {
                "shape" => {
                    return rest
                        .split_whitespace()
                        .next()
                        .unwrap_or_default()
                        .parse()
                        .map(|hint| self.shapes.push(hint));
                }
                "ignore" => line_scope(&document.source, &document.tree, comment),
                "ignore-layer" => *layers
                    .get(layers.partition_point(|layer| {
                        layer.end() <= line_start(&document.source, comment)
                    }))
                    .ok_or("ignore-layer must be inside a layer or above a layer")?,
                "ignore-file" => Span::new(0, document.source.bytes.len()),
                _ => {
                    return Err(format!(
                        "caffelint has no directive {}.{}",
                        quoted(word),
                        did_you_mean(word, WORDS)
                    ));
                }
            };
        let names = rest
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'));
        let (names, _reason) = names.ok_or_else(|| {
            format!("{word} needs the rules in brackets, as in {word}[unused-top]")
        })?;
        for name in names.split(',') {
            self.suppressions.push(Suppression {
                comment,
                selector: Selector::parse(name.trim(), rules)?,
                scope,
            });
        }
        Ok(())
    }
}

/// Returns the spans of all layers in file order, including the layers of nets inside a solver.
fn layer_spans(document: &Document) -> Vec<Span> {
    let tree: &Tree = &document.tree;
    let is_layer = |id: &FieldId| {
        tree.field(*id).kind == ValueKind::Block
            && matches!(
                &document.source.bytes[tree.field(*id).name.range()],
                b"layer" | b"layers"
            )
    };
    let within = |id: FieldId| {
        if is_layer(&id) {
            vec![id]
        } else {
            tree.children(Some(id)).filter(is_layer).collect()
        }
    };
    tree.children(None)
        .flat_map(within)
        .map(|id| document.root().child(id).span())
        .collect()
}

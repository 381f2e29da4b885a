//! Fields, enum values, layer types and the blobs that exist at the cursor.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::hover::{field_page, field_type};
use super::protocol::{CompletionItem, CompletionItemKind, RequestError};
use super::query::Query;
use crate::base::source::{Source, Span};
use crate::caffe::layers::{self, LayerType};
use crate::caffe::model::{Block, Kind, Solver};
use crate::project::{Model, ModelSet};
use crate::report::inert;
use crate::text::schema::{FieldKind, FieldType, MessageType};
use crate::text::syntax::literal;

/// What is being typed, read from the cursor's line since the parser can make little of it.
struct Typing {
    /// The field whose value it is, if it is one.
    field: Option<Span>,
    /// What a completion replaces, quotes included.
    span: Span,
}

impl Typing {
    fn at(source: &Source, cursor: usize) -> Option<Self> {
        let bytes = &source.bytes;
        let line = source.lines().span(source.lines().line_of(cursor));
        let mut open_quote = None;
        for at in line.start()..cursor {
            match (bytes[at], open_quote) {
                (b'#', None) => return None,
                (b'"' | b'\'', None) => open_quote = Some(at),
                (byte, Some(opened)) if byte == bytes[opened] => open_quote = None,
                _ => {}
            }
        }
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let word_start = |end: usize| {
            end - bytes[line.start()..end]
                .iter()
                .rev()
                .take_while(is_word)
                .count()
        };
        let word_end = cursor + bytes[cursor..line.end()].iter().take_while(is_word).count();
        let span = match open_quote {
            Some(opened) => Span::new(
                opened,
                word_end + usize::from(bytes.get(word_end) == Some(&bytes[opened])),
            ),
            None => Span::new(word_start(cursor), word_end),
        };
        let name_end = bytes[line.start()..span.start()]
            .trim_ascii_end()
            .strip_suffix(b":")
            .map(|before| line.start() + before.trim_ascii_end().len());
        Some(Self {
            field: name_end.map(|end| Span::new(word_start(end), end)),
            span,
        })
    }
}

pub fn complete(query: &Query) -> Result<Vec<CompletionItem>, RequestError> {
    let Some(typing) = Typing::at(&query.source, query.span.start()) else {
        return Ok(Vec::new());
    };
    let mut bytes = query.source.bytes.to_vec();
    bytes[typing.field.unwrap_or(typing.span).to(typing.span).range()].fill(b' ');
    let project = query.workspace.project();
    let source = Arc::new(Source::new(&query.source.path, bytes));
    let set = ModelSet::around(&project, source).map_err(RequestError::failed)?;
    let nets = set.nets();
    let model = &Model::new(&set, &nets);
    Ok(Completer {
        query,
        model,
        typing,
    }
    .items())
}

struct Completer<'c, 'a> {
    query: &'c Query<'c>,
    model: &'c Model<'a>,
    typing: Typing,
}

impl<'a> Completer<'_, 'a> {
    fn items(&self) -> Vec<CompletionItem> {
        let document = self.model.document();
        let at = self.typing.span.start();
        let schema = document.fork.schema;
        let is_inside = |id: &u32| {
            let value = document.tree.field(*id).value;
            value.start() < at
                && (at < value.end() || document.source.bytes[value.end() - 1] != b'}')
        };
        let (block, messages): (Block, Vec<&MessageType>) =
            match document.tree.path_to(at).into_iter().rfind(is_inside) {
                Some(id) => match document.types[id as usize].map(|declared| declared.kind) {
                    Some(FieldKind::Message(message)) => (document.root().child(id), vec![message]),
                    _ => return Vec::new(),
                },
                None if document.tree.fields.is_empty() => {
                    (document.root(), vec![schema.net, schema.solver])
                }
                None if document.kind == Kind::Other => return Vec::new(),
                None => (
                    document.root(),
                    vec![if document.kind == Kind::Solver {
                        schema.solver
                    } else {
                        schema.net
                    }],
                ),
            };
        let mut fields = messages.iter().flat_map(|message| message.fields());
        match self.typing.field.map(|name| self.query.source.text(name)) {
            None => fields
                .filter(|field| field.is_repeated || !block.has(field.name))
                .map(|field| self.field(block, field))
                .collect(),
            Some(name) => fields
                .find(|field| field.name == name)
                .map(|field| self.values(field))
                .unwrap_or_default(),
        }
    }

    fn item(
        &self,
        label: &str,
        kind: CompletionItemKind,
        text: &str,
        detail: &str,
    ) -> CompletionItem {
        let before = self.query.source.bytes[..self.typing.span.start()].last();
        let inserted = if before == Some(&b':') {
            format!(" {text}")
        } else {
            text.to_owned()
        };
        let is_quoted = matches!(
            self.query.source.bytes[self.typing.span.range()],
            [b'"' | b'\'', ..]
        );
        let edit = self.query.workspace.client.encoding.edit(
            &self.query.source,
            self.typing.span,
            &inserted,
        );
        CompletionItem {
            label: inert(label).to_string(),
            kind,
            detail: inert(detail).to_string(),
            filter_text: if is_quoted { text } else { label }.to_owned(),
            text_edit: edit,
            sort_text: None,
            documentation: None,
        }
    }

    /// The settings of other layer types come last.
    fn field(&self, block: Block, field: &FieldType) -> CompletionItem {
        let follows = self.query.source.bytes[self.typing.span.end()..]
            .trim_ascii_start()
            .first();
        let ending = match field.kind {
            _ if matches!(follows, Some(b':' | b'{')) => "",
            FieldKind::Message(_) => " {",
            _ => ": ",
        };
        let own = block
            .text("type")
            .and_then(|kind| LayerType::named(&self.model.document().fork, &kind.value));
        let is_foreign = field.name.ends_with("_param")
            && own.is_some_and(|own| !own.settings.contains(&field.name));
        let mut item = self.item(
            field.name,
            CompletionItemKind::Field,
            &format!("{}{ending}", field.name),
            &field_type(field),
        );
        item.sort_text = Some(format!("{}{}", u8::from(is_foreign), field.name));
        let markup = self.query.workspace.client.completion_markup;
        item.documentation = Some(markup.content(field_page(field, markup)));
        item
    }

    fn string(&self, text: &str, detail: &str) -> CompletionItem {
        self.item(
            text,
            CompletionItemKind::Value,
            &literal::quote(text),
            detail,
        )
    }

    fn values(&self, field: &FieldType) -> Vec<CompletionItem> {
        let dialect = self.model.document().fork.dialect;
        let strings = |names: &[&str]| names.iter().map(|name| self.string(name, "")).collect();
        let word = |word: &str| self.item(word, CompletionItemKind::EnumMember, word, "");

        match (field.kind, field.owner, field.name) {
            (FieldKind::Enum(values), ..) => values.names().map(word).collect(),
            (FieldKind::Bool, ..) => ["true", "false"].map(word).into(),
            (_, "LayerParameter", "type") => dialect
                .layer_types
                .iter()
                .map(|name| self.string(name, layers::meaning(name).unwrap_or_default()))
                .collect(),
            (_, "FillerParameter", "type") => strings(&dialect.fillers),
            (_, "SolverParameter", "type") => strings(&Solver::TYPES),
            (_, "SolverParameter", "lr_policy") => strings(&self.model.fork().dialect.policies),
            (_, _, "bottom" | "top") => self
                .blobs()
                .into_iter()
                .enumerate()
                .map(|(rank, (name, detail))| {
                    let mut item = self.string(name, &detail);
                    item.sort_text = Some(format!("{rank:06}"));
                    item
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The tops of the layers above, the nearest first, each with its shape.
    fn blobs(&self) -> Vec<(&'a str, String)> {
        let at = self.typing.span.start();
        let mut seen = FxHashSet::default();
        let mut blobs = Vec::new();
        let is_own = |net: &crate::caffe::model::Net| {
            net.block.document.id == self.model.document().id && net.block.span().touches(at)
        };
        for analysis in self
            .model
            .analyses
            .iter()
            .filter(|analysis| is_own(analysis.net))
        {
            for (id, layer) in analysis.layers().rev().filter(|(_, layer)| {
                layer.format == crate::caffe::model::Format::NetInput
                    || layer.block.span().end() <= at
            }) {
                let new = layer
                    .tops
                    .iter()
                    .enumerate()
                    .filter(|(_, top)| seen.insert(&*top.value));
                blobs.extend(
                    new.map(|(slot, top)| (&*top.value, analysis.top_shape(id, slot).to_string())),
                );
            }
        }
        blobs
    }
}

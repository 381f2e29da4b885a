//! Completion: finds what is valid at the cursor, and offers fields and their values.

use std::sync::Arc;

use super::hover::{field_page, field_type};
use super::protocol::{CompletionItem, CompletionItemKind, RequestError};
use super::query::Query;
use super::typing::{Place, Typing};
use super::wiring::tops_above;
use super::{complete_comments, complete_paths, snippets, values};
use crate::base::source::Source;
use crate::caffe::layers::{self, LayerType};
use crate::caffe::model::{Block, Kind, Solver};
use crate::lint::rules::holds_a_path;
use crate::project::{Model, ModelSet};
use crate::text::schema::{FieldKind, FieldType, MessageType};
use crate::text::syntax::literal;

pub fn complete(query: &Query) -> Result<Vec<CompletionItem>, RequestError> {
    let typing = match Place::of(&query.source, query.span.start()) {
        Place::Code(typing) => typing,
        Place::Comment(start) => return Ok(complete_comments::items(query, start)),
        Place::Elsewhere => return Ok(Vec::new()),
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

impl Completer<'_, '_> {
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
            None => {
                let is_in_a_net = messages
                    .iter()
                    .any(|&message| std::ptr::eq(message, schema.net));
                let net = is_in_a_net.then_some(block);
                let mut items = net.map_or_else(Vec::new, |net| {
                    snippets::items(self.query, self.model, net, self.typing.span)
                });
                let missing = fields.filter(|field| field.is_repeated || !block.has(field.name));
                items.extend(missing.map(|field| self.field(block, field)));
                items
            }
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
        let inserted = self.typing.spaced(&self.query.source, text);
        let is_quoted = self.typing.quote.is_some();
        CompletionItem {
            filter_text: if is_quoted { text } else { label }.to_owned(),
            ..self
                .query
                .completion(label, kind, self.typing.span, &inserted, detail)
        }
    }

    /// Returns the completion item for a field. A `*_param` block that belongs to another layer type is sorted last.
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
        let meaning = |value: &str| values::meaning(field, value).unwrap_or_default();
        let strings = |names: &[&str]| {
            names
                .iter()
                .map(|name| self.string(name, meaning(name)))
                .collect()
        };
        let word =
            |word: &str| self.item(word, CompletionItemKind::EnumMember, word, meaning(word));

        match (field.kind, field.owner, field.name) {
            (FieldKind::Enum(known), ..) => known.names().map(word).collect(),
            (FieldKind::Bool, ..) => ["true", "false"].map(word).into(),
            (_, "LayerParameter", "type") => dialect
                .layer_types
                .iter()
                .map(|name| self.string(name, layers::meaning(name).unwrap_or_default()))
                .collect(),
            (_, "FillerParameter", "type") => strings(&dialect.fillers),
            (_, "SolverParameter", "type") => strings(&Solver::TYPES),
            (_, "SolverParameter", "lr_policy") => strings(&self.model.fork().dialect.policies),
            (_, _, "bottom" | "top") => tops_above(self.model, self.typing.span.start())
                .into_iter()
                .enumerate()
                .map(|(rank, top)| {
                    let mut item = self.string(top.name, &top.shape.to_string());
                    item.sort_text = Some(format!("{rank:06}"));
                    item
                })
                .collect(),
            (_, _, name) if holds_a_path(name) => {
                complete_paths::items(self.query, self.model, &self.typing, name)
            }
            _ => Vec::new(),
        }
    }
}

use std::borrow::Cow;
use std::ops::Range;

use super::Document;
use crate::base::source::{Span, Spanned, decode};
use crate::text::schema::{FieldKind, FieldType, MessageType, integer_value, union};
use crate::text::syntax::{Field, FieldId, Siblings, ValueKind, literal};

pub type Text<'a> = Spanned<Cow<'a, str>>;

#[derive(Clone, Copy)]
enum Place {
    File,
    Field(FieldId),
    /// The file omits this block. Findings about the block point at the given span.
    Absent(Span, Option<&'static FieldType>),
}

/// A typed view of one block. Unknown fields and values of the wrong type are treated as absent. Getters such as `int`
/// return what the file says. Getters such as `int_or_default` return the value that Caffe uses.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub document: &'a Document,
    place: Place,
}

impl<'a> Block<'a> {
    pub(super) fn file(document: &'a Document) -> Self {
        Self {
            document,
            place: Place::File,
        }
    }

    pub fn exists(self) -> bool {
        !matches!(self.place, Place::Absent(..))
    }

    /// Returns the span of the block's name, which is a short place for a finding to point at.
    pub fn head(self) -> Span {
        match self.place {
            Place::File => self
                .document
                .tree
                .fields
                .first()
                .map_or(Span::at(0), |first| first.name),
            Place::Field(id) => self.document.tree.field(id).name,
            Place::Absent(span, _) => span,
        }
    }

    /// Returns the span from the block's name to its closing brace.
    pub fn span(self) -> Span {
        match self.place {
            Place::File => Span::new(0, self.document.source.bytes.len()),
            Place::Field(id) => {
                let field = self.document.tree.field(id);
                if field.in_list {
                    field.value
                } else {
                    field.span()
                }
            }
            Place::Absent(span, _) => span,
        }
    }

    pub fn fields(self) -> impl Iterator<Item = (FieldId, &'a Field, &'static FieldType)> + Clone {
        let Document { tree, types, .. } = self.document;
        tree.siblings(self.inside())
            .filter_map(move |id| Some((id, tree.field(id), types[id as usize]?)))
    }

    /// Returns the IDs of all direct fields, including fields that no schema declares.
    pub fn field_ids(self) -> impl Iterator<Item = FieldId> {
        self.document.tree.siblings(self.inside())
    }

    pub(super) fn inside(self) -> Range<FieldId> {
        match self.place {
            Place::File => self.document.tree.descendants(None),
            Place::Field(id) => self.document.tree.descendants(Some(id)),
            Place::Absent(..) => 0..0,
        }
    }

    #[inline]
    fn named<'n>(self, name: &'n str) -> Named<'a, 'n> {
        debug_assert!(
            union::has_field_named(name) || self.takes(name),
            "no schema has a field {name}"
        );
        let range = match self.place {
            Place::File => self.document.stretch_of(name),
            _ => self.inside(),
        };
        Named {
            document: self.document,
            siblings: self.document.tree.siblings(range),
            name,
        }
    }

    /// Returns the declaration of the field that holds this block, or `None` for the top level of the file.
    pub(super) fn holder(self) -> Option<&'static FieldType> {
        match self.place {
            Place::File => None,
            Place::Field(id) => self.document.types[id as usize],
            Place::Absent(_, holder) => holder,
        }
    }

    /// Returns the block's field name, such as `convolution_param`. It is empty for the top level of the file.
    pub fn field_name(self) -> &'static str {
        self.holder().map_or("", |holder| holder.name)
    }

    fn message(self) -> Option<&'static MessageType> {
        match self.place {
            Place::File => Some(self.document.root_kind().message(self.document.fork.schema)),
            _ => self.holder()?.message(),
        }
    }

    /// Returns a field's declaration from the chosen fork's schema, or else from the combined schema of all known forks.
    fn declaration(self, name: &str) -> Option<&'static FieldType> {
        let own = self.message().and_then(|message| message.field(name));
        own.or_else(|| match self.place {
            Place::File => union::field(self.document.root_kind().holder(), name),
            _ => union::field(self.holder()?.name, name),
        })
    }

    fn default_of(self, name: &str) -> &'static str {
        let declared = self.declaration(name);
        debug_assert!(
            declared.is_some(),
            "this block has no field {name} in any schema"
        );
        declared.map_or("", FieldType::value_if_absent)
    }

    pub fn has(self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    pub fn count(self, name: &str) -> usize {
        self.named(name).count()
    }

    /// Returns the span to report for a field: its name and value, or only its name if it is a block. If the field is
    /// absent, returns the span of this block's name.
    pub fn place_of(self, name: &str) -> Span {
        let short = |field: &Field| {
            if field.kind == ValueKind::Block {
                field.name
            } else {
                field.span()
            }
        };
        self.named(name)
            .next()
            .map_or_else(|| self.head(), |(_, field, _)| short(field))
    }

    pub fn child(self, id: FieldId) -> Self {
        Self {
            place: Place::Field(id),
            ..self
        }
    }

    pub fn blocks(self, name: &str) -> impl Iterator<Item = Self> + Clone {
        self.named(name)
            .filter(|(_, field, _)| field.kind == ValueKind::Block)
            .map(move |(id, ..)| self.child(id))
    }

    pub fn block(self, name: &str) -> Self {
        self.block_or(name, self.head())
    }

    pub(super) fn block_or(self, name: &str, if_absent: Span) -> Self {
        self.blocks(name)
            .next()
            .unwrap_or_else(|| self.absent(name, if_absent))
    }

    /// Returns an absent child block with this name. Findings about it point at `span`.
    pub(super) fn absent(self, name: &str, span: Span) -> Self {
        Self {
            place: Place::Absent(span, self.declaration(name)),
            ..self
        }
    }

    fn values<T>(
        self,
        name: &str,
        read: impl Fn(&'a [u8], &Field, &FieldType) -> Option<T>,
    ) -> impl Iterator<Item = Spanned<T>> {
        self.named(name).filter_map(move |(_, field, declared)| {
            let value = read(
                &self.document.source.bytes[field.value.range()],
                field,
                declared,
            )?;
            Some(Spanned {
                value,
                span: field.value,
            })
        })
    }

    pub fn ints(self, name: &str) -> impl Iterator<Item = Spanned<i64>> {
        self.values(name, |text, _, declared| {
            integer_value(declared.kind, text)?.try_into().ok()
        })
    }

    pub fn int(self, name: &str) -> Option<Spanned<i64>> {
        self.ints(name).next()
    }

    pub fn int_or_default(self, name: &str) -> i64 {
        match self.int(name) {
            Some(given) => given.value,
            None => self.default_of(name).parse().unwrap_or_default(),
        }
    }

    /// Returns the field's values as `f32`, which is how Caffe stores them.
    pub fn floats(self, name: &str) -> impl Iterator<Item = Spanned<f32>> {
        self.values(name, |text, _, _| {
            literal::float(text).map(|value| value as f32)
        })
    }

    pub fn float(self, name: &str) -> Option<Spanned<f32>> {
        self.floats(name).next()
    }

    pub fn float_or_default(self, name: &str) -> f32 {
        match self.float(name) {
            Some(given) => given.value,
            None => self.default_of(name).parse().unwrap_or_default(),
        }
    }

    pub fn flags(self, name: &str) -> impl Iterator<Item = Spanned<bool>> {
        self.values(name, |text, _, _| literal::boolean(text))
    }

    pub fn flag(self, name: &str) -> Option<Spanned<bool>> {
        self.flags(name).next()
    }

    pub fn flag_or_default(self, name: &str) -> bool {
        match self.flag(name) {
            Some(given) => given.value,
            None => self.default_of(name) == "true",
        }
    }

    pub fn texts(self, name: &str) -> impl Iterator<Item = Text<'a>> {
        self.named(name)
            .filter_map(move |(_, field, _)| self.text_of(field))
    }

    /// Returns a field's string value. An unquoted value is accepted, because its missing quotes have already been
    /// reported.
    pub(super) fn text_of(self, field: &Field) -> Option<Text<'a>> {
        let source = &self.document.source;
        let span = field.value;
        let value = match field.kind {
            ValueKind::Text if field.is_plain => {
                source.text(Span::new(span.start() + 1, span.end() - 1))
            }
            ValueKind::Text => {
                Cow::Owned(decode(&literal::string(&source.bytes[span.range()])).into_owned())
            }
            ValueKind::Block | ValueKind::EmptyList => return None,
            _ => source.text(span),
        };
        Some(Spanned { value, span })
    }

    pub fn text(self, name: &str) -> Option<Text<'a>> {
        self.texts(name).next()
    }

    /// Returns the names of an enum field's values, even if the file gives them as numbers.
    pub fn choices(self, name: &str) -> impl Iterator<Item = Spanned<&'static str>> {
        self.values(name, move |text, _, declared| match declared.kind {
            FieldKind::Enum(values) => values.value(text),
            _ => None,
        })
    }

    pub fn choice(self, name: &str) -> Option<Spanned<&'static str>> {
        self.choices(name).next()
    }

    pub fn choice_or_default(self, name: &str) -> &'static str {
        match self.choice(name) {
            Some(given) => given.value,
            None => self.default_of(name),
        }
    }

    pub fn text_or_default(self, name: &str) -> Cow<'a, str> {
        match self.text(name) {
            Some(given) => given.value,
            None => Cow::Borrowed(self.default_of(name)),
        }
    }

    /// Whether this block exists, and the chosen fork's `caffe.proto` allows a field named `name` in it.
    pub fn takes(self, name: &str) -> bool {
        self.exists()
            && self
                .message()
                .is_some_and(|message| message.field(name).is_some())
    }

    /// Whether part of the block could not be read, so that the block's meaning is unknown.
    pub fn is_damaged(self) -> bool {
        self.damage() > 0
    }

    /// Like `is_damaged`, but ignores the child blocks with these names.
    pub fn has_damage_outside(self, names: &[&str]) -> bool {
        self.is_damaged()
            && self.damage()
                > names
                    .iter()
                    .flat_map(|name| self.blocks(name))
                    .map(Self::damage)
                    .sum()
    }

    /// Like `is_damaged`, but ignores the settings blocks (`*_param`).
    pub fn has_damage_in_own_fields(self) -> bool {
        let settings = self.fields().filter(|(_, field, declared)| {
            field.kind == ValueKind::Block && declared.name.ends_with("_param")
        });
        self.is_damaged() && self.damage() > settings.map(|(id, ..)| self.child(id).damage()).sum()
    }

    fn damage(self) -> usize {
        let before = |offset| self.document.damage.partition_point(|&at| at < offset);
        if self.exists() {
            before(self.span().end()) - before(self.span().start())
        } else {
            0
        }
    }
}

/// Iterates over a block's fields that have a given name. It is a plain loop instead of iterator adapters for speed:
/// layer checks spend most of their time here.
#[derive(Clone)]
struct Named<'a, 'n> {
    document: &'a Document,
    siblings: Siblings<'a>,
    name: &'n str,
}

impl<'a> Iterator for Named<'a, '_> {
    type Item = (FieldId, &'a Field, &'static FieldType);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let id = self.siblings.next()?;
            let field = self.document.tree.field(id);
            if field.name.range().len() == self.name.len()
                && let Some(declared) = self.document.types[id as usize]
                && declared.name == self.name
                && field.kind != ValueKind::EmptyList
            {
                return Some((id, field, declared));
            }
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use std::sync::Arc;

    use crate::base::source::Source;
    use crate::caffe::model::{Choice, Document};

    #[test]
    #[should_panic(expected = "no schema has a field kernal_size")]
    fn a_misspelt_name_in_our_code_is_caught() {
        let source = Source::new("net.prototxt", b"layer {}".to_vec());
        let document = Document::new(Arc::new(source), Choice::default());
        document
            .root()
            .block("layer")
            .block("pooling_param")
            .has("kernal_size");
    }
}

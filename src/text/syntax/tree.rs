use std::ops::Range;

use crate::base::fault::Fault;
use crate::base::source::Span;

pub type FieldId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Block,
    Word,
    Number,
    Text,
    EmptyList,
    /// An invalid value that has already been reported.
    Broken,
}

/// One `name: value` or `name { … }`. Each element of a list becomes a separate field.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Span,
    /// The span of the value. For a block, it includes the braces.
    pub value: Span,
    /// The index of the first field after all of this field's descendants.
    pub next: FieldId,
    pub kind: ValueKind,
    pub in_list: bool,
    /// True for a string whose value is exactly the bytes between its quotes, with no escapes.
    pub is_plain: bool,
}

impl Field {
    pub fn span(&self) -> Span {
        self.name.to(self.value)
    }
}

#[derive(Default)]
pub struct Tree {
    /// All fields in file order. Each block is followed by its descendants.
    pub fields: Vec<Field>,
    pub faults: Vec<Fault>,
    /// The offsets at which error recovery had to guess, so the author's intent is unknown there.
    pub damage: Vec<usize>,
    /// The top-level blocks in which the position of a brace was guessed. Their fields may be in the wrong block.
    pub misnested: Vec<Span>,
    pub comments: Vec<Span>,
    /// True if the text has too many tokens to parse. The tree then has no fields, only an error that says so.
    pub is_too_large: bool,
    pub(super) is_balanced: bool,
}

impl Tree {
    pub(super) fn refused(fault: Fault) -> Self {
        Self {
            faults: vec![fault],
            is_balanced: true,
            ..Self::default()
        }
    }

    pub fn field(&self, id: FieldId) -> &Field {
        &self.fields[id as usize]
    }

    /// Returns the direct children of a block, or the top-level fields if `parent` is `None`.
    pub fn children(&self, parent: Option<FieldId>) -> Siblings<'_> {
        self.siblings(self.descendants(parent))
    }

    pub fn descendants(&self, parent: Option<FieldId>) -> Range<FieldId> {
        parent.map_or(0..self.fields.len() as FieldId, |id| {
            id + 1..self.field(id).next
        })
    }

    /// Returns the first field of the range, and its later siblings within the range.
    pub fn siblings(&self, range: Range<FieldId>) -> Siblings<'_> {
        Siblings {
            fields: &self.fields[..range.end as usize],
            next: range.start,
        }
    }

    /// The fields that enclose an offset, outermost first.
    pub fn path_to(&self, offset: usize) -> Vec<FieldId> {
        let mut path = Vec::new();
        while let Some(id) = self
            .children(path.last().copied())
            .find(|&id| self.field(id).span().touches(offset))
        {
            path.push(id);
        }
        path
    }
}

#[derive(Clone)]
pub struct Siblings<'a> {
    fields: &'a [Field],
    next: FieldId,
}

impl Iterator for Siblings<'_> {
    type Item = FieldId;

    fn next(&mut self) -> Option<FieldId> {
        let after = self.fields.get(self.next as usize)?.next;
        Some(std::mem::replace(&mut self.next, after))
    }
}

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
    /// Already reported.
    Broken,
}

/// One `name: value` or `name { … }`. A list gives one field for each element.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Span,
    /// A block's includes its braces.
    pub value: Span,
    /// The first field after this one's descendants.
    pub next: FieldId,
    pub kind: ValueKind,
    pub in_list: bool,
    /// A text that is simply the bytes between its two quotes.
    pub is_plain: bool,
}

impl Field {
    pub fn span(&self) -> Span {
        self.name.to(self.value)
    }
}

#[derive(Default)]
pub struct Tree {
    /// In file order, each block followed by its descendants.
    pub fields: Vec<Field>,
    pub faults: Vec<Fault>,
    /// Where recovery had to guess, so that what the author meant is not known.
    pub damage: Vec<usize>,
    /// Top-level blocks in which the place of a brace was guessed, so that fields may sit in the wrong block.
    pub misnested: Vec<Span>,
    pub comments: Vec<Span>,
    /// The text is too long to read, so the tree has only the fault that says so.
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

    /// The fields directly in a block, or with `None`, at the top of the file.
    pub fn children(&self, parent: Option<FieldId>) -> Siblings<'_> {
        self.siblings(self.descendants(parent))
    }

    pub fn descendants(&self, parent: Option<FieldId>) -> Range<FieldId> {
        parent.map_or(0..self.fields.len() as FieldId, |id| {
            id + 1..self.field(id).next
        })
    }

    /// The first field of the range, and those of its level that follow it there.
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

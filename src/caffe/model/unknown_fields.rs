//! Finds the fields that some fork may accept, but whose effect caffelint does not know.

use super::{Block, Document};
use crate::text::schema::union;
use crate::text::syntax::{FieldId, ValueKind};

/// Appends the unknown fields in `block` to `unknown_fields`, in file order. Fields nested inside an unknown field are
/// not listed.
pub(super) fn find(
    document: &Document,
    block: Option<FieldId>,
    holder: &str,
    unknown_fields: &mut Vec<FieldId>,
) {
    let message = union::held_by(holder);
    let is_known = |name| {
        message.is_some_and(|message| message.field(name).is_some())
            || union::field(holder, name).is_some()
    };
    for id in document.tree.children(block) {
        let field = document.tree.field(id);
        if document
            .fork
            .has_own_field(holder, &document.source.bytes[field.name.range()])
        {
            continue;
        }
        match document.types[id as usize] {
            Some(declared) if is_known(declared.name) => {
                if field.kind == ValueKind::Block {
                    find(document, Some(id), declared.name, unknown_fields);
                }
            }
            _ => unknown_fields.push(id),
        }
    }
}

/// Whether a settings block is named after a layer type. For example, `inner_product_param` is named after
/// `InnerProduct`.
pub fn is_block_of(block: &str, layer_type: &str) -> bool {
    let plain = |name: &str| name.replace('_', "").to_ascii_lowercase();
    block
        .strip_suffix("_param")
        .is_some_and(|kind| plain(kind) == plain(layer_type))
}

pub struct UnknownField<'a> {
    pub name: &'a str,
    pub is_block: bool,
    /// The name of the outermost block around the field, within the searched block. `None` for a direct child of the
    /// searched block.
    pub within: Option<&'static str>,
    /// The name of the field's parent block, or `None` for a direct child of the searched block.
    pub parent: Option<&'static str>,
}

impl<'a> Block<'a> {
    pub fn unknown_fields(self) -> Vec<UnknownField<'a>> {
        let all = &self.document.unknown_fields;
        let inside = self.inside();
        let own = &all[all.partition_point(|&id| id < inside.start)
            ..all.partition_point(|&id| id < inside.end)];
        if own.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        self.add_unknown_fields(own, None, &mut found);
        found
    }

    fn add_unknown_fields(
        self,
        wanted: &[FieldId],
        within: Option<&'static str>,
        found: &mut Vec<UnknownField<'a>>,
    ) {
        let Document {
            tree,
            types,
            source,
            ..
        } = self.document;
        for id in tree.siblings(self.inside()) {
            let field = tree.field(id);
            if wanted.binary_search(&id).is_ok() {
                found.push(UnknownField {
                    name: str::from_utf8(&source.bytes[field.name.range()]).unwrap_or_default(),
                    is_block: field.kind == ValueKind::Block,
                    within,
                    parent: within.and(self.holder()).map(|holder| holder.name),
                });
            } else if let (ValueKind::Block, Some(declared)) = (field.kind, types[id as usize]) {
                self.child(id)
                    .add_unknown_fields(wanted, within.or(Some(declared.name)), found);
            }
        }
    }
}

//! The fields that an importer's own schema lacks.

use super::Importer;
use crate::base::source::Span;
use crate::caffe::forks::Dialect;
use crate::caffe::model::{Block, Document};
use crate::text::syntax::{FieldId, ValueKind};

const WITH_KERNELS: [&str; 2] = ["convolution_param", "pooling_param"];

/// The names of those in a layer, or with `is_layer` false, of the net's own.
pub fn refused(importer: &Importer, block: Block, is_layer: bool) -> Vec<Span> {
    let document = block.document;
    let mut found = Vec::new();
    for id in block.field_ids() {
        let field = document.tree.field(id);
        let name = document.source.text(field.name);
        let is_block = field.kind == ValueKind::Block;
        if is_stock(importer, document, id) {
            if is_layer
                && is_block
                && (!importer.skips_unknown_fields || WITH_KERNELS.contains(&&*name))
            {
                let inner = document
                    .tree
                    .children(Some(id))
                    .filter(|&inner| !is_stock(importer, document, inner));
                let names = inner.map(|inner| document.tree.field(inner).name);
                found.extend(
                    names.filter(|&name| !importer.adds.contains(&&*document.source.text(name))),
                );
            }
        } else if !importer.skips_unknown_fields
            && !importer.adds.contains(&&*name)
            && !is_a_forks_block(importer, block, id)
        {
            found.push(field.name);
        }
    }
    found
}

fn is_stock(importer: &Importer, document: &Document, id: FieldId) -> bool {
    document.types[id as usize].is_some_and(|declared| {
        !importer.lacks.contains(&declared.name)
            && Dialect::stock()
                .schema()
                .field(declared.owner, declared.name)
                .is_some()
    })
}

/// An importer that has a fork's layer has its block of settings, whatever that is called.
fn is_a_forks_block(importer: &Importer, layer: Block, id: FieldId) -> bool {
    let document = layer.document;
    let name = document.source.text(document.tree.field(id).name);
    let is_a_forks_type = layer
        .text("type")
        .is_some_and(|kind| Dialect::stock().variant(&kind.value).is_none());
    is_a_forks_type && name.ends_with("_param") && !importer.lacks.contains(&&*name)
}

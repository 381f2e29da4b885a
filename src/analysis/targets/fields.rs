//! Finds the fields that an importer's schema does not have.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::Importer;
use crate::base::keyword::Keyword;
use crate::base::source::Span;
use crate::caffe::forks::Dialect;
use crate::caffe::model::{Block, Document};
use crate::text::syntax::{FieldId, ValueKind};

const WITH_KERNELS: [&str; 2] = ["convolution_param", "pooling_param"];
// Each symptom follows the importer's name in a sentence.
const CANNOT_PARSE: &str = "cannot parse a file that has it";
const LOSES_KERNEL: &str = "fails to load the net, with the error \"kernel[i] > 0\"";
const FAILS_ON_STEP: &str = "fails to load the net, with the error \"!params.has(\"step\")\"";
const FAILS_ON_TEXT: &str = "fails to load the net, with an error in extractCustomParams";

/// Every [target, block, field] entry in `importers.txt`.
static ADDED: LazyLock<FxHashSet<[&str; 3]>> = LazyLock::new(|| {
    let mut added = FxHashSet::default();
    let mut target = "";
    for line in include_str!("../../../grammar/importers.txt").lines() {
        if let Some(name) = line.strip_prefix('[') {
            target = name.trim_end_matches(']');
        } else if let Some((holder, names)) = line.split_once(": ") {
            added.extend(names.split(' ').map(|name| [target, holder, name]));
        }
    }
    added
});

/// What an importer does with a field that neither BVLC Caffe nor `importers.txt` has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    Refused,
    /// The importer rejects the unknown field. Settings blocks in fork-specific layers are exempt, because
    /// `importers.txt` does not list them.
    RefusedInStockLayers,
    /// The importer skips the field. It still fails on a string field, or on a field in a convolution, pooling or
    /// PriorBox block.
    Skipped,
}

pub struct Refused {
    pub name: Span,
    pub symptom: &'static str,
}

pub fn refused_in_net(importer: &Importer, net: Block) -> Vec<Refused> {
    if importer.unlisted_fields == Unlisted::Skipped {
        return Vec::new();
    }
    net.field_ids()
        .filter(|&id| !has(importer, net.document, "net", id))
        .map(|id| Refused {
            name: net.document.tree.field(id).name,
            symptom: CANNOT_PARSE,
        })
        .collect()
}

pub fn refused_in_layer(importer: &Importer, layer: Block) -> Vec<Refused> {
    let document = layer.document;
    let takes_any_block = importer.unlisted_fields == Unlisted::RefusedInStockLayers
        && layer
            .text("type")
            .is_some_and(|kind| Dialect::stock().variant(&kind.value).is_none());
    let mut found = Vec::new();
    for id in layer.field_ids() {
        let is_block = document.tree.field(id).kind == ValueKind::Block;
        if !(takes_any_block && is_block) || has(importer, document, "layer", id) {
            add_refused(importer, document, "layer", id, &mut found);
        }
    }
    found
}

fn add_refused(
    importer: &Importer,
    document: &Document,
    holder: &str,
    id: FieldId,
    found: &mut Vec<Refused>,
) {
    let field = document.tree.field(id);
    let mut refuse = |symptom| {
        found.push(Refused {
            name: field.name,
            symptom,
        })
    };
    if !has(importer, document, holder, id) {
        if importer.unlisted_fields != Unlisted::Skipped {
            return refuse(CANNOT_PARSE);
        } else if WITH_KERNELS.contains(&holder) {
            return refuse(LOSES_KERNEL);
        } else if holder == "prior_box_param" {
            return refuse(FAILS_ON_STEP);
        } else if field.kind == ValueKind::Text {
            return refuse(FAILS_ON_TEXT);
        } else if holder != "layer" {
            return;
        }
    }
    let name = document.source.text(field.name);
    for inner in document.tree.children(Some(id)) {
        add_refused(importer, document, &name, inner, found);
    }
}

fn has(importer: &Importer, document: &Document, holder: &str, id: FieldId) -> bool {
    let is_stock = document.types[id as usize].is_some_and(|declared| {
        !importer.lacks.contains(&declared.name)
            && Dialect::stock()
                .schema()
                .field(declared.owner, declared.name)
                .is_some()
    });
    let name = document.source.text(document.tree.field(id).name);
    let added: &FxHashSet<[&str; 3]> = &ADDED;
    is_stock || added.contains(&[importer.target.word(), holder, &name])
}

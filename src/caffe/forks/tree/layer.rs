//! Reads the facts about one layer type from a fork's C++ sources.

use super::lineage::{CONVOLUTION, LAYER, LOSS, Lineage, Member, NEURON};
use super::outline::Maker;
use super::reshape::{self, Top};
use super::sources::Sources;
use super::tokens::is_word_character;
use crate::caffe::forks::{Base, SourceLayer};

/// The value that methods such as `MaxBottomBlobs` return to mean "no limit".
const ANY: i64 = -1;
const WEIGHT_MARKS: [&str; 3] = ["blobs_", "blobs()", ".attr("];

const ONLY_REGISTERED: SourceLayer = SourceLayer {
    base: Base::Other,
    bottoms: None,
    tops: None,
    copies_bottom: None,
    is_weightless: false,
};

/// Reads the facts about a layer type, or returns `None` if the sources do not register it.
pub fn read(sources: &Sources, layer_type: &str) -> Option<SourceLayer> {
    let makers = sources.makers(layer_type);
    let first = *makers.first()?;
    if makers.iter().any(|maker| *maker != first) {
        return Some(ONLY_REGISTERED);
    }
    let lineage = class_of(sources, first).and_then(|class| Lineage::of(sources, class));
    Some(lineage.as_ref().map_or(ONLY_REGISTERED, describe))
}

/// Returns the C++ class that implements a registered layer type. For a creator function such as `GetPoolingLayer`,
/// returns the one non-cuDNN class that it creates, or `None` if there are several.
fn class_of<'s>(sources: &'s Sources, maker: &'s Maker) -> Option<&'s str> {
    let body = match maker {
        Maker::Class(class) => return Some(class),
        Maker::Creator(name) => sources.creator(name)?.body.as_deref()?,
    };
    let mut classes = Vec::new();
    for word in body.split(|character| !is_word_character(character)) {
        let class = word.trim_start_matches("return").trim_start_matches("new");
        if class.ends_with(LAYER) && class != LAYER && !class.starts_with("CuDNN") {
            classes.push(class);
        }
    }
    classes.dedup();
    (classes.len() == 1).then(|| classes[0])
}

fn describe(lineage: &Lineage) -> SourceLayer {
    let top = reshape::first_top(lineage);
    // Report a base class only if the layer still shapes its top in the way that the base class does.
    let base = match top {
        Some(Top::Copy(0)) if lineage.place_of(NEURON).is_some() => Base::Neuron,
        Some(Top::Scalar) => Base::Loss,
        Some(Top::Convolved) => Base::Convolution,
        _ => Base::Other,
    };
    let copies_bottom = match top {
        Some(Top::Copy(index)) => Some(index),
        _ => None,
    };
    SourceLayer {
        base,
        bottoms: range(lineage, "Bottom"),
        tops: tops(lineage),
        copies_bottom,
        is_weightless: is_weightless(lineage),
    }
}

/// Returns the minimum and maximum number of tops. The minimum is 0 if Caffe adds missing tops automatically, as it
/// does for losses.
fn tops(lineage: &Lineage) -> Option<(usize, usize)> {
    let (least, most) = range(lineage, "Top")?;
    let has_automatic_tops = match lineage.member("AutoTopBlobs") {
        Member::Plain(_, body) => body != "returnfalse;",
        Member::Inherited => lineage.root == LOSS,
        Member::Unclear => true,
    };
    Some((if has_automatic_tops { 0 } else { least }, most))
}

/// Returns the minimum and maximum number of blobs. `side` is `"Bottom"` or `"Top"`.
fn range(lineage: &Lineage, side: &str) -> Option<(usize, usize)> {
    let exact = count(lineage, &format!("ExactNum{side}Blobs"))?;
    if let Ok(exact) = usize::try_from(exact) {
        return Some((exact, exact));
    }
    let least = count(lineage, &format!("Min{side}Blobs"))?;
    let most = count(lineage, &format!("Max{side}Blobs"))?;
    Some((
        usize::try_from(least).unwrap_or(0),
        usize::try_from(most).unwrap_or(usize::MAX),
    ))
}

fn count(lineage: &Lineage, member: &str) -> Option<i64> {
    match lineage.member(member) {
        Member::Plain(_, body) => body.strip_prefix("return")?.strip_suffix(';')?.parse().ok(),
        Member::Unclear => None,
        Member::Inherited => Some(match (lineage.root, member) {
            (NEURON, "ExactNumBottomBlobs") | (NEURON | LOSS, "ExactNumTopBlobs") => 1,
            (LOSS, "ExactNumBottomBlobs") => 2,
            (CONVOLUTION, "MinBottomBlobs" | "MinTopBlobs") => 1,
            _ => ANY,
        }),
    }
}

/// Whether the layer certainly has no weights: its C++ code never uses `blobs_`, and never calls Python code that could
/// add weights.
fn is_weightless(lineage: &Lineage) -> bool {
    let is_unclear = |member| matches!(lineage.member(member), Member::Unclear);
    if lineage.root == CONVOLUTION || is_unclear("LayerSetUp") || is_unclear("Reshape") {
        return false;
    }
    let mut bodies = lineage
        .functions()
        .filter_map(|function| function.body.as_deref());
    !bodies.any(|body| WEIGHT_MARKS.iter().any(|mark| body.contains(mark)))
}

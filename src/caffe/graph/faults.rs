//! Builds the findings for a bottom that no layer produces, and for a top that several layers produce.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Fix;
use crate::base::wording::{nearest, quoted};
use crate::caffe::model::{Layer, Net, State, Text};
use crate::text::syntax::{ValueKind, literal};

/// Limits the number of "did you mean" suggestions, because each suggestion compares every name in the net.
const MOST_SUGGESTIONS: usize = 50;

type Mention<'a> = (&'a Layer<'a>, &'a Text<'a>);

pub(super) struct Search<'a> {
    net: &'a Net<'a>,
    state: State,
    /// For each top name, the first layer that produces it. Layers included in the current phase and stages are preferred.
    makers: FxHashMap<&'a str, Mention<'a>>,
    by_name: FxHashMap<&'a str, &'a Layer<'a>>,
    read: FxHashSet<&'a str>,
    /// The string values of fields that could not be parsed. Any of them could be the name of a top.
    unreadable: FxHashSet<Vec<u8>>,
    /// The file offset after which a top might be missing, because the parser skipped text after a syntax error.
    lost_from: usize,
    reported: FxHashSet<&'a str>,
}

impl<'a> Search<'a> {
    pub fn new(net: &'a Net<'a>, state: &State) -> Self {
        let document = net.block.document;
        let (active, inactive): (Vec<_>, Vec<_>) = net
            .layers
            .iter()
            .rev()
            .partition(|layer| layer.is_in(state));
        let tops = inactive.iter().chain(&active).flat_map(|&layer| {
            layer
                .tops
                .iter()
                .map(move |top| (&*top.value, (layer, top)))
        });
        let unbound = document
            .tree
            .fields
            .iter()
            .zip(&document.types)
            .filter(|(field, declared)| declared.is_none() && field.kind == ValueKind::Text);
        let is_lossy = |fault: &&Fault| {
            matches!(
                fault.kind,
                FaultKind::Syntax | FaultKind::Placeholder | FaultKind::Character
            ) && fault.finding.fix.is_none()
        };
        let lost = document
            .faults
            .iter()
            .filter(is_lossy)
            .map(|fault| fault.finding.span)
            .chain(document.tree.misnested.iter().copied());
        let lost_from = lost.map(|span| span.start()).min().unwrap_or(usize::MAX);
        Self {
            net,
            state: state.clone(),
            makers: tops.collect(),
            by_name: active
                .iter()
                .map(|&layer| (&*layer.name.value, layer))
                .collect(),
            read: net
                .layers
                .iter()
                .flat_map(|layer| &layer.bottoms)
                .map(|bottom| &*bottom.value)
                .collect(),
            unreadable: unbound
                .map(|(field, _)| {
                    literal::string(&document.source.bytes[field.value.range()]).into_owned()
                })
                .collect(),
            lost_from,
            reported: FxHashSet::default(),
        }
    }

    /// Reports a bottom that no earlier layer produces. Only the first use of each name is reported, because later uses
    /// have the same cause.
    pub fn unknown_bottom(&mut self, layer: &'a Layer<'a>, bottom: &'a Text<'a>) -> Option<Fault> {
        let name = &*bottom.value;
        if !self.reported.insert(name)
            || self.lost_from <= bottom.span.end()
            || self.unreadable.contains(name.as_bytes())
        {
            return None;
        }
        let finding = layer.finding(
            bottom.span,
            format!(
                "reads the blob {}, which no earlier layer produces",
                quoted(name)
            ),
        );
        let aborts = "Caffe aborts while it loads the net.";
        let top_of_named_layer = self.by_name.get(name).and_then(|other| other.tops.first());
        let finding = match (self.makers.get(name), top_of_named_layer) {
            (Some(&(maker, top)), _) if !maker.is_in(&self.state) => {
                finding.related(top.span, format!("made here, but not in {}", self.state)).help(format!(
                    "{aborts} {} produces this blob, but is not included in {}. Give both \
                     layers the same include rule, or add another layer that produces the \
                     blob.", maker.title(), self.state.describe()
                ))
            }
            (Some(&(maker, top)), _)
                if !std::ptr::eq(maker, layer) && maker.bottoms.iter().all(|read| read.value != name) =>
            {
                finding
                    .related(top.span, "made only later")
                    .help(format!("{aborts} Layers run in file order: move {} above this one.", maker.title()))
            }
            (_, Some(top)) if top.span < bottom.span => finding.related(top.span, "that layer's top").help(format!(
                "{aborts} {} is the name of a layer, but a bottom must name a layer's top. Did you mean {}?",
                quoted(name),
                quoted(&top.value)
            )).suggesting(bottom.span, Some(literal::quote(&top.value))),
            _ => {
                let (meant, fix) = self.near_top(bottom).unzip();
                let fix = fix.flatten();
                let advice = meant.as_ref().map_or("Add a layer that produces this blob, or remove this layer.".into(), |meant| {
                    format!("Did you mean {}?", quoted(meant))
                });
                let finding = finding.help(format!("{aborts} {advice}")).omission_if(fix.is_none()).fix(fix);
                finding.suggesting(bottom.span, meant.as_deref().map(literal::quote))
            }
        };
        Some(finding.of_kind(FaultKind::UnknownBottom))
    }

    /// Returns the top that the author probably meant, and a fix if the guess is reliable enough.
    fn near_top(&self, bottom: &Text) -> Option<(String, Option<Fix>)> {
        if self.reported.len() > MOST_SUGGESTIONS {
            return None;
        }
        let layers = self
            .net
            .layers
            .iter()
            .filter(|layer| layer.is_in(&self.state));
        let earlier = layers
            .flat_map(|layer| &layer.tops)
            .take_while(|top| top.span < bottom.span)
            .map(|top| &*top.value);
        let earlier = earlier.filter(|name| *name != bottom.value);
        let meant = nearest(&bottom.value, earlier)?;
        // A similar name is weak evidence (conv3 resembles conv2), so offer a fix only if no other layer reads that top.
        // The fix needs --unsafe-fixes, because the real cause could be a missing layer.
        let title = format!("Read {}", quoted(meant.name));
        let fix = Fix::replace(bottom.span, literal::quote(meant.name), title).safe_if(false);
        let is_sure =
            meant.name.eq_ignore_ascii_case(&bottom.value) || !self.read.contains(meant.name);
        Some((
            meant.name.to_owned(),
            (meant.is_unambiguous && is_sure).then_some(fix),
        ))
    }
}

/// Reports a top that an earlier layer already produces. If the layer was meant to run in place, `reader` is the first
/// layer that reads the blob.
pub(super) fn duplicate_top(
    layer: &Layer,
    top: &Text,
    (maker, made): Mention,
    reader: Option<Mention>,
) -> Option<Fault> {
    // Report nothing if either layer has a field that could not be parsed. That field could be a bottom that makes the
    // layer in-place, or an `include` rule that puts the two layers in different phases.
    if [layer, maker]
        .iter()
        .any(|layer| layer.block.has_damage_in_own_fields())
    {
        return None;
    }
    let name = quoted(&top.value);
    let aborts = "Caffe aborts while it loads the net (\"produced by multiple sources\").";
    let finding = match reader {
        Some((reader, read)) if !std::ptr::eq(reader, layer) => layer
            .finding(
                top.span,
                format!(
                    "works in place on {name}, which {} has already read",
                    reader.title()
                ),
            )
            .related(read.span, "read here")
            .help(format!(
                "{aborts} Give this top a new name, or move this layer above the layer that reads the blob."
            )),
        _ => {
            let advice = if layer.bottoms.is_empty()
                && maker.bottoms.is_empty()
                && !std::ptr::eq(layer, maker)
            {
                "If one layer is for training and the other for testing, add an include \
                     { phase: … } rule to each."
            } else if layer.bottoms.iter().any(|bottom| bottom.value == top.value) {
                "To work in place, list the top in the same position as its bottom, and \
                     use the blob nowhere else."
            } else {
                "Give this top a new name."
            };
            layer
                .finding(
                    top.span,
                    format!("has the top {name}, which {} already produces", maker.title()),
                )
                .related(made.span, "first made here")
                .help(format!("{aborts} {advice}"))
        }
    };
    Some(finding.of_kind(FaultKind::DuplicateTop))
}

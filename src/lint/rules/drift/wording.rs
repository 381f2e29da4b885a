//! Turns a difference into a finding in the net that departs from the trained one.

use crate::analysis::compare::{
    Difference, Pair, SettingChange, describe_origins, describe_overwrites, layer_at,
};
use crate::base::source::Span;
use crate::caffe::graph::NodeId;
use crate::lint::rules::prelude::*;

const MISCOMPUTES: &str = "Caffe loads the weights with no message, and the net then computes something that they \
                           were not trained for.";
const RENAMED: &str = "No weights are copied while the two layers' names differ, and under one name the trained ones \
                       would not fit. Make the two nets agree.";

#[derive(Clone, Copy)]
pub struct Wording<'w, 'a, 'b> {
    pub pair: Pair<'w, 'a, 'b>,
    /// What the trained net is called.
    pub origin: &'w str,
    /// It is a text that a label can point into.
    pub is_text: bool,
}

impl Wording<'_, '_, '_> {
    pub fn finding(self, difference: &Difference) -> Option<Finding> {
        let origin = self.origin;
        let theirs = |id| layer_at(self.pair.trained, id);
        let own = |id| layer_at(self.pair.other, id);
        let is_renamed = |trained, other| theirs(trained).name.value != own(other).name.value;
        Some(match *difference {
            Difference::Setting {
                trained,
                other,
                ref change,
            } if is_renamed(trained, other) && self.has_other_weights(trained, other) => {
                self.setting(other, change).help(RENAMED)
            }
            Difference::Setting {
                trained,
                other,
                ref change,
            } => {
                let help = if self.has_other_weights(trained, other) {
                    "Caffe aborts when it loads the trained weights, which have another shape."
                } else {
                    MISCOMPUTES
                };
                let advice = if change.was_unset() {
                    "Leave it out".to_owned()
                } else {
                    format!("Use {}", change.shown()[0])
                };
                self.setting(other, change)
                    .help(format!("{help} {advice}, or train again."))
            }
            Difference::Weights {
                trained,
                other,
                ref change,
            } => {
                let help = if is_renamed(trained, other) {
                    RENAMED
                } else {
                    "Caffe aborts when it loads the trained weights. Give the net an input with the channels and the size that it was trained on."
                };
                let [theirs, own] = change.shown();
                let layer = layer_at(self.pair.other, other);
                let finding = layer
                    .finding(
                        layer.name.span,
                        format!("needs weights of {own}, but has {theirs} in {origin}"),
                    )
                    .detail(format!("weights: {theirs} / {own}"));
                self.labelled(finding, change.trained.span, "as it was trained")
                    .help(help)
            }
            Difference::Retyped { trained, other } => {
                let kind = &theirs(trained).kind;
                let finding = own(other)
                    .finding(
                        own(other).kind.span,
                        format!("is of type {} in {origin}", quoted(&kind.value)),
                    )
                    .detail(format!("type: {}", kind.value));
                self.labelled(finding, kind.span, "as it was trained")
                    .help(format!("{MISCOMPUTES} Use the same type."))
            }
            Difference::Unnamed { trained, other } => self.unnamed(trained, other),
            Difference::Dropped { trained, reader } => {
                let reader = own(reader?);
                let lost = theirs(trained);
                let predicate = format!(
                    "comes after {} in {origin}, but this net lacks that layer",
                    lost.title()
                );
                let finding = reader
                    .finding(reader.bottoms.first()?.span, predicate)
                    .detail(format!("dropped: {}", lost.name.value));
                let finding = self.labelled(finding, lost.name.span, "the missing layer");
                let normalises = |id| self.pair.trained.computes(id, Operation::BatchNorm);
                let feeder = self.pair.trained.feeder(trained, 0);
                let is_scale = !self.pair.trained.plans[trained].weights.is_empty()
                    && feeder.is_some_and(|(id, _)| normalises(id));
                if !normalises(trained) && !is_scale {
                    return Some(finding.help(format!("{MISCOMPUTES} Add that layer here.")));
                }
                let sign = if self.pair.is_stored {
                    "The weights still hold this BatchNorm, so it was not merged into another layer."
                } else {
                    "The net then predicts badly, unless the BatchNorm was merged into the bias and weights of another layer."
                };
                finding
                    .help(format!("Add the BatchNorm and its Scale again, or merge them and use the merged weights. {sign}"))
                    .once_for("batch-norm")
            }
            Difference::Added { other } => own(other)
                .finding(own(other).name.span, format!("is not in {origin}"))
                .detail("added")
                .help(format!("{MISCOMPUTES} Remove it, or train with it.")),
            Difference::Rewired {
                trained,
                other,
                ref reads,
            } => {
                let predicate = format!(
                    "reads {}, but {} in {origin}",
                    describe_origins(self.pair.other, &reads[1]),
                    describe_origins(self.pair.trained, &reads[0]),
                );
                let finding = own(other)
                    .finding(own(other).bottoms.first()?.span, predicate)
                    .detail(format!(
                        "bottoms: {} / {}",
                        bottoms(theirs(trained)),
                        bottoms(own(other))
                    ));
                self.labelled(
                    finding,
                    theirs(trained).bottoms.first()?.span,
                    "as it was trained",
                )
                .help(format!(
                    "{MISCOMPUTES} Give it the same bottoms, in the same order."
                ))
            }
            Difference::Overwritten {
                trained,
                other,
                ref overwrites,
            } => {
                let [theirs_are, own_are] = overwrites;
                let there = describe_overwrites(self.pair.trained, theirs_are);
                let here = describe_overwrites(self.pair.other, own_are);
                let predicate = match (theirs_are.is_empty(), own_are.is_empty()) {
                    (true, _) => format!("{here}, but not in {origin}"),
                    (_, true) => format!("{there} in {origin}, but not in this net"),
                    _ => format!("{here}, but in {origin} it {there}"),
                };
                let advice = if own_are.is_empty() {
                    "Give the in-place layer of the training net a top of its own, and train again."
                } else {
                    "Give the in-place layer a top of its own."
                };
                let finding = own(other)
                    .finding(own(other).name.span, predicate)
                    .detail("in-place");
                self.labelled(finding, theirs(trained).name.span, "as it was trained")
                    .help(format!("{MISCOMPUTES} {advice}"))
            }
            Difference::Tied {
                trained,
                other,
                owner,
            } => {
                let predicate = format!(
                    "shares weights with {}, but has its own in {origin}",
                    own(owner).title()
                );
                let finding = own(other)
                    .finding(own(other).block.place_of("param"), predicate)
                    .detail(format!("shares: {}", own(owner).name.value));
                self.labelled(finding, theirs(trained).name.span, "as it was trained")
                    .help("Caffe loads both layers' weights into one blob, and the later ones win. Remove the name from its param.")
            }
            // Only a whole comparison has these.
            Difference::Untied { .. } | Difference::Input { .. } | Difference::Net(_) => {
                return None;
            }
        })
    }

    /// The same change in many layers is one finding.
    pub fn setting(self, other: NodeId, change: &SettingChange) -> Finding {
        let [theirs, own] = change.shown();
        let predicate = format!("has {} {own}, but {theirs} in {}", change.name, self.origin);
        let finding = layer_at(self.pair.other, other)
            .finding(change.other.span, &predicate)
            .detail(format!("{}: {theirs} / {own}", change.name))
            .once_for(predicate);
        self.labelled(finding, change.trained.span, "as it was trained")
    }

    pub fn has_other_weights(self, trained: NodeId, other: NodeId) -> bool {
        let theirs = &self.pair.trained.plans[trained].weights;
        let own = &self.pair.other.plans[other].weights;
        theirs.len() != own.len()
            || theirs
                .iter()
                .zip(own)
                .any(|(theirs, own)| theirs.shape.differs(&own.shape))
    }

    fn unnamed(self, trained: Option<NodeId>, other: NodeId) -> Finding {
        const UNTRAINED: &str =
            "Caffe copies weights by a layer's name, and silently leaves this one untrained.";
        let layer = layer_at(self.pair.other, other);
        let lacks = format!("gets no weights: {} has no layer of its name", self.origin);
        let Some(trained) = trained else {
            return layer
                .finding(layer.name.span, lacks)
                .detail("untrained")
                .help(format!("{UNTRAINED} Name it as in training, or remove it."));
        };
        let name = &layer_at(self.pair.trained, trained).name;
        let finding = layer
            .finding(
                layer.name.span,
                format!("{lacks}, but {} in its place", quoted(&name.value)),
            )
            .detail("untrained");
        self.labelled(finding, name.span, "the trained layer")
            .help(format!("{UNTRAINED} Name it {}.", quoted(&name.value)))
    }

    fn labelled(self, finding: Finding, span: Span, text: &str) -> Finding {
        let theirs = self.pair.trained.net.block.document;
        if !self.is_text {
            finding
        } else if std::ptr::eq(theirs, self.pair.other.net.block.document) {
            finding.related(span, text)
        } else {
            finding.related_in(&theirs.source, span, text)
        }
    }
}

fn bottoms(layer: &Layer) -> String {
    let names: Vec<&str> = layer.bottoms.iter().map(|bottom| &*bottom.value).collect();
    names.join(" ")
}

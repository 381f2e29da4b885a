//! Turns a difference between two nets into a finding. The finding points into the deploy or test net, not the trained
//! net.

use crate::analysis::compare::{
    Difference, Pair, SettingChange, describe_origins, describe_overwrites, layer_at,
};
use crate::base::source::Span;
use crate::caffe::graph::NodeId;
use crate::lint::rules::prelude::*;

const MISCOMPUTES: &str = "Otherwise Caffe loads the weights without an error, but this net \
     computes different results from the trained net.";

#[derive(Clone, Copy)]
pub struct Wording<'w, 'a, 'b> {
    pub pair: Pair<'w, 'a, 'b>,
    /// The phrase that messages use for the trained net, such as "the training net".
    pub origin: &'w str,
    /// True if the trained net was read from a prototxt, so that a finding can show its lines. False if it came from a weights
    /// file.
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
                self.replaced(self.setting(other, change), trained, other, change)
            }
            Difference::Setting {
                trained,
                other,
                ref change,
            } => {
                let help = if self.has_other_weights(trained, other) {
                    "Otherwise Caffe aborts when it loads the trained weights, because they \
                     have a different shape."
                } else {
                    MISCOMPUTES
                };
                let advice = if change.was_unset() {
                    format!("Remove {} from this layer", change.name)
                } else {
                    format!(
                        "Set {} to {}, as in training",
                        change.name,
                        values(change)[0]
                    )
                };
                self.setting(other, change)
                    .help(format!("{advice}. {help}"))
            }
            Difference::Weights {
                trained,
                other,
                ref change,
            } => {
                let [theirs, own] = change.shown();
                let layer = layer_at(self.pair.other, other);
                let finding = layer
                    .finding(
                        layer.name.span,
                        format!(
                            "needs weights of shape {own} here, but its weights have shape \
                            {theirs} in {origin}"
                        ),
                    )
                    .detail(format!("weights: {theirs} / {own}"));
                let finding = self.labelled(finding, change.trained.span, "as it was trained");
                if is_renamed(trained, other) {
                    self.replaced(finding, trained, other, change)
                } else {
                    finding.help(
                        "Give the net an input with the same channels and size as in training. \
                     Otherwise Caffe aborts when it loads the trained weights.",
                    )
                }
            }
            Difference::Retyped { trained, other } => {
                let kind = &theirs(trained).kind;
                let layer = own(other);
                let message = format!(
                    "layer {} has the type {} here, but the type {} in {origin}",
                    quoted(&layer.name.value),
                    quoted(&layer.kind.value),
                    quoted(&kind.value)
                );
                let finding = layer
                    .finding_with_message(layer.kind.span, message)
                    .detail(format!("type: {}", kind.value));
                self.labelled(finding, kind.span, "as it was trained")
                    .help(format!("Use the same type in both nets. {MISCOMPUTES}"))
            }
            Difference::Unnamed { trained, other } => self.unnamed(trained, other),
            Difference::Dropped { trained, reader } => {
                let reader = own(reader?);
                let lost = theirs(trained);
                let message = format!(
                    "this net lacks {}, which comes before {} in {origin}",
                    lost.title(),
                    reader.title()
                );
                let finding = reader
                    .finding_with_message(reader.bottoms.first()?.span, message)
                    .detail(format!("dropped: {}", lost.name.value));
                let finding = self.labelled(finding, lost.name.span, "the missing layer");
                let normalises = |id| self.pair.trained.computes(id, Operation::BatchNorm);
                let feeder = self.pair.trained.feeder(trained, 0);
                let is_scale = !self.pair.trained.plans[trained].weights.is_empty()
                    && feeder.is_some_and(|(id, _)| normalises(id));
                if !normalises(trained) && !is_scale {
                    return Some(
                        finding.help(format!("Add the missing layer to this net. {MISCOMPUTES}")),
                    );
                }
                let sign = if self.pair.is_stored {
                    "The weights file still contains this BatchNorm, so it was not merged into \
                     another layer."
                } else {
                    "If you have already merged them into another layer's weights, you can ignore this."
                };
                finding
                    .help(format!(
                        "Add the BatchNorm and its Scale layer to this net. {MISCOMPUTES}"
                    ))
                    .note(sign)
                    .once_for("batch-norm")
            }
            Difference::Added { other } => own(other)
                .finding(
                    own(other).name.span,
                    format!("is in this net, but not in {origin}"),
                )
                .detail("added")
                .help(format!(
                    "Remove the layer, or add it to the training net and train again. \
                    {MISCOMPUTES}"
                )),
            Difference::Rewired {
                trained,
                other,
                ref reads,
            } => {
                let predicate = format!(
                    "reads from {} in this net, but from {} in {origin}",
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
                    "Give the layer the same bottoms as in training, in the same order. \
                     {MISCOMPUTES}"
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
                    (true, _) => format!("{here} in this net, but not in {origin}"),
                    (_, true) => format!("{there} in {origin}, but not in this net"),
                    _ => format!("{here} in this net, but {there} in {origin}"),
                };
                let advice = if own_are.is_empty() {
                    "In the training net, give the layer that works in place a new top name, and train again."
                } else {
                    "Give the layer that works in place a new top name."
                };
                let finding = own(other)
                    .finding(own(other).name.span, predicate)
                    .detail("in-place");
                self.labelled(finding, theirs(trained).name.span, "as it was trained")
                    .help(format!("{advice} {MISCOMPUTES}"))
            }
            Difference::Tied {
                trained,
                other,
                owner,
            } => {
                let predicate = format!(
                    "shares weights with {} here, but has its own weights in {origin}",
                    own(owner).title()
                );
                let finding = own(other)
                    .finding(own(other).block.place_of("param"), predicate)
                    .detail(format!("shares: {}", own(owner).name.value));
                self.labelled(finding, theirs(trained).name.span, "as it was trained")
                    .help(
                        "Remove the name from the layer's param block. Caffe loads the weights \
                        of both layers into one blob, so the later layer's weights replace the \
                        earlier ones.",
                    )
            }
            // These kinds of difference cannot occur here: the comparison that the drift rules use does not look for them.
            Difference::Untied { .. } | Difference::Input { .. } | Difference::Net(_) => {
                return None;
            }
        })
    }

    /// The finding for a changed setting. If many layers have the same change, it is reported only once.
    pub fn setting(self, other: NodeId, change: &SettingChange) -> Finding {
        let [theirs, own] = change.shown();
        let (name, origin, [there, here]) = (&change.name, self.origin, values(change));
        let predicate = if change.was_unset() {
            format!("has {name}: {here} in this net, but no {name} in {origin}")
        } else {
            format!("has {name}: {here} in this net, but {name}: {there} in {origin}")
        };
        let finding = layer_at(self.pair.other, other)
            .finding(change.other.span, &predicate)
            .detail(format!("{}: {theirs} / {own}", change.name))
            .once_for(predicate);
        self.labelled(finding, change.trained.span, "as it was trained")
    }

    /// Rewords the finding for a layer that has both another name and other weight shapes than the trained layer in its
    /// position.
    fn replaced(
        self,
        finding: Finding,
        trained: NodeId,
        other: NodeId,
        change: &SettingChange,
    ) -> Finding {
        let (theirs, own) = (
            layer_at(self.pair.trained, trained),
            layer_at(self.pair.other, other),
        );
        let [there, here] = values(change);
        let message = format!(
            "{} does not match the layer in the same position of {}: that layer is \
                 named {}, and has {}: {there} instead of {here}",
            own.title(),
            self.origin,
            quoted(&theirs.name.value),
            change.name
        );
        Finding { message, ..finding }.help(
            "Give this layer the name and the settings of that layer. Caffe copies \
             weights by layer name, so this layer now gets no trained weights.",
        )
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
        const UNTRAINED: &str = "Caffe copies weights by layer name, so with this name the layer stays \
             untrained, and there is no error.";
        let layer = layer_at(self.pair.other, other);
        let lacks = format!(
            "gets no trained weights, because {} has no layer with this name",
            self.origin
        );
        let Some(trained) = trained else {
            return layer
                .finding(layer.name.span, lacks)
                .detail("untrained")
                .help(format!(
                    "Give the layer the name that it had in training, or remove it. \
                    {UNTRAINED}"
                ));
        };
        let name = &layer_at(self.pair.trained, trained).name;
        let finding = layer.finding(layer.name.span, lacks).detail("untrained");
        self.labelled(finding, name.span, "the trained layer")
            .help(format!(
                "Rename the layer to {}, which was its name in training. {UNTRAINED}",
                quoted(&name.value)
            ))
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

/// Returns the setting's value in the trained net and in the other net. Several numbers are put in brackets.
fn values(change: &SettingChange) -> [String; 2] {
    change.shown().map(|text| {
        if text.contains(", ") && !text.starts_with('"') {
            format!("[{text}]")
        } else {
            text
        }
    })
}

fn bottoms(layer: &Layer) -> String {
    let names: Vec<&str> = layer.bottoms.iter().map(|bottom| &*bottom.value).collect();
    names.join(" ")
}

//! One layer as an importer sees it, with helpers that report what the importer does.

use super::{Importer, Outcome, Verdicts};
use crate::analysis::shapes::Analysis;
use crate::base::finding::{Finding, Fix};
use crate::base::shape::{Dim, Shape};
use crate::base::source::Span;
use crate::base::wording::clipped;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Window;
use crate::caffe::model::{Block, Layer};

pub struct View<'v, 'a> {
    pub importer: &'static Importer,
    pub net: &'v Analysis<'a>,
    pub id: NodeId,
    pub layer: &'a Layer<'a>,
    pub verdicts: &'v mut Verdicts,
}

impl<'a> View<'_, 'a> {
    pub fn kind(&self) -> &'a str {
        &self.layer.kind.value
    }

    pub fn settings(&self, name: &str) -> Block<'a> {
        self.layer.settings(name)
    }

    pub fn input(&self) -> Shape {
        self.net.bottom_shape(self.id, 0)
    }

    pub fn output(&self) -> Shape {
        self.net.top_shape(self.id, 0)
    }

    pub fn bottoms(&self) -> usize {
        self.layer.bottoms.len()
    }

    pub fn is_in_place(&self) -> bool {
        self.net.graph.is_in_place(self.id, 0)
    }

    pub fn windows(&self) -> &[Window] {
        &self.net.plans[self.id].facts.windows
    }

    /// Returns true if `test` holds for the window and the input size on any spatial axis.
    pub fn on_some_axis(&self, test: impl Fn(Window, Dim) -> bool) -> bool {
        let input = self.input();
        self.windows()
            .iter()
            .enumerate()
            .any(|(axis, window)| test(*window, input.dim(axis + 2)))
    }

    /// Returns the axis as a non-negative index. Returns `None` if it is negative and the input's number of axes is
    /// unknown.
    pub fn axis(&self, block: Block, field: &str) -> Option<i64> {
        match block.int_or_default(field) {
            axis @ 0.. => Some(axis),
            axis => Some(axis + i64::try_from(self.input().rank()?).ok()?),
        }
    }

    pub fn feeder(&self) -> Option<(NodeId, &'a Layer<'a>)> {
        self.net.feeder(self.id, 0)
    }

    pub fn readers(&self, slot: usize) -> Vec<NodeId> {
        let graph = &self.net.graph;
        graph
            .node(self.id)
            .tops
            .get(slot)
            .map(|&top| graph.readers(top))
            .unwrap_or_default()
    }

    /// Reports that the importer rejects the layer. `what` completes the message after the layer's name, as in "has two bottoms".
    pub fn refuses(&mut self, span: Span, what: &str, advice: &str) -> &mut Finding {
        let predicate = format!("{what}, which {} does not support", self.importer.title);
        self.say(Outcome::Refuses, span, &predicate, advice)
    }

    /// Reports that the importer computes a different result. The message is "LAYER `what`, but IMPORTER `how`".
    pub fn differs(&mut self, span: Span, what: &str, how: &str, advice: &str) -> &mut Finding {
        let predicate = format!("{what}, but {} {how}", self.importer.title);
        let advice = format!(
            "{advice} Without this change, {} gives different results from Caffe, and reports no error.",
            self.importer.name()
        );
        self.say(Outcome::Differs, span, &predicate, &advice)
    }

    /// Reports a field that the file sets but the importer ignores.
    pub fn ignores(&mut self, block: Block, field: &str, advice: &str) -> &mut Finding {
        self.differs(
            block.place_of(field),
            &setting(block, field),
            "ignores this setting",
            advice,
        )
    }

    pub fn refuses_field(&mut self, block: Block, field: &str, advice: &str) -> &mut Finding {
        self.refuses(block.place_of(field), &setting(block, field), advice)
    }

    /// Reports that the importer rejects the layer because it lacks `what`.
    pub fn lacks(&mut self, span: Span, what: &str, advice: &str) -> &mut Finding {
        let predicate = format!("has no {what}, but {} requires one", self.importer.title);
        self.say(Outcome::Refuses, span, &predicate, advice)
    }

    /// Reports an omitted field that the importer requires. `value` is the field's default in Caffe.
    pub fn needs(&mut self, holder: &str, field: &str, value: &str) {
        let fix = self.explicit(holder, field, value);
        let advice = format!("Add {field}: {value}, which is Caffe's default.");
        self.lacks(
            self.settings(holder).head(),
            &format!("{field} field"),
            &advice,
        )
        .fix = fix;
    }

    /// Returns a fix that writes a default value explicitly. It needs --unsafe-fixes if the layer has unknown fields,
    /// because the layer's fork could have another default.
    pub fn explicit(&self, holder: &str, field: &str, value: &str) -> Option<Fix> {
        let block = self.settings(holder);
        let is_understood = !self.layer.is_opaque && self.layer.block.unknown_fields().is_empty();
        if block.exists() {
            return Some(block.insertion(field, value)?.safe_if(is_understood));
        }
        let end = Span::at(self.layer.kind.span.end());
        let text = format!(" {holder} {{ {field}: {value} }}");
        self.layer.block.takes(holder).then(|| {
            Fix::replace(end, text, format!("Add {field}: {value}")).safe_if(is_understood)
        })
    }

    /// Returns a fix that replaces a negative axis with the equivalent non-negative axis.
    pub fn positive_axis(&self, block: Block) -> Option<Fix> {
        let axis = self.axis(block, "axis").filter(|axis| *axis >= 0)?;
        let given = block.int("axis").filter(|given| given.value < 0)?;
        Some(Fix::replace(
            given.span,
            axis.to_string(),
            format!("Write axis: {axis}"),
        ))
    }

    fn say(&mut self, outcome: Outcome, span: Span, predicate: &str, advice: &str) -> &mut Finding {
        let finding = self
            .layer
            .finding(span, predicate)
            .help(advice)
            .once_for(predicate);
        let index = self.verdicts.len();
        self.verdicts.push((outcome, finding));
        &mut self.verdicts[index].1
    }
}

/// Describes a field for use after the layer's name, as in "has k: 2".
fn setting(block: Block, field: &str) -> String {
    let given = block
        .fields()
        .filter(|(.., declared)| declared.name == field);
    let values = Vec::from_iter(given.map(|(_, given, _)| block.document.source.text(given.value)));
    match &values[..] {
        [] => format!("uses the default {field}"),
        [value] => format!("has {field}: {}", clipped(value, 60)),
        _ => format!("has {field}: [{}]", clipped(&values.join(", "), 60)),
    }
}

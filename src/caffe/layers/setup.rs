//! The context and helper methods that each layer type's set-up function uses.

use smallvec::SmallVec;

use super::facts::Sample;
use super::fault::{BottomAxis, Caveat, LayerFault, Problem, Stage};
use super::mismatch::{Agreement, ShapeMismatch};
use super::plan::{Buffer, Plan, Weight, WeightKind, When};
use super::{Dim, Engine, Shape, filler};
use crate::base::fault::FaultKind;

use crate::base::finding::Fix;
use crate::base::source::Span;

use crate::base::wording::clipped;
use crate::caffe::forks::{Fork, Stability, Trait};
use crate::caffe::model::{Block, Layer, Phase};

/// Returned when the check of a layer cannot continue, because an error was reported or too little is known.
pub struct Stop;
pub type Outcome<T = ()> = Result<T, Stop>;

/// Everything that the check of a layer depends on, other than the layer itself and the shapes of its bottoms.
#[derive(Clone, Copy)]
pub struct Conditions<'s> {
    pub phase: Phase,
    /// How Caffe was built, or `None` if the user has not said.
    pub engine: Option<Engine>,
    /// Whether the first top and the first bottom are the same blob.
    pub in_place: bool,
    /// False if Caffe moves a loss weight to an inserted Split. Caffe then drops the layer's `loss_weight` list without
    /// checking it.
    pub keeps_loss_weights: bool,
    /// A batch size override: the size in the file, and the size to use instead.
    pub batch: Option<(i64, i64)>,
    /// The shape that the user has given for the first top.
    pub hint: Option<&'s Shape>,
    pub sample: Option<&'s Sample>,
    /// If true, sizes that depend on the data get typical values, such as three channels and one box per image.
    pub assumes_usual_data: bool,
}

impl Default for Conditions<'_> {
    /// Returns the conditions for the TRAIN phase, with no batch size override, user-given shape or data sample.
    fn default() -> Self {
        Self {
            phase: Phase::Train,
            engine: None,
            in_place: false,
            keeps_loss_weights: true,
            batch: None,
            hint: None,
            sample: None,
            assumes_usual_data: false,
        }
    }
}

pub struct Setup<'a, 's> {
    pub layer: &'a Layer<'a>,
    pub fork: &'a Fork,
    pub conditions: Conditions<'s>,
    pub inputs: &'s [&'s Shape],
    pub tops: SmallVec<[Shape; 2]>,
    pub plan: Plan,
    pub faults: Vec<LayerFault>,
    /// True if an error in the layer has made its top shapes unknown.
    pub has_failed: bool,
    /// True if the fork's own source accepts the layer's numbers of bottoms and tops.
    pub has_counts_of_its_source: bool,
}

impl<'a, 's> Setup<'a, 's> {
    pub fn input(&self) -> &'s Shape {
        self.inputs[0]
    }

    pub fn settings(&self, name: &str) -> Block<'a> {
        self.layer.settings(name)
    }

    pub fn is_training(&self) -> bool {
        self.conditions.phase == Phase::Train
    }

    /// Whether the user has named a fork that has the behaviour `wanted`. A guessed fork does not count, because the fork
    /// that the user really runs might behave differently.
    pub fn surely_has(&self, wanted: Trait) -> bool {
        self.layer.is_sure_of(Stability::Varying) && self.fork.has(wanted)
    }

    pub fn top(&mut self, shape: Shape) -> Outcome {
        self.tops.push(shape);
        Ok(())
    }

    pub fn same_shape(&mut self) -> Outcome {
        self.top(self.input().clone())
    }

    /// Records an error in the layer that does not affect its top shapes.
    pub fn report(&mut self, fault: LayerFault) {
        self.faults.push(fault);
    }

    /// Records an error in the layer that makes its top shapes unknown.
    pub fn fail_with(&mut self, fault: LayerFault) -> Stop {
        self.faults.push(fault);
        self.has_failed = true;
        Stop
    }

    pub fn fail(
        &mut self,
        kind: FaultKind,
        span: Span,
        predicate: impl Into<String>,
        advice: &str,
    ) -> Stop {
        self.fail_with(LayerFault::refused(
            kind,
            span,
            Stage::SetUp,
            predicate,
            advice,
        ))
    }

    pub fn invalid(&mut self, span: Span, predicate: impl Into<String>, advice: &str) -> Stop {
        self.fail(FaultKind::Setting, span, predicate, advice)
    }

    fn fail_on_shapes(
        &mut self,
        span: Span,
        involves: &[BottomAxis],
        mismatch: ShapeMismatch,
    ) -> Stop {
        let kind = match mismatch {
            ShapeMismatch::Predictions { .. } => FaultKind::DetectionHead,
            _ => FaultKind::Shape,
        };
        self.fail_with(LayerFault {
            involves: involves.into(),
            ..LayerFault::new(kind, span, Problem::Shape(mismatch))
        })
    }

    /// Records a shape mismatch between these bottoms. The finding points at the last bottom in the list.
    pub fn mismatch_in(&mut self, involves: &[BottomAxis], mismatch: ShapeMismatch) -> Stop {
        let span = involves.last().map_or(self.layer.kind.span, |&(slot, _)| {
            self.layer.bottoms[slot].span
        });
        self.fail_on_shapes(span, involves, mismatch)
    }

    /// Records a mismatch between the setting at `span` and the first bottom.
    pub fn mismatch_at(
        &mut self,
        span: Span,
        axis: Option<usize>,
        mismatch: ShapeMismatch,
    ) -> Stop {
        self.fail_on_shapes(span, &[(0, axis)], mismatch)
    }

    pub fn bottoms_differ(
        &mut self,
        first: usize,
        second: usize,
        axis: Option<usize>,
        agreement: Agreement,
    ) -> Stop {
        let mismatch = ShapeMismatch::Bottoms { first, agreement };
        self.mismatch_in(&[(first, axis), (second, axis)], mismatch)
    }

    /// Marks the most recent error as one that some forks accept, which makes it less certain.
    pub fn mark_last_fault_varying(&mut self) {
        if let Some(last) = self.faults.last_mut() {
            last.forks_differ = true;
        }
    }

    /// Records that the layer's weights are unknown. Its top shapes may still be known.
    pub fn unknown_weights(&mut self) {
        self.plan.is_known = false;
        self.plan.weights.clear();
        let touches = &mut self.plan.traffic.touches;
        touches.retain(|(_, buffer)| !matches!(buffer, Buffer::Weight(_)));
    }

    /// Returns `Err(Stop)` if any earlier check of this layer has failed. Call it after a group of independent checks.
    pub fn checkpoint(&self) -> Outcome {
        if self.has_failed { Err(Stop) } else { Ok(()) }
    }

    /// Reads an integer field and returns its value. Reports an error if the value is below `least`.
    pub fn at_least(&mut self, block: Block, field: &str, least: i64) -> i64 {
        let value = block.int_or_default(field);
        if value < least && block.has(field) {
            let advice = format!("Set {field} to at least {least}.");
            self.invalid(
                block.place_of(field),
                format!("has {field}: {value}"),
                &advice,
            );
        } else if value < least {
            self.lacks(block, field, least);
        }
        value
    }

    pub fn lacks(&mut self, block: Block, field: &str, least: i64) {
        let advice = format!("Set {field} to at least {least}.{}", self.misplaced(field));
        self.omits(block, field, &advice);
    }

    pub fn omits(&mut self, block: Block, field: &str, advice: &str) {
        let guess = match field {
            "num_output" => self.guess_outputs(block),
            _ => None,
        };
        let earlier = self.faults.len();
        self.invalid(block.head(), format!("has no {field}"), advice);
        for reported in &mut self.faults[earlier..] {
            reported.is_omission = true;
            reported.guess.clone_from(&guess);
        }
    }

    fn guess_outputs(&self, settings: Block) -> Option<Fix> {
        const USUAL: i64 = 64;
        let groups = settings.int("group").map_or(1, |given| given.value.max(1));
        let outputs = (USUAL + groups - 1) / groups * groups;
        if settings.exists() {
            return settings.insertion("num_output", &outputs.to_string());
        }
        let body = format!("{{ num_output: {outputs} }}");
        self.layer.block.appended(settings.field_name(), &body)
    }

    /// If the missing field is set in another settings block of the layer, returns a sentence that says so. Otherwise
    /// returns an empty string.
    pub fn misplaced(&self, field: &str) -> String {
        let block = self.layer.block;
        let holder = block.fields().find(|&(id, _, declared)| {
            declared.name.ends_with("_param") && block.child(id).has(field)
        });
        holder
            .map(|(.., declared)| {
                format!(
                    " The {field} in {} does not count, because this layer type does not \
                     read that block.",
                    declared.name
                )
            })
            .unwrap_or_default()
    }

    /// Reports each value of a float field that fails `is_valid`. The advice is "Use a value that is " followed by `must`.
    pub fn require(
        &mut self,
        block: Block,
        field: &str,
        is_valid: impl Fn(f32) -> bool,
        must: &str,
    ) {
        if let Some(bad) = block.floats(field).find(|given| !is_valid(given.value)) {
            self.invalid(
                bad.span,
                format!("has {field}: {}", bad.value),
                &format!("Use a value that is {must}."),
            );
        }
    }

    pub fn exclusive(&mut self, block: Block, first: &str, second: &str) {
        if block.has(first) && block.has(second) {
            self.invalid(
                block.place_of(second),
                format!("has both {first} and {second}"),
                "Remove one of the two.",
            );
        }
    }

    /// Reads a field that names an axis of the first bottom, and returns the axis index. A negative value counts from
    /// the end.
    pub fn axis(&mut self, block: Block, field: &str) -> Outcome<usize> {
        let axis = block.int_or_default(field);
        match self.input().rank().map(|rank| rank as i64) {
            Some(rank) if (-rank..rank).contains(&axis) => Ok(((axis + rank) % rank) as usize),
            Some(rank) => {
                let mismatch = ShapeMismatch::MissingAxis {
                    field: field.to_owned(),
                    axis,
                    rank,
                };
                Err(self.mismatch_at(block.place_of(field), None, mismatch))
            }
            None => usize::try_from(axis)
                .ok()
                .filter(|axis| *axis < super::MAX_AXES)
                .ok_or(Stop),
        }
    }

    pub fn rank_within(&mut self, slot: usize, least: usize, most: usize) -> Outcome {
        let shape = self.inputs[slot];
        if shape.dims().len() <= most && shape.rank().is_none_or(|rank| rank >= least) {
            return Ok(());
        }
        let given = shape.dims().len();
        self.mismatch_in(&[(slot, None)], ShapeMismatch::Rank { given, least, most });
        self.mark_last_fault_varying();
        // Forks for video and 3-D data allow more than four axes, so the net might be written for one of them.
        if most == 4
            && given > 4
            && let Some(fault) = self.faults.last_mut()
        {
            fault.need = Some(format!(
                "{} on blobs of more than 4 axes",
                clipped(&self.layer.kind.value, 60)
            ));
        }
        Err(Stop)
    }

    /// Returns a bottom's batch size, channels, height and width. Reports an error if it has more than four axes.
    pub fn nchw(&mut self, slot: usize) -> Outcome<[Dim; 4]> {
        self.rank_within(slot, 0, 4)
            .map(|()| self.inputs[slot].legacy())
    }

    /// Declares the layer's next weight blob. Its filler is checked now, because a later error could end the layer's check.
    pub fn store(&mut self, kind: WeightKind, filler: Option<(Block<'a>, &'static str)>) {
        if let Some((settings, field)) = filler {
            filler::check_settings(self, settings.block(field));
        }
        self.plan.weights.reserve_exact(1);
        self.plan.weights.push(Weight {
            shape: Shape::unknown(),
            filler: filler.map(|(settings, field)| (settings.field_name(), field)),
            kind,
        });
    }

    /// Declares a weight matrix, and a bias unless `bias_term` is false. Returns whether the layer has a bias.
    pub fn store_matrix_and_bias(&mut self, settings: Block<'a>) -> bool {
        self.store(WeightKind::Matrix, Some((settings, "weight_filler")));
        let has_bias = settings.flag_or_default("bias_term");
        if has_bias {
            self.store(WeightKind::Other, Some((settings, "bias_filler")));
        }
        self.plan.flow.weights_need_input = true;
        has_bias
    }

    /// Gives the declared weight blobs their shapes, in order. Extra shapes are ignored.
    pub fn size_weights(&mut self, shapes: impl IntoIterator<Item = Shape>) {
        for (index, shape) in (0..self.plan.weights.len()).zip(shapes) {
            if let Some(block) = self.plan.weights[index].filler_in(self.layer) {
                filler::check_shape(self, block, &shape);
            }
            self.plan.weights[index].shape = shape;
        }
    }

    pub fn touch(&mut self, when: When, buffer: Buffer) {
        self.plan.traffic.touches.push((when, buffer));
    }

    pub fn keep(&mut self, when: When, values: impl Into<Dim>) {
        self.touch(when, Buffer::Private(values.into()));
    }

    /// Records that the layer has no GPU code, so it runs on the CPU.
    pub fn on_host(&mut self) {
        let traffic = &mut self.plan.traffic;
        traffic.bottoms_on_host = true;
        traffic.tops_on_host = true;
        traffic.backward_on_host = true;
    }

    /// Returns whether cuDNN runs the layer. `suits` says whether cuDNN supports the layer's settings. If the build is
    /// unknown, caffelint assumes that it has cuDNN.
    pub fn uses_cudnn(&mut self, settings: Block, suits: bool) -> bool {
        let choice = settings.choice_or_default("engine");
        // Someone who writes `engine: CUDNN` probably has cuDNN, so check it only if the user has said how Caffe was built.
        if choice == "CUDNN" && self.conditions.engine.is_some() {
            let advice =
                "Remove the engine field. Caffe then uses cuDNN only if it was built with it.";
            self.only_with(
                Engine::Caffe,
                settings.place_of("engine"),
                "asks for engine: CUDNN",
                advice,
            );
        }
        let is_used = suits && choice != "CAFFE" && self.conditions.engine != Some(Engine::Caffe);
        self.plan.traffic.cudnn.handles = is_used.into();
        is_used
    }

    /// Records an error that occurs only with cuDNN, or only without it. It is a warning unless the user has said how
    /// Caffe was built.
    pub fn only_with(&mut self, build: Engine, span: Span, predicate: &str, advice: &str) {
        let mut fault = LayerFault::refused(
            FaultKind::Engine,
            span,
            Stage::Build(build),
            predicate,
            advice,
        );
        match self.conditions.engine {
            Some(engine) if engine != build => return,
            Some(_) => {}
            None => fault.soften(Caveat::UnknownBuild),
        }
        self.report(fault);
    }
}

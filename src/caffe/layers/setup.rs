//! What a layer type's set-up function works with.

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

/// The set-up cannot go on: a fault was reported, or too little is known.
pub struct Stop;
pub type Outcome<T = ()> = Result<T, Stop>;

/// What a layer is set up with, beside its bottoms.
#[derive(Clone, Copy)]
pub struct Conditions<'s> {
    pub phase: Phase,
    /// `None` if the user has not said how Caffe was built.
    pub engine: Option<Engine>,
    /// Whether the first top is the first bottom.
    pub in_place: bool,
    /// Caffe moves a weight to the Split after its top, and drops the layer's whole list unchecked.
    pub keeps_loss_weights: bool,
    /// A batch size of the file, and what to use in its place.
    pub batch: Option<(i64, i64)>,
    /// What the user says of the first top.
    pub hint: Option<&'s Shape>,
    pub sample: Option<&'s Sample>,
    /// Takes what only the data can tell at a usual value: three channels, one box an image.
    pub assumes_usual_data: bool,
}

impl Default for Conditions<'_> {
    /// Training, with nothing said beside the layer's text.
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
    /// Whether a fault leaves the tops unknown.
    pub has_failed: bool,
    /// The fork's own source takes these many bottoms and tops.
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

    /// Whether the user has named a fork with this trait. Otherwise, the file may be for a descendant without it.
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

    /// Records a fault that says nothing against the tops' shapes.
    pub fn report(&mut self, fault: LayerFault) {
        self.faults.push(fault);
    }

    /// Records a fault that leaves the tops unknown.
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

    /// A mismatch in these bottoms, which points at the last of them.
    pub fn mismatch_in(&mut self, involves: &[BottomAxis], mismatch: ShapeMismatch) -> Stop {
        let span = involves.last().map_or(self.layer.kind.span, |&(slot, _)| {
            self.layer.bottoms[slot].span
        });
        self.fail_on_shapes(span, involves, mismatch)
    }

    /// A mismatch between the setting at `span` and the first bottom.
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

    /// Forks are known to differ in the check that has just failed.
    pub fn mark_last_fault_varying(&mut self) {
        if let Some(last) = self.faults.last_mut() {
            last.forks_differ = true;
        }
    }

    /// Its tops may be known, but what it stores is not.
    pub fn unknown_weights(&mut self) {
        self.plan.is_known = false;
        self.plan.weights.clear();
        let touches = &mut self.plan.traffic.touches;
        touches.retain(|(_, buffer)| !matches!(buffer, Buffer::Weight(_)));
    }

    /// Stops if anything has failed, after checks that were independent of each other.
    pub fn checkpoint(&self) -> Outcome {
        if self.has_failed { Err(Stop) } else { Ok(()) }
    }

    /// Checks a whole number against its least value.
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

    /// Points out a missing field that stands in the settings of another type.
    pub fn misplaced(&self, field: &str) -> String {
        let block = self.layer.block;
        let holder = block.fields().find(|&(id, _, declared)| {
            declared.name.ends_with("_param") && block.child(id).has(field)
        });
        holder
            .map(|(.., declared)| {
                format!(" This layer type ignores the {field} in {}.", declared.name)
            })
            .unwrap_or_default()
    }

    /// Checks each value of a real field. `must` finishes "It must be".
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

    /// An axis of the first bottom, which counts from the end if negative.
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
        // Forks for video and volumes exist to lift this limit.
        if most == 4
            && given > 4
            && let Some(fault) = self.faults.last_mut()
        {
            fault.need = Some(format!(
                "{} on more than 4 axes",
                clipped(&self.layer.kind.value, 60)
            ));
        }
        Err(Stop)
    }

    /// A bottom's number, channels, height and width, which only a blob of up to four axes has.
    pub fn nchw(&mut self, slot: usize) -> Outcome<[Dim; 4]> {
        self.rank_within(slot, 0, 4)
            .map(|()| self.inputs[slot].legacy())
    }

    /// Declares the next stored blob. Its filler is checked even if the set-up goes no further.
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

    /// Declares a matrix, and a bias unless `bias_term` is false. Returns whether there is one.
    pub fn store_matrix_and_bias(&mut self, settings: Block<'a>) -> bool {
        self.store(WeightKind::Matrix, Some((settings, "weight_filler")));
        let has_bias = settings.flag_or_default("bias_term");
        if has_bias {
            self.store(WeightKind::Other, Some((settings, "bias_filler")));
        }
        self.plan.flow.weights_need_input = true;
        has_bias
    }

    /// Gives the declared blobs their shapes. Spare ones are ignored.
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

    /// The layer has no GPU code.
    pub fn on_host(&mut self) {
        let traffic = &mut self.plan.traffic;
        traffic.bottoms_on_host = true;
        traffic.tops_on_host = true;
        traffic.backward_on_host = true;
    }

    /// Whether cuDNN runs the layer, which it does by default where `suits` it. Memory assumes a cuDNN build.
    pub fn uses_cudnn(&mut self, settings: Block, suits: bool) -> bool {
        let choice = settings.choice_or_default("engine");
        // Whoever writes that has cuDNN, unless the user says otherwise.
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

    /// A fault in one build of Caffe only: a warning, unless the user has said which build it is.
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

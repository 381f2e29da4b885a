//! Defines `Job`: the nets that share a GPU in one training or inference run, and the order in which they allocate memory.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Platform;
use super::ledger::{Kind, Ledger, Moment};
use super::overhead::Overhead;
use super::passes::Passes;
use crate::analysis::shapes::{Analysis, Overrides, WeightId, analyse};
use crate::base::keyword::Keyword;
use crate::caffe::forks::Trait;
use crate::caffe::graph::{StateChoice, intended_states};
use crate::caffe::layers::{Engine, Operation};
use crate::caffe::model::{Phase, Solver};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Train,
    Inference,
}

impl Keyword for Mode {
    const ALL: &'static [Self] = &[Self::Train, Self::Inference];

    fn word(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Inference => "inference",
        }
    }
}

#[derive(Clone)]
pub struct Job<'a> {
    pub mode: Mode,
    /// The training net followed by the test nets. For inference, there is only one net.
    pub nets: Vec<Rc<Analysis<'a>>>,
    pub solver: Option<Solver<'a>>,
    /// Estimate as if every depthwise convolution had `engine: CAFFE`.
    pub(super) depthwise_avoids_cudnn: bool,
    pub platform: Platform,
}

pub struct Estimate {
    pub ledger: Ledger,
    pub overhead: Overhead,
    /// The overhead with a recent CUDA version. It is set only if the user named neither a GPU nor a CUDA version.
    current: Option<(Platform, Overhead)>,
}

impl Estimate {
    pub fn buffers(&self) -> u64 {
        self.ledger.peak()
    }

    pub fn total(&self) -> u64 {
        self.buffers().saturating_add(self.overhead.total())
    }

    /// Returns the total memory with a recent CUDA version, if the user named neither a GPU nor a CUDA version.
    pub fn current_total(&self) -> Option<(Platform, u64)> {
        let (platform, overhead) = self.current?;
        Some((platform, self.buffers().saturating_add(overhead.total())))
    }

    /// Returns the total with the toolkit that needs the most memory.
    pub fn largest_total(&self) -> u64 {
        let current = self.current_total().map_or(0, |(_, total)| total);
        self.total().max(current)
    }

    /// How much more than `largest_total` the run may need.
    pub fn margin(&self) -> u64 {
        self.safe_total() - self.largest_total()
    }

    /// Returns the largest total plus its safety margin. A run fits if this much memory is free.
    pub fn safe_total(&self) -> u64 {
        let safe = |overhead: Overhead| overhead.total().saturating_add(overhead.margin);
        let current = self.current.map_or(0, |(_, overhead)| safe(overhead));
        self.buffers()
            .saturating_add(safe(self.overhead).max(current))
    }

    /// Returns the word to print before the total: "about" or "at least".
    pub fn nearness(&self) -> &'static str {
        if self.is_lower_bound() {
            "at least"
        } else {
            "about"
        }
    }

    pub fn is_lower_bound(&self) -> bool {
        !self.ledger.unknown.is_empty()
    }
}

impl<'a> Job<'a> {
    /// Names the run for a message, as in "training at batch size 64".
    pub fn describe(&self) -> String {
        let activity = match self.mode {
            Mode::Train => "training",
            Mode::Inference => "inference",
        };
        match self.nets[0].batch {
            Some(batch) => format!("{activity} at batch size {}", batch.size),
            None => activity.to_owned(),
        }
    }

    pub fn of_solver(solver: Solver<'a>, nets: &[Rc<Analysis<'a>>], mode: Option<Mode>) -> Self {
        match mode {
            Some(Mode::Inference) => Self {
                mode: Mode::Inference,
                nets: vec![nets.get(1).unwrap_or(&nets[0]).clone()],
                solver: None,
                depthwise_avoids_cudnn: false,
                platform: Platform::default(),
            },
            _ => Self {
                mode: Mode::Train,
                nets: nets.to_vec(),
                solver: Some(solver),
                depthwise_avoids_cudnn: false,
                platform: Platform::default(),
            },
        }
    }

    /// Describes a run of a net that has no solver. `states` holds the net's analysis for each phase and stage, with
    /// training first.
    pub fn of_net(states: &[Rc<Analysis<'a>>], choice: &StateChoice, mode: Option<Mode>) -> Self {
        let first = &states[0];
        let mode = mode.unwrap_or(if first.trains() {
            Mode::Train
        } else {
            Mode::Inference
        });
        let phase = choice.phase.unwrap_or(if mode == Mode::Train {
            Phase::Train
        } else {
            Phase::Test
        });
        let main = in_phase(first, phase, choice);
        let reads_data = |analysis: &Analysis| {
            analysis.layers().any(|(id, layer)| {
                layer.bottoms.is_empty()
                    && layer.has_rules()
                    && !analysis.computes(id, Operation::Input)
            })
        };
        let test = states
            .iter()
            .skip(1)
            .find(|other| mode == Mode::Train && !other.is_training() && reads_data(other));
        Self {
            mode,
            nets: std::iter::once(main).chain(test.cloned()).collect(),
            solver: None,
            depthwise_avoids_cudnn: false,
            platform: Platform::default(),
        }
    }

    pub fn on(self, platform: Platform) -> Self {
        Self { platform, ..self }
    }

    /// Returns the total memory if Caffe were patched to remove its cuDNN workspace limit (cuDNN 8 or later). Returns
    /// `None` if the patch would change nothing.
    pub fn unlimited_total(&self, estimate: &Estimate) -> Option<u64> {
        let more = self
            .unlimited_workspaces()?
            .saturating_sub(estimate.overhead.workspaces);
        Some(estimate.total().saturating_add(more))
    }

    /// Returns a copy of this run with `engine: CAFFE` in the depthwise convolutions that use cuDNN, or `None` if there are none.
    pub fn without_depthwise_cudnn(&self) -> Option<Self> {
        let mut plans = self.nets.iter().flat_map(|net| &net.plans);
        plans.find(|plan| plan.traffic.cudnn.is_depthwise())?;
        let mut job = Self {
            depthwise_avoids_cudnn: true,
            ..self.clone()
        };
        job.nets = self
            .nets
            .iter()
            .map(|net| job.rebuilt(net, |_| {}))
            .collect();
        Some(job)
    }

    fn rebuilt(&self, net: &Analysis<'a>, change: impl FnOnce(&mut Overrides)) -> Rc<Analysis<'a>> {
        let mut net = net.again(change);
        if self.depthwise_avoids_cudnn {
            let plain = net.again(|overrides| overrides.engine = Some(Engine::Caffe));
            for (plan, plain) in net.plans.iter_mut().zip(plain.plans) {
                if plan.traffic.cudnn.is_depthwise() {
                    *plan = plain;
                }
            }
        }
        Rc::new(net)
    }

    pub fn without_cudnn(&self) -> Self {
        let rebuilt = |net: &Rc<Analysis<'a>>| {
            Rc::new(net.again(|overrides| overrides.engine = Some(Engine::Caffe)))
        };
        Self {
            nets: self.nets.iter().map(rebuilt).collect(),
            ..self.clone()
        }
    }

    /// Returns true if the solver ever runs a test. A solver without `max_iter` is driven by a script, so assume that
    /// it does.
    fn reaches_a_test(&self) -> bool {
        let Some(Solver { block, .. }) = self.solver else {
            return true;
        };
        let last = block.int_or_default("max_iter");
        block.flag_or_default("test_initialization")
            || last <= 0
            || block.int_or_default("test_interval") <= last
    }

    /// Returns the nets that read their batch size from the same field as `net`, including `net` itself.
    pub fn nets_sharing_batch(&self, net: usize) -> impl Iterator<Item = usize> {
        let place = |net: usize| {
            let net = &self.nets[net];
            Some((net.net.block.document.id, net.batch?.written.span))
        };
        (0..self.nets.len()).filter(move |&other| {
            other == net || place(net).is_some() && place(other) == place(net)
        })
    }

    /// Returns a copy of this run in which net number `net` has the batch size `size`.
    pub fn with_batch(&self, net: usize, size: i64) -> Self {
        let mut job = self.clone();
        for index in self.nets_sharing_batch(net) {
            job.nets[index] = self.rebuilt(&self.nets[index], |overrides| {
                overrides.batch_size = Some(size)
            });
        }
        job
    }

    pub fn is_on_cpu(&self) -> bool {
        self.solver.is_some_and(Solver::runs_on_cpu)
    }

    pub fn estimate(&self) -> Estimate {
        let mut ledger = Ledger::default();
        let mut main = Passes::new(&self.nets[0], 0, FxHashSet::default(), &mut ledger);
        let mut tests = self.test_passes(&mut ledger);
        let learned = self.learned_weights();
        // Each iteration first clears the gradient of every weight, including frozen weights.
        for &weight in &learned {
            self.allocate_like(weight, Kind::Gradients, &mut ledger);
        }
        ledger.end(Moment::Setup);

        let tests_first = self
            .solver
            .is_none_or(|solver| solver.block.flag_or_default("test_initialization"));
        if tests_first && !tests.is_empty() {
            for &weight in &learned {
                main.touch_weight(weight, &mut ledger);
            }
            run_tests(&mut tests, &mut ledger);
        }
        main.forward(&mut ledger);
        ledger.end(Moment::Forward);
        if self.mode == Mode::Train {
            main.backward(&mut ledger);
            ledger.end(Moment::Backward);
            self.update(&learned, &mut main, &mut ledger);
        }
        if !tests_first && !tests.is_empty() && self.reaches_a_test() {
            run_tests(&mut tests, &mut ledger);
        }
        let overhead = |platform| Overhead::new(self, platform, ledger.rounding);
        let current = self.platform.current_alternative();
        Estimate {
            overhead: overhead(self.platform),
            current: current.map(|platform| (platform, overhead(platform))),
            ledger,
        }
    }

    /// Sets up the test nets. A test layer shares the weights of the training layer with the same name.
    fn test_passes(&self, ledger: &mut Ledger) -> Vec<Passes<'_>> {
        let mut tests = Vec::new();
        if self.nets.len() == 1 {
            return tests;
        }
        let trained: FxHashSet<&str> = self.nets[0]
            .layers()
            .map(|(_, layer)| &*layer.name.value)
            .collect();
        for (index, net) in self.nets.iter().enumerate().skip(1) {
            let shared = net
                .layers()
                .filter(|(_, layer)| trained.contains(&*layer.name.value))
                .map(|(id, _)| id);
            tests.push(Passes::new(net, index, shared.collect(), ledger));
        }
        tests
    }

    /// Returns the weight blobs that the solver updates. A shared blob is listed once.
    fn learned_weights(&self) -> Vec<WeightId> {
        if self.mode != Mode::Train {
            return Vec::new();
        }
        let main = &self.nets[0];
        main.layers()
            .flat_map(|(id, _)| (0..main.plans[id].weights.len()).map(move |index| (id, index)))
            .filter(|weight| !main.borrowed.contains_key(weight))
            .collect()
    }

    /// Allocates a buffer as large as a weight blob of the main net.
    fn allocate_like(&self, (node, index): WeightId, kind: Kind, ledger: &mut Ledger) {
        let values = self.nets[0].plans[node].weights[index].shape.count();
        ledger.allocate((0, node), kind, values);
    }

    fn update(&self, learned: &[WeightId], main: &mut Passes, ledger: &mut Ledger) {
        let copies = self.solver_copies();
        for &weight in learned {
            main.touch_weight(weight, ledger);
            for _ in 0..copies {
                self.allocate_like(weight, Kind::Solver, ledger);
            }
        }
        ledger.end(Moment::Update);
    }

    /// How many copies of the weights the solver keeps.
    fn solver_copies(&self) -> usize {
        let Some(solver) = self.solver else { return 1 };
        let is_l1 = solver
            .block
            .text("regularization_type")
            .is_some_and(|kind| kind.value == "L1")
            && solver.block.float_or_default("weight_decay") != 0.0;
        let method = solver.method();
        // Older forks need up to two extra copies to compute an update. BVLC Caffe does it in one kernel, without
        // copies.
        let working = match (&*method, self.nets[0].fork().has(Trait::UpdatesInCopies)) {
            ("SGD", _) | (_, false) => usize::from(is_l1),
            ("AdaDelta", true) => 2,
            ("Adam", true) => 1,
            (_, true) => 1 + usize::from(is_l1),
        };
        let history = if matches!(&*method, "Adam" | "AdaDelta") {
            2
        } else {
            1
        };
        working + history
    }
}

/// Returns the net in `phase`, or the net unchanged if it would have more errors in that phase.
fn in_phase<'a>(net: &Rc<Analysis<'a>>, phase: Phase, choice: &StateChoice) -> Rc<Analysis<'a>> {
    if net.state.phase == phase {
        return net.clone();
    }
    let choice = StateChoice {
        phase: Some(phase),
        ..choice.clone()
    };
    let state = intended_states(net.net, &choice).swap_remove(0);
    let other = analyse(net.net, state, net.overrides.clone());
    if other.abort_count() > net.abort_count() {
        net.clone()
    } else {
        Rc::new(other)
    }
}

fn run_tests(tests: &mut [Passes], ledger: &mut Ledger) {
    for test in tests {
        test.forward(ledger);
    }
    ledger.end(Moment::Test);
}

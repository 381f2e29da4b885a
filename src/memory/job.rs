//! The nets that share a card in one run, and the order in which they take its memory.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Platform;
use super::ledger::{Kind, Ledger, Moment};
use super::overhead::Overhead;
use super::passes::Passes;
use crate::analysis::{Analysis, WeightId, analyse};
use crate::forks::Trait;
use crate::graph::{StateChoice, intended_states};
use crate::keyword::Keyword;
use crate::layers::facts::Limit;
use crate::layers::plan::Role;
use crate::layers::{Engine, Family, Operation};
use crate::model::{Phase, Solver};
use crate::wording::{listed, quoted};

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
    /// The training net and then the test nets, or the only net.
    pub nets: Vec<Rc<Analysis<'a>>>,
    pub solver: Option<Solver<'a>>,
    pub platform: Platform,
    /// The assumption, if the images' size is taken from another file.
    pub borrowed_size: Option<String>,
}

pub struct Estimate {
    pub ledger: Ledger,
    pub overhead: Overhead,
}

impl Estimate {
    pub fn buffers(&self) -> u64 {
        self.ledger.peak()
    }

    pub fn total(&self) -> u64 {
        self.buffers().saturating_add(self.overhead.total())
    }

    pub fn is_lower_bound(&self) -> bool {
        !self.ledger.unknown.is_empty()
    }
}

impl<'a> Job<'a> {
    pub fn of_solver(solver: Solver<'a>, nets: &[Rc<Analysis<'a>>], mode: Option<Mode>) -> Self {
        match mode {
            Some(Mode::Inference) => Self {
                mode: Mode::Inference,
                nets: vec![nets.get(1).unwrap_or(&nets[0]).clone()],
                solver: None,
                platform: Platform::default(),
                borrowed_size: None,
            },
            _ => Self {
                mode: Mode::Train,
                nets: nets.to_vec(),
                solver: Some(solver),
                platform: Platform::default(),
                borrowed_size: None,
            },
        }
    }

    /// `states` are those that the file is meant for, training first.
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
            platform: Platform::default(),
            borrowed_size: None,
        }
    }

    /// With what only the data can tell taken at its usual value.
    pub fn with_usual_data(&self) -> Self {
        let is_open = |net: &Analysis| {
            net.layers().any(|(id, _)| {
                lacks_channels(net, id)
                    || net.computes(id, Operation::BoxData)
                    || net.plans[id].is_approximate
                    || needed_limit(net, id).is_some()
            })
        };
        let completed = |net: &Rc<Analysis<'a>>| {
            if is_open(net) {
                Rc::new(net.again(|overrides| overrides.assumes_usual_data = true))
            } else {
                net.clone()
            }
        };
        Self {
            nets: self.nets.iter().map(completed).collect(),
            ..self.clone()
        }
    }

    pub fn on(self, platform: Platform) -> Self {
        Self { platform, ..self }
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

    /// Whether the solver ever comes to a test. One with no `max_iter` is stepped by a script, for any time.
    fn reaches_a_test(&self) -> bool {
        let Some(Solver { block, .. }) = self.solver else {
            return true;
        };
        let last = block.int_or_default("max_iter");
        block.flag_or_default("test_initialization")
            || last <= 0
            || block.int_or_default("test_interval") <= last
    }

    pub fn assumes_test_net(&self) -> bool {
        self.solver.is_none() && self.nets.len() > 1
    }

    /// With nothing that could make the figure too high. `None` if it is so already.
    pub fn without_assumptions(&self) -> Option<Self> {
        if !self.assumes_test_net()
            && self
                .nets
                .iter()
                .all(|net| !net.overrides.assumes_usual_data)
        {
            return None;
        }
        let certain = self.nets.iter().take(if self.assumes_test_net() {
            1
        } else {
            self.nets.len()
        });
        let plain = |net: &Rc<Analysis<'a>>| {
            if net.overrides.assumes_usual_data {
                Rc::new(net.again(|overrides| overrides.assumes_usual_data = false))
            } else {
                net.clone()
            }
        };
        Some(Self {
            nets: certain.map(plain).collect(),
            ..self.clone()
        })
    }

    pub fn with_batch(&self, net: usize, size: i64) -> Self {
        let mut job = self.clone();
        job.nets[net] =
            Rc::new(self.nets[net].again(|overrides| overrides.batch_size = Some(size)));
        job
    }

    pub fn assumptions(&self) -> Vec<String> {
        let mut assumptions = Vec::from_iter(self.borrowed_size.clone());
        for net in &self.nets {
            let open = net
                .layers()
                .filter(|&(id, layer)| lacks_channels(net, id) && !layer.tops.is_empty());
            assumptions.extend(
                open.map(|(_, layer)| format!("{} has 3 channels", quoted(&layer.tops[0].value))),
            );
        }
        assumptions.dedup();
        for limit in self.nets.iter().flat_map(|net| assumed_limits(net)) {
            if !assumptions.contains(&limit) {
                assumptions.push(limit);
            }
        }
        assumptions.extend(self.approximated_types());
        if self.mode == Mode::Train && self.solver.is_none() {
            assumptions.push("the solver is SGD".to_owned());
        }
        if self.assumes_test_net() {
            assumptions.push("the solver tests on the file's TEST net".to_owned());
        }
        if self.nets[0].overrides.engine.is_none() {
            assumptions.push("Caffe was built with cuDNN".to_owned());
        }
        if self.is_on_cpu() {
            assumptions
                .push("the solver runs on the GPU, though it says solver_mode: CPU".to_owned());
        }
        assumptions
    }

    /// The layers of which only the tops are known.
    fn approximated_types(&self) -> Option<String> {
        let mut types = BTreeSet::new();
        for net in &self.nets {
            let approximate = net.layers().filter(|&(id, _)| net.plans[id].is_approximate);
            types.extend(approximate.map(|(_, layer)| quoted(&layer.kind.value)));
        }
        if types.is_empty() {
            return None;
        }
        Some(format!(
            "layers of type {} keep no buffers of their own",
            listed(types, "and")
        ))
    }

    pub fn is_on_cpu(&self) -> bool {
        self.solver
            .is_some_and(|solver| solver.block.choice_or_default("solver_mode") == "CPU")
    }

    /// What to tell caffelint so that a lower bound becomes a figure.
    pub fn missing(&self, estimate: &Estimate) -> Vec<String> {
        let is_affected =
            |index: usize| estimate.ledger.unknown.iter().any(|(net, _)| *net == index);
        let mut missing: Vec<String> = Vec::new();
        for flag in (0..self.nets.len())
            .filter(|&index| is_affected(index))
            .flat_map(|index| self.nets[index].missing_shapes())
        {
            if !missing.contains(&flag) {
                missing.push(flag);
            }
        }
        missing
    }

    pub fn estimate(&self) -> Estimate {
        let mut ledger = Ledger::default();
        let mut main = Passes::new(&self.nets[0], 0, FxHashSet::default(), &mut ledger);
        let mut tests = self.test_passes(&mut ledger);
        let learned = self.learned_weights();
        // Each step starts by clearing every weight's gradient, frozen ones too.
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
        Estimate {
            overhead: Overhead::new(self, ledger.rounding),
            ledger,
        }
    }

    /// Sets up the test nets, whose layers use the weights of their namesakes in the training net.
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

    /// The weights that the solver updates, with shared ones once.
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
        // The older forks compute an update in two more copies, where BVLC has one kernel for it.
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

/// The same net in a phase, unless it would have more faults there.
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

fn lacks_channels(net: &Analysis, id: usize) -> bool {
    matches!(
        net.plans[id].role,
        Role::Source {
            lacks_channels: true,
            ..
        }
    )
}

/// The limit on a layer's rows, unless they stay on the host and only a metric reads them.
fn needed_limit(net: &Analysis, id: usize) -> Option<Limit> {
    let plan = &net.plans[id];
    let limit = plan.facts.limit.as_deref().copied()?;
    let tops = net.graph.node(id).tops.iter();
    let mut readers = tops.flat_map(|&top| net.graph.readers(top));
    if plan.traffic.tops_on_host && readers.all(|reader| net.plans[reader].family == Family::Loss) {
        return None;
    }
    Some(limit)
}

fn assumed_limits(net: &Analysis) -> Vec<String> {
    /// A feature pyramid has a limit for each of its levels and stages.
    const MOST_LISTED: usize = 32;
    let mut limits = Vec::new();
    if !net.overrides.assumes_usual_data {
        return limits;
    }
    for (id, layer) in net.layers() {
        if let Some(Limit { top, rows, source }) = needed_limit(net, id)
            && let Some(top) = layer.tops.get(top)
            && limits.len() < MOST_LISTED
        {
            limits.push(format!("{} has {rows} rows ({source})", quoted(&top.value)));
        }
    }
    limits
}

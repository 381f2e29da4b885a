//! A file with everything that it leads to: a net in each of its states, or a solver and its nets.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Project;
use super::data::{self, LayerData};
use super::loaded::{Loaded, LostNet};
use super::weights::{self, WeightsFile};
use crate::analysis::{Analysis, Overrides, analyse};
use crate::disk::Locator;
use crate::finding::Severity;
use crate::forks::{Fork, Trait};
use crate::graph::{StateChoice, StateLimit, intended_states, state_limit};
use crate::layers::is_input;
use crate::memory::{Budget, Job, Platform};
use crate::model::{Document, Layer, Net, Phase, Solver, State};
use crate::settings::Settings;
use crate::settings::directives::Directives;
use crate::source::Spanned;

pub struct Model<'a> {
    pub project: &'a Project<'a>,
    pub loaded: &'a Loaded<'a>,
    /// Those of the first document.
    pub settings: &'a Settings,
    pub locator: &'a Locator<'a>,
    /// In the order of their ids: the file itself, then each net file that was loaded with it.
    pub documents: Vec<(&'a Document, &'a Settings)>,
    pub solver: Option<Solver<'a>>,
    pub nets: &'a [Net<'a>],
    /// What the first file runs. Under a solver, those of its nets that could be read, the training net first.
    pub analyses: Vec<Rc<Analysis<'a>>>,
    /// Whether the first analysis is a solver's training net.
    pub has_training_net: bool,
    pub lost_nets: &'a [LostNet],
    pub weights: Vec<WeightsFile>,
    pub data: Vec<LayerData<'a>>,
}

impl<'a> Model<'a> {
    /// `nets` are those of `loaded.nets()`, which the analyses borrow.
    pub fn new(loaded: &'a Loaded<'a>, nets: &'a [Net<'a>]) -> Self {
        let project = loaded.project;
        let locator = &loaded.locator;
        let documents: Vec<_> = loaded.documents().collect();
        let settings = documents[0].1;
        let solver = loaded.solver();
        project.note_blobs(nets);
        let mut model = Self {
            project,
            loaded,
            settings,
            locator,
            documents,
            solver,
            nets,
            analyses: Vec::new(),
            has_training_net: false,
            lost_nets: &loaded.lost_nets,
            weights: weights::read(project.files, locator, settings, solver),
            data: nets
                .iter()
                .flat_map(|net| data::read(project.files, locator, net))
                .collect(),
        };
        if solver.is_some() {
            model.analyse_solver_nets();
        } else if let Some(net) = model.nets_in(loaded.first()).next() {
            model.analyses = model.analyse_alone(net);
        }
        model
    }

    fn analyse_solver_nets(&mut self) {
        for (index, used) in self.loaded.uses().iter().enumerate() {
            let Some(net) = self.loaded.net_of(used, self.nets) else {
                continue;
            };
            let is_training = used.phase == Phase::Train;
            self.has_training_net |= index == 0 && is_training;
            let mut analysis =
                analyse(net, used.state(net.block), self.overrides(net, is_training));
            if is_training {
                analysis = self.as_caffe_train_runs(analysis);
            }
            self.analyses.push(Rc::new(analysis.with_working_sizes()));
        }
    }

    /// `caffe train` overrides the level. A net that works only at the solver's own is one for pycaffe, which does not.
    fn as_caffe_train_runs(&self, written: Analysis<'a>) -> Analysis<'a> {
        let given = self.settings.model.level;
        let level = given.map_or(0, i64::from);
        if !self.fork().has(Trait::LevelFromFlag) || written.state.level == level {
            return written;
        }
        let state = State {
            level,
            ..written.state.clone()
        };
        let overridden = analyse(written.net, state, written.overrides.clone());
        let is_worse = overridden.abort_count() > written.abort_count()
            || written.trains() && !overridden.trains();
        if is_worse && given.is_none() {
            written
        } else {
            overridden
        }
    }

    /// A net that no solver runs, in each state that it is written for.
    pub fn analyse_alone(&self, net: &'a Net<'a>) -> Vec<Rc<Analysis<'a>>> {
        let mut analyses = Vec::new();
        for state in intended_states(net, &self.state_choice()) {
            let overrides = self.overrides(net, analyses.is_empty());
            analyses.push(Rc::new(analyse(net, state, overrides).with_working_sizes()));
        }
        let trains_in_vain =
            |analysis: &Rc<Analysis>| analysis.is_training() && analysis.abort_count() > 0;
        if self.settings.model.phase.is_none() && analyses.iter().any(trains_in_vain) {
            // A deploy net may keep layers of the training net that it was made from, in a TRAIN that nobody loads.
            let choice = StateChoice {
                phase: Some(Phase::Test),
                ..self.state_choice()
            };
            let state = intended_states(net, &choice).swap_remove(0);
            let test = analyse(net, state, self.overrides(net, true));
            if test.is_deployed()
                && test.abort_count() == 0
                && Phase::of(net.block.block("state")).is_none()
            {
                return vec![Rc::new(test)];
            }
        }
        analyses
    }

    /// The net in TEST, if the user names targets and this is a net to hand to one.
    pub fn net_for_targets(&self) -> Option<Analysis<'a>> {
        if self.settings.model.target.is_empty() || self.solver.is_some() {
            return None;
        }
        let first = self.analyses.first()?;
        let has_input = first.net.layers.iter().any(is_input);
        let is_for_training = !has_input || self.analyses.iter().any(|net| net.backward.has_loss);
        if is_for_training && (!self.loaded.is_named || !self.deploy_partners().is_empty()) {
            return None;
        }
        let choice = StateChoice {
            phase: Some(Phase::Test),
            stages: Some(self.settings.model.stage.clone()),
            ..self.state_choice()
        };
        let state = intended_states(first.net, &choice).swap_remove(0);
        Some(analyse(first.net, state, first.overrides.clone()))
    }

    /// The nets that are written in a document.
    pub fn nets_in(&self, document: &Document) -> impl Iterator<Item = &'a Net<'a>> + use<'a> {
        let id = document.id;
        self.nets
            .iter()
            .filter(move |net| net.block.document.id == id)
    }

    pub fn document(&self) -> &'a Document {
        self.documents[0].0
    }

    pub fn settings_of(&self, document: &Document) -> &'a Settings {
        self.documents[document.id.0].1
    }

    /// A solver's own fields rarely show its fork, but its nets do.
    pub fn fork(&self) -> &'a Fork {
        let mut forks = self.documents.iter().map(|(document, _)| &document.fork);
        forks
            .find(|fork| !fork.dialect.is_stock())
            .unwrap_or(&self.document().fork)
    }

    pub fn is_dialect_named(&self) -> bool {
        self.document().fork.is_named()
    }

    /// Only `--root` says for certain where a path leads.
    pub fn missing_path_severity(&self) -> Severity {
        if self.settings.model.root.is_some() {
            Severity::Warning
        } else {
            Severity::Note
        }
    }

    pub fn training_net(&self) -> Option<&Analysis<'a>> {
        self.analyses
            .first()
            .filter(|first| {
                if self.solver.is_some() {
                    self.has_training_net
                } else {
                    first.is_training()
                }
            })
            .map(Rc::as_ref)
    }

    pub fn test_nets(&self) -> impl Iterator<Item = &Analysis<'a>> {
        self.analyses
            .iter()
            .skip(self.training_net().is_some().into())
            .map(Rc::as_ref)
    }

    /// Each test net with its `test_iter`. None if a net is lost, since they go together by their order.
    pub fn tests_of(&self, solver: Solver<'a>) -> Vec<(&Analysis<'a>, Spanned<i64>)> {
        if !self.lost_nets.is_empty() {
            return Vec::new();
        }
        self.test_nets()
            .zip(solver.block.ints("test_iter"))
            .collect()
    }

    /// Whether the weights have this layer, if that is known.
    pub fn loads(&self, layer: &Layer) -> Option<bool> {
        weights::is_loaded(&self.weights, &layer.name.value)
    }

    /// The stored layers with weights that no net takes, by name.
    pub fn unused_weights<'f>(&self, file: &'f WeightsFile) -> Vec<&'f str> {
        let taken: FxHashSet<&str> = self
            .analyses
            .iter()
            .flat_map(|net| net.layers())
            .map(|(_, layer)| &*layer.name.value)
            .collect();
        let stored = file
            .layers
            .iter()
            .flatten()
            .filter(|(_, blobs)| !blobs.is_empty());
        let mut unused: Vec<&str> = stored
            .map(|(name, _)| name.as_str())
            .filter(|name| !taken.contains(name))
            .collect();
        unused.sort_unstable();
        unused
    }

    pub fn data_of(&self, analysis: &Analysis) -> impl Iterator<Item = &LayerData<'a>> {
        self.data_in(analysis.net)
            .filter(|data| data.layer.is_in(&analysis.state))
    }

    fn data_in(&self, net: &Net) -> impl Iterator<Item = &LayerData<'a>> {
        self.data.iter().filter(|data| {
            data.layer.block.document.id == net.block.document.id
                && net.block.span().touches(data.layer.block.span().start())
        })
    }

    pub fn budget(&self) -> Option<Budget> {
        let device = self
            .solver
            .map_or(0, |solver| solver.block.int_or_default("device_id"));
        self.project
            .budget(self.settings, usize::try_from(device).unwrap_or(0))
    }

    pub fn platform(&self) -> Platform {
        let options = &self.settings.model;
        let card = options.gpu.or_else(|| self.budget()?.card);
        Platform::new(card, options.cuda)
    }

    /// What would run on the GPU.
    pub fn job(&self) -> Option<Job<'a>> {
        let mode = self.settings.model.mode;
        let job = match self.solver {
            Some(solver) if self.has_training_net => Job::of_solver(solver, &self.analyses, mode),
            None if !self.analyses.is_empty() => {
                Job::of_net(&self.analyses, &self.state_choice(), mode)
            }
            _ => return None,
        };
        Some(self.with_deployed_size(job).on(self.platform()))
    }

    pub fn state_limit(&self, net: &'a Net<'a>) -> Option<StateLimit> {
        state_limit(net, &self.state_choice())
    }

    fn state_choice(&self) -> StateChoice {
        let options = &self.settings.model;
        StateChoice {
            phase: options.phase,
            stages: Some(options.stage.clone()).filter(|stages| !stages.is_empty()),
            level: options.level.map(i64::from),
        }
    }

    fn overrides(&self, net: &Net, is_main: bool) -> Overrides {
        let own = self.settings_of(net.block.document);
        let shared = &self.settings.model;
        let declared = Directives::read(net.block.document, self.project.rules).shapes;
        let hints = declared.iter().chain(&shared.shape).chain(&own.model.shape);
        let batch_size = if is_main { shared.batch_size } else { None };
        Overrides {
            shapes: hints.map(|hint| (hint.0.clone(), hint.1.clone())).collect(),
            engine: shared.engine.or(own.model.engine),
            batch_size: batch_size.map(|size| size.get().into()),
            samples: self
                .data_in(net)
                .map(|data| (data.layer.block.span(), data.sample()))
                .collect(),

            ..Overrides::default()
        }
    }
}

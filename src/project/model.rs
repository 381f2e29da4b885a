//! A model is what Caffe loads together: a solver with its nets, or a single net in each of its phases and stages.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Project;
use super::data::{self, LayerData};
use super::model_set::{FileId, LostNet, ModelFile, ModelSet, Nets};
use super::weights::{self, WeightsFile};
use crate::analysis::shapes::{Analysis, Overrides, analyse};
use crate::artifacts::weights::StoredBlob;
use crate::base::files::Locator;
use crate::base::finding::Severity;
use crate::base::source::Spanned;
use crate::caffe::forks::{Fork, Trait};
use crate::caffe::graph::{StateChoice, StateLimit, intended_states, state_limit};
use crate::caffe::layers::is_input;
use crate::caffe::model::{Document, Layer, Net, NetSource, Phase, Solver, SolverNet, State};
use crate::project::settings::Settings;
use crate::project::settings::directives::Directives;

pub struct Model<'a> {
    pub project: &'a Project<'a>,
    pub set: &'a ModelSet<'a>,
    all_nets: &'a Nets<'a>,
    /// The solver or net that the model starts from, followed by each net file that the solver names.
    pub files: Vec<&'a ModelFile>,
    /// The settings of the first file.
    pub settings: &'a Settings,
    pub locator: Locator<'a>,
    pub solver: Option<Solver<'a>>,
    pub nets: Vec<&'a Net<'a>>,
    /// One analysis for each combination of net, phase and stages that runs. With a solver, the training net comes first, and
    /// unreadable nets are left out.
    pub analyses: Vec<Rc<Analysis<'a>>>,
    /// Whether the first analysis is a solver's training net.
    pub has_training_net: bool,
    pub lost_nets: &'a [LostNet],
    pub weights: Vec<WeightsFile>,
    pub data: Vec<LayerData<'a>>,
}

impl<'a> Model<'a> {
    /// Returns the model of the set's first file. `nets` must be `set.nets()`, which the analyses borrow.
    pub fn new(set: &'a ModelSet<'a>, nets: &'a Nets<'a>) -> Self {
        Self::of(set, nets, 0)
    }

    pub fn of(set: &'a ModelSet<'a>, all_nets: &'a Nets<'a>, first: FileId) -> Self {
        let project = set.project;
        let file = &set.files[first];
        let mut ids = vec![first];
        for named in &file.named_nets {
            if !ids.contains(&named.file) {
                ids.push(named.file);
            }
        }
        let files: Vec<&ModelFile> = ids.iter().map(|&id| &set.files[id]).collect();
        let nets: Vec<&Net> = ids.iter().flat_map(|&id| all_nets.of(id)).collect();
        let settings = file.settings();
        let locator = project.locator(
            settings,
            &Vec::from_iter(files.iter().map(|file| file.identity())),
        );
        let launch = set.launch_of(file);
        let locator = locator.preferring(launch.and_then(|launch| launch.folder.as_deref()));
        let solver = file.solver();
        project.note_blobs(&nets);
        let mut model = Self {
            project,
            set,
            all_nets,
            files,
            settings,
            solver,
            analyses: Vec::new(),
            has_training_net: false,
            lost_nets: &file.lost_nets,
            weights: weights::read(project.files, &locator, settings, solver, launch),
            data: nets
                .iter()
                .flat_map(|net| data::read(project.files, &project.image_lists, &locator, net))
                .collect(),
            locator,
            nets,
        };
        if solver.is_some() {
            model.analyse_solver_nets();
        } else if let Some(&net) = model.nets.first() {
            model.analyses = model.analyse_alone(net);
        }
        model
    }

    /// Returns the model that starts from `file`, another solver or net in the same `ModelSet`.
    pub fn related(&self, file: FileId) -> Self {
        Self::of(self.set, self.all_nets, file)
    }

    pub fn file(&self) -> &'a ModelFile {
        self.files[0]
    }

    /// Returns the file that contains `document`.
    pub fn file_of(&self, document: &Document) -> &'a ModelFile {
        let mut files = self.files.iter().copied();
        files
            .find(|file| file.document().id == document.id)
            .unwrap_or(self.file())
    }

    pub fn documents(&self) -> impl Iterator<Item = &'a Document> + '_ {
        self.files.iter().map(|file| file.document())
    }

    /// Returns the first test-phase analysis that does not abort, or else the first analysis.
    pub fn evaluated_net(&self) -> Option<&Analysis<'a>> {
        let mut nets = self.analyses.iter().map(Rc::as_ref);
        let first = nets.clone().next();
        nets.find(|net| !net.is_training() && net.abort_count() == 0)
            .or(first)
    }

    /// Returns the deploy nets that are paired with the model's training net.
    pub fn deploy_nets(&self) -> &'a [FileId] {
        match self.analyses.first() {
            Some(net) => &self.file_of(net.net.block.document).deploy_nets,
            None => &[],
        }
    }

    fn net_of(&self, used: &SolverNet) -> Option<&'a Net<'a>> {
        match &used.source {
            NetSource::File(name) => {
                let named = self
                    .file()
                    .named_nets
                    .iter()
                    .find(|named| named.span == name.span)?;
                self.all_nets.of(named.file).first()
            }
            NetSource::Inline(block) => self
                .nets_in(block.document)
                .find(|net| net.block.span() == block.span()),
        }
    }

    fn analyse_solver_nets(&mut self) {
        for (index, used) in self.file().uses().iter().enumerate() {
            let Some(net) = self.net_of(used) else {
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

    /// Analyses the training net at the NetState `level` that `caffe train` uses, which overrides the solver's `level`. If the
    /// net works only at the solver's `level`, it is probably run from pycaffe, so that value is kept.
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

    /// Analyses a net that has no solver, in each combination of phase and stages that the net is written for.
    pub fn analyse_alone(&self, net: &'a Net<'a>) -> Vec<Rc<Analysis<'a>>> {
        let mut analyses = Vec::new();
        for state in intended_states(net, &self.state_choice()) {
            let overrides = self.overrides(net, analyses.is_empty());
            analyses.push(Rc::new(analyse(net, state, overrides).with_working_sizes()));
        }
        let trains_in_vain =
            |analysis: &Rc<Analysis>| analysis.is_training() && analysis.abort_count() > 0;
        if self.settings.model.phase.is_none() && analyses.iter().any(trains_in_vain) {
            // A deploy net may have leftover TRAIN layers that nobody loads. If TRAIN aborts but TEST is a valid deploy
            // net, check only TEST.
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

    /// Returns the TEST-phase net to check against `--target`. Returns `None` if no target is set, or if this net is not the one
    /// to convert.
    pub fn net_for_targets(&self) -> Option<Analysis<'a>> {
        if self.settings.model.target.is_empty() || self.solver.is_some() {
            return None;
        }
        let first = self.analyses.first()?;
        let has_input = first.net.layers.iter().any(is_input);
        let is_for_training = !has_input || self.analyses.iter().any(|net| net.backward.has_loss);
        if is_for_training && !(self.file().solvers.is_empty() && self.deploy_nets().is_empty()) {
            return None;
        }
        self.inference_net()
    }

    /// The first net in TEST, with only the stages that the user has named.
    pub fn inference_net(&self) -> Option<Analysis<'a>> {
        let first = self.analyses.first()?;
        let choice = StateChoice {
            phase: Some(Phase::Test),
            stages: Some(self.settings.model.stage.clone()),
            ..self.state_choice()
        };
        let state = intended_states(first.net, &choice).swap_remove(0);
        Some(analyse(first.net, state, first.overrides.clone()))
    }

    /// Returns the nets that are defined in a document.
    pub fn nets_in(&self, document: &Document) -> impl Iterator<Item = &'a Net<'a>> + use<'a> {
        let id = document.id;
        self.nets
            .clone()
            .into_iter()
            .filter(move |net| net.block.document.id == id)
    }

    pub fn document(&self) -> &'a Document {
        self.file().document()
    }

    pub fn settings_of(&self, document: &Document) -> &'a Settings {
        self.file_of(document).settings()
    }

    /// Returns the Caffe fork that the model is written for: the first fork other than BVLC that is detected in any of its files.
    /// The solver alone is not enough, because solvers look the same in most forks.
    pub fn fork(&self) -> &'a Fork {
        let mut forks = self.documents().map(|document| &document.fork);
        forks
            .find(|fork| !fork.dialect.is_stock())
            .unwrap_or(&self.document().fork)
    }

    /// The severity for a missing path. It is a warning only with `--root`, because otherwise Caffe's working folder is
    /// unknown.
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

    /// Pairs each test net with its `test_iter`. They are matched by position, so the result is empty if any net is
    /// missing.
    pub fn tests_of(&self, solver: Solver<'a>) -> Vec<(&Analysis<'a>, Spanned<i64>)> {
        if !self.lost_nets.is_empty() {
            return Vec::new();
        }
        self.test_nets()
            .zip(solver.block.ints("test_iter"))
            .collect()
    }

    /// Whether the weights files have this layer. Returns `None` if there are no weights or a file is unreadable.
    pub fn loads(&self, layer: &Layer) -> Option<bool> {
        weights::is_loaded(&self.weights, &layer.name.value)
    }

    /// Returns the weights file that provides this layer's blobs, and those blobs.
    pub fn stored(&self, layer: &Layer) -> Option<(&WeightsFile, &[StoredBlob])> {
        weights::stored(&self.weights, &layer.name.value)
    }

    /// Returns the sorted names of the stored layers that have weights but match no layer in any net.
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

    pub fn state_limit(&self, net: &'a Net<'a>) -> Option<StateLimit> {
        state_limit(net, &self.state_choice())
    }

    pub fn state_choice(&self) -> StateChoice {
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

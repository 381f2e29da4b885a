//! A file with everything that it leads to: a net in each of its states, or a solver and its nets.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Project;
use super::data::{self, LayerData};
use super::follow::{Followed, LostNet, follow};
use super::weights::{self, WeightsFile};
use crate::analysis::{Analysis, Overrides, analyse};
use crate::files::Locator;
use crate::finding::Severity;
use crate::graph::{StateChoice, intended_states};
use crate::memory::{Budget, Job};
use crate::model::{Document, Kind, Layer, Net, NetSource, Phase, Solver};
use crate::schema::{Dialect, Origin};
use crate::settings::Settings;
use crate::settings::directives::Directives;
use crate::source::Source;

/// A solver with more test nets than this has them checked no further.
const MOST_NETS: usize = 17;

pub struct Model<'a> {
    pub project: &'a Project<'a>,
    pub settings: &'a Settings,
    pub locator: &'a Locator<'a>,
    /// The file itself, then each net file that it names.
    pub documents: Vec<(&'a Document, &'a Settings)>,
    pub solver: Option<Solver<'a>>,
    pub nets: &'a [Net<'a>],
    /// Under a solver, those of its nets that could be read, with the training net first.
    pub analyses: Vec<Rc<Analysis<'a>>>,
    /// Whether the first analysis is a solver's training net.
    pub has_training_net: bool,
    pub lost_nets: Vec<LostNet>,
    pub weights: Vec<WeightsFile>,
    pub data: Vec<LayerData<'a>>,
}

impl<'a> Model<'a> {
    pub fn load<T>(
        project: &Project,
        source: Arc<Source>,
        is_named: bool,
        visit: impl FnOnce(&Model) -> T,
    ) -> Result<T, String> {
        let settings = project.settings_for(&source.path)?;
        let locator = Locator::new(project.files, settings.model.root.as_deref(), &source.path);
        let choice = project.choice(&source.path, &settings, is_named)?;
        project.check_root(&settings);
        let document = Document::new(source, choice).within_limits()?;
        let solver = (document.kind == Kind::Solver).then(|| Solver {
            block: document.root(),
        });
        let mut uses = solver.map(Solver::nets).unwrap_or_default();
        uses.truncate(MOST_NETS);
        let Followed {
            files,
            found,
            lost_nets,
        } = follow(project, &locator, &document, &uses)?;

        let mut nets: Vec<Net> = files
            .iter()
            .map(|(file, _)| Net::from_file(file.root()))
            .collect();
        let mut net_of_use = found;
        for (used, index) in uses.iter().zip(&mut net_of_use) {
            if let NetSource::Inline(block) = used.source {
                *index = Some(
                    nets.iter()
                        .position(|net| net.block.span() == block.span())
                        .filter(|&at| at >= files.len())
                        .unwrap_or(nets.len()),
                );
                nets.extend((*index == Some(nets.len())).then(|| Net::inline(block)));
            }
        }
        nets.extend((document.kind == Kind::Net).then(|| Net::from_file(document.root())));

        project.note_blobs(&nets);
        let documents = std::iter::once((&document, &*settings))
            .chain(files.iter().map(|(file, settings)| (file, &**settings)))
            .collect();
        let has_training_net =
            uses.first().is_some_and(|used| used.phase == Phase::Train) && net_of_use[0].is_some();
        let mut model = Model {
            project,
            settings: &settings,
            locator: &locator,
            documents,
            solver,
            nets: &nets,
            analyses: vec![],
            has_training_net,
            lost_nets,
            weights: weights::read(project.files, &locator, &settings, solver),
            data: nets
                .iter()
                .flat_map(|net| data::read(project.files, &locator, net))
                .collect(),
        };
        for (used, net) in uses
            .iter()
            .zip(net_of_use)
            .filter_map(|(used, index)| Some((used, &nets[index?])))
        {
            model.analyses.push(Rc::new(analyse(
                net,
                used.state(net.block),
                model.overrides(net, used.phase == Phase::Train),
            )));
        }
        for net in nets.iter().filter(|_| solver.is_none()) {
            for (index, state) in intended_states(net, &model.state_choice())
                .into_iter()
                .enumerate()
            {
                model.analyses.push(Rc::new(analyse(
                    net,
                    state,
                    model.overrides(net, index == 0),
                )));
            }
        }
        Ok(visit(&model))
    }

    pub fn document(&self) -> &'a Document {
        self.documents[0].0
    }

    pub fn settings_of(&self, document: &Document) -> &'a Settings {
        self.documents
            .iter()
            .find(|(other, _)| std::ptr::eq(*other, document))
            .map_or(self.settings, |(_, settings)| settings)
    }

    /// A solver's own fields rarely show its fork, but its nets do.
    pub fn dialect(&self) -> Dialect {
        let mut dialects = self
            .documents
            .iter()
            .map(|(document, _)| document.target.dialect);
        dialects
            .find(|dialect| *dialect != Dialect::Bvlc)
            .unwrap_or(Dialect::Bvlc)
    }

    pub fn is_dialect_named(&self) -> bool {
        self.document().target.origin == Origin::Named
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
            std::ptr::eq(data.layer.block.document, net.block.document)
                && net.block.span().touches(data.layer.block.span().start())
        })
    }

    pub fn budget(&self) -> Option<Budget> {
        let device = self
            .solver
            .map_or(0, |solver| solver.block.int_or("device_id", 0));
        self.project
            .budget(self.settings, usize::try_from(device).unwrap_or(0))
    }

    /// What would run on the GPU.
    pub fn job(&self) -> Option<Job<'a>> {
        match self.solver {
            Some(solver) => self
                .has_training_net
                .then(|| Job::of_solver(solver, &self.analyses, self.settings.model.mode)),
            None => (!self.analyses.is_empty()).then(|| {
                Job::of_net(
                    &self.analyses,
                    &self.state_choice(),
                    self.settings.model.mode,
                )
            }),
        }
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
        let (own, shared) = (self.settings_of(net.block.document), &self.settings.model);
        let declared = Directives::read(net.block.document).shapes;
        let hints = declared.iter().chain(&shared.shape).chain(&own.model.shape);
        Overrides {
            shapes: hints.map(|hint| (hint.0.clone(), hint.1.clone())).collect(),
            engine: shared.engine.or(own.model.engine),
            batch_size: shared
                .batch_size
                .filter(|_| is_main)
                .map(|size| size.get().into()),
            records: self
                .data_in(net)
                .map(|data| (data.layer.block.span(), data.size()))
                .collect(),
            own_types: own.layer_types.clone(),
            ..Overrides::default()
        }
    }
}

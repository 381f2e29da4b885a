//! The result of linting the run's model: its findings, and the facts that a diagnosis needs.

use std::cmp::Reverse;
use std::sync::Arc;

use super::diagnose::MOST_DIAGNOSTICS;
use super::steps::{Step, Tool};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Severity;
use crate::base::source::Source;
use crate::caffe::layers::facts::Operation;
use crate::caffe::layers::plan::WeightKind;
use crate::caffe::model::Text;
use crate::lint::rules::Category;
use crate::lint::{self, Diagnostic, FileReport, located};
use crate::project::{Model, ModelSet, Project};

#[derive(Default)]
pub struct Linted {
    pub reports: Vec<FileReport>,
    /// Facts about the training net, or about the last net if none is trained.
    pub(super) net: NetFacts,
    /// The name and source of each layer that reads a database, once for each net that has it.
    pub(super) databases: Vec<(String, String)>,
    /// The test batch size, and the number of samples in the test set.
    pub(super) test_set: Option<(i64, i64)>,
    /// The GPU memory that the model's nets need together, or `None` if a size is unknown.
    pub(super) memory: Option<u64>,
    /// True if the prototxts were extracted from the log. The data files that they refer to might then be on another
    /// machine.
    pub(super) is_printed: bool,
}

#[derive(Default)]
pub struct NetFacts {
    /// The number of classes in the net's first softmax loss.
    pub classes: Option<u64>,
    /// The sum of the loss weights, if all losses are softmax losses with that number of classes.
    pub loss_weight: Option<f64>,
    pub is_regression: bool,
    pub has_softmax: bool,
    /// The name and first top of each layer that has a weight matrix.
    pub weighted: Vec<(String, String)>,
    /// True if a layer has a `gaussian` or `uniform` filler, which does not scale with the layer's
    /// size.
    pub has_unscaled_filler: bool,
}

impl Linted {
    /// Lints the model. `sources` holds the file that the user named, or else the prototxts that Caffe printed in the
    /// log.
    pub fn of(
        project: &Project,
        sources: Vec<Arc<Source>>,
        is_printed: bool,
    ) -> Result<Self, String> {
        let mut linted = Self {
            is_printed,
            memory: (!sources.is_empty()).then_some(0),
            ..Self::default()
        };
        for source in sources {
            lint::contained(&source.path.clone(), || -> Result<(), String> {
                let set = ModelSet::alone(project, source)?;
                let nets = set.nets();
                linted.reports.extend(lint::check_set(&set, &nets, None));
                linted.note_facts(&Model::new(&set, &nets));
                Ok(())
            })??;
        }
        Ok(linted)
    }

    /// The first few errors and warnings, with the errors first.
    pub(super) fn worst_findings(&self) -> Vec<(Arc<Source>, Diagnostic)> {
        let mut found: Vec<_> = located(&self.reports)
            .filter(|(_, found)| found.severity > Severity::Note)
            .filter(|(_, found)| !self.is_printed || found.rule.category != Category::Files)
            .collect();
        found.sort_by_key(|(_, found)| Reverse(found.severity));
        let worst = found.into_iter().take(MOST_DIAGNOSTICS);
        worst
            .map(|(source, found)| (source.clone(), found.clone()))
            .collect()
    }

    /// Returns the sentence that introduces [`Self::worst_findings`], or `None` if there is no
    /// model.
    pub(super) fn describe(&self) -> Option<String> {
        let sentence = if self.worst_findings().is_empty() {
            "caffelint finds no error or warning in the model."
        } else {
            "The model has the faults shown below, but the log does not show whether they matter here."
        };
        (!self.reports.is_empty()).then(|| sentence.to_owned())
    }

    pub(super) fn step_to_name_the_model(&self) -> Option<Step> {
        let step = Step::new("Name the solver or the net, so that caffelint can check it too.");
        self.reports.is_empty().then(|| step.with(Tool::Model))
    }

    fn note_facts(&mut self, model: &Model) {
        let has_layers = model.analyses.iter().any(|net| net.layers().count() > 0);
        let job = model.job().filter(|_| has_layers);
        let estimate = job.map(|job| job.estimate());
        let need = estimate.filter(|need| !need.is_lower_bound());
        self.memory = self
            .memory
            .zip(need)
            .map(|(sum, need)| sum.saturating_add(need.total()));
        if let Some(net) = model.training_net().or(model.evaluated_net()) {
            self.net = NetFacts::of(net);
        }
        for (layer, database) in model.analyses.iter().flat_map(|net| net.databases()) {
            let named = |path: Text| (layer.name.value.to_string(), path.value.to_string());
            self.databases.extend(database.path().map(named));
        }
        self.test_set = model
            .evaluated_net()
            .and_then(|net| Some((net.batch?.size, model.data_of(net).next()?.count?)));
    }
}

impl NetFacts {
    fn of(net: &Analysis) -> Self {
        let losses = || net.layers().filter(|(_, layer)| layer.is_active_loss());
        let classes_of = |id: usize| {
            let count = net.plans[id].facts.classes.as_ref()?.count.get()?;
            u64::try_from(count)
                .ok()
                .filter(|_| net.computes(id, Operation::SoftmaxLoss))
        };
        let classes = losses().find_map(|(id, _)| classes_of(id));
        let loss_weight: Option<f64> = losses()
            .map(|(id, layer)| {
                let weight = layer
                    .loss_weights
                    .first()
                    .map_or(1.0, |weight| weight.value);
                (classes_of(id)? == classes?).then_some(f64::from(weight))
            })
            .sum();
        let mut facts = Self {
            classes,
            loss_weight: loss_weight.filter(|weight| *weight > 0.0),
            is_regression: losses().count() > 0
                && losses().all(|(id, _)| net.computes(id, Operation::EuclideanLoss)),
            has_softmax: net.layers_of(Operation::Softmax).count() > 0,
            ..Self::default()
        };
        for (id, layer) in net.layers() {
            let first = net.plans[id].weights.first();
            let matrix = first.filter(|weight| weight.kind == WeightKind::Matrix);
            if let (Some(matrix), Some(top)) = (matrix, layer.tops.first()) {
                let name = layer.name.value.to_string();
                facts.weighted.push((name, top.value.to_string()));
                facts.has_unscaled_filler |= matrix.filler_in(layer).is_some_and(|filler| {
                    matches!(&*filler.text_or_default("type"), "gaussian" | "uniform")
                });
            }
        }
        facts
    }

    pub fn is_known(&self) -> bool {
        !self.weighted.is_empty()
    }
}

//! What `check` knows of the run's model: its findings, and the facts that decide a diagnosis.

use std::sync::Arc;

use crate::analysis::shapes::Analysis;
use crate::base::source::Source;
use crate::caffe::layers::facts::Operation;
use crate::caffe::layers::plan::WeightKind;
use crate::caffe::model::Text;
use crate::lint::{self, FileReport};
use crate::project::{Model, ModelSet, Project};

#[derive(Default)]
pub struct Linted {
    pub reports: Vec<FileReport>,
    /// Of the training net, or else of the last net.
    pub(super) net: NetFacts,
    /// The name and source of each layer that reads a database, once for each net that has it.
    pub(super) databases: Vec<(String, String)>,
    /// The batch size of the evaluated net, and the number of its samples.
    pub(super) test_set: Option<(i64, i64)>,
}

#[derive(Default)]
pub struct NetFacts {
    /// Of its first softmax loss.
    pub classes: Option<u64>,
    /// The sum of its losses' weights, if all are softmax losses over those classes.
    pub loss_weight: Option<f64>,
    pub is_regression: bool,
    pub has_softmax: bool,
    /// Each layer that multiplies by weights, with its first top.
    pub weighted: Vec<(String, String)>,
    /// Some weights start at a size that takes no account of their layer's.
    pub has_unscaled_filler: bool,
}

impl Linted {
    /// `sources` are the user's file, or the texts that the log prints.
    pub fn of(project: &Project, sources: Vec<Arc<Source>>) -> Result<Self, String> {
        let mut linted = Self::default();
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

    fn note_facts(&mut self, model: &Model) {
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

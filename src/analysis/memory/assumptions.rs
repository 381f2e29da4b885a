//! Lists what a memory estimate assumes where the files give no value, and which sizes are still unknown.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Estimate, Job, Mode};
use crate::analysis::shapes::{Analysis, SizeSource};
use crate::base::wording::{listed, quoted};
use crate::caffe::layers::facts::Limit;
use crate::caffe::layers::plan::Role;
use crate::caffe::layers::{Family, Operation};

impl<'a> Job<'a> {
    /// Returns a copy of this run that assumes typical values for sizes that depend on the data set.
    pub fn with_usual_data(&self) -> Self {
        let is_open = |net: &Analysis| {
            (0..net.shapes.len()).any(|version| !net.is_sized(version))
                || net.layers().any(|(id, _)| {
                    !net.plans[id].is_valid
                        || lacks_channels(net, id)
                        || net.computes(id, Operation::BoxData)
                        || net.plans[id].is_approximate
                        || needed_limit(net, id).is_some()
                })
        };
        let completed = |net: &Rc<Analysis<'a>>| {
            if !net.overrides.assumes_usual_data && is_open(net) {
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

    pub fn assumes_test_net(&self) -> bool {
        self.solver.is_none() && self.nets.len() > 1
    }

    /// Returns a copy of this run without the guessed sizes that could inflate the estimate, or `None` if there are no
    /// such guesses.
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
                Rc::new(net.again(|overrides| {
                    overrides.assumes_usual_data = false;
                    overrides.assumed.clear();
                }))
            } else {
                net.clone()
            }
        };
        Some(Self {
            nets: certain.map(plain).collect(),
            ..self.clone()
        })
    }

    pub fn assumptions(&self) -> Vec<String> {
        let nets = || self.nets.iter().enumerate();
        let sizes = nets().flat_map(|(index, net)| assumed_sizes(net, index > 0));
        let channels = nets().flat_map(|(_, net)| assumed_channels(net));
        let limits = nets().flat_map(|(_, net)| assumed_limits(net));
        let mut assumptions = Vec::new();
        for assumption in sizes.chain(channels).chain(limits) {
            if !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
        }
        assumptions.extend(self.approximated_types());
        if self.mode == Mode::Train && self.solver.is_none() {
            assumptions.push("the solver is SGD".to_owned());
        }
        if self.assumes_test_net() {
            assumptions.push("the solver also runs the TEST net of this file".to_owned());
        }
        if self.nets[0].overrides.engine.is_none() {
            assumptions.push("Caffe was built with cuDNN".to_owned());
        }
        if self.unlimited_workspaces().is_some() {
            assumptions.push("cuDNN keeps to Caffe's 8 MiB workspace limit".to_owned());
        }
        if self.is_on_cpu() {
            assumptions
                .push("the solver runs on the GPU, though it says solver_mode: CPU".to_owned());
        }
        assumptions
    }

    /// When caffelint picks an image size for the estimate, this lists what else it assumes about the inputs.
    pub fn trial_assumptions(&self) -> Vec<String> {
        let net = &self.nets[0];
        let images = net.open_images();
        let lacks_batch =
            net.batch.is_none() && net.overrides.batch_size.is_none() && !images.is_empty();
        let mut assumptions = Vec::from_iter(lacks_batch.then(|| "the batch size is 1".to_owned()));
        let names = images
            .iter()
            .map(|&image| quoted(net.graph.versions[image].name));
        if images.len() > 1 {
            assumptions.push(format!(
                "{} have the same size",
                listed(names.clone(), "and")
            ));
        }
        for (&image, name) in images.iter().zip(names) {
            let source = net.graph.versions[image].producer;
            if net.shapes[image].dim(1).get().is_none()
                || source.is_some_and(|id| lacks_channels(net, id))
            {
                assumptions.push(format!("{name} has 3 channels"));
            }
        }
        assumptions
    }

    /// Returns an assumption that lists the layer types whose internal buffers are unknown, if there are any.
    pub fn approximated_types(&self) -> Option<String> {
        let mut types = BTreeSet::new();
        for net in &self.nets {
            let approximate = net.layers().filter(|&(id, _)| net.plans[id].is_approximate);
            let kinds = approximate.map(|(_, layer)| &*layer.kind.value);
            types.extend(kinds.filter(|kind| !kind.is_empty()).map(quoted));
        }
        if types.is_empty() {
            return None;
        }
        Some(format!(
            "layers of type {} allocate no internal buffers",
            listed(types, "and")
        ))
    }

    /// Returns the `--shape` flags that the user must pass to get a full memory estimate instead of a lower bound.
    pub fn missing(&self, estimate: &Estimate) -> Vec<String> {
        let is_affected =
            |index: usize| estimate.ledger.unknown.iter().any(|(net, _)| *net == index);
        let mut open: Vec<(&Analysis, usize)> = Vec::new();
        for index in (0..self.nets.len()).filter(|&index| is_affected(index)) {
            let net = &*self.nets[index];
            for blob in net.open_blobs() {
                // List each blob name once, because one `--shape` flag applies to every net.
                let name = net.graph.versions[blob].name;
                if open
                    .iter()
                    .all(|(net, listed)| net.graph.versions[*listed].name != name)
                {
                    open.push((net, blob));
                }
            }
        }
        // Do not ask for label shapes yet. They follow from the losses once the other sizes are known.
        if open.iter().any(|(net, blob)| !net.is_target(*blob)) {
            open.retain(|(net, blob)| !net.is_target(*blob));
        }
        open.iter()
            .map(|(net, blob)| net.shape_flag(*blob))
            .collect()
    }
}

/// Returns one sentence for each assumed size, in net order.
fn assumed_sizes(net: &Analysis, is_test_net: bool) -> Vec<String> {
    let mut sizes = Vec::from_iter(net.overrides.assumed.iter().chain(&net.targets));
    sizes.sort_by_key(|(blob, _)| **blob);
    let worded = sizes.into_iter().map(|(&blob, size)| {
        let sources = size.sources.iter().map(|source| word_source(net, source));
        format!(
            "{}{} has the shape {} ({})",
            if is_test_net { "the test net's " } else { "" },
            quoted(net.graph.versions[blob].name),
            net.shapes[blob],
            Vec::from_iter(sources).join(", ")
        )
    });
    worded.collect()
}

fn word_source(net: &Analysis, source: &SizeSource) -> String {
    let name = |id: usize| {
        quoted(
            net.graph
                .node(id)
                .layer
                .map_or("", |layer| &layer.name.value),
        )
    };
    match source {
        SizeSource::Loss(id) => format!("the shape that {} needs", name(*id)),
        SizeSource::UnknownLoss(id) => format!("to match the prediction in {}", name(*id)),
        SizeSource::ParamStr => "taken from the layer's param_str".to_owned(),
        SizeSource::LayerFields => "taken from the data layer's settings".to_owned(),
        SizeSource::RcnnDefaults => {
            "taken from R-CNN's default TRAIN.SCALES, MAX_SIZE and IMS_PER_BATCH".to_owned()
        }
        SizeSource::TrainingNet => "as in training".to_owned(),
        SizeSource::DeployNet(path) => format!("taken from {}", path.display()),
        SizeSource::Sibling(path) => format!("as in {}, which reads the same data", path.display()),
        SizeSource::StoredWeights { file, layer } => format!(
            "the smallest square that fits the weights of {} in {file}",
            quoted(layer)
        ),
        SizeSource::Trial => "a trial size".to_owned(),
        SizeSource::UsualChannels => "with the usual 3 channels".to_owned(),
    }
}

fn assumed_channels(net: &Analysis) -> Vec<String> {
    let sources = net.layers().filter(|&(id, _)| lacks_channels(net, id));
    let tops = sources.filter_map(|(_, layer)| layer.tops.first());
    tops.map(|top| format!("{} has 3 channels", quoted(&top.value)))
        .collect()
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

/// Returns the limit on the rows of a layer's output. Returns `None` if the output stays on the CPU and only metrics
/// read it.
fn needed_limit(net: &Analysis, id: usize) -> Option<Limit> {
    let plan = &net.plans[id];
    let limit = plan.facts.limit.as_deref().copied()?;
    let mut readers = net.graph.layer_readers(id);
    if plan.traffic.tops_on_host && readers.all(|reader| net.plans[reader].family == Family::Loss) {
        return None;
    }
    Some(limit)
}

fn assumed_limits(net: &Analysis) -> Vec<String> {
    /// The maximum number of entries to list. A feature pyramid net can have very many.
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

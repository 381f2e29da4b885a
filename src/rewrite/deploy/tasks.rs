//! Finds the main output among several that learn the same task, as in GoogLeNet. The others are auxiliary.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::roles::{Labels, Predictions, Scorer};
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::Operation;
use crate::caffe::model::Layer;

/// Scores that are an output of the deploy net.
#[derive(Clone)]
pub struct Head<'a> {
    /// The loss that trained these scores. It decides which activation they need.
    pub loss: Scorer<'a>,
    pub scores: Vec<VersionId>,
    /// The layer that the activation replaces, or `None` if no activation is needed.
    pub place: Option<&'a Layer<'a>>,
}

impl<'a> Head<'a> {
    pub fn of(loss: &Scorer<'a>) -> Self {
        Self {
            loss: loss.clone(),
            scores: loss.scores.clone(),
            place: Some(loss.layer),
        }
    }
}

/// A candidate output: a blob that a metric scores, or that nothing reads.
struct End<'a> {
    version: VersionId,
    metric: Option<&'a Layer<'a>>,
    classifiers: BTreeSet<NodeId>,
}

pub struct Tasks<'f, 'a> {
    net: &'f Predictions<'f, 'a>,
    /// The losses, grouped by task. The losses of a task have the same type, class count and labels.
    losses: Vec<Vec<&'f Scorer<'a>>>,
    /// The candidate outputs, starting with those that a metric scores.
    ends: Vec<End<'a>>,
}

impl<'f, 'a> Tasks<'f, 'a> {
    pub fn new(net: &'f Predictions<'f, 'a>, labels: &Labels, scorers: &'f [Scorer<'a>]) -> Self {
        let mut places = FxHashMap::default();
        let mut losses: Vec<Vec<&Scorer>> = Vec::new();
        for loss in scorers.iter().filter(|scorer| scorer.is_loss) {
            let mut place = losses.len();
            if !loss.label_names.is_empty() && !loss.is_of_one_scale {
                let classes = net.analysis.shapes[loss.scores[0]].dim(1).get();
                let task = (&*loss.layer.kind.value, classes, &loss.label_names);
                place = *places.entry(task).or_insert(place);
            }
            match losses.get_mut(place) {
                Some(rivals) => rivals.push(loss),
                None => losses.push(vec![loss]),
            }
        }

        let metrics = scorers.iter().filter(|scorer| !scorer.is_loss);
        let measured = metrics.map(|metric| (metric.scores[0], Some(metric.layer)));
        let unread = (0..net.analysis.graph.versions.len())
            .filter(|&version| net.is_unread(version))
            .filter(|&version| !labels.are_needed_for(version))
            .map(|version| (version, None));
        let ends = measured.chain(unread).map(|(version, metric)| End {
            version,
            metric,
            classifiers: heads_of(net, version),
        });
        Self {
            net,
            losses,
            ends: ends.collect(),
        }
    }

    /// Returns every score output that `--layer` can select.
    pub fn all_heads(&self) -> Vec<Head<'a>> {
        let mut heads = Vec::new();
        for losses in &self.losses {
            heads.extend(losses.iter().copied().map(Head::of));
            heads.extend(self.fusion(losses).map(|(head, _)| head));
        }
        heads
    }

    pub fn main_heads(&self, notes: &mut Vec<String>) -> Result<Vec<Head<'a>>, String> {
        let mut heads = Vec::new();
        for losses in &self.losses {
            let mut left = losses.clone();
            if let Some((head, others)) = self.fusion(losses) {
                notes.push(format!(
                    "{} merges several heads, so it is the output",
                    quoted(self.net.name(head.scores[0]))
                ));
                heads.push(head);
                left = others;
                narrow(
                    &mut left,
                    notes,
                    "the fused scores are the output",
                    |loss| self.is_measured(loss) || loss.weight() >= heaviest(losses),
                );
            } else if left.len() > 1 {
                let unmeasured = self.take_heavier_than_measured(&mut left, notes);
                self.drop_auxiliaries(&mut left, notes)?;
                left.extend(unmeasured);
            }
            heads.extend(left.into_iter().map(Head::of));
        }
        Ok(heads)
    }

    /// Returns the blobs that a metric evaluates, except predictions that a loss also uses.
    pub fn measured_alone(&self) -> Vec<VersionId> {
        let trained: FxHashSet<_> = (self.losses.iter().flatten())
            .map(|loss| heads_of(self.net, loss.scores[0]))
            .collect();
        let ends = self.ends.iter();
        ends.filter(|end| end.metric.is_some() && !trained.contains(&end.classifiers))
            .map(|end| end.version)
            .collect()
    }

    fn is_measured(&self, loss: &Scorer) -> bool {
        let classifiers = heads_of(self.net, loss.scores[0]);
        let mut ends = self.ends.iter();
        ends.any(|end| end.metric.is_some() && end.classifiers == classifiers)
    }

    /// Finds an output that merges the scores of several of these losses and has no loss itself. Returns that output
    /// and the losses that it does not merge.
    fn fusion(&self, losses: &[&'f Scorer<'a>]) -> Option<(Head<'a>, Vec<&'f Scorer<'a>>)> {
        if losses.len() < 2 || losses[0].scores.len() > 1 {
            return None;
        }
        let net = self.net;
        let own: Vec<_> = losses
            .iter()
            .map(|loss| heads_of(net, loss.scores[0]))
            .collect();
        let merged = |end: &End| -> FxHashSet<_> {
            let parts = own.iter().filter(|part| part.is_subset(&end.classifiers));
            parts.collect()
        };
        let end = self
            .ends
            .iter()
            .filter(|end| end.classifiers.len() > 1 && !own.contains(&end.classifiers))
            .filter(|end| merged(end).len() > 1)
            .min_by_key(|end| std::cmp::Reverse(merged(end).len()))?;
        let is_activated = net.analysis.last_layers(end.version).any(|id| {
            let operation = net.analysis.plans[id].operation;
            matches!(operation, Operation::Softmax | Operation::Sigmoid)
        });
        let head = Head {
            loss: losses[0].clone(),
            scores: vec![end.version],
            place: end.metric.filter(|_| !is_activated),
        };
        let parts = merged(end);
        let others = losses.iter().zip(&own);
        let others = others.filter(|(_, own)| !parts.contains(own));
        Some((head, others.map(|(loss, _)| *loss).collect()))
    }

    /// Handles a net in which one output has the largest `loss_weight` but a metric evaluates another. Both must be
    /// kept, so this moves the losses with the larger weight out of `losses` and returns them.
    fn take_heavier_than_measured(
        &self,
        losses: &mut Vec<&'f Scorer<'a>>,
        notes: &mut Vec<String>,
    ) -> Vec<&'f Scorer<'a>> {
        let most = heaviest(losses);
        let (heavy, light): (Vec<&Scorer>, Vec<&Scorer>) =
            losses.iter().partition(|loss| loss.weight() >= most);
        let has_metric = |losses: &[&Scorer]| losses.iter().any(|loss| self.is_measured(loss));
        if has_metric(&heavy) || !has_metric(&light) {
            return Vec::new();
        }
        notes.push(format!(
        "kept the head of {} because it has the largest loss_weight, although a metric scores another head. Use \
         --layer to choose between them",
        listed(heavy.iter().map(|loss| loss.layer.title()), "and")
    ));
        *losses = light;
        heavy
    }

    fn drop_auxiliaries(
        &self,
        losses: &mut Vec<&Scorer>,
        notes: &mut Vec<String>,
    ) -> Result<(), String> {
        let net = self.net;
        if losses.iter().any(|loss| self.is_measured(loss)) {
            narrow(losses, notes, "a metric scores another head", |loss| {
                self.is_measured(loss)
            });
        }

        // Also keep an output that refines the one with the largest `loss_weight`, as FlowNet's finer scales do.
        let most = heaviest(losses);
        let heavy = losses.iter().filter(|loss| loss.weight() >= most);
        let refines = net.analysis.downstream(heavy.map(|loss| loss.scores[0]));
        narrow(
            losses,
            notes,
            "another loss has a larger loss_weight",
            |loss| loss.weight() >= most || refines[loss.scores[0]],
        );

        // Keep all remaining losses unless they are classification losses. Each could be for a different scale or part.
        let is_for_classes = |loss: &&Scorer| loss.activation().is_some() && loss.scores.len() == 1;
        if !losses.iter().all(is_for_classes) {
            return Ok(());
        }
        losses.dedup_by_key(|loss| loss.scores[0]);
        let equals = |loss: &&&Scorer| loss.weight() >= most;
        let before = losses.iter().filter(equals).flat_map(|loss| {
            let producer = net.producer(loss.scores[0]);
            net.bottoms(producer).iter().copied()
        });
        let feeds_another = net.analysis.upstream(before, |_| true);
        narrow(
            losses,
            notes,
            "another head is computed from the same scores",
            |loss| !feeds_another[loss.scores[0]],
        );

        let tied: Vec<&&Scorer> = losses.iter().filter(equals).collect();
        if tied.len() < 2 {
            return Ok(());
        }
        let flags = tied.iter().map(|loss| layer_flag(net, loss.scores[0]));
        Err(format!(
            "{} have the same labels and loss_weight, and no metric shows which is the main head. Choose one with \
             {}, or repeat --layer to keep several",
            listed(tied.iter().map(|loss| loss.layer.title()), "and"),
            listed(flags, "or")
        ))
    }
}

fn heads_of(net: &Predictions, version: VersionId) -> BTreeSet<NodeId> {
    net.analysis.heads(version).collect()
}

fn heaviest(losses: &[&Scorer]) -> f32 {
    let weights = losses.iter().map(|loss| loss.weight());
    weights.fold(f32::NEG_INFINITY, f32::max)
}

/// Keeps the losses that `stays` accepts, and adds a note that lists the removed ones.
fn narrow(
    losses: &mut Vec<&Scorer>,
    notes: &mut Vec<String>,
    reason: &str,
    stays: impl Fn(&Scorer) -> bool,
) {
    let (kept, dropped): (Vec<&Scorer>, Vec<&Scorer>) = losses.iter().partition(|loss| stays(loss));
    if !dropped.is_empty() {
        notes.push(format!(
            "the deploy net has no output for {}, because {reason}. Use --layer to \
                 choose the outputs yourself",
            listed(dropped.iter().map(|loss| loss.layer.title()), "and")
        ));
    }
    *losses = kept;
}

/// Returns the `--layer` flag that makes the deploy net end in this blob.
pub fn layer_flag(net: &Predictions, version: VersionId) -> String {
    let graph = &net.analysis.graph;
    let writer = graph.writer(version).and_then(|id| graph.node(id).layer);
    let name = writer.map_or("", |layer| &layer.name.value);
    let is_plain = |character: char| character.is_alphanumeric() || "_-./".contains(character);
    match name {
        "" => format!("--layer {}", net.name(version)),
        _ if name.chars().all(is_plain) => format!("--layer {name}"),
        _ => format!("--layer {}", quoted(name)),
    }
}

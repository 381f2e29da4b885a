//! The report of `memory`, which shows a run's GPU memory.

mod breakdown;
mod image_sizes;
mod json;
mod verdict;

use std::io::{self, Write};

use super::{PageFormat, Terminal, write_json};
use crate::analysis::memory::{
    Budget, Cure, Estimate, Fit, Job, Kind, Platform, Verdict, largest_batch,
};
use crate::base::wording::bytes;
use crate::project::Model;
use image_sizes::BySize;

pub struct Page<'a> {
    pub job: Job<'a>,
    pub estimate: Estimate,
    pub budget: Option<Budget>,
    pub fit: Option<Fit>,
    /// The changes that make the run fit in GPU memory. `None` if it already fits, or if the GPU's memory is unknown.
    pub cure: Option<Cure<'a>>,
    pub by_size: BySize,
}

impl<'a> Page<'a> {
    /// Returns None if the model runs no net.
    pub fn of(model: &Model<'a>) -> Option<Self> {
        let job = model.job()?.with_usual_data();
        let estimate = job.estimate();
        let budget = model.budget();
        let fit = budget
            .as_ref()
            .filter(|_| !estimate.is_lower_bound())
            .and_then(|budget| largest_batch(&job, &estimate, 0, budget));
        let cure = budget
            .as_ref()
            .filter(|budget| budget.verdict(&estimate).needs_a_cure())
            .map(|budget| model.cure(&job, &estimate, budget));
        Some(Self {
            by_size: BySize::of(&job, &estimate, budget.as_ref()),
            job,
            estimate,
            budget,
            fit,
            cure,
        })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        Some(self.budget.as_ref()?.verdict(&self.estimate))
    }

    /// Returns the memory that the run leaves free, or `None` if the run does not fit or its size
    /// is unknown.
    pub fn spare(&self) -> Option<u64> {
        let has_room = matches!(self.verdict()?, Verdict::Fits | Verdict::MayFit);
        Some(self.budget.as_ref()?.spare(&self.estimate)).filter(|_| has_room)
    }

    pub fn write(
        &self,
        out: &mut dyn Write,
        format: PageFormat,
        terminal: Terminal,
    ) -> io::Result<()> {
        match format {
            PageFormat::Json => write_json(out, &self.as_json()),
            PageFormat::Pretty => {
                self.write_verdict(out, terminal)?;
                self.write_image_sizes(out)?;
                self.write_breakdown(out, terminal)
            }
        }
    }

    /// Returns the non-empty parts of the total, each as (name, bytes).
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        Kind::ALL
            .map(|kind| (kind.name(), self.estimate.ledger.of_kind(kind)))
            .into_iter()
            .chain([("overhead", self.estimate.overhead.total())])
            .filter(|(_, held)| *held > 0)
    }
}

/// Returns (name, type, bytes, whether all sizes are known) for each layer of one net. The memory of a Split layer that
/// Caffe inserts is added to the layer whose top it splits.
pub(super) fn held_by_layer<'j>(
    job: &'j Job,
    estimate: &Estimate,
    net: usize,
) -> Vec<(&'j str, &'j str, u64, bool)> {
    let graph = &job.nets[net].graph;
    let ledger = &estimate.ledger;
    let mut layers: Vec<(&str, &str, u64, bool)> = Vec::new();
    for id in graph.node_ids() {
        if let Some(layer) = graph.node(id).layer {
            layers.push((&layer.name.value, &layer.kind.value, 0, true));
        }
        if let Some((_, _, held, is_known)) = layers.last_mut() {
            *held = held.saturating_add(ledger.by_node[net][id]);
            *is_known &= !ledger.unknown.contains(&(net, id));
        }
    }
    layers
}

/// Returns a clause such as ", or 9 GiB under a current toolkit (RTX 3090 with CUDA 11.1)", or an
/// empty string for `None`.
pub(super) fn or_current(current: Option<(Platform, u64)>) -> String {
    current.map_or_else(String::new, |(platform, total)| {
        format!(", or {} under a current toolkit ({platform})", bytes(total))
    })
}

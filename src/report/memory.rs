//! The page on a run's GPU memory.

use std::io::{self, Write};

use serde_json::json;

use super::{PageFormat, Terminal, inert, table, write_json};
use crate::analysis::memory::{
    Budget, Estimate, Fit, Job, Kind, Mode, Platform, fitting_batches, largest_batch, savings,
};
use crate::base::wording::{bytes, listed};

const BAR_WIDTH: u64 = 40;
const HEAVIEST: usize = 10;

pub struct Page<'a> {
    job: &'a Job<'a>,
    pub estimate: Estimate,
    pub budget: Option<Budget>,
    pub fit: Option<Fit>,
}

pub fn write(
    out: &mut dyn Write,
    job: &Job,
    budget: Option<Budget>,
    format: PageFormat,
    terminal: Terminal,
) -> io::Result<()> {
    let page = Page::new(job, budget);
    match format {
        PageFormat::Json => write_json(out, &page.as_json()),
        PageFormat::Pretty => page.write_pretty(out, terminal),
    }
}

/// The name and type of each layer of one of the job's nets, what it holds, and whether that is all.
/// A Split's share goes to the layer whose top it splits.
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

/// ", or 9 GiB under a current toolkit (RTX 3090 with CUDA 11.1)", or nothing.
pub(super) fn or_current(current: Option<(Platform, u64)>) -> String {
    current.map_or_else(String::new, |(platform, total)| {
        format!(", or {} under a current toolkit ({platform})", bytes(total))
    })
}

impl<'a> Page<'a> {
    pub fn new(job: &'a Job<'a>, budget: Option<Budget>) -> Self {
        let estimate = job.estimate();
        let fit = match &budget {
            Some(budget) if !estimate.is_lower_bound() => largest_batch(job, &estimate, 0, budget),
            _ => None,
        };
        Self {
            job,
            estimate,
            budget,
            fit,
        }
    }

    pub fn write_pretty(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        self.verdict(out, terminal)?;
        self.bars(out, terminal)?;
        self.advice(out)
    }

    /// What the total is made of, without the parts that are empty.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        Kind::ALL
            .map(|kind| (kind.name(), self.estimate.ledger.of_kind(kind)))
            .into_iter()
            .chain([("overhead", self.estimate.overhead.total())])
            .filter(|(_, held)| *held > 0)
    }

    fn current_total(&self) -> Option<(Platform, u64)> {
        self.job.current_total(&self.estimate)
    }

    fn platform(&self, out: &mut dyn Write) -> io::Result<()> {
        let platform = self.job.platform;
        match self.current_total() {
            Some((current, total)) => writeln!(
                out,
                "That is under an older toolkit ({platform}); under a current one ({current}) it \
                 is {}. Name your card with --gpu.",
                bytes(total)
            ),
            None if platform.is_assumed => writeln!(
                out,
                "The overhead is for an assumed card: {platform}. Name yours with --gpu."
            ),
            None => writeln!(
                out,
                "The overhead is for this card and toolkit: {platform}."
            ),
        }
    }

    fn batch_that_fits(&self, out: &mut dyn Write, budget: &Budget) -> io::Result<()> {
        let Some(fit) = self.fit else { return Ok(()) };
        if fit.is_fixed {
            return writeln!(
                out,
                "The batch size is tied to {}, and cannot change alone.",
                fit.tie()
            );
        }
        if let Some(largest) = fit.largest {
            return writeln!(
                out,
                "The largest batch that fits is {largest} ({}).",
                self.job.platform
            );
        }
        match fitting_batches(self.job, budget).as_deref() {
            Some([training, tests @ ..]) => writeln!(
                out,
                "Batch size {training} fits with a test batch size {} ({}).",
                listed(tests, "and"),
                self.job.platform
            ),
            _ => writeln!(out, "Even batch size {} does not fit.", fit.step),
        }
    }

    /// The batch that fits once the depthwise convolutions are taken from cuDNN.
    fn depthwise_cure(&self, out: &mut dyn Write, budget: &Budget) -> io::Result<()> {
        let Some((fit, lighter)) = self.fit.zip(self.job.without_depthwise_cudnn()) else {
            return Ok(());
        };
        let then =
            largest_batch(&lighter, &lighter.estimate(), 0, budget).and_then(|fit| fit.largest);
        match then {
            Some(largest) if then > fit.largest => writeln!(
                out,
                "With engine: CAFFE in the depthwise convolutions, the largest batch that fits is {largest}."
            ),
            _ => Ok(()),
        }
    }

    fn as_json(&self) -> serde_json::Value {
        let job = self.job;
        let estimate = &self.estimate;
        let exact = |bytes: u64| (!estimate.is_lower_bound()).then_some(bytes);
        let by_kind: serde_json::Map<_, _> = Kind::ALL
            .iter()
            .map(|&kind| {
                (
                    kind.name().replace(' ', "_"),
                    json!(exact(estimate.ledger.of_kind(kind))),
                )
            })
            .collect();
        let layers =
            held_by_layer(job, estimate, 0)
                .into_iter()
                .map(|(name, kind, bytes, is_known)| {
                    json!({
                        "name": name,
                        "type": kind,
                        "bytes": is_known.then_some(bytes),
                    })
                });
        json!({
            "mode": job.mode,
            "engine": job.nets[0].overrides.engine.unwrap_or(crate::caffe::layers::Engine::Cudnn),
            "caffe": job.nets[0].fork().explain(),
            "batch_size": job.nets[0].batch.map(|batch| batch.size),
            "buffers_bytes": exact(estimate.buffers()),
            "overhead_bytes": estimate.overhead.total(),
            "total_bytes": exact(estimate.total()),
            "gpu": job.platform.card.title,
            "gpu_is_assumed": job.platform.is_assumed,
            "cuda": job.platform.cuda.to_string(),
            "current_toolkit_total_bytes": self.current_total().and_then(|(_, total)| exact(total)),
            "current_toolkit": self.current_total().map(|(platform, _)| platform.to_string()),
            "lower_bound_bytes": estimate.is_lower_bound().then_some(estimate.buffers()),
            "missing": job.missing(estimate),
            "budget_bytes": self.budget.as_ref().map(|budget| budget.size),
            "reserved_bytes": self.budget.as_ref().map(|budget| budget.reserved),
            "max_batch_size": self.fit.map(|fit| fit.largest.unwrap_or(0)),
            "by_kind": by_kind,
            "layers": layers.collect::<Vec<_>>(),
            "assumptions": job.assumptions(),
            "savings": savings(job, estimate),
        })
    }

    fn verdict(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        let job = self.job;
        let estimate = &self.estimate;
        let activity = if job.mode == Mode::Train {
            "Training"
        } else {
            "Inference"
        };
        let batch = job.nets[0]
            .batch
            .map(|batch| format!(" at batch size {}", batch.size))
            .unwrap_or_default();
        let bound = estimate.nearness();
        let total = terminal.paint("1", &bytes(estimate.total()));
        let buffers = bytes(estimate.buffers());
        writeln!(
            out,
            "{activity}{batch} needs {bound} {total}: {buffers} of buffers, and an estimated {} \
             of overhead.",
            bytes(estimate.overhead.total())
        )?;
        self.platform(out)?;
        let Some(budget) = &self.budget else {
            return writeln!(
                out,
                "To see the largest batch that fits, add --gpu NAME, --vram 8GiB or --vram auto."
            );
        };
        let room = match budget.reserved {
            0 => format!("the card's {}", bytes(budget.size)),
            held => format!(
                "the {} that the driver and other processes leave (they hold {} of {})",
                bytes(budget.free()),
                bytes(held),
                bytes(budget.size)
            ),
        };
        match budget.story(estimate).last() {
            Some(moment) if !budget.holds(estimate) => writeln!(
                out,
                "That {} {room}: the run would die in its {}.",
                terminal.paint("1;31", "exceeds"),
                moment.name()
            )?,
            _ if self
                .current_total()
                .is_some_and(|(_, total)| total > budget.free()) =>
            {
                writeln!(
                    out,
                    "Under the current toolkit that {} {room}, so the verdict depends on your card.",
                    terminal.paint("1;33", "exceeds")
                )?
            }
            _ if estimate.is_lower_bound() => writeln!(
                out,
                "Whether it fits in {room} depends on the sizes that are missing."
            )?,
            _ => writeln!(out, "That {} in {room}.", terminal.paint("1;32", "fits"))?,
        }
        if let Some(other_size) = budget.other_size(estimate) {
            writeln!(out, "{other_size}")?;
        }
        if let Some(holders) = budget
            .holders
            .as_ref()
            .filter(|holders| !holders.is_empty())
        {
            writeln!(out, "On the card now: {}.", inert(&listed(holders, "and")))?;
        }
        self.batch_that_fits(out, budget)?;
        self.depthwise_cure(out, budget)
    }

    fn bars(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        let overhead = self.estimate.overhead;
        let largest = self.parts().map(|(_, bytes)| bytes).max().unwrap_or(1);
        writeln!(out)?;
        for (name, held) in self.parts() {
            let length =
                (u128::from(held) * u128::from(BAR_WIDTH)).div_ceil(largest.into()) as usize;
            writeln!(
                out,
                "  {name:<14}{:>10}  {}",
                bytes(held),
                terminal.paint("36", &"█".repeat(length))
            )?;
        }
        let parts = [
            ("the CUDA context", overhead.context),
            ("cuDNN's handles", overhead.handles),
            ("its workspaces", overhead.workspaces),
            ("rounding", overhead.rounding),
        ];
        let parts = parts
            .into_iter()
            .filter(|(_, held)| *held > 0)
            .map(|(name, held)| format!("{name} {}", bytes(held)));
        writeln!(
            out,
            "\nThe overhead is {}.\n\nThe heaviest layers:",
            listed(parts, "and")
        )?;
        let mut layers = held_by_layer(self.job, &self.estimate, 0);
        layers.sort_by_key(|&(_, _, held, _)| std::cmp::Reverse(held));
        let heaviest = layers
            .into_iter()
            .take(HEAVIEST)
            .filter(|(_, _, held, _)| *held > 0);
        let rows: Vec<_> = heaviest
            .map(|(name, kind, held, is_known)| {
                [
                    name.to_owned(),
                    kind.to_owned(),
                    format!("{}{}", if is_known { "" } else { "≥ " }, bytes(held)),
                ]
            })
            .collect();
        table::write(out, "  ", &rows, 2)
    }

    fn advice(&self, out: &mut dyn Write) -> io::Result<()> {
        let savings = savings(self.job, &self.estimate);
        if !savings.is_empty() {
            writeln!(out, "\nWhat would save most:")?;
            for saving in &savings {
                writeln!(
                    out,
                    "  {:>10}  {}",
                    bytes(saving.bytes),
                    inert(&saving.change)
                )?;
            }
        }
        writeln!(
            out,
            "\nThe net is read for {}.",
            inert(&self.job.nets[0].fork().explain())
        )?;
        let assumptions = self.job.assumptions();
        if !assumptions.is_empty() {
            writeln!(
                out,
                "\nThis assumes that {}.",
                inert(&listed(assumptions, "and"))
            )?;
        }
        match self.job.missing(&self.estimate)[..] {
            _ if !self.estimate.is_lower_bound() => Ok(()),
            [] => writeln!(
                out,
                "\nEvery figure is a lower bound: some layers are of unknown types, or have \
                 faults that `caffelint check` shows."
            ),
            ref flags => {
                writeln!(
                    out,
                    "\nEvery figure is a lower bound. Add {} with the real sizes.",
                    inert(&flags.join(" "))
                )
            }
        }
    }
}

//! The lower part of the memory report: where the memory goes, how to save some, and what the
//! estimate assumes.

use std::io::{self, Write};

use super::{Page, held_by_layer};
use crate::analysis::memory::savings;
use crate::base::wording::{bytes, listed, that_clauses};
use crate::report::{Terminal, inert, table};

const BAR_WIDTH: u64 = 40;
const HEAVIEST: usize = 10;

impl Page<'_> {
    pub(super) fn write_breakdown(
        &self,
        out: &mut dyn Write,
        terminal: Terminal,
    ) -> io::Result<()> {
        self.bars(out, terminal)?;
        self.advice(out)
    }

    /// Returns the layers that use the most memory, each as (name, type, bytes including cuDNN's
    /// share, whether all its sizes are known).
    pub fn heaviest_layers(&self) -> Vec<(&str, &str, u64, bool)> {
        let net = &self.job.nets[0];
        let mut layers = held_by_layer(&self.job, &self.estimate, 0);
        for ((id, _), (_, _, held, _)) in net.layers().zip(&mut layers) {
            *held = held.saturating_add(self.job.cudnn_share(&net.plans[id]));
        }
        layers.retain(|&(_, _, held, _)| held > 0);
        layers.sort_by_key(|&(_, _, held, _)| std::cmp::Reverse(held));
        layers.truncate(HEAVIEST);
        layers
    }

    pub fn overhead_remarks(&self) -> Vec<String> {
        let parts = self
            .estimate
            .overhead
            .parts()
            .into_iter()
            .filter(|(_, held)| *held > 0)
            .map(|(name, held)| format!("{} for {name}", bytes(held)));
        let mut remarks = vec![format!("The overhead is {}.", listed(parts, "and"))];
        remarks.extend(self.job.unlimited_total(&self.estimate).map(|unlimited| {
            format!(
                "The total assumes Caffe's 8 MiB limit on each cuDNN workspace. A build for cuDNN 8 or later \
                 that lifts the limit, such as OpenPose's, can need up to about {}.",
                bytes(unlimited)
            )
        }));
        remarks
    }

    fn fork_remark(&self) -> String {
        format!("The estimate is for {}.", self.job.nets[0].fork().explain())
    }

    pub fn assumption_remarks(&self) -> Vec<String> {
        let mut remarks = vec![self.fork_remark()];
        let assumptions = self.job.assumptions();
        if !assumptions.is_empty() {
            remarks.push(format!(
                "The estimate assumes {}.",
                that_clauses(assumptions)
            ));
        }
        remarks
    }

    fn bars(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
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
        writeln!(out, "\n{}", self.overhead_remarks().join("\n"))?;
        writeln!(out, "\nThe heaviest layers:")?;
        let rows: Vec<_> = self
            .heaviest_layers()
            .into_iter()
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
        let savings = savings(&self.job, &self.estimate);
        if !savings.is_empty() {
            writeln!(out, "\nChanges that would save the most memory:")?;
            for saving in &savings {
                writeln!(
                    out,
                    "  {:>10}  {}",
                    bytes(saving.bytes),
                    inert(&saving.change)
                )?;
            }
        }
        writeln!(out, "\n{}", inert(&self.fork_remark()))?;
        let assumptions = self.job.assumptions();
        if !assumptions.is_empty() {
            writeln!(out, "It assumes that:")?;
        }
        for assumption in &assumptions {
            writeln!(out, "  - {}", inert(assumption))?;
        }
        match self.job.missing(&self.estimate)[..] {
            _ if !self.estimate.is_lower_bound() => Ok(()),
            [] => writeln!(
                out,
                "\nThe total and its parts are lower bounds: some layers are of unknown types, or have \
                 faults that `caffelint check` shows."
            ),
            ref flags => {
                writeln!(
                    out,
                    "\nThe total and its parts are lower bounds. Add {} with the real sizes.",
                    inert(&flags.join(" "))
                )
            }
        }
    }
}

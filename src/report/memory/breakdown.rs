//! Where the memory goes, what would save most of it, and what the estimate assumes.

use std::io::{self, Write};

use super::{Page, held_by_layer};
use crate::analysis::memory::savings;
use crate::base::wording::{bytes, listed};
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
        let parts = overhead
            .parts()
            .into_iter()
            .filter(|(_, held)| *held > 0)
            .map(|(name, held)| format!("{} for {name}", bytes(held)));
        writeln!(out, "\nThe overhead is {}.", listed(parts, "and"))?;
        if let Some(unlimited) = self.job.unlimited_total(&self.estimate) {
            writeln!(
                out,
                "The total assumes Caffe's 8 MiB limit on each cuDNN workspace. A build for cuDNN 8 or later \
                 that lifts the limit, such as OpenPose's, can need up to about {}.",
                bytes(unlimited)
            )?;
        }
        writeln!(out, "\nThe heaviest layers:")?;
        let mut layers = held_by_layer(&self.job, &self.estimate, 0);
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
        let savings = savings(&self.job, &self.estimate);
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

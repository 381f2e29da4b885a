//! The top of the memory report: the total, whether it fits on the GPU, and what to change if it does not.

use std::io::{self, Write};

use super::Page;
use crate::analysis::memory::{Budget, Cure, Risk, Verdict, index_overflow};
use crate::base::wording::{bytes, listed, quoted};
use crate::report::{Terminal, inert};

impl Page<'_> {
    pub(super) fn write_verdict(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        writeln!(out, "{}", self.total(terminal))?;
        writeln!(out, "{}", self.platform())?;
        if let Some(warning) = self.crash() {
            writeln!(out, "{}", terminal.paint("1;33", &inert(&warning)))?;
        }
        let Some(budget) = &self.budget else {
            return writeln!(
                out,
                "To see what fits your card, add --gpu NAME, --vram 8GiB or --vram auto."
            );
        };
        writeln!(out, "{}", self.against(budget, terminal))?;
        let holders = budget
            .holders
            .as_ref()
            .filter(|holders| !holders.is_empty());
        let remarks = [
            budget.other_size(&self.estimate),
            holders.map(|holders| format!("On the card now: {}.", listed(holders, "and"))),
            self.largest_batch(),
        ];
        for remark in remarks.into_iter().flatten() {
            writeln!(out, "{}", inert(&remark))?;
        }
        let Some(cure) = &self.cure else {
            return Ok(());
        };
        writeln!(out, "\nTo make the run fit:")?;
        for (number, step) in (1..).zip(cure.sentences()) {
            writeln!(out, "  {number}. {}", inert(&step))?;
        }
        let flags = cure
            .flag_advice()
            .map_or_else(String::new, |advice| format!(" {advice}"));
        writeln!(out, "  {}{flags}", inert(&cure.conclusion()))
    }

    /// Returns a warning if a blob is too large for Caffe's GPU kernels, however much memory the
    /// card has.
    pub fn crash(&self) -> Option<String> {
        self.job.nets.iter().find_map(|net| {
            let overflow = index_overflow(net)?;
            Some(format!(
                "The blob {} has more than 2^30 values, which {} Caffe's GPU kernels. \
                     `caffelint check` shows the layer (blob-too-large-for-gpu).",
                quoted(net.graph.versions[overflow.blob].name),
                if overflow.risk == Risk::Crashes {
                    "crashes"
                } else {
                    "can crash"
                }
            ))
        })
    }

    fn total(&self, terminal: Terminal) -> String {
        let Self { job, estimate, .. } = self;
        let mut run = job.describe();
        run[..1].make_ascii_uppercase();
        format!(
            "{run} needs {} {}: {} of buffers, and an estimated {} of overhead.",
            estimate.nearness(),
            terminal.paint("1", &bytes(estimate.total())),
            bytes(estimate.buffers()),
            bytes(estimate.overhead.total())
        )
    }

    fn platform(&self) -> String {
        let platform = self.job.platform;
        match self.estimate.current_total() {
            Some((current, total)) => format!(
                "This figure assumes an older toolkit ({platform}). With a current toolkit ({current}), the run needs {}. \
                 Name your card with --gpu.",
                bytes(total)
            ),
            None if platform.is_assumed => {
                format!("The overhead is for an assumed card: {platform}. Name yours with --gpu.")
            }
            None if self.estimate.overhead.has_guesses => {
                format!(
                    "The overhead is what CUDA and its libraries use on the card ({platform}). Some parts of \
                     the overhead are guesses."
                )
            }
            None => {
                format!("The overhead is what CUDA and its libraries use on the card ({platform}).")
            }
        }
    }

    fn against(&self, budget: &Budget, terminal: Terminal) -> String {
        let estimate = &self.estimate;
        let room = match budget.reserved {
            0 => format!("the card's {}", bytes(budget.size)),
            held => format!(
                "the {} that the driver and other processes leave (they hold {} of {})",
                bytes(budget.free()),
                bytes(held),
                bytes(budget.size)
            ),
        };
        let spare = bytes(budget.spare(estimate));
        match budget.verdict(estimate) {
            Verdict::Fits => format!(
                "That {} in {room}, with {spare} to spare.",
                terminal.paint("1;32", "fits")
            ),
            Verdict::MayFit => format!(
                "That {} in {room}. It leaves only {spare} to spare, and the estimate \
                     may be up to {} too low.",
                terminal.paint("1;33", "may fit"),
                bytes(estimate.margin())
            ),
            Verdict::Unknown if self.by_size.never_fits() => {
                format!("The run does not fit safely in {room} at any image size.")
            }
            Verdict::Unknown => format!("Whether it fits in {room} depends on the unknown sizes."),
            Verdict::DependsOnToolkit => format!(
                "With the current toolkit, that {} {room}, so the verdict depends on your card.",
                terminal.paint("1;33", "exceeds")
            ),
            Verdict::Exceeds => format!(
                "That {} {room}: Caffe would run out of memory {}.",
                terminal.paint("1;31", "exceeds"),
                budget
                    .story(estimate)
                    .last()
                    .map_or("during the run", |moment| moment.when())
            ),
        }
    }

    /// Returns a sentence about the largest batch that fits. Returns `None` if lowering the batch size is not enough,
    /// because the report then lists all needed changes separately.
    fn largest_batch(&self) -> Option<String> {
        let fit = self.fit?;
        if fit.is_fixed {
            let sentence = format!(
                "The batch size cannot change alone, because it must match {}.",
                fit.tie()
            );
            return self.cure.is_none().then_some(sentence);
        }
        let has_other_steps = |cure: &Cure| {
            cure.steps.len()
                > cure
                    .batch_changes()
                    .filter(|change| change.net == 0)
                    .count()
        };
        let start = if self.cure.as_ref().is_some_and(has_other_steps) {
            "With no other change, the"
        } else {
            "The"
        };
        let platform = match self.job.platform.current_alternative() {
            Some(_) => "with either toolkit".to_owned(),
            None => self.job.platform.to_string(),
        };
        Some(format!(
            "{start} largest batch that fits is {} ({platform}).",
            fit.largest?
        ))
    }
}

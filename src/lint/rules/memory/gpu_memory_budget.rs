use super::budget_fix;
use crate::analysis::memory::{Budget, Cure, Estimate, Job, Moment, Outcome, Verdict};
use crate::base::fault::Fault;
use crate::base::help::Help;
use crate::base::wording::bytes;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "gpu-memory-budget",
    category: Category::Memory,
    severity: Severity::Error,
    summary: "A run that does not fit the GPU's memory.",
    explanation: "This rule checks that a run fits in the GPU's memory. Name the card with --gpu, \
                  or give its memory size with --vram. Use --reserved to subtract the memory that \
                  other processes use. You can also set these in caffelint.toml. If you name no \
                  card, the run must fit with both an older and a current CUDA toolkit. The \
                  finding is an error if Caffe's own buffers do not fit. It is a warning if the \
                  result depends on an estimate or an assumption, or if the spare memory is less \
                  than the estimate's margin of error. Caffe allocates a buffer when it first uses \
                  it, so a run can pass its first test and then run out of memory in its first \
                  backward pass. `caffelint memory` shows what uses the memory.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [512, 3, 512, 512] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [128, 3, 512, 512] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
    )
    .with_flags("--gpu gtx960-2gb"),
    needs: Some(Extra::Budget),
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    if model.solver.is_some_and(Solver::runs_on_cpu) {
        return Ok(());
    }
    let budget = model.budget().ok_or(Cause::NoCard)?;
    let Some(job) = model.job().map(|job| job.with_usual_data()) else {
        return Ok(());
    };
    let estimate = job.estimate();
    let verdict = budget.verdict(&estimate);
    if verdict.needs_a_cure() {
        let cure = model.cure(&job, &estimate, &budget);
        let run = Run {
            job: &job,
            estimate: &estimate,
            budget: &budget,
        };
        let (net, mut finding) = run.finding(verdict, &cure);
        let changes_a_batch = finding.fix.is_some() && cure.batch_changes().next().is_some();
        if changes_a_batch && let Some(solver) = model.hidden_solver() {
            finding.fix = None;
            finding = finding.note(format!(
                "There is no automatic fix, because {} also uses this net and is \
                 excluded or ignored.",
                solver.display()
            ));
        }
        findings.push_in(job.nets[net].net.block.document, finding);
    } else if verdict == Verdict::Unknown && is_free_of_faults(&job) {
        if let Some(finding) = super::smallest_image::finding(&job, &budget) {
            findings.push_in(job.nets[0].net.block.document, finding);
        }
        let wanted = job.nets.iter().find_map(|net| net.first_wanted_shape());
        return Err(Cause::UnknownMemory {
            at_least: estimate.total(),
            wanted,
        }
        .into());
    }
    Ok(())
}

/// Whether the nets have no error that aborts Caffe. Another rule reports these errors, and they leave some shapes unknown.
fn is_free_of_faults(job: &Job) -> bool {
    job.nets.iter().all(|net| {
        net.abort_count() == 0 && !net.net.block.document.faults.iter().any(Fault::aborts)
    })
}

/// A run that does not fit in GPU memory, or may not fit.
struct Run<'r, 'a> {
    job: &'r Job<'a>,
    estimate: &'r Estimate,
    budget: &'r Budget,
}

impl<'a> Run<'_, 'a> {
    /// Returns the index of the net to report in, and the finding. The finding points at the first batch size to
    /// change.
    fn finding(&self, verdict: Verdict, cure: &Cure<'a>) -> (usize, Finding) {
        let Self {
            job,
            estimate,
            budget,
        } = *self;
        let index = cure.batch_changes().next().map_or(0, |change| change.net);
        let net = &job.nets[index];
        let span = net
            .batch
            .map_or(net.net.block.head(), |batch| batch.written.span);
        let is_certain = self.is_certain();
        let message = self.message(verdict, cure, is_certain);
        let (flags, remedy) = self.flag_advice(cure);
        let mut finding = Finding {
            help: self.help(verdict, cure, is_certain),
            ..Finding::new(span, message)
        }
        .on_command_line(&flags.join(" "), remedy)
        .severity(if is_certain {
            Severity::Error
        } else {
            Severity::Warning
        });
        let total = match verdict {
            Verdict::DependsOnToolkit => {
                finding = finding.detail("current-toolkit");
                estimate.largest_total()
            }
            _ => estimate.total(),
        };
        finding.excess_bytes = Some(total.saturating_sub(budget.free()));
        if cure.is_complete() {
            let fits = if estimate.is_lower_bound() {
                "may fit"
            } else {
                "fits"
            };
            finding = finding
                .label(format!("{fits} with {}", cure.summary()))
                .fix(budget_fix::fix(job, cure));
        }
        (index, finding)
    }

    fn message(&self, verdict: Verdict, cure: &Cure, is_certain: bool) -> String {
        let Self {
            job,
            estimate,
            budget,
        } = *self;
        let mut run = job.describe();
        if let Some(test) = cure.batch_changes().find(|change| change.net > 0) {
            run += &format!(", with tests at batch size {},", test.from);
        }
        let amount = |total| format!("{} {}", estimate.nearness(), bytes(total));
        let own = format!("{} {}", amount(estimate.total()), job.platform.caption());
        let need = match estimate.current_total() {
            Some((current, total)) if verdict != Verdict::Exceeds => {
                format!(
                    "{run} needs {} with a current toolkit ({current}) or {own}",
                    amount(total)
                )
            }
            _ => format!("{run} needs {own}"),
        };
        let shortfall = shortfall(&need, budget);
        match verdict {
            Verdict::Exceeds => format!(
                "{shortfall}, so {}",
                story(&budget.story(estimate), is_certain)
            ),
            Verdict::MayFit => format!(
                "{shortfall}; the real need can be as high as {}, so Caffe may run out of memory",
                bytes(estimate.safe_total())
            ),
            _ => format!("{shortfall}, so it fits only with the older toolkit"),
        }
    }

    fn help(&self, verdict: Verdict, cure: &Cure, is_certain: bool) -> Help {
        let Self {
            job,
            estimate,
            budget,
        } = *self;
        let mut help = cure.help();
        if let Some(freeing) = self.freeing_the_card() {
            help.advice = format!("{freeing} {}", help.advice);
        }
        let fails_in_test = budget.story(estimate).last() == Some(&Moment::Test);
        let changes_test_net = Vec::from_iter(cure.batch_changes().map(|change| change.net > 0));
        // Explain why it helps to change the batch of a net that is not the one that fails.
        if verdict == Verdict::Exceeds && changes_test_net == [!fails_in_test] {
            help.notes.push(
                "The training net and the test net use GPU memory at the same time.".to_owned(),
            );
        }
        if !is_certain && estimate.buffers() > self.stated_free() {
            let assumed = job.assumptions();
            help.notes.extend(
                assumed
                    .first()
                    .map(|first| format!("The estimate assumes that {first}.")),
            );
        }
        help
    }

    /// Returns the help sentences that mention command-line flags, and the setting that they ask the user for.
    fn flag_advice(&self, cure: &Cure) -> (Vec<String>, Option<Remedy>) {
        let mut sentences = Vec::from_iter(self.size_as_sold());
        sentences.extend(self.budget.other_size(self.estimate));
        if self.job.platform.is_assumed && cure.is_complete() {
            sentences.push("Name your card with --gpu for a closer estimate.".to_owned());
        }
        let remedy = match cure.outcome {
            Outcome::UnknownSizes => self
                .job
                .nets
                .iter()
                .find_map(|net| net.first_wanted_shape())
                .map(Remedy::GiveShape),
            Outcome::FitsOlderToolkit { .. } => Some(Remedy::NameCard),
            _ => (!sentences.is_empty()).then_some(Remedy::NameCard),
        };
        sentences.extend(cure.flag_advice().map(str::to_owned));
        (sentences, remedy)
    }

    /// The most GPU memory that can be free according to the user's settings. Ignores what `nvidia-smi` reports as free now.
    fn stated_free(&self) -> u64 {
        let size = self.budget.largest_size();
        if self.budget.holders.is_some() {
            size
        } else {
            size.saturating_sub(self.budget.reserved)
        }
    }

    /// Whether running out of memory is certain: Caffe's buffers alone exceed the budget, and the result does not depend on
    /// estimated overhead, assumed values or the memory that is free right now.
    fn is_certain(&self) -> bool {
        let exceeds = |estimate: &Estimate| estimate.buffers() > self.stated_free();
        exceeds(self.estimate)
            && self
                .job
                .without_assumptions()
                .is_none_or(|certain| exceeds(&certain.estimate()))
    }

    /// Returns advice if the buffers would fit when the given size in GB is read as GiB.
    fn size_as_sold(&self) -> Option<String> {
        let size = self.budget.size_as_sold?;
        if self.estimate.buffers() > size.saturating_sub(self.budget.reserved) {
            return None;
        }
        let number = self.budget.size as f64 / 1e9;
        Some(format!(
            "A card that is sold as {number} GB really has {number} GiB, so for such \
                 a card pass --vram {number}GiB."
        ))
    }

    fn freeing_the_card(&self) -> Option<String> {
        let holders = match &self.budget.holders {
            Some(holders) if !holders.is_empty() => listed(holders, "and"),
            _ if self.budget.is_mostly_taken() => "the other processes".to_owned(),
            _ => return None,
        };
        let whole = Budget {
            reserved: 0,
            ..self.budget.clone()
        };
        let outcome = match whole.verdict(self.estimate) {
            Verdict::Fits => "after which the run fits without other changes",
            Verdict::Exceeds => "although that alone is not enough",
            _ => "after which the run may fit without other changes",
        };
        Some(format!("Free the card by stopping {holders}, {outcome}."))
    }
}

fn shortfall(need: &str, budget: &Budget) -> String {
    let card = bytes(budget.size);
    if budget.reserved == 0 {
        format!("{need}, and the card has {card}")
    } else if budget.is_mostly_taken() {
        let reserved = bytes(budget.reserved);
        format!("{need}, but other processes hold {reserved} of the card's {card}")
    } else {
        let free = bytes(budget.free());
        format!("{need}, and {free} of the card's {card} are free")
    }
}

/// Describes when Caffe runs out of memory, as a clause for the message.
fn story(moments: &[Moment], is_certain: bool) -> String {
    let will = if is_certain { "will" } else { "will probably" };
    let last = moments.last().copied().unwrap_or(Moment::Setup);
    let first = if last != Moment::Test && moments.contains(&Moment::Test) {
        "complete its first test, and then "
    } else {
        ""
    };
    format!("Caffe {will} {first}run out of memory {}", last.when())
}

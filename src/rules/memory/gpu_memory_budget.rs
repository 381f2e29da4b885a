use crate::memory::{Budget, Estimate, Fit, Job, Mode, Moment, largest_batch};
use crate::rules::prelude::*;
use crate::wording::bytes;

pub static RULE: Rule = Rule {
    name: "gpu-memory-budget",
    category: Category::Memory,
    severity: Severity::Error,
    summary: "A run that does not fit the GPU's memory.",
    explanation: "Needs a budget: --vram, or vram in caffelint.toml. It is an error if Caffe's own buffers and --reserved \
        exceed it, and a warning if it takes the estimated overhead, an assumption or a live reading to do so. Caffe \
        allocates a buffer when it is first used, so a run can pass its first test and die in its first backward \
        pass. `caffelint memory` shows where the memory goes.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [512, 3, 512, 512] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [128, 3, 512, 512] } } }
layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
    )
    .with_flags("--vram 2GiB"),
    check: Check::Given(Extra::Budget, &Check::Model(check)),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    let Some(budget) = model.settings.model.vram.and_then(|_| model.budget()) else {
        return;
    };
    let Some(job) = model
        .job()
        .filter(|job| !job.is_on_cpu())
        .map(|job| job.with_usual_data())
    else {
        return;
    };
    let estimate = job.estimate();
    let (net, finding) = match budget.holds(&estimate) {
        false => over_budget(&job, &estimate, &budget),
        true if estimate.is_lower_bound() && is_free_of_faults(&job) => {
            (0, unknown_size(&job, &estimate, &budget))
        }
        true => return,
    };
    findings.push_in(job.nets[net].net.block.document, finding);
}

/// A fault leaves shapes unknown too, and has its own finding.
fn is_free_of_faults(job: &Job) -> bool {
    let is_error = |fault: &crate::fault::Fault| fault.finding.severity.is_none();
    job.nets
        .iter()
        .all(|net| net.abort_count() == 0 && !net.net.block.document.faults.iter().any(is_error))
}

fn at_batch(net: &Analysis, message: String) -> Finding {
    Finding::new(
        net.batch
            .map_or(net.net.block.head(), |batch| batch.written.span),
        message,
    )
}

fn unknown_size(job: &Job, estimate: &Estimate, budget: &Budget) -> Finding {
    let message = format!(
        "the run needs at least {} of the {} that it may take, and some sizes are unknown",
        bytes(estimate.total()),
        bytes(budget.free())
    );
    let help = match job.missing(estimate)[..] {
        [] => "The net has layers whose buffers caffelint does not know.".to_owned(),
        ref flags => format!(
            "To check the budget, add {} with the real sizes.",
            listed(flags, "and")
        ),
    };
    at_batch(&job.nets[0], message)
        .help(help)
        .severity(Severity::Note)
}

fn over_budget(job: &Job, estimate: &Estimate, budget: &Budget) -> (usize, Finding) {
    let (net, fit) = batch_to_change(job, estimate, budget);
    let batch = job.nets[net].batch;
    let activity = if job.mode == Mode::Train {
        "training"
    } else {
        "inference"
    };
    let size = batch
        .map(|batch| {
            format!(
                " {} batch size {}",
                if net == 0 { "at" } else { "with a test" },
                batch.size
            )
        })
        .unwrap_or_default();
    let needs = format!(
        "{activity}{size} needs {} {}",
        if estimate.is_lower_bound() {
            "at least"
        } else {
            "about"
        },
        bytes(estimate.total())
    );
    let (card, reserved) = (bytes(budget.size), bytes(budget.reserved));
    let message = match budget.reserved {
        0 => format!("{needs}, and the card has {card}"),
        _ if budget.is_mostly_taken() => {
            format!(
                "the card is mostly taken: other processes hold {reserved} of its {card}, and {needs}"
            )
        }
        _ => format!(
            "{needs}, and {} of the card's {card} are free",
            bytes(budget.free())
        ),
    };

    let stated_free = if budget.holders.is_some() {
        budget.size
    } else {
        budget.free()
    };
    let is_certain = estimate.buffers() > stated_free
        && job
            .without_assumptions()
            .is_none_or(|certain| certain.estimate().buffers() > stated_free);
    let mut help = vec![story(&budget.story(estimate), is_certain)];
    if budget.is_mostly_taken()
        || budget
            .holders
            .as_ref()
            .is_some_and(|holders| !holders.is_empty())
    {
        let holders = budget
            .holders
            .as_ref()
            .filter(|holders| !holders.is_empty())
            .map_or("them".to_owned(), |holders| listed(holders, "and"));
        let outcome = if estimate.total() <= budget.size {
            "on the whole card the run fits"
        } else {
            "the whole card is too small as well"
        };
        help.push(format!("Free the card by stopping {holders}; {outcome}."));
    }
    help.push(remedy(job, net, fit.filter(|_| !estimate.is_lower_bound())));
    if !is_certain {
        let assumed = job.assumptions();
        let assumed = if assumed.is_empty() {
            String::new()
        } else {
            format!(", assuming that {}", listed(assumed, "and"))
        };
        help.push(format!(
            "Caffe's buffers take {} and the estimated overhead {}{assumed}.",
            bytes(estimate.buffers()),
            bytes(estimate.overhead.total())
        ));
    }

    let largest = fit
        .and_then(|fit| fit.largest)
        .filter(|_| !estimate.is_lower_bound());
    let fix = batch
        .zip(largest)
        .and_then(|(batch, largest)| smaller_batch(&job.nets[net], batch, largest));
    let finding = at_batch(&job.nets[net], message).label(
        largest
            .map(|largest| format!("{largest} fits"))
            .unwrap_or_default(),
    );
    (
        net,
        finding
            .help(help.join(" "))
            .severity(if is_certain {
                Severity::Error
            } else {
                Severity::Warning
            })
            .fix(fix),
    )
}

/// A test batch costs nothing to shrink, so it is the one if that is enough and it is no small part of the total.
fn batch_to_change(job: &Job, estimate: &Estimate, budget: &Budget) -> (usize, Option<Fit>) {
    let training = largest_batch(job, estimate, 0, budget);
    let share = |net: usize| {
        estimate.ledger.by_node[net]
            .iter()
            .fold(0_u64, |sum, bytes| sum.saturating_add(*bytes))
    };
    let heaviest_test = (1..job.nets.len()).max_by_key(|&net| share(net));
    let matters =
        |net: &usize| share(*net) > share(0) || training.is_none_or(|fit| fit.largest.is_none());
    let testing = heaviest_test
        .filter(matters)
        .map(|net| (net, largest_batch(job, estimate, net, budget)));
    testing
        .filter(|(_, fit)| fit.is_some_and(|fit| fit.largest.is_some()))
        .unwrap_or((0, training))
}

fn story(moments: &[Moment], is_certain: bool) -> String {
    let will = if is_certain { "will" } else { "will probably" };
    match moments {
        [.., last] if *last != Moment::Test && moments.contains(&Moment::Test) => {
            format!(
                "Caffe {will} pass its first test, and then run out of memory in its {}.",
                last.name()
            )
        }
        [.., last] => format!("Caffe {will} run out of memory in its {}.", last.name()),
        [] => String::new(),
    }
}

fn remedy(job: &Job, net: usize, fit: Option<Fit>) -> String {
    let Some((fit, batch)) = fit.zip(job.nets[net].batch) else {
        return "Some sizes are unknown, so no batch size can be recommended: `caffelint memory` says what is missing."
            .to_owned();
    };
    let tied = if fit.step > 1 {
        format!(
            " Fixed Reshape dimensions allow only multiples of {}.",
            fit.step
        )
    } else {
        String::new()
    };
    let Some(largest) = fit.largest else {
        return match fit.step {
            _ if fit.is_fixed => {
                "The batch size is tied to fixed Reshape dimensions: change those with it, or write them with 0 and -1."
                    .to_owned()
            }
            step => format!(
                "Even batch size {step} does not fit: use smaller inputs, a smaller net or a larger card.{tied}"
            ),
        };
    };
    let iter_size = job
        .solver
        .map_or(1, |solver| solver.block.int_or("iter_size", 1).max(1));
    let effective = batch.size.saturating_mul(iter_size);
    let keeping = match fit.keeping(effective) {
        _ if net > 0 => " Raise test_iter to test as many samples.".to_owned(),
        Some((size, steps)) if job.mode == Mode::Train => format!(
            " Batch size {size} with iter_size: {steps} in the solver keeps the effective batch of {effective}."
        ),
        _ => String::new(),
    };
    format!("The largest batch that fits is {largest}.{keeping}{tied}")
}

/// Only where the file's one number is the whole change.
fn smaller_batch(net: &Analysis, batch: crate::analysis::Batch, size: i64) -> Option<Fix> {
    let sources = net.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let is_declared = net.plans[batch.node].is_declared;
    let numbers: usize = sources
        .map(|(_, layer)| if is_declared { layer.tops.len() } else { 1 })
        .sum();
    let is_written =
        net.net.block.document.source.text(batch.written.span) == batch.size.to_string();
    (numbers == 1 && is_written).then(|| {
        Fix::replace(
            batch.written.span,
            size.to_string(),
            format!("Use batch size {size}"),
        )
        .safe_if(false)
    })
}

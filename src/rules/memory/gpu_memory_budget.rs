use crate::fault::Fault;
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
    needs: Some(Extra::Budget),
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    let Some(budget) = model.budget() else {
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
    if !budget.holds(&estimate) {
        let (net, finding) = over_budget(&job, &estimate, &budget);
        findings.push_in(job.nets[net].net.block.document, finding);
    } else if estimate.is_lower_bound() && is_free_of_faults(&job) {
        let finding = unknown_size(&job, &estimate, &budget);
        findings.push_in(job.nets[0].net.block.document, finding);
    }
}

/// A fault leaves shapes unknown too, and has its own finding.
fn is_free_of_faults(job: &Job) -> bool {
    job.nets.iter().all(|net| {
        net.abort_count() == 0 && !net.net.block.document.faults.iter().any(Fault::aborts)
    })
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
    let (net, mut fit) = batch_to_change(job, estimate, budget);
    if estimate.is_lower_bound() {
        fit = None;
    }
    let is_certain = is_certain(job, estimate, budget);
    let mut help = vec![story(&budget.story(estimate), is_certain)];
    help.extend(freeing_the_card(estimate, budget));
    help.push(remedy(job, net, fit));
    if !is_certain {
        help.push(what_is_estimated(job, estimate));
    }
    let severity = if is_certain {
        Severity::Error
    } else {
        Severity::Warning
    };

    let analysis = &job.nets[net];
    let message = shortfall(&need(job, net, estimate), budget);
    let mut finding = at_batch(analysis, message)
        .help(help.join(" "))
        .severity(severity);
    if let Some(largest) = fit.and_then(|fit| fit.largest) {
        let fix = analysis
            .batch
            .and_then(|batch| smaller_batch(analysis, batch, largest));
        finding = finding.label(format!("{largest} fits")).fix(fix);
    }
    (net, finding)
}

/// "training at batch size 32 needs about 9 GiB"
fn need(job: &Job, net: usize, estimate: &Estimate) -> String {
    let activity = if job.mode == Mode::Train {
        "training"
    } else {
        "inference"
    };
    let size = match job.nets[net].batch {
        Some(batch) if net == 0 => format!(" at batch size {}", batch.size),
        Some(batch) => format!(" with a test batch size {}", batch.size),
        None => String::new(),
    };
    let how_near = if estimate.is_lower_bound() {
        "at least"
    } else {
        "about"
    };
    format!(
        "{activity}{size} needs {how_near} {}",
        bytes(estimate.total())
    )
}

fn shortfall(need: &str, budget: &Budget) -> String {
    let card = bytes(budget.size);
    if budget.reserved == 0 {
        format!("{need}, and the card has {card}")
    } else if budget.is_mostly_taken() {
        let reserved = bytes(budget.reserved);
        format!(
            "the card is mostly taken: other processes hold {reserved} of its {card}, and {need}"
        )
    } else {
        let free = bytes(budget.free());
        format!("{need}, and {free} of the card's {card} are free")
    }
}

/// Whether it takes no overhead, assumption or live reading to exceed the budget.
fn is_certain(job: &Job, estimate: &Estimate, budget: &Budget) -> bool {
    let stated_free = if budget.holders.is_some() {
        budget.size
    } else {
        budget.free()
    };
    estimate.buffers() > stated_free
        && job
            .without_assumptions()
            .is_none_or(|certain| certain.estimate().buffers() > stated_free)
}

fn freeing_the_card(estimate: &Estimate, budget: &Budget) -> Option<String> {
    let holders = match &budget.holders {
        Some(holders) if !holders.is_empty() => listed(holders, "and"),
        _ if budget.is_mostly_taken() => "them".to_owned(),
        _ => return None,
    };
    let outcome = if estimate.total() <= budget.size {
        "on the whole card the run fits"
    } else {
        "the whole card is too small as well"
    };
    Some(format!("Free the card by stopping {holders}; {outcome}."))
}

fn what_is_estimated(job: &Job, estimate: &Estimate) -> String {
    let assumed = job.assumptions();
    let assumed = if assumed.is_empty() {
        String::new()
    } else {
        format!(", assuming that {}", listed(assumed, "and"))
    };
    format!(
        "Caffe's buffers take {} and the estimated overhead {}{assumed}.",
        bytes(estimate.buffers()),
        bytes(estimate.overhead.total())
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
        return "Some sizes are unknown, so no batch size can be recommended: `caffelint memory` \
                says what is missing."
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
            _ if fit.is_fixed => "The batch size is tied to fixed Reshape dimensions: change \
                                  those with it, or write them with 0 and -1."
                .to_owned(),
            step => format!(
                "Even batch size {step} does not fit: use smaller inputs, a smaller net or a \
                 larger card.{tied}"
            ),
        };
    };
    let iter_size = job
        .solver
        .map_or(1, |solver| solver.block.int_or_default("iter_size").max(1));
    let effective = batch.size.saturating_mul(iter_size);
    let keeping = match fit.keeping(effective) {
        _ if net > 0 => " Raise test_iter to test as many samples.".to_owned(),
        Some((size, steps)) if job.mode == Mode::Train => format!(
            " Batch size {size} with iter_size: {steps} in the solver keeps the effective batch \
             of {effective}."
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

use super::advice::Advice;
use crate::analysis::memory::{Budget, Estimate, Job, Mode, Moment, Platform};
use crate::base::fault::Fault;
use crate::base::wording::bytes;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "gpu-memory-budget",
    category: Category::Memory,
    severity: Severity::Error,
    summary: "A run that does not fit the GPU's memory.",
    explanation: "Needs a budget: --gpu or --vram, or those keys in caffelint.toml. It is an error if Caffe's own buffers and --reserved \
        exceed it, and a warning if it takes the estimated overhead, an assumption or a live reading to do so, or if the \
        run fits the larger of two cards of one name. With no card named, it also warns of a run that fits only under \
        an older toolkit. Caffe \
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

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    if model.solver.is_some_and(Solver::runs_on_cpu) {
        return Ok(());
    }
    let budget = model.budget().ok_or(Cause::NoCard)?;
    let Some(job) = model.job().map(|job| job.with_usual_data()) else {
        return Ok(());
    };
    let estimate = job.estimate();
    if !budget.holds(&estimate) {
        let (net, finding) = over_budget(&job, &estimate, &budget);
        findings.push_in(job.nets[net].net.block.document, finding);
    } else if let Some((current, total)) = job.current_total(&estimate)
        && total > budget.free()
    {
        let (net, finding) = over_budget_if_current(&job, &estimate, current, &budget);
        findings.push_in(job.nets[net].net.block.document, finding);
    } else if estimate.is_lower_bound() && is_free_of_faults(&job) {
        let wanted = job.nets.iter().find_map(|net| net.first_wanted_shape());
        return Err(Cause::UnknownMemory {
            at_least: estimate.total(),
            wanted,
        }
        .into());
    }
    Ok(())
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

fn over_budget(job: &Job, estimate: &Estimate, budget: &Budget) -> (usize, Finding) {
    let advice = Advice::new(job, estimate, budget);
    let is_certain = is_certain(job, estimate, budget);
    let mut help = Vec::from_iter(freeing_the_card(estimate, budget));
    help.push(advice.text.clone());
    help.push(story(&budget.story(estimate), is_certain));
    help.extend(size_as_sold(estimate, budget));
    help.extend(budget.other_size(estimate));
    if let Some((current, total)) = job.current_total(estimate) {
        help.push(format!(
            "Under a current toolkit ({current}) it needs {}.",
            bytes(total)
        ));
    }
    if job.platform.is_assumed {
        help.push("Name your card with --gpu.".to_owned());
    }
    if !is_certain {
        help.push(what_is_estimated(job, estimate));
    }
    let severity = if is_certain {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = shortfall(&need(job, advice.net, estimate), budget);
    let mut finding = at_batch(&job.nets[advice.net], message)
        .help(help.join(" "))
        .severity(severity);
    finding.excess_bytes = Some(estimate.total().saturating_sub(budget.free()));
    (advice.net, advice.attach_fix(finding))
}

/// The run fits the older toolkit that is assumed, and not a current one.
fn over_budget_if_current(
    older: &Job,
    older_estimate: &Estimate,
    current: Platform,
    budget: &Budget,
) -> (usize, Finding) {
    let job = older.clone().on(current);
    let estimate = job.estimate();
    let advice = Advice::new(&job, &estimate, budget);
    let need = format!(
        "under a current toolkit, {}",
        need(&job, advice.net, &estimate)
    );
    let message = format!(
        "{}; under an older one it needs {} {} ({})",
        shortfall(&need, budget),
        older_estimate.nearness(),
        bytes(older_estimate.total()),
        older.platform
    );
    let help = format!(
        "Name your card with --gpu, or your toolkit with --cuda, to settle which holds. Under a current toolkit: {}",
        advice.text
    );
    let mut finding = at_batch(&job.nets[advice.net], message)
        .help(help)
        .detail("current-toolkit")
        .severity(Severity::Warning);
    finding.excess_bytes = Some(estimate.total().saturating_sub(budget.free()));
    (advice.net, advice.attach_fix(finding))
}

/// Where it takes the difference between GB and GiB to exceed the budget.
fn size_as_sold(estimate: &Estimate, budget: &Budget) -> Option<String> {
    let size = budget.size_as_sold?;
    if estimate.buffers() > size.saturating_sub(budget.reserved) {
        return None;
    }
    let number = budget.size as f64 / 1e9;
    Some(format!(
        "A card sold as {number} GB has {number} GiB: if yours is one, give --vram {number}GiB."
    ))
}

/// "training at batch size 32 needs about 9 GiB (GTX 960 with CUDA 8.0)"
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
    format!(
        "{activity}{size} needs {} {} {}",
        estimate.nearness(),
        bytes(estimate.total()),
        job.platform.caption()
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
    let size = budget.largest_size();
    let stated_free = if budget.holders.is_some() {
        size
    } else {
        size.saturating_sub(budget.reserved)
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

fn story(moments: &[Moment], is_certain: bool) -> String {
    let will = if is_certain { "will" } else { "will probably" };
    match moments {
        [.., last] if *last != Moment::Test && moments.contains(&Moment::Test) => {
            format!(
                "As it is, Caffe {will} pass its first test, and then run out of memory in its {}.",
                last.name()
            )
        }
        [.., last] => format!(
            "As it is, Caffe {will} run out of memory in its {}.",
            last.name()
        ),
        [] => String::new(),
    }
}

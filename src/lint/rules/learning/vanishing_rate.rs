use crate::base::finding::Edit;
use crate::base::wording::grouped;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "vanishing-rate",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A learning rate that falls to almost nothing early in the run.",
    explanation: "This rule reports a learning rate that falls to almost 0 early in the run. \
                  stepsize and stepvalue count iterations, not epochs. The rule gives a warning in \
                  two cases. In the first, the rate falls to 1/100,000 of base_lr within 5,000 \
                  iterations and within the first half of the run. In the second, it falls to \
                  1/100 within 500 iterations and within the first 1% of the run. The finding is a \
                  note (the lowest severity) if the rate needs more than 5,000 iterations to fall \
                  to 1/100,000, but still does so in the first quarter of the run. In that case, \
                  max_iter may just be larger than needed.",
    example: Example::new(
        SOLVER,
        r#"lr_policy: "step"
gamma: 0.1
stepsize: 10"#,
        r#"lr_policy: "step"
gamma: 0.1
stepsize: 400"#,
    ),
    needs: None,
    check: Check::Solver(check),
};

// Learning-rate thresholds, as fractions of base_lr. They are 1% above a power of ten, to allow for rounding errors in gamma.
const GONE: f64 = 1.01e-5;
const LOW: f64 = 1.01e-2;

/// The policies whose rate can fall too early. `lr-schedule` reports "exp", and any gamma that does not lower the rate.
enum Schedule {
    Step { gamma: f64, size: i64 },
    Multistep { gamma: f64, drops: Vec<i64> },
    Inverse { gamma: f64, power: f64 },
}

impl Schedule {
    fn of(block: Block) -> Option<Self> {
        let gamma = f64::from(block.float_or_default("gamma"));
        let power = f64::from(block.float_or_default("power"));
        let size = block.int_or_default("stepsize");
        let drops: Vec<i64> = block.ints("stepvalue").map(|drop| drop.value).collect();
        let falls = gamma > 0.0 && gamma < 1.0;
        match &*block.text("lr_policy")?.value {
            "step" if falls && size > 0 => Some(Self::Step { gamma, size }),
            "multistep" if falls && drops.is_sorted() => Some(Self::Multistep { gamma, drops }),
            "inv" if gamma > 0.0 && power > 0.0 => Some(Self::Inverse { gamma, power }),
            _ => None,
        }
    }

    /// Returns the first iteration at which the rate is at most `share` × base_lr.
    fn reaches(&self, share: f64) -> Option<i64> {
        match self {
            Self::Step { gamma, size } => size.checked_mul(drops_to(share, *gamma)),
            Self::Multistep { gamma, drops } => {
                drops.get(drops_to(share, *gamma) as usize - 1).copied()
            }
            Self::Inverse { gamma, power } => {
                Some(((share.powf(-1.0 / power) - 1.0) / gamma).ceil() as i64)
            }
        }
    }
}

fn drops_to(share: f64, gamma: f64) -> i64 {
    (share.log(gamma).ceil() as i64).max(1)
}

fn check(_: &Model, solver: Solver, findings: &mut Findings) -> RuleResult {
    let block = solver.block;
    let last = block.int_or_default("max_iter");
    let rate = f64::from(block.float_or_default("base_lr"));
    solver.understood()?;
    let Some(schedule) = Schedule::of(block).filter(|_| rate > 0.0) else {
        return Ok(());
    };
    // NVCaffe never lets the rate fall below `min_lr`.
    let floor = block
        .float("min_lr")
        .map_or(0.0, |given| f64::from(given.value));
    let limits = [
        (GONE, 5000.min(last / 2), Severity::Warning),
        (LOW, 500.min(last / 100), Severity::Warning),
        (GONE, last / 4, Severity::Note),
    ];
    let Some((share, iteration, severity)) =
        limits.into_iter().find_map(|(share, limit, severity)| {
            let iteration = schedule
                .reaches(share)
                .filter(|_| floor <= rate * share)
                .filter(|iteration| (1..=limit).contains(iteration))?;
            Some((share, iteration, severity))
        })
    else {
        return Ok(());
    };
    let (field, advice, fix) = match &schedule {
        Schedule::Step { gamma, .. } => {
            let size = last / drops_to(1.01e-3, *gamma) + 1;
            let fix = block.int("stepsize").map(|given| {
                Fix::replace(
                    given.span,
                    size.to_string(),
                    format!("Set stepsize: {size}"),
                )
                .safe_if(false)
            });
            (
                "stepsize",
                "Raise stepsize (which counts iterations, not epochs), or lower max_iter.",
                fix,
            )
        }
        Schedule::Multistep { .. } => (
            "stepvalue",
            "Raise each stepvalue (which counts iterations, not epochs), or lower max_iter.",
            spread_drops(block, last),
        ),
        Schedule::Inverse { .. } => (
            "gamma",
            "Lower gamma or power: the usual values for inv are gamma: 0.0001 and power: 0.75.",
            None,
        ),
    };
    let message = format!(
        "the learning rate drops to {:.0e} or less at iteration {}, although training runs for {} iterations",
        rate * share,
        grouped(iteration),
        grouped(last)
    );
    findings.push(
        Finding::new(block.place_of(field), message)
            .help(format!(
                "{advice} With such a low rate, the net learns almost nothing in the rest of the \
                 run."
            ))
            .severity(severity)
            .fix(fix),
    );
    Ok(())
}

/// Multiplies every stepvalue by the same factor, so that the last drop is at about three quarters of the run.
fn spread_drops(block: Block, last: i64) -> Option<Fix> {
    let latest = block.ints("stepvalue").last()?.value;
    let factor = (last / 4 * 3)
        .checked_div(latest)
        .filter(|factor| *factor > 1)?;
    Some(Fix::new(
        format!("Multiply each stepvalue by {factor}"),
        block
            .ints("stepvalue")
            .map(|drop| Edit::new(drop.span, drop.value.saturating_mul(factor).to_string())),
    ))
}

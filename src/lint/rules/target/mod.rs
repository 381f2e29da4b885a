mod target_differs;
pub mod target_refuses;

use crate::analysis::targets::Outcome;
use crate::base::keyword::Keyword;
use crate::lint::rules::prelude::*;

pub static RULES: &[&Rule] = &[&target_differs::RULE, &target_refuses::RULE];

fn report(model: &Model, wanted: Outcome, findings: &mut Findings) -> RuleResult {
    if model.settings.model.target.is_empty() {
        return Ok(());
    }
    let net = model.net_for_targets().ok_or(Cause::TrainingNetForTarget)?;
    for target in &model.settings.model.target {
        let verdicts = target.check(&net).into_iter();
        findings.extend(
            verdicts
                .filter(|(outcome, _)| *outcome == wanted)
                .map(|(_, finding)| finding.detail(target.word())),
        );
    }
    Ok(())
}

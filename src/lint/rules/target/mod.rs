mod target_differs;
mod target_refuses;

use crate::analysis::targets::Outcome;
use crate::base::keyword::Keyword;
use crate::lint::rules::prelude::*;

pub static RULES: &[&Rule] = &[&target_differs::RULE, &target_refuses::RULE];

fn report(model: &Model, wanted: Outcome, findings: &mut Findings) {
    let Some(net) = model.net_for_targets() else {
        return;
    };
    for target in &model.settings.model.target {
        let verdicts = target.check(&net).into_iter();
        findings.extend(
            verdicts
                .filter(|(outcome, _)| *outcome == wanted)
                .map(|(_, finding)| finding.detail(target.word())),
        );
    }
}

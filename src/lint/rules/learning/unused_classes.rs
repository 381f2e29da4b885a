use super::classified::{Classified, LISTED, MIXED_LIST, classified};
use crate::base::wording::grouped;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unused-classes",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A classifier with many times more outputs than its data has classes.",
    explanation: "This is usually the head of the net that was copied, such as ImageNet's 1,000. The net still learns, but \
        it carries outputs that mean nothing and can answer with one. It is a warning from ten times the classes, \
        and a note from twice or where the head's weights are loaded.",
    example: Example::new(
        LISTED,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 1000 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#,
    )
    .with_files(&[("list.txt", MIXED_LIST)]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check<'a>(
    model: &Model<'a>,
    analysis: &Analysis<'a>,
    findings: &mut Findings<'a>,
) -> RuleResult {
    findings.extend(
        classified(model, analysis)
            .iter()
            .filter_map(|used| surplus(model, analysis, used)),
    );
    Ok(())
}

fn surplus(model: &Model, analysis: &Analysis, used: &Classified) -> Option<Finding> {
    let scored = analysis.plans[used.loss].facts.classes.as_deref()?;
    let outputs = scored.count.get()?;
    let mut labels = used.data.labels.distinct();
    labels.retain(|label| Some(*label) != scored.ignored_label);
    let highest = *labels.iter().max()?;
    let classes = highest.saturating_add(1);
    if labels.len() < 2 || classes < 2 || outputs / classes < 2 {
        return None;
    }
    let (_, head) = analysis.feeder(used.loss, 0)?;
    let predicate = format!(
        "scores {} classes, but the highest label read from {} is {highest}",
        grouped(outputs),
        quoted(&used.source.value)
    );
    let finding = head
        .finding(head.name.span, predicate)
        .related(used.source.span, "the labels come from here")
        .help(format!("The other outputs mean nothing. `caffelint set-classes {classes}` changes the training and deploy nets together."));
    let may_be_meant = outputs / classes < 10 || model.loads(head) == Some(true);
    Some(if may_be_meant {
        finding.severity(Severity::Note)
    } else {
        finding
    })
}

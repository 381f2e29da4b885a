use super::classified::{Classified, LISTED, MIXED_LIST, classified};
use crate::base::wording::grouped;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unused-classes",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A classifier with far more outputs than there are classes in the data.",
    explanation: "This rule reports a classifier that has many more outputs than the data has \
                  classes. Usually the classifier was copied from another net, such as one for \
                  ImageNet's 1,000 classes. The net still learns, but the extra outputs are \
                  meaningless, and the net can predict one of them. The finding is a warning if \
                  there are at least ten times as many outputs as classes. It is a note (the \
                  lowest severity) if there are at least twice as many, or if the classifier's \
                  weights are loaded.",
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
        "has outputs for {} classes, but the highest label read from {} is {highest}",
        grouped(outputs),
        quoted(&used.source.value)
    );
    let finding = head
        .finding(head.name.span, predicate)
        .related(used.source.span, "the labels come from here")
        .help(format!(
            "Run `caffelint set-classes {classes}` to change the training and deploy \
                       nets together. The extra outputs are meaningless."
        ));
    let may_be_meant = outputs / classes < 10 || model.loads(head) == Some(true);
    Some(if may_be_meant {
        finding.severity(Severity::Note)
    } else {
        finding
    })
}

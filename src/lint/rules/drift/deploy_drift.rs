use rustc_hash::FxHashSet;

use super::wording::Wording;
use crate::analysis::compare::{Difference, Pair, Scope};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "deploy-drift",
    category: Category::Drift,
    severity: Severity::Warning,
    summary: "A deploy net that does not compute the same thing as its training net.",
    explanation: "A deploy net must compute the same thing as its training net. Caffe copies \
                  weights by layer name and checks only their shapes. So a renamed layer stays \
                  untrained, and a different pad, pooling method or activation gives no error. The \
                  net just predicts badly. If the deploy net is the one that is right, change the \
                  training net and train again. caffelint looks for the training net in the deploy \
                  net's folder. To choose the training net yourself, set trained-by in \
                  caffelint.toml.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 1000 } }"#,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 10 } }"#,
    )
    .with_files(&[("train.prototxt", TRAINING_NET)]),
    needs: None,
    check: Check::Model(check),
};

/// If two nets were paired only by similarity and differ in more places than this, they are treated as unrelated
/// models.
const MOST_MISTAKES: usize = 10;

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let Some(other) = model.evaluated_net() else {
        return Ok(());
    };
    if model.solver.is_some() || other.backward.has_loss {
        return Ok(());
    }
    let Some(partner) = model.file().training_net else {
        return Ok(());
    };
    let training = model.related(partner.file);
    let Some(trained) = training.evaluated_net() else {
        return Ok(());
    };
    let name = training
        .file()
        .identity()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let pair = Pair {
        trained,
        other,
        scope: Scope::Drift,
        is_stored: false,
    };
    let wording = Wording {
        pair,
        origin: &format!("the training net ({name})"),
        is_text: true,
    };
    let differences = pair.compare().differences;
    let own_name = model.file().identity().file_stem().unwrap_or_default();
    let is_another_model = !partner.is_sure
        && (differences.iter())
            .any(|difference| is_named_for(&own_name.to_string_lossy(), difference));
    let found: Vec<Finding> = differences
        .iter()
        .filter_map(|difference| wording.finding(difference))
        .collect();
    let mistakes: FxHashSet<_> = found
        .iter()
        .map(|found| found.subject.as_ref().ok_or((found.span, &found.detail)))
        .collect();
    if partner.is_sure || !is_another_model && mistakes.len() <= MOST_MISTAKES {
        findings.extend(found);
        return Ok(());
    }
    Err(Cause::Unpaired {
        training_net: name.into_owned(),
    }
    .into())
}

/// Whether the file's name states the number of outputs that differs, as `deploy_places205` does.
fn is_named_for(file_name: &str, difference: &Difference) -> bool {
    let Difference::Setting { change, .. } = difference else {
        return false;
    };
    // Ignore single digits in the file name, because they are usually version numbers and not class counts.
    let mut numbers = file_name.split(|character: char| !character.is_ascii_digit());
    change.name.ends_with("num_output")
        && numbers.any(|number| number.len() > 1 && number == change.other.text)
}

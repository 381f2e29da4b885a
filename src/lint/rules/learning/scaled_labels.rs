use crate::analysis::roles::LabelPath;
use crate::base::fix::Edit;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "scaled-labels",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A scale or a mean that is applied to a mask of class numbers.",
    explanation: "A segmentation mask stores a class number in each pixel. A scale or a mean in \
                  transform_param changes every pixel of the mask, and the loss then rounds each \
                  label down. With the usual scale of 1/256, every label becomes 0: the loss falls \
                  to 0 and the accuracy is 1, but nothing is learned. The rule does not report a \
                  scale that gives valid class numbers, such as 1/255, which turns a mask of 0 and \
                  255 into 0 and 1. It also does not report mean_value: 1, which turns the classes \
                  1, 2, 3 into 0, 1, 2.",
    example: Example::new(
        r#"layer { name: "scores" type: "DummyData" top: "scores" dummy_data_param { shape { dim: [1, 2, 8, 8] } } }"#,
        r#"layer { name: "mask" type: "Data" top: "label" transform_param { scale: 0.00390625 } data_param { source: "masks" batch_size: 1 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }"#,
        r#"layer { name: "mask" type: "Data" top: "label" data_param { source: "masks" batch_size: 1 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

/// The largest value of an 8-bit mask.
const WHITE: f32 = 255.0;
/// 1/255, rounded up so that white becomes 1 and not 0.
const WHITE_TO_ONE: &str = "0.00392157";

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut seen = rustc_hash::FxHashSet::default();
    for path in analysis
        .label_paths()
        .filter(|path| path.is_image && path.has_classes)
    {
        let source = path.source_layer;
        // An unknown, fork-specific field may turn off the transform for labels.
        if !analysis.plans[path.source].is_valid
            || !source.block.unknown_fields().is_empty()
            || !seen.insert(path.source)
        {
            continue;
        }
        let data = model
            .data_of(analysis)
            .find(|data| std::ptr::eq(data.layer, source));
        let stored = data.map_or(&[][..], |data| &data.mask_values);
        findings.extend(subtracted_mean(&path).or_else(|| harmful_scale(&path, stored)));
    }
    Ok(())
}

fn harmful_scale(path: &LabelPath, stored: &[i64]) -> Option<Finding> {
    let scale = path.source_layer.transform("scale").float("scale")?;
    let keeps = |label: f32| {
        label == 0.0 || label * scale.value >= 1.0 && (label * scale.value).fract() < 0.01
    };
    // `value-out-of-range` reports a scale of 0.
    if scale.value == 0.0
        || stored.is_empty() && keeps(WHITE)
        || !stored.is_empty() && stored.iter().all(|&label| keeps(label as f32))
    {
        return None;
    }
    let harm = match WHITE * scale.value < 1.0 {
        true => "The loss rounds each label down, so every label becomes 0 and nothing is learned.",
        false => "The loss rounds each label down, so several classes get the same number.",
    };
    let is_black_and_white =
        stored.contains(&255) && stored.iter().all(|label| [0, 255].contains(label));
    let (value, advice) = match is_black_and_white {
        true => (
            WHITE_TO_ONE,
            format!("Use scale: {WHITE_TO_ONE}, which turns this mask's 255 into 1."),
        ),
        false => (
            "1",
            format!(
                "Remove the scale from this layer, or set it to {WHITE_TO_ONE} (1/255) if the \
                 masks hold only 0 and 255."
            ),
        ),
    };
    let predicate = format!(
        "reads the labels for {}, but multiplies them by scale: {}",
        path.scorer_layer.title(),
        scale.value
    );
    let finding = path
        .source_layer
        .finding(scale.span, predicate)
        .help(format!("{advice} {harm}"));
    Some(finding.fix(Fix::new(
        format!("Set scale: {value}"),
        [Edit::new(scale.span, value)],
    )))
}

fn subtracted_mean(path: &LabelPath) -> Option<Finding> {
    let source = path.source_layer;
    let mut means = source.transform("mean_value").floats("mean_value");
    let field = match source.transform("mean_file").has("mean_file") {
        true => "mean_file",
        false => means
            .any(|mean| ![-1.0, 0.0, 1.0].contains(&mean.value))
            .then_some("mean_value")?,
    };
    let block = source.transform(field);
    let given = Vec::from_iter(
        block
            .fields()
            .filter(|(.., declared)| declared.name == field),
    );
    let edits = given
        .iter()
        .map(|(_, written, _)| Edit::new(written.span(), ""));
    let is_removable = given.iter().all(|(_, written, _)| !written.in_list);
    let predicate = format!(
        "subtracts a mean from the class numbers for {}",
        path.scorer_layer.title()
    );
    let finding = source.finding(block.place_of(field), predicate).help(format!(
        "Remove {field} from this layer. With negative labels, the loss reads outside its array \
         of scores, so Caffe crashes or trains on noise."
    ));
    Some(finding.fix(is_removable.then(|| Fix::new(format!("Remove {field}"), edits))))
}

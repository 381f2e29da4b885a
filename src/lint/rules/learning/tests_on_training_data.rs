use crate::caffe::layers::data_source;
use crate::lint::rules::prelude::*;
use crate::project::LayerData;

pub static RULE: Rule = Rule {
    name: "tests-on-training-data",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A solver that tests only on the data that it trains on.",
    explanation: "If a solver tests on its training data, the test accuracy shows only what the \
                  net has memorised, and hides overfitting. The rule reports a test net that reads \
                  the training list or database, or a copy of it. If the data is not on this \
                  machine, it compares the source paths. It reports nothing if another test net \
                  reads other data.",
    example: Example::new(
        r#"train_net: "train.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000 test_interval: 100 test_iter: 1"#,
        r#"test_net: "train.prototxt""#,
        r#"test_net: "val.prototxt""#,
    )
    .with_files(&[
        ("train.txt", "a.jpg 0"),
        ("val.txt", "b.jpg 0"),
        ("train.prototxt", r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "train.txt" } }"#),
        ("val.prototxt", r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "val.txt" } }"#),
    ]),
    needs: Some(Extra::Data),
    check: Check::SolverAndNets(check),
};

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let Some(training) = model.training_net() else {
        return Ok(());
    };
    let trained_on = |tested: &LayerData| {
        model
            .data_of(training)
            .find(|trained| is_same(trained, tested))
    };
    let repeats_training = |net: &Analysis| {
        model.data_of(net).next().is_some()
            && model.data_of(net).all(|data| trained_on(data).is_some())
    };
    let tests = model.tests_of(solver);
    if !tests.iter().all(|(net, _)| repeats_training(net)) {
        return Ok(());
    }
    if let Some((net, _)) = tests.first()
        && let Some(tested) = model.data_of(net).next()
        && let Some(trained) = trained_on(tested)
        && let Some(source) = data_source(tested.layer).and_then(|source| source.path())
    {
        let predicate = format!(
            "tests on {}, which holds the training data",
            quoted(&source.value)
        );
        let finding = tested.layer.finding(source.span, predicate).help(
            "Test on samples that are not in the training data. Otherwise the test shows only \
             what the net has memorised, and hides overfitting.",
        );
        // People use one data layer for both phases in quick experiments, so that case is only a note.
        let severity = if std::ptr::eq(trained, tested) {
            Severity::Note
        } else {
            Severity::Warning
        };
        findings.push_in(tested.layer.block.document, finding.severity(severity));
    }
    Ok(())
}

fn is_same(one: &LayerData, other: &LayerData) -> bool {
    let folder = |data: &LayerData| {
        let settings = data.layer.settings("image_data_param");
        settings.text_or_default("root_folder").into_owned()
    };
    let is_one_file = one.identity.is_some() && one.identity == other.identity;
    let is_copy = one.fingerprint.is_some() && one.fingerprint == other.fingerprint;
    let source = |data: &LayerData| {
        let path = data_source(data.layer)?.path()?;
        Some(
            path.value
                .trim_start_matches("./")
                .trim_end_matches('/')
                .to_owned(),
        )
        .filter(|path| !path.is_empty())
    };
    let is_same_text = source(one).is_some() && source(one) == source(other);
    (is_one_file || is_copy || is_same_text) && folder(one) == folder(other)
}

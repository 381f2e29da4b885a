use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "python-module",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A Python layer whose module is a path or a file's name.",
    explanation: "Caffe hands the text to Python's import, which takes a name such as \
                  layers.loss, and looks for it on PYTHONPATH. With a path, Caffe dies of \
                  boost::python::error_already_set, often with no other message.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "twice" type: "Python" bottom: "data" top: "twice" python_param { module: "lib/twice.py" layer: "Twice" } }"#,
        r#"layer { name: "twice" type: "Python" bottom: "data" top: "twice" python_param { module: "twice" layer: "Twice" } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (_, layer) in analysis.layers_of(Operation::Python) {
        let Some(module) = layer.settings("python_param").text("module") else {
            continue;
        };
        let file = module.value.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = file.strip_suffix(".py").unwrap_or(file);
        if name != module.value {
            let predicate = format!("names its module by the path {}", quoted(&module.value));
            let help = format!(
                "Python cannot import that, and Caffe aborts. Write {}, and put its folder on PYTHONPATH.",
                quoted(name)
            );
            findings.push(layer.finding(module.span, predicate).help(help));
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "python-module",
    category: Category::Layer,
    severity: Severity::Error,
    summary: "A Python layer whose module is a path or a file's name.",
    explanation: "Caffe passes the module setting of a Python layer to Python's import, which \
                  needs a name such as layers.loss and looks for it on PYTHONPATH. If the module \
                  is a path, Caffe crashes with boost::python::error_already_set, often with no \
                  other message.",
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
            let predicate = format!(
                "has the file path {} as its module, instead of a module name",
                quoted(&module.value)
            );
            let help = format!(
                "Write module: {}, and add its folder to PYTHONPATH. Python cannot import a path, \
                 so Caffe aborts.",
                quoted(name)
            );
            findings.push(layer.finding(module.span, predicate).help(help));
        }
    }
    Ok(())
}

use std::path::Path;

use crate::base::files;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "data-not-found",
    category: Category::Files,
    severity: Severity::Warning,
    summary: "A source, mean file, label map or listed file that is not under --root.",
    explanation: "Caffe aborts if a data source, mean file, label map or listed file does not \
                  exist. Use --root to tell caffelint which folder Caffe is started in. Without \
                  that flag, the data may be on another machine, so caffelint only lists the path \
                  as not checked.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "lsit.txt" } }"#,
        r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#,
    )
    .with_files(&[("list.txt", "cat.pgm 0"), ("cat.pgm", "P2\n1 1\n255\n0 0 0 0 0 0\n")])
    .with_flags("--root ."),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    if !model.locator.is_rooted {
        return Ok(());
    }
    for data in model.data_of(analysis) {
        for absent in &data.absent {
            let predicate = format!("reads {}, which was not found", quoted(&absent.value));
            let help = format!(
                "Correct the path, which is relative to the root folder. Caffe aborts when it \
                 opens this path.{}",
                near_name(model, Path::new(&absent.value)).unwrap_or_default()
            );
            findings.push(
                data.layer
                    .finding(absent.span, predicate)
                    .help(help)
                    .omission(),
            );
        }
    }
    Ok(())
}

fn near_name(model: &Model, path: &Path) -> Option<String> {
    let folder = model
        .locator
        .find(&files::folder_of(path).to_string_lossy())?;
    let names = files::names_in(model.project.files, &folder);
    Some(did_you_mean(
        path.file_name()?.to_str()?,
        names.iter().map(String::as_str),
    ))
}

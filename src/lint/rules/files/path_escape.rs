use crate::lint::rules::path_fix::{fix_separators, is_path};
use crate::lint::rules::prelude::*;
use crate::text::syntax::literal;

pub static RULE: Rule = Rule {
    name: "path-escape",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A path in which a backslash is read as a tab, a line break or another control \
              character.",
    explanation: "In a prototxt string, a backslash starts an escape. The Windows path \
                  \"data\\train.txt\" parses, because \\t is the escape for a tab. Caffe then \
                  looks for a file with a tab in its name, and aborts or reads nothing.",
    example: Example::new(
        FIXED_SOLVER,
        r#"snapshot_prefix: "runs\tiny""#,
        r#"snapshot_prefix: "runs/tiny""#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    for document in model
        .documents()
        .filter(|document| document.source.bytes.contains(&b'\\'))
    {
        for (field, declared) in document.tree.fields.iter().zip(&document.types) {
            let text = &document.source.bytes[field.value.range()];
            let Some(declared) = declared else {
                continue;
            };
            if !is_path(&document.source, field) {
                continue;
            }
            if text.contains(&b'\\')
                && !literal::has_bad_escape(text)
                && literal::string(text).iter().any(u8::is_ascii_control)
            {
                let finding = Finding::new(
                    field.value,
                    format!(
                        "the path in the field \"{}\" has a backslash that Caffe reads as an \
                     escape, such as \\t for a tab",
                        declared.name
                    ),
                )
                .help(
                    "Write the path with /, which works on Windows too. Otherwise Caffe looks for \
                     the wrong name and does not find the file.",
                )
                .fix(fix_separators(&document.source, field.value));
                findings.push_in(document, finding);
            }
        }
    }
    Ok(())
}

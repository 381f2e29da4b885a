use crate::lint::rules::path_fix::{fix_separators, is_path};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "invalid-escape",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A backslash that does not start a valid escape, as in a Windows path.",
    explanation: "A backslash in a string must start a valid escape, and in a Windows path it \
                  often does not. Caffe then stops with \"Invalid escape sequence\". Forward \
                  slashes work on Windows too. The automatic fix applies only to paths. In any \
                  other string, write each backslash twice.",
    example: Example::new(
        FIXED_SOLVER,
        r#"snapshot_prefix: "D:\models\tiny""#,
        r#"snapshot_prefix: "D:/models/tiny""#,
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    for document in model.documents() {
        let fields = &document.tree.fields;
        for fault in document
            .faults
            .iter()
            .filter(|fault| fault.kind == FaultKind::Backslash)
        {
            let string = fault.finding.span;
            let holder =
                fields.get(fields.partition_point(|field| field.value.start() < string.start()));
            let fix = match holder {
                Some(field) if field.value == string && is_path(&document.source, field) => {
                    fix_separators(&document.source, string)
                }
                _ => None,
            };
            findings.push_in(document, fault.finding.clone().fix(fix));
        }
    }
    Ok(())
}

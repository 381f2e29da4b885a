use crate::lint::rules::prelude::*;
use crate::project::settings::directives::Directives;

pub static RULE: Rule = Rule {
    name: "invalid-directive",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A caffelint comment that cannot be understood.",
    explanation: "A directive is a comment that gives caffelint an instruction. The valid \
                  directives are `# caffelint: ignore[RULE]`, `ignore-layer[RULE]`, \
                  `ignore-file[RULE]` and `shape BLOB=Nx3x224x224`. A misspelt comment would \
                  silently do nothing, so caffelint reports it.",
    example: Example::new(
        IMAGES,
        "# caffelint: ignore-file[unused-tops]",
        "# caffelint: shape data=Nx3x16x16",
    ),
    needs: None,
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    for document in model.documents() {
        for mistake in Directives::read(document, model.project.rules).mistakes {
            findings.push_in(document, mistake);
        }
    }
    Ok(())
}

use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "file-encoding",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A byte order mark, UTF-16, lone carriage returns, or a binary file.",
    explanation: "Caffe stops at the first non-ASCII byte that is outside a string or a comment. \
                  Notepad adds a byte order mark (BOM), and PowerShell's > operator writes UTF-16. \
                  Caffe can read neither. CRLF line endings, and comments in GBK or Shift-JIS, are \
                  fine.",
    example: Example::new(
        NOTHING,
        "\u{FEFF}layer { name: \"data\" type: \"Python\" top: \"data\" }",
        r#"layer { name: "data" type: "Python" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Encoding),
};

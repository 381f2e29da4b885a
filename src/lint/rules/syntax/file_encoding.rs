use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "file-encoding",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A file that is binary, is UTF-16, or has a byte order mark or CR-only line endings.",
    explanation: "Caffe stops at the first non-ASCII byte that is outside a string or a comment. \
                  Notepad adds a byte order mark (BOM), and PowerShell's > operator writes UTF-16. \
                  Caffe cannot read a file with a BOM or in UTF-16. It does accept CRLF line \
                  endings, and comments in the GBK or Shift-JIS encoding.",
    example: Example::new(
        NOTHING,
        "\u{FEFF}layer { name: \"data\" type: \"Python\" top: \"data\" }",
        r#"layer { name: "data" type: "Python" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Encoding),
};

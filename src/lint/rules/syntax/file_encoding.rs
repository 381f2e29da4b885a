use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "file-encoding",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A byte order mark, UTF-16, lone carriage returns, or a binary file.",
    explanation: "Caffe reads bytes, and stops at the first that is not ASCII outside a string or \
                  comment. Notepad adds a BOM, and PowerShell's > writes UTF-16. Comments in GBK \
                  or Shift-JIS and CRLF line ends are fine.",
    example: Example::new(
        NOTHING,
        "\u{FEFF}layer { name: \"data\" type: \"Python\" top: \"data\" }",
        r#"layer { name: "data" type: "Python" top: "data" }"#,
    ),
    needs: None,
    check: Check::Faults(FaultKind::Encoding),
};

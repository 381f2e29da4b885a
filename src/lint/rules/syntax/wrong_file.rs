use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "wrong-file",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A saved web page or a Git LFS pointer in place of a prototxt.",
    explanation: "A downloaded file may not be a prototxt at all. If you save a link to a file in \
                  a repository, you get the web page that shows the file. If you clone without Git \
                  LFS, you get a pointer file. Caffe stops at the first line of either one.",
    example: Example::new(NOTHING, "<!DOCTYPE html>\n<html lang=\"en\">", IMAGES),
    needs: None,
    check: Check::Faults(FaultKind::StandIn),
};

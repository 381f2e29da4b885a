use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "wrong-file",
    category: Category::Syntax,
    severity: Severity::Error,
    summary: "A saved web page or a Git LFS pointer in place of a prototxt.",
    explanation: "Saving a link to a repository's file gives the page that shows it, and a clone \
                  without Git LFS gives a pointer. Caffe stops at the first line of either.",
    example: Example::new(NOTHING, "<!DOCTYPE html>\n<html lang=\"en\">", IMAGES),
    needs: None,
    check: Check::Faults(FaultKind::StandIn),
};

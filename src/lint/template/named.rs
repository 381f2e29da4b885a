//! Recognises templates by their file or folder name, whatever template engine they use.

use std::path::Path;

use super::{has_placeholder, line_around};
use crate::base::fault::FaultKind;
use crate::base::source::Source;
use crate::lint::Diagnostic;
use crate::lint::rules::{Category, Check};

const NAMES: [&str; 5] = ["template", "templates", "templ", "tmpl", "tpl"];
/// How many parent folders to look at. Three is enough for `templates/caffe/resnet/deploy.prototxt`.
const NEAREST_FOLDERS: usize = 3;
/// Template engine syntax. A syntax error on a line with one of these marks is treated as a placeholder.
const ENGINE_MARKS: [&str; 5] = ["{{", "}}", "{%", "<%", "$"];

pub(super) fn is_gap(source: &Source, found: &Diagnostic) -> bool {
    let written = source.text(found.finding.span);
    let is_placeholder = match found.rule.check {
        Check::Faults(FaultKind::MissingField) => true,
        Check::Faults(FaultKind::Setting) => written.ends_with(": 0"),
        Check::Faults(FaultKind::ValueType) => written
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_'),
        _ if found.rule.category == Category::Syntax => {
            let line = source.text(line_around(source, found.finding.span.start()));
            ENGINE_MARKS.iter().any(|mark| line.contains(mark))
        }
        _ => false,
    };
    found.finding.is_omission || has_placeholder(source, found) || is_placeholder
}

/// Whether a word in the file name, or the whole name of a nearby parent folder, is one of `NAMES`.
pub(super) fn is_template(path: &Path) -> bool {
    let is_mark = |word: &str| NAMES.iter().any(|mark| word.eq_ignore_ascii_case(mark));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut folders = path.iter().rev().skip(1).take(NEAREST_FOLDERS);
    name.split(|character: char| !character.is_ascii_alphabetic())
        .any(is_mark)
        || folders.any(|folder| is_mark(&folder.to_string_lossy()))
}

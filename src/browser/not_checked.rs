//! Lists the skipped checks for caffelint's web page. Each entry names the missing input, such as a blob's shape, so
//! that the web page can link to the form field for it.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::gap::Remedy;
use crate::lint::FileReport;
use crate::lint::rules::Category;

#[derive(Serialize)]
pub struct NotChecked {
    path: PathBuf,
    from: Option<usize>,
    to: Option<usize>,
    topic: &'static str,
    subject: String,
    reason: String,
    categories: Vec<&'static str>,
    remedy: Remedy,
}

/// Returns the skipped checks of all reports. The entries that block the most checks come first.
pub fn of_all(reports: &[FileReport]) -> Vec<NotChecked> {
    let mut entries = Vec::new();
    for report in reports {
        entries.extend(
            report
                .not_checked
                .iter()
                .map(|entry| (&report.source, entry)),
        );
    }
    entries.sort_by_key(|(_, entry)| &entry.gap.cause);
    let mut converted = Vec::new();
    for (source, entry) in entries {
        let (cause, span) = (&entry.gap.cause, entry.gap.span);
        converted.push(NotChecked {
            path: source.path.clone(),
            from: span.map(|span| source.utf16_offset(span.start())),
            to: span.map(|span| source.utf16_offset(span.end())),
            topic: cause.topic(),
            subject: cause.subject(),
            reason: cause.reason(),
            categories: entry.categories.iter().map(Category::name).collect(),
            remedy: cause.remedy(),
        });
    }
    converted
}

//! Converts findings to LSP diagnostics.

use super::documents::Documents;
use super::protocol::{Diagnostic, DiagnosticSeverity, Location, RelatedInformation};
use crate::base::finding::{Label, Severity};
use crate::base::source::Source;
use crate::lint::{self, FileReport};
use crate::report::spelled_out;

/// The most diagnostics to send for one file. Editors do not show more.
const MOST_DIAGNOSTICS: usize = 2000;

pub fn most_severe(documents: &Documents, uri: &str, report: &FileReport) -> Vec<Diagnostic> {
    let mut all: Vec<&lint::Diagnostic> = report.diagnostics.iter().collect();
    let mut overflow = None;
    if all.len() > MOST_DIAGNOSTICS {
        all.sort_by_key(|found| std::cmp::Reverse(found.severity));
        overflow = Some(lint::Diagnostic::unshown(all.len() - MOST_DIAGNOSTICS + 1));
        all.truncate(MOST_DIAGNOSTICS - 1);
    }
    all.extend(&overflow);
    all.into_iter()
        .map(|found| convert(documents, uri, &report.source, found))
        .collect()
}

pub fn convert(
    documents: &Documents,
    uri: &str,
    source: &Source,
    found: &lint::Diagnostic,
) -> Diagnostic {
    let finding = &found.finding;
    let related = |label: &Label| {
        let (uri, source) = match &label.file {
            Some(file) => (documents.uri_of(&file.path), &**file),
            None => (uri.to_owned(), source),
        };
        RelatedInformation {
            location: Location {
                uri,
                range: documents.encoding.range(source, label.span),
            },
            message: spelled_out(&label.text).into_owned(),
        }
    };
    let help = finding.help.lines();
    let lines = [&finding.message].into_iter().chain(&help);
    Diagnostic {
        range: documents.encoding.range(source, finding.span),
        severity: match found.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            Severity::Note => DiagnosticSeverity::Information,
        },
        code: found.rule.name,
        source: "caffelint",
        message: Vec::from_iter(lines.map(|line| spelled_out(line))).join("\n"),
        related_information: finding.related.iter().map(related).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::lsp::positions::Encoding;

    #[test]
    fn a_related_place_in_another_file_has_that_files_uri() {
        let report = crate::report::tests::across_two_files();
        let documents = Documents::new(Encoding::Utf16);
        let found = convert(
            &documents,
            "untitled:1",
            &report.source,
            &report.diagnostics[0],
        );
        let related = &found.related_information;
        assert_eq!(related[0].location.uri, "untitled:1");
        // On Windows, the URI also contains a drive letter.
        let uri = &related[1].location.uri;
        assert!(uri.starts_with("file:///") && uri.ends_with("/nets/train.prototxt"));
        #[cfg(unix)]
        assert_eq!(uri, "file:///nets/train.prototxt");
        assert_eq!(related[1].location.range.start.line, 2);
    }
}

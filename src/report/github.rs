//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};
use std::path::MAIN_SEPARATOR;

use super::json::Place;
use super::{InRepository, errors_first, spelled_out};
use crate::lint::{Diagnostic, FileReport};

pub fn write(
    out: &mut dyn Write,
    reports: &[FileReport],
    in_repository: InRepository,
) -> io::Result<()> {
    for (source, diagnostic) in errors_first(reports) {
        let Diagnostic {
            rule,
            severity,
            finding,
        } = diagnostic;
        let file = data(
            &in_repository(&source.path)
                .to_string_lossy()
                .replace(MAIN_SEPARATOR, "/"),
        )
        .replace(':', "%3A")
        .replace(',', "%2C");
        let command = ["notice", "warning", "error"][*severity as usize];
        let Place {
            line,
            column,
            end_line,
            end_column,
        } = Place::new(source, finding.span);
        // GitHub accepts columns only for an annotation on a single line.
        let columns = if line == end_line {
            format!(",col={column},endColumn={end_column}")
        } else {
            String::new()
        };
        let title = rule.name;
        let message = data(&finding.message);
        let help = Vec::from_iter(finding.help.lines().iter().map(|line| data(line))).join("%0A");
        writeln!(
            out,
            "::{command} file={file},line={line},endLine={end_line}{columns},title=caffelint \
             ({title})::{message}%0A{help}"
        )?;
    }
    Ok(())
}

fn data(text: &str) -> String {
    spelled_out(text).replace('%', "%25")
}

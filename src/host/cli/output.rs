//! Where a command's result goes: to standard output, or to a file that it may replace.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use crate::base::files::{self, Files};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::lint::FileReport;
use crate::report::inert;

#[derive(clap::Args)]
pub struct Destination {
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Let --output replace an existing file
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// `inputs` are never replaced. `is_replaceable` sees the start of an existing file.
    pub fn write(
        &self,
        out: &mut dyn Write,
        text: &[u8],
        inputs: &[FileReport],
        is_replaceable: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Failure> {
        let Some(path) = &self.output else {
            return Ok(print(out, text)?);
        };
        let identity = Disk.identity(path);
        if inputs.iter().any(|input| input.identity == identity) {
            return Err(format!("--output would overwrite the model {}", path.display()).into());
        }
        write_file("--output", path, text, self.force, is_replaceable)
    }
}

/// Writes the file that `flag` names. `is_replaceable` sees the start of an existing one.
pub fn write_file(
    flag: &str,
    path: &Path,
    text: &[u8],
    is_forced: bool,
    is_replaceable: impl Fn(&[u8]) -> bool,
) -> Result<(), Failure> {
    let name = path.display();
    let is_free = match Disk.start(path) {
        Ok(start) => start.is_empty() || is_replaceable(&start),
        Err(error) => error.kind() != io::ErrorKind::PermissionDenied,
    };
    if !is_free && !is_forced {
        return Err(format!("{flag} would overwrite {name}. Add --force to replace it").into());
    }
    disk::write_whole(path, text, None).map_err(|error| files::cannot_write(path, &error).into())
}

/// Exact bytes, unless a terminal would obey them.
pub fn print(out: &mut dyn Write, text: &[u8]) -> io::Result<()> {
    if io::stdout().is_terminal() {
        for line in String::from_utf8_lossy(text).lines() {
            writeln!(out, "{}", inert(&line.replace('\t', "    ")))?;
        }
    } else {
        out.write_all(text)?;
    }
    out.flush()
}

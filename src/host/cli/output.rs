//! Writes a command's result to standard output or to a file, and refuses unsafe overwrites.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::Failure;
use super::inputs::is_stdin;
use crate::base::files::{self, Files};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::project::{Model, ModelFile, ModelSet};
use crate::report::inert;

#[derive(clap::Args)]
pub struct Destination {
    /// Write to this file instead of standard output; - is standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Let --output replace an existing file
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// The file to write, or `None` for standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| !is_stdin(path))
    }

    /// Writes `text` to the destination. `is_replaceable` gets the first bytes of an existing file,
    /// and returns true if that file may be replaced without `--force`.
    pub fn write(
        &self,
        out: &mut dyn Write,
        text: &[u8],
        model: &Model,
        is_replaceable: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Failure> {
        let Some(path) = self.file() else {
            return Ok(print(out, text)?);
        };
        refuse_model_file(path, model)?;
        write_file("--output", path, text, self.force, is_replaceable)
    }
}

/// Fails if writing to `path` would overwrite the model's solver or training net, even with `--force`. Overwriting a
/// deploy net is allowed.
pub fn refuse_model_file(path: &Path, model: &Model) -> Result<(), String> {
    if Disk.kind(path).is_err() {
        return Ok(());
    }
    let identity = Disk.identity(path);
    // Load the related files too, because `model` might not include the solvers that refer to its net.
    let whole = ModelSet::around(model.project, model.document().source.clone())?;
    let is_source = |file: &&ModelFile| file.training_net.is_none() || !file.solvers.is_empty();
    let texts = whole
        .files
        .iter()
        .filter(is_source)
        .chain([&whole.files[0]]);
    let is_text = texts.map(ModelFile::identity).any(|own| own == identity);
    let is_weights = (model.weights.iter()).any(|weights| Disk.identity(&weights.path) == identity);
    let is_data = (model.data.iter()).any(|data| data.identity.as_ref() == Some(&identity));
    if is_text || is_weights || is_data {
        return Err(format!(
            "--output would overwrite the model's own file {}. Choose another name",
            path.display()
        ));
    }
    Ok(())
}

/// Writes the file that `flag` names. `is_replaceable` works as in [`Destination::write`].
pub fn write_file(
    flag: &str,
    path: &Path,
    text: &[u8],
    is_forced: bool,
    is_replaceable: impl Fn(&[u8]) -> bool,
) -> Result<(), Failure> {
    stream_file(flag, path, is_forced, is_replaceable, |file| {
        file.write_all(text)
    })
}

/// Like [`write_file`], for content that is too large to hold in memory.
pub fn stream_file(
    flag: &str,
    path: &Path,
    is_forced: bool,
    is_replaceable: impl Fn(&[u8]) -> bool,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), Failure> {
    refuse_standard_output(flag, path)?;
    let name = path.display();
    let is_free = match Disk.start(path) {
        Ok(start) => start.is_empty() || is_replaceable(&start),
        Err(error) => error.kind() != io::ErrorKind::PermissionDenied,
    };
    if !is_free && !is_forced {
        return Err(format!("{flag} would overwrite {name}. Add --force to replace it").into());
    }
    disk::write_streamed(path, write).map_err(|error| files::cannot_write(path, &error).into())
}

/// Fails if the path is `-`. Flags that can only write files use this, so that they do not create a
/// file named `-`.
pub fn refuse_standard_output(flag: &str, path: &Path) -> Result<(), String> {
    if is_stdin(path) {
        return Err(format!(
            "{flag} cannot write to standard output. Give a file name"
        ));
    }
    Ok(())
}

/// Prints the bytes unchanged to a file or pipe. On a terminal, control characters are escaped.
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

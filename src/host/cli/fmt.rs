//! The `fmt` command, which formats files in place. If one file cannot be formatted, it continues with the others.

use std::io::Write;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Failure, Status, conclude, fixes, inputs, output, remark};
use crate::base::files::{self, Files};
use crate::base::wording::counted;
use crate::base::workers;
use crate::host;
use crate::host::disk::{self, Disk};
use crate::lint;
use crate::lint::fix::{Change, Changes};
use crate::project::Project;
use crate::project::settings::Settings;
use crate::report::inert;
use crate::text::format;

#[derive(clap::Args)]
pub struct Arguments {
    /// The files and folders to format; - formats standard input to standard output [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, and list the files that would change. Exit status 1 if there are any
    #[arg(long)]
    check: bool,
    /// Like --check, but print the changes as a diff
    #[arg(long)]
    diff: bool,
    /// Also format the files that ignore rules (such as .gitignore) hide
    #[arg(long)]
    no_ignore: bool,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let Arguments {
        mut paths,
        check,
        diff,
        no_ignore,
    } = arguments;
    let writes = !check && !diff;
    if paths.is_empty() {
        paths.push(".".into());
    }
    if writes && paths.iter().any(|path| inputs::is_stdin(path)) {
        if paths.len() > 1 {
            return Err("fmt takes standard input or paths, not both"
                .to_owned()
                .into());
        }
        output::print(
            out,
            &format::formatted(Path::new(inputs::STDIN), &inputs::read_stdin()?)?,
        )?;
        return Ok(Status::Clean);
    }

    let project = host::project(&Disk, Settings::default());
    let (inputs, hidden) = inputs::find(&project, &paths, no_ignore);
    let mut seen = FxHashSet::default();
    let mut paths: Vec<PathBuf> = inputs.into_iter().map(|input| input.path).collect();
    paths.retain(|path| seen.insert(project.identity(path)));
    let mut changes = Changes::new();
    let mut unchanged = 0;
    let results = workers::map(project.workers, &paths, |path| change_of(&project, path));
    for (path, result) in paths.into_iter().zip(results) {
        match result {
            Ok(Some(change)) => drop(changes.insert(path, change)),
            Ok(None) => unchanged += 1,
            Err(error) => project.report_error(error),
        }
    }
    let mut changed = changes.len();
    // Delay Ctrl-C until the summary line is printed, so that an interrupted run still reports what
    // it changed.
    let _guard = writes.then(disk::InterruptGuard::hold);
    if diff {
        fixes::write_patch(out, &changes)?;
    } else if check {
        for path in changes.keys() {
            writeln!(out, "{}", inert(&path.to_string_lossy()))?;
        }
    } else {
        let save = |file: (PathBuf, Change)| fixes::save_together(&project, &Changes::from([file]));
        changed = changes
            .into_iter()
            .map(save)
            .filter(|is_saved| *is_saved)
            .count();
    }
    out.flush()?;
    let verb = if writes { "formatted" } else { "would format" };
    remark(&format!(
        "{verb} {}; {unchanged} needed no change.{hidden}",
        counted(changed, "file")
    ));
    Ok(conclude(&project, !writes && changed > 0))
}

/// Returns the change that formats the file, or `None` if the file is already formatted.
fn change_of(project: &Project, path: &Path) -> Result<Option<Change>, String> {
    // Fail on an invalid `caffelint.toml`, because it might exclude this file.
    project.config_for(path)?;
    let before = if path == Path::new(inputs::STDIN) {
        inputs::read_stdin()?
    } else {
        Disk.bytes(path)
            .map_err(|error| format!("cannot read {}: {}", path.display(), files::reason(&error)))?
    };
    let after = lint::contained(path, || format::formatted(path, &before))??;
    Ok((before != after).then_some(Change { before, after }))
}

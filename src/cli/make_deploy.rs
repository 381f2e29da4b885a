//! Writes the deploy net of a training net.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::{Failure, Status, conclude, inputs, pages, remark};
use crate::deploy;
use crate::disk::{self, Disk, Files};
use crate::lint::{self, FileReport};
use crate::project::{Loaded, Model};
use crate::report::inert;
use crate::settings::{ModelOptions, Settings};
use crate::source::is_binary;
use crate::wording::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// A training net or its solver; - is standard input
    file: PathBuf,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// End the net in this layer, or in what this loss scores. Repeatable
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let flags = Settings {
        model: arguments.model,
        ..Settings::default()
    };
    let project = lint::project(&Disk, flags);
    let loaded = Loaded::new(&project, inputs::read(&project, &arguments.file)?, true)?;
    let nets = loaded.nets();
    let model = Model::new(&loaded, &nets);
    if model.analyses.is_empty() || !model.lost_nets.is_empty() {
        return Err(pages::no_net(&model).into());
    }
    super::remark_on_unused_flags(&project);
    let reports = lint::run_rules(&model);
    let deployed = deploy::make(&model, &reports, &arguments.layer)?;
    match &arguments.output {
        Some(path) => save(path, &deployed.text, &reports)?,
        None => print(&deployed.text, out)?,
    }
    for note in &deployed.notes {
        remark(note);
    }
    if deployed.errors > 0 {
        remark(&format!(
            "the deploy net keeps {} of the training net; `caffelint check` explains",
            counted(deployed.errors, "error")
        ));
    }
    Ok(conclude(&project, deployed.errors > 0))
}

/// Exact bytes, unless a terminal would obey them.
fn print(text: &[u8], out: &mut dyn Write) -> io::Result<()> {
    if io::stdout().is_terminal() {
        for line in String::from_utf8_lossy(text).lines() {
            writeln!(out, "{}", inert(&line.replace('\t', "    ")))?;
        }
    } else {
        out.write_all(text)?;
    }
    out.flush()
}

fn save(path: &Path, text: &[u8], inputs: &[FileReport]) -> Result<(), String> {
    let name = path.display();
    let identity = Disk.identity(path);
    if inputs.iter().any(|input| input.identity == identity) {
        return Err(format!("--output would overwrite the model {name}"));
    }
    if Disk.start(path).is_ok_and(|start| is_binary(&start)) {
        return Err(format!("--output would overwrite the binary file {name}"));
    }
    disk::write_whole(path, text, None)
        .map_err(|error| format!("cannot write {name}: {}", disk::reason(&error)))
}

//! Writes the deploy net of a training net.

use std::io::Write;
use std::path::PathBuf;

use super::output::Destination;
use super::{Failure, Status, conclude, inputs, pages, remark};
use crate::base::wording::counted;
use crate::host;
use crate::host::disk::Disk;
use crate::lint;
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Model, ModelSet};
use crate::rewrite::deploy;

#[derive(clap::Args)]
pub struct Arguments {
    /// A training net or its solver; - is standard input
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// End the net at this layer. For a loss layer, end at the scores that it reads. Repeatable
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
    let project = host::project(&Disk, flags);
    let set = ModelSet::alone(&project, inputs::read(&project, &arguments.file)?)?;
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    if model.analyses.is_empty() || !model.lost_nets.is_empty() {
        return Err(pages::no_net(&model).into());
    }
    super::remark_on_unused_flags(&project);
    let reports = lint::run_rules(&model);
    let deployed = deploy::make(&model, &reports, &arguments.layer)?;
    arguments
        .destination
        .write(out, &deployed.text, &model, |_| false)?;
    for note in &deployed.notes {
        remark(note);
    }
    if deployed.errors > 0 {
        remark(&format!(
            "the deploy net inherits {} from the training net. Run `caffelint check` for details",
            counted(deployed.errors, "error")
        ));
    }
    Ok(conclude(&project, deployed.errors > 0))
}

//! Writes the deploy net of a training net.

use std::io::Write;
use std::path::PathBuf;

use super::output::Destination;
use super::{Failure, Status, pages, remark};
use crate::base::wording::counted;
use crate::lint;
use crate::project::settings::ModelOptions;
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
    pages::with_complete_model(&arguments.file, arguments.model, |model| {
        let reports = lint::run_rules(model);
        let deployed = deploy::make(model, &reports, &arguments.layer)?;
        arguments
            .destination
            .write(out, &deployed.text, model, |_| false)?;
        for note in &deployed.notes {
            remark(note);
        }
        if deployed.errors > 0 {
            remark(&format!(
                "the deploy net inherits {} from the training net. Run `caffelint check` for details",
                counted(deployed.errors, "error")
            ));
        }
        Ok(deployed.errors > 0)
    })
}

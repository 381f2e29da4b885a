//! Writes a net and its weights as an ONNX file.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use super::flags::keyword;
use super::{Failure, Status, output, pages};
use crate::export::{self, Request};
use crate::host::terminal;
use crate::project::settings::ModelOptions;
use crate::report::{self, PageFormat};

#[derive(clap::Args)]
pub struct Arguments {
    /// A deploy net, a training net or a solver; - is standard input
    file: PathBuf,
    /// The ONNX file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Let --output replace an existing file
    #[arg(long)]
    force: bool,
    /// Make the batch size dynamic, and the image size too if the net allows it
    #[arg(long)]
    dynamic: bool,
    /// End the net at this layer. For a loss layer, end at the scores that it reads. Repeatable
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    pages::with_complete_model(&arguments.file, arguments.model, |model| {
        let request = Request {
            is_dynamic: arguments.dynamic,
            ends: &arguments.layer,
            how_to_give_weights: "Give them with --weights FILE",
        };
        let mut outcome = export::run(model, &request)?;
        if let Some(exported) = &mut outcome.exported {
            output::refuse_model_file(&arguments.output, model)?;
            output::stream_file(
                "--output",
                &arguments.output,
                arguments.force,
                |_| false,
                |file| {
                    let mut buffered = BufWriter::with_capacity(1 << 16, file);
                    exported.write(&mut buffered)?;
                    buffered.flush()
                },
            )?;
        }
        let file = arguments.output.to_string_lossy();
        match arguments.format {
            PageFormat::Pretty => {
                report::export::text(out, &outcome, &file, terminal::of_stdout())?
            }
            PageFormat::Json => report::export::json(out, &outcome, &file)?,
        }
        Ok(outcome.exported.is_none())
    })
}

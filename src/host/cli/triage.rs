use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::flags::keyword;
use super::{Failure, Status, conclude, inputs, remark};
use crate::base::files::{self, Files};
use crate::base::source::Source;
use crate::host;
use crate::host::disk::Disk;
use crate::host::terminal;
use crate::lint;
use crate::project::settings::{ModelOptions, Settings};
use crate::report::{self, PageFormat};
use crate::triage::{Evidence, diagnose};

#[derive(clap::Args)]
pub struct Arguments {
    /// The output of Caffe, pycaffe or MXNet; - is standard input
    log: PathBuf,
    /// The solver or net that was run, for findings that point into it
    #[arg(long = "model", value_name = "FILE")]
    prototxt: Option<PathBuf>,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    #[command(flatten)]
    options: ModelOptions,
}

pub fn run(
    Arguments {
        log,
        prototxt,
        format,
        mut options,
    }: Arguments,
    out: &mut dyn Write,
) -> Result<Status, Failure> {
    let is_stdin = inputs::is_stdin(&log);
    let name = if is_stdin {
        PathBuf::from(inputs::STDIN)
    } else {
        log.clone()
    };
    let evidence = if is_stdin {
        Evidence::gather(io::stdin().lock())
    } else {
        Disk.open(&log)
            .and_then(|(stream, _)| Evidence::gather(stream))
    };
    let evidence = evidence.map_err(|error| {
        format!(
            "cannot read {}: {}{}",
            name.display(),
            files::reason(&error),
            inputs::pipe_advice(&log)
        )
    })?;
    evidence.complete(&mut options);
    if evidence.has_more_failures {
        remark(&format!(
            "only the first {} different failures of the log were read",
            evidence.failures.len()
        ));
    }
    if evidence.printed.is_cut_short && prototxt.is_none() {
        remark(
            "the log prints more nets, or a longer one, than were checked; name the model with --model",
        );
    }
    let project = host::project(
        &Disk,
        Settings {
            model: options.clone(),
            ..Settings::default()
        },
    );
    let sources = match prototxt {
        Some(path) => vec![inputs::read(&project, &path)?],
        None => evidence
            .printed
            .prototxts()
            .into_iter()
            .map(|text| Arc::new(Source::new(&name, text.into())))
            .collect(),
    };
    let mut reports = Vec::new();
    for source in sources {
        reports.extend(lint::lint_alone(&project, source)?);
    }
    let found = diagnose(&evidence, &options, &reports);
    report::triage::write(out, &found, format, terminal::of_stdout())?;
    Ok(conclude(&project, !found.is_empty()))
}

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::flags::keyword;
use super::{Failure, Status, conclude, inputs, output, remark};
use crate::base::files::{self, Files};
use crate::host;
use crate::host::disk::Disk;
use crate::host::terminal;
use crate::project::settings::{ModelOptions, Settings};
use crate::report::{self, PageFormat, chart, graph};
use crate::triage::{Evidence, Outcome, Verdict};

#[derive(clap::Args)]
pub struct Arguments {
    /// The output of Caffe, a script, a converter or a build; - is standard input
    log: PathBuf,
    /// The solver or net that was run, so that caffelint can look for the cause in it
    #[arg(long = "model", value_name = "FILE")]
    prototxt: Option<PathBuf>,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    /// Draw the loss, the test outputs and the learning rate into this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Let --plot replace an existing file
    #[arg(long, requires = "plot")]
    force: bool,
    #[command(flatten)]
    options: ModelOptions,
}

pub fn run(
    Arguments {
        log,
        prototxt,
        format,
        plot,
        force,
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
    let project = host::project(
        &Disk,
        Settings {
            model: options.clone(),
            ..Settings::default()
        },
    );
    let model = prototxt
        .map(|path| inputs::read(&project, &path))
        .transpose()?;
    let verdict = Verdict::of(&evidence, &name, model, &project, &options)?;
    for part in &verdict.left_out {
        remark(part);
    }
    report::triage::write(
        out,
        &verdict,
        &evidence.curves,
        format,
        terminal::of_stdout(),
    )?;
    if let Some(path) = plot {
        let picture = chart::svg::draw(&evidence.curves, &verdict.findings).ok_or_else(|| {
            format!(
                "--plot: {} has no loss, test output or rate to draw",
                name.display()
            )
        })?;
        if evidence.curves.has_more_outputs {
            remark("the log has more outputs than are drawn");
        }
        let mut inputs = vec![Disk.identity(&log)];
        inputs.extend(verdict.inputs);
        write_plot(&path, &picture, &inputs, force)?;
    }
    Ok(conclude(&project, verdict.outcome == Outcome::Failed))
}

/// Writes the plot to `path`. It never replaces one of `inputs`, the files that were read.
fn write_plot(
    path: &Path,
    picture: &str,
    inputs: &[PathBuf],
    is_forced: bool,
) -> Result<(), Failure> {
    let name = path.display();
    if inputs.contains(&Disk.identity(path)) {
        return Err(format!("--plot would overwrite the input {name}").into());
    }
    let is_other_picture = |suffix: &&str| {
        path.extension()
            .is_some_and(|own| own.eq_ignore_ascii_case(suffix))
    };
    if ["png", "jpg", "jpeg", "pdf"].iter().any(is_other_picture) {
        return Err(format!(
            "--plot writes only SVG, so it cannot write {name}. Name a .svg file, and convert it afterwards"
        )
        .into());
    }
    output::write_file("--plot", path, picture.as_bytes(), is_forced, |start| {
        graph::Format::Svg.is_format_of(start)
    })
}

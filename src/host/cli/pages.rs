//! The commands that describe one model: `graph`, `summary` and `memory`. If the model has errors, they still print as
//! much as they can compute. `export` and `make-deploy` read their model here too.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::flags::keyword;
use super::output::Destination;
use super::{Failure, Status, conclude, inputs, remark};
use crate::analysis::shapes::Analysis;
use crate::artifacts::weights::{self, StoredLayer};
use crate::artifacts::wire::Wire;
use crate::base::files::{self, Files};
use crate::base::finding::Severity;
use crate::base::wording::{counted, quoted};
use crate::host;
use crate::host::disk::Disk;
use crate::host::terminal;
use crate::lint::{self, FileReport};
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Model, ModelSet};
use crate::report::{self, PageFormat, graph};

#[derive(clap::Args)]
pub struct Arguments {
    /// A net or a solver; - is standard input
    file: PathBuf,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    #[command(flatten)]
    model: ModelOptions,
}

#[derive(clap::Args)]
pub struct GraphArguments {
    /// A net or a solver; - is standard input
    file: PathBuf,
    /// The output format [default: from the suffix of --output, or else svg]
    #[arg(long, value_parser = keyword::<graph::Format>())]
    format: Option<graph::Format>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn graph(
    GraphArguments {
        file,
        format,
        destination,
        model,
    }: GraphArguments,
    out: &mut dyn Write,
) -> Result<Status, Failure> {
    let format = format.unwrap_or(
        match destination
            .output
            .as_ref()
            .and_then(|path| path.extension()?.to_str())
        {
            Some("dot" | "gv") => graph::Format::Dot,
            Some("html" | "htm") => graph::Format::Html,
            Some("mmd" | "mermaid") => graph::Format::Mermaid,
            Some(suffix @ ("png" | "jpg" | "pdf")) => {
                return Err(format!(
                    "graph writes SVG, HTML, DOT or Mermaid. For a .{suffix} file, convert the SVG with a tool \
                     such as rsvg-convert"
                )
                .into());
            }
            _ => graph::Format::Svg,
        },
    );
    describe(
        &file,
        model,
        PageFormat::Pretty,
        out,
        |model, reports, out| {
            let picture = graph::draw(model, chosen_net(model)?, reports, format)?;
            destination.write(out, picture.as_bytes(), model, |start| {
                format.is_format_of(start)
            })
        },
    )
}

pub fn summary(
    Arguments {
        file,
        format,
        model,
    }: Arguments,
    out: &mut dyn Write,
) -> Result<Status, Failure> {
    if let Some(layers) = stored_layers(&file)? {
        report::stored::write(out, &layers, format)?;
        return Ok(Status::Clean);
    }
    describe(&file, model, format, out, |model, _, out| {
        let shows_signal = model.settings.model.from_scratch == Some(true);
        Ok(report::summary::write(
            out,
            chosen_net(model)?,
            shows_signal,
            format,
        )?)
    })
}

pub fn memory(
    Arguments {
        file,
        format,
        model,
    }: Arguments,
    out: &mut dyn Write,
) -> Result<Status, Failure> {
    describe(&file, model, format, out, |model, _, out| {
        let trainer = model.heaviest_trainer();
        if let Some(trainer) = &trainer {
            remark(&format!(
                "this report is for the solver {}, which trains the net",
                trainer.document().source.path.display()
            ));
        }
        let model = trainer.as_ref().unwrap_or(model);
        let page = report::memory::Page::of(model).ok_or_else(|| no_net(model))?;
        Ok(page.write(out, format, terminal::of_stdout())?)
    })
}

/// Reads the layers of a weights file. Returns `None` if the suffix is not `.caffemodel` or `.h5`.
pub fn stored_layers(path: &Path) -> Result<Option<Vec<StoredLayer>>, String> {
    if path
        .extension()
        .is_none_or(|suffix| suffix != "caffemodel" && suffix != "h5")
    {
        return Ok(None);
    }
    let layers = Disk
        .open(path)
        .and_then(|opened| weights::layers(Wire::new(opened)));
    layers
        .map(Some)
        .map_err(|error| format!("cannot read {}: {}", path.display(), files::reason(&error)))
}

/// Returns the model's first net in the requested phase, or its first net if no phase was given.
pub fn chosen_net<'m, 'a>(model: &'m Model<'a>) -> Result<&'m Analysis<'a>, String> {
    let is_wanted = |analysis: &&Analysis| {
        model
            .settings
            .model
            .phase
            .is_none_or(|phase| phase == analysis.state.phase)
    };
    model
        .analyses
        .iter()
        .map(|analysis| &**analysis)
        .find(is_wanted)
        .ok_or_else(|| no_net(model))
}

/// Reads the model in `file`, and runs `convert` on it. Fails if a net is missing. `convert` returns true if it found errors.
pub(super) fn with_complete_model(
    file: &Path,
    options: ModelOptions,
    convert: impl FnOnce(&Model) -> Result<bool, Failure>,
) -> Result<Status, Failure> {
    let flags = Settings {
        model: options,
        ..Settings::default()
    };
    let project = host::project(&Disk, flags);
    let set = ModelSet::alone(&project, inputs::read(&project, file)?)?;
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    if model.analyses.is_empty() || !model.lost_nets.is_empty() {
        return Err(no_net(&model).into());
    }
    super::remark_on_unused_flags(&project);
    let has_errors = convert(&model)?;
    Ok(conclude(&project, has_errors))
}

pub(super) fn no_net(model: &Model) -> String {
    let path = model.document().source.path.display();
    match (model.solver, model.lost_nets.first()) {
        (_, Some(lost)) => {
            let reason = lost.cause.reason().unwrap_or(
                "it was not found; name the folder that Caffe is started in with --root",
            );
            format!("{path} names the net {}, but {reason}", quoted(&lost.name))
        }
        (Some(_), None) => format!("{path} names no such net for the requested phase"),
        (None, None) => format!("{path} is neither a Caffe net nor a solver"),
    }
}

fn describe(
    file: &Path,
    options: ModelOptions,
    format: PageFormat,
    out: &mut dyn Write,
    write: impl FnOnce(&Model, &[FileReport], &mut dyn Write) -> Result<(), Failure>,
) -> Result<Status, Failure> {
    let project = host::project(
        &Disk,
        Settings {
            model: options,
            ..Settings::default()
        },
    );
    let set = ModelSet::around(&project, inputs::read(&project, file)?)?;
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    let reports = lint::check_set(&set, &nets, None);
    write(&model, &reports, out)?;
    out.flush()?;
    let errors = report::count(&reports, Severity::Error);
    super::remark_on_unused_flags(&project);
    // Skip the remark for JSON, since a program learns about errors from the exit status.
    if errors > 0 && format != PageFormat::Json {
        remark(&format!(
            "this model has {}. Run `caffelint check` for details",
            counted(errors, "error")
        ));
    }
    Ok(conclude(&project, errors > 0))
}

//! `diff`, which compares two nets by what they compute.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::keyword;
use super::pages::{chosen_net, stored_layers};
use super::{Failure, Status, conclude, inputs};
use crate::analysis::Analysis;
use crate::compare::{Pair, Scope};
use crate::disk::Disk;
use crate::files::weights;
use crate::lint;
use crate::project::{Loaded, Model, Project};
use crate::report::{self, PageFormat};
use crate::settings::{ModelOptions, Settings};
use crate::source::Source;

#[derive(clap::Args)]
pub struct Arguments {
    /// A net, a solver or a .caffemodel
    before: PathBuf,
    /// Another
    after: PathBuf,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let project = lint::project(
        &Disk,
        Settings {
            model: arguments.model,
            ..Settings::default()
        },
    );
    let (before, is_before_stored) = load(&project, &arguments.before)?;
    let (after, is_after_stored) = load(&project, &arguments.after)?;
    let nets = [before.nets(), after.nets()];
    let before = Model::new(&before, &nets[0]);
    let after = Model::new(&after, &nets[1]);
    // Weights hold the net as it was trained, with its data and losses.
    let scope = if is_before_stored || is_after_stored {
        Scope::Drift
    } else {
        Scope::Whole
    };
    let pair = Pair {
        trained: readable_net(&before, scope)?,
        other: readable_net(&after, scope)?,
        scope,
    };
    let differs = report::diff::write(out, pair, &pair.compare(), arguments.format)?;
    Ok(conclude(&project, differs))
}

/// With whether it is the net inside a `.caffemodel`.
fn load<'p>(project: &'p Project, path: &Path) -> Result<(Loaded<'p>, bool), String> {
    let Some(layers) = stored_layers(path)? else {
        return Ok((
            Loaded::new(project, inputs::read(project, path)?, true)?,
            false,
        ));
    };
    let text = weights::net_text(&layers);
    if text.is_empty() {
        return Err(format!(
            "{} holds weights, but not the net that they belong to",
            path.display()
        ));
    }
    Ok((
        Loaded::new(
            project,
            Arc::new(Source::new(path, text.into_bytes())),
            true,
        )?,
        true,
    ))
}

/// What could not be read would pass for the same.
fn readable_net<'m, 'a>(model: &'m Model<'a>, scope: Scope) -> Result<&'m Analysis<'a>, String> {
    let net = chosen_net(model)?;
    let document = net.net.block.document;
    if scope == Scope::Whole && net.layers().any(|(_, layer)| layer.block.is_damaged()) {
        return Err(format!(
            "part of {} cannot be read; `caffelint check` explains",
            document.source.path.display()
        ));
    }
    Ok(net)
}

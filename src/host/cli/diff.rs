//! `diff`, which compares two nets by what they compute.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::keyword;
use super::pages::{chosen_net, no_net, stored_layers};
use super::{Failure, Status, conclude, inputs, remark};
use crate::analysis::compare::{MOST_STATES, Pair, Scope, aborts, shared_states};
use crate::analysis::shapes::{Analysis, analyse};
use crate::artifacts::weights;
use crate::base::fault::{Fault, FaultKind};
use crate::base::source::Source;
use crate::base::wording::grouped;
use crate::caffe::model::State;
use crate::host;
use crate::host::disk::Disk;
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Model, ModelSet, Project};
use crate::report::PageFormat;
use crate::report::diff::Page;
use crate::text::syntax::ValueKind;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first model: a net, a solver or a .caffemodel
    before: PathBuf,
    /// The second model, to compare with the first
    after: PathBuf,
    #[arg(long, default_value = "pretty", value_parser = keyword::<PageFormat>())]
    format: PageFormat,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let project = host::project(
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
    let main = [chosen_net(&before)?, chosen_net(&after)?];
    for (model, is_stored) in [(&before, is_before_stored), (&after, is_after_stored)] {
        if !is_stored {
            check_readable(model)?;
        }
    }
    let mut page = Page::new(main);
    if is_before_stored || is_after_stored {
        // A `.caffemodel` stores the training net, including its data and loss layers. So compare the two nets in the
        // same way as a training net and its deploy net (`Scope::Drift`).
        let [trained, other] = main;
        page.compare(Pair {
            trained,
            other,
            scope: Scope::Drift,
            is_stored: is_before_stored && !is_after_stored,
        });
    } else {
        compare_every_state(&mut page, [&before, &after], main)?;
    }
    page.write(out, arguments.format)?;
    out.flush()?;
    for (net, is_stored) in main.into_iter().zip([is_before_stored, is_after_stored]) {
        if !is_stored && aborts(net) {
            let path = net.net.block.document.source.path.display();
            remark(&format!(
                "Caffe aborts on {path}. Run `caffelint check` to see why"
            ));
        }
    }
    Ok(conclude(&project, page.has_differences()))
}

/// Compares two models for each combination of phase and stages. A solver decides which combinations are used. A net
/// without a solver is compared for all of them.
fn compare_every_state(
    page: &mut Page,
    models: [&Model; 2],
    main: [&Analysis; 2],
) -> Result<(), String> {
    let mut compare = |trained: &Analysis, other: &Analysis| {
        page.compare(Pair {
            trained,
            other,
            scope: Scope::Whole,
            is_stored: false,
        })
    };
    let in_state = |side: usize, state: &State| {
        analyse(main[side].net, state.clone(), main[side].overrides.clone())
    };
    let beside_solver = |side: usize, state: &State| {
        let own_stages = main[side].net.block.block("state").texts("stage");
        in_state(
            side,
            &state
                .clone()
                .with_stages(own_stages.map(|stage| stage.value.into_owned())),
        )
    };
    match models.map(solver_nets) {
        [None, None] => {
            let states = shared_states(main.map(|net| net.net), &models[0].state_choice()).ok_or_else(|| {
                format!(
                    "together, these nets have more than {} states. Choose which to compare with --stage, --level or --phase",
                    grouped(MOST_STATES)
                )
            })?;
            for [before, after] in &states {
                compare(&in_state(0, before), &in_state(1, after));
            }
        }
        [Some(nets), None] => nets
            .iter()
            .for_each(|net| compare(net, &beside_solver(1, &net.state))),
        [None, Some(nets)] => nets
            .iter()
            .for_each(|net| compare(&beside_solver(0, &net.state), net)),
        [Some(before), Some(after)] => {
            before
                .iter()
                .zip(&after)
                .for_each(|(before, after)| compare(before, after));
            page.count_nets([before.len(), after.len()]);
        }
    }
    Ok(())
}

/// Returns the solver's nets in the requested phase, or `None` if the model has no solver.
fn solver_nets<'m, 'a>(model: &'m Model<'a>) -> Option<Vec<&'m Analysis<'a>>> {
    model.solver?;
    let phase = model.settings.model.phase;
    let nets = model.analyses.iter().map(|net| &**net);
    Some(
        nets.filter(|net| phase.is_none_or(|phase| phase == net.state.phase))
            .collect(),
    )
}

/// Loads a model. The returned flag is true if the net was read from a `.caffemodel`.
fn load<'p>(project: &'p Project, path: &Path) -> Result<(ModelSet<'p>, bool), String> {
    let Some(layers) = stored_layers(path)? else {
        return Ok((
            ModelSet::alone(project, inputs::read(project, path)?)?,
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
        ModelSet::alone(project, Arc::new(Source::new(path, text.into_bytes())))?,
        true,
    ))
}

/// Fails if part of a net cannot be parsed, because differences in that part would go unnoticed.
/// Unknown fields and enum values are accepted, since they are compared as text.
fn check_readable(model: &Model) -> Result<(), String> {
    if !model.lost_nets.is_empty() {
        return Err(no_net(model));
    }
    let is_unreadable = |fault: &Fault| {
        fault.aborts()
            && !matches!(
                fault.kind,
                FaultKind::UnknownField | FaultKind::UnknownEnumValue
            )
    };
    for &net in &model.nets {
        let document = net.block.document;
        let path = document.source.path.display();
        if net.layers.is_empty() {
            return Err(format!("{path} is not a Caffe net: it has no layers"));
        }
        let has_broken_value = document
            .tree
            .fields
            .iter()
            .any(|field| field.kind == ValueKind::Broken);
        if has_broken_value || document.faults.iter().any(is_unreadable) {
            return Err(format!(
                "part of {path} cannot be read. Run `caffelint check` to see why"
            ));
        }
    }
    Ok(())
}

//! The `set-classes` command, which changes a model's number of classes. It updates either all of the files or none.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::fixes::Permission;
use super::{Failure, Status, complain, conclude, fixes, inputs, remark};
use crate::base::files::{Files, Overlay};
use crate::base::source::Source;
use crate::base::wording::{counted, quoted};
use crate::host;
use crate::host::disk;
use crate::host::disk::Disk;
use crate::host::disk::InterruptGuard;
use crate::project::settings::Settings;
use crate::project::settings::whole_number;
use crate::project::{Input, ModelSet, Project};
use crate::rewrite::classes;

#[derive(clap::Args)]
pub struct Arguments {
    /// The new number of classes. Count the background for SSD and Faster R-CNN, but not for YOLO
    #[arg(value_name = "N", value_parser = |text: &str| whole_number(text, 1..=i32::MAX))]
    count: i32,
    /// The model's solver, its nets, or folders that contain them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The output layer to change, if the net has several heads. Repeatable
    #[arg(long = "layer", value_name = "NAME")]
    layers: Vec<String>,
    /// Print the changes as a diff, and write nothing
    #[arg(long)]
    diff: bool,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    let Arguments {
        count,
        paths,
        layers,
        diff,
    } = arguments;
    if paths.iter().any(|path| inputs::is_stdin(path)) {
        return Err(
            "set-classes cannot change standard input. Give the file's path"
                .to_owned()
                .into(),
        );
    }
    let files = Overlay::on(Disk);
    let project = project_of(&files);
    let (inputs, hidden) = inputs::find(&project, &paths, false);
    let hidden = hidden.ignored_count();
    if hidden > 0 {
        remark(&format!(
            "ignore rules hid {}; name a file to change it too",
            counted(hidden, "file")
        ));
    }
    let unchanged = |reason: String| format!("nothing was changed: {reason}");
    let mut seen = FxHashSet::default();
    let mut sources = Vec::new();
    for input in &inputs {
        if seen.insert(files.identity(&input.path)) {
            sources.push(inputs::read(&project, &input.path).map_err(unchanged)?);
        }
    }
    let permission = Permission::new(&project, &paths);
    for net in nets_of_solvers(&project, &inputs).map_err(unchanged)? {
        if !seen.insert(files.identity(&net.path)) {
            continue;
        }
        let path = net.path.display();
        if let Some(reason) = permission.refusal(&net.path) {
            return Err(unchanged(format!("the solver's model includes {path}, {reason}")).into());
        }
        remark(&format!("found {path} through the solver"));
        sources.push(net);
    }
    let outcome = classes::set(
        &project,
        &files,
        project_of,
        &sources,
        count.into(),
        &layers,
    )
    .map_err(unchanged)?;
    if let Some(error) = project.take_errors().pop_first() {
        return Err(unchanged(error).into());
    }
    let changed = counted(outcome.changes.len(), "file");
    let classes = counted(count, "class");
    // Delay Ctrl-C until the summary is printed, so that an interrupted run still says whether it changed the files.
    let _guard = (!diff).then(InterruptGuard::hold);
    let closing = if outcome.changes.is_empty() {
        format!("nothing to change for {classes}")
    } else if diff {
        fixes::write_patch(out, &outcome.changes)?;
        format!("would set {classes} in {changed}")
    } else {
        if let Err(reason) = disk::write_all_or_none(&fixes::replacements(&outcome.changes)) {
            return Ok(complain(&reason));
        }
        format!("set {classes} in {changed}")
    };
    for message in &outcome.remarks {
        remark(message);
    }
    remark(&closing);
    Ok(conclude(&project, false))
}

/// Returns the training, test and deploy nets of each solver that the user named.
fn nets_of_solvers(project: &Project, inputs: &[Input]) -> Result<Vec<Arc<Source>>, String> {
    let mut nets = Vec::new();
    let mut missing = None;
    let mut solver_count = 0;
    for input in inputs.iter().filter(|input| input.is_named) {
        let set = ModelSet::around(project, inputs::read(project, &input.path)?)?;
        let solver = &set.files[0];
        if solver.solver().is_none() {
            continue;
        }
        solver_count += 1;
        if let Some(lost) = solver.lost_nets.first() {
            missing = Some(format!(
                "{} names the net {}, but {}. Give the paths of the nets instead",
                input.path.display(),
                quoted(&lost.name),
                lost.cause.reason().unwrap_or("it was not found")
            ));
        }
        for named in &solver.named_nets {
            let net = &set.files[named.file];
            // Take only the deploy nets that certainly belong to this training net. One that just looks similar might
            // belong to another model, so it is mentioned in the report but not changed.
            let deploy_nets = (net.deploy_nets.iter().map(|&id| &set.files[id]))
                .filter(|deploy| deploy.training_net.is_some_and(|partner| partner.is_sure));
            let files = std::iter::once(net).chain(deploy_nets);
            nets.extend(files.map(|file| file.document().source.clone()));
        }
    }
    // A net that a solver refers to but that is missing is an error only if all inputs are solvers. Otherwise, as with
    // `*.prototxt`, the user has passed the nets directly.
    match missing {
        Some(reason) if solver_count == inputs.len() => Err(reason),
        _ => Ok(nets),
    }
}

fn project_of(files: &Overlay) -> Project<'_> {
    host::project(files, Settings::default())
}

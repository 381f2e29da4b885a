//! Reports related files that were not changed, such as a deploy net or a label map.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::draft::Draft;
use crate::analysis::roles::sizing_block;
use crate::artifacts::label_map;
use crate::base::files;
use crate::base::source::Source;
use crate::base::wording::{counted, listed, quoted};
use crate::caffe::model::Layer;
use crate::project::{Finder, Input, ModelSet, Project};

pub fn remarks(
    project: &Project,
    sources: &[Arc<Source>],
    drafts: &[Draft],
    count: i64,
) -> Vec<String> {
    let mut remarks = nets_left_behind(project, sources, drafts);
    let nets: FxHashSet<&PathBuf> = drafts.iter().map(|draft| &draft.source.path).collect();
    for source in sources.iter().filter(|source| !nets.contains(&source.path)) {
        if let Ok(mapped) = label_map::class_count(source)
            && mapped != count
        {
            remarks.push(format!(
                "{} was not changed: edit this label map by hand, because it has {}",
                source.path.display(),
                counted(mapped, "class")
            ));
        }
    }
    remarks
}

/// Returns remarks about unedited nets that still have the old class count. It checks nets in the same folder for a
/// layer with the old name and size, and nets of the same model for that layer under any name.
fn nets_left_behind(project: &Project, sources: &[Arc<Source>], drafts: &[Draft]) -> Vec<String> {
    let identity = |path: &Path| project.files.identity(path);
    let changed: Vec<&Draft> = drafts
        .iter()
        .filter(|draft| !draft.edits.is_empty())
        .collect();
    let heads: FxHashSet<(&str, i64)> = changed
        .iter()
        .flat_map(|draft| &draft.heads)
        .filter(|(_, scale)| scale.old != scale.new)
        .map(|((name, outputs), _)| (name.as_str(), *outputs))
        .collect();
    let is_head = |name: &str, outputs| heads.contains(&(name, outputs));
    let is_renamed_head = |name: &str, outputs| {
        heads.iter().any(|(_, old)| *old == outputs)
            && !changed.iter().any(|draft| draft.layer_names.contains(name))
    };

    let folders: BTreeSet<_> = changed
        .iter()
        .filter_map(|draft| draft.source.path.parent())
        .collect();
    let mut nearby: BTreeSet<PathBuf> = folders
        .into_iter()
        .flat_map(|folder| prototxts_in(project, folder))
        .collect();
    nearby.extend(sources.iter().map(|source| source.path.clone()));
    let mut seen: FxHashSet<_> = drafts
        .iter()
        .map(|draft| identity(&draft.source.path))
        .collect();
    nearby.retain(|path| !seen.contains(&identity(path)));

    let inputs: Vec<Input> = changed
        .iter()
        .map(|draft| Input {
            path: draft.source.path.clone(),
            is_named: false,
        })
        .collect();
    let finder = Finder::new(project, &inputs);
    let mut partners = BTreeSet::new();
    for set in finder
        .batches()
        .concat()
        .into_iter()
        .filter_map(|file| finder.take_set(file).ok()?)
    {
        partners.extend(
            set.files
                .iter()
                .map(|file| file.document().source.path.clone()),
        );
    }
    let has_head =
        |path: &PathBuf| load(project, path).is_some_and(|set| last_sized(&set, is_head).is_some());
    let mut lookalikes: Vec<PathBuf> = nearby.into_iter().filter(has_head).collect();

    let mut remarks = Vec::new();
    for path in partners.iter().filter(|path| seen.insert(identity(path))) {
        let is_old_head =
            |name: &str, outputs| is_head(name, outputs) || is_renamed_head(name, outputs);
        if let Some((name, outputs)) =
            load(project, path).and_then(|set| last_sized(&set, is_old_head))
        {
            remarks.push(format!(
                "{} belongs to the same model and still has {} in {}. Run the command on that file too",
                path.display(),
                counted(outputs, "output"),
                quoted(&name)
            ));
        }
    }
    lookalikes.retain(|path| seen.insert(identity(path)));
    if !lookalikes.is_empty() {
        remarks.push(format!(
            "a layer with the old name and size is also in {}. Run the command on each such file that belongs to \
             this model",
            listed(lookalikes.iter().map(|path| path.display()), "and")
        ));
    }
    remarks
}

/// Returns `None` if the file cannot be loaded. `caffelint check` reports the reason.
fn load<'p>(project: &'p Project, path: &Path) -> Option<ModelSet<'p>> {
    ModelSet::alone(project, Arc::new(project.read(path).ok()?)).ok()
}

fn prototxts_in(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let is_text = |path: &Path| {
        project
            .files
            .start(path)
            .is_ok_and(|start| !crate::base::source::is_binary(&start))
    };
    let paths = project.prototxts_in(&project.identity(folder));
    let as_named = paths
        .iter()
        .filter_map(|path| Some(files::tidied(&folder.join(path.file_name()?))));
    as_named.filter(|path| is_text(path)).collect()
}

/// Returns the name and `num_output` of the last layer that `is_wanted` accepts.
fn last_sized(set: &ModelSet, is_wanted: impl Fn(&str, i64) -> bool) -> Option<(String, i64)> {
    let sized = |layer: &Layer| {
        let outputs = sizing_block(layer)?.int("num_output")?.value;
        is_wanted(&layer.name.value, outputs).then(|| (layer.name.value.to_string(), outputs))
    };
    set.nets()
        .of(0)
        .first()?
        .layers
        .iter()
        .rev()
        .find_map(sized)
}

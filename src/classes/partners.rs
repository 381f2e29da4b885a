//! Mentions the files that go with the changed nets, and that were not changed with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::draft::Draft;
use super::scores::sizing_block;
use crate::disk;
use crate::files::label_map;
use crate::model::{Kind, Layer};
use crate::project::{Loaded, Project};
use crate::source::Source;
use crate::wording::{counted, quoted};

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
                "{} is left as it is: edit this label map, which has {}",
                source.path.display(),
                counted(mapped, "class")
            ));
        }
    }
    remarks
}

/// A net beside a changed one is left behind if it has a resized head. One that is known to be of the same model may
/// have that head under another name.
fn nets_left_behind(project: &Project, sources: &[Arc<Source>], drafts: &[Draft]) -> Vec<String> {
    let identity = |path: &Path| project.files.identity(path);
    let load = |path: &Path| Loaded::new(project, Arc::new(project.read(path).ok()?), false).ok();
    let changed: Vec<&Draft> = drafts
        .iter()
        .filter(|draft| !draft.edits.is_empty())
        .collect();
    let changed_files: FxHashSet<_> = changed
        .iter()
        .map(|draft| identity(&draft.source.path))
        .collect();
    let given_nets: FxHashSet<_> = drafts
        .iter()
        .map(|draft| identity(&draft.source.path))
        .collect();

    let folders: BTreeSet<_> = changed
        .iter()
        .filter_map(|draft| draft.source.path.parent())
        .collect();
    let mut nearby: BTreeSet<PathBuf> = folders
        .into_iter()
        .flat_map(|folder| prototxts_in(project, folder))
        .collect();
    nearby.extend(sources.iter().map(|source| source.path.clone()));
    nearby.retain(|path| !given_nets.contains(&identity(path)));

    let mut partners = BTreeSet::new();
    for draft in &changed {
        partners.extend(project.training_partner(&draft.source.path));
        partners.extend(project.deploy_partners(&draft.source.path));
    }
    let heads: FxHashSet<(&str, i64)> = changed
        .iter()
        .flat_map(|draft| &draft.heads)
        .filter(|(_, scale)| scale.old != scale.new)
        .map(|((name, outputs), _)| (name.as_str(), *outputs))
        .collect();
    let mut remarks = BTreeMap::new();
    for path in &nearby {
        let Some(loaded) = load(path) else { continue };
        if loaded.first().kind == Kind::Solver {
            let nets: Vec<_> = loaded
                .documents()
                .skip(1)
                .map(|(net, _)| net.source.path.clone())
                .collect();
            if nets
                .iter()
                .any(|net| changed_files.contains(&identity(net)))
            {
                partners.extend(nets);
            }
        } else if let Some(remark) =
            old_head(&loaded, |name, outputs| heads.contains(&(name, outputs)))
        {
            remarks.insert(identity(path), remark);
        }
    }
    let is_old_head = |name: &str, outputs| {
        heads.iter().any(|(_, old)| *old == outputs)
            && !changed.iter().any(|draft| draft.layer_names.contains(name))
            || heads.contains(&(name, outputs))
    };
    for path in partners
        .iter()
        .filter(|path| !given_nets.contains(&identity(path)))
    {
        if let Some(remark) = load(path).and_then(|loaded| old_head(&loaded, is_old_head)) {
            remarks.entry(identity(path)).or_insert(remark);
        }
    }
    remarks.into_values().collect()
}

fn prototxts_in(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let is_text = |path: &Path| {
        project
            .files
            .start(path)
            .is_ok_and(|start| !crate::source::is_binary(&start))
    };
    let paths = disk::files_below(&disk::tidied(folder), 1, |_| false);
    paths
        .iter()
        .filter(|path| {
            path.extension()
                .is_some_and(|suffix| suffix == "prototxt" || suffix == "pt")
                && is_text(path)
        })
        .map(|path| disk::tidied(path))
        .collect()
}

/// The remark on a net with a layer whose name and `num_output` are accepted.
fn old_head(loaded: &Loaded, is_old_head: impl Fn(&str, i64) -> bool) -> Option<String> {
    let remark = |layer: &Layer| {
        let outputs = sizing_block(layer)?.int("num_output")?.value;
        is_old_head(&layer.name.value, outputs).then(|| {
            format!(
                "{} is not among the paths, and still has {} in {}. If it is of this model, \
                 run the command on it too",
                loaded.first().source.path.display(),
                counted(outputs, "output"),
                quoted(&layer.name.value)
            )
        })
    };
    loaded.nets().first()?.layers.iter().rev().find_map(remark)
}

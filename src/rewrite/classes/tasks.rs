//! Chooses the layers whose class count changes. Layers that share scores, weights or labels form one task, and change together.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::Draft;
use super::names::stem;
use super::nets::NetFile;
use super::readers::{Labels, Reader, ReaderKind};
use crate::base::source::Span;
use crate::base::wording::{counted, did_you_mean, listed, quoted};

/// The layers in one file that read the class scores being resized, such as losses and metrics.
pub struct Chosen {
    readers: FxHashSet<Span>,
    /// True if the user gave no `--layer`.
    pub is_default: bool,
}

impl Chosen {
    pub fn has(&self, reader: &Reader) -> bool {
        self.readers.contains(&reader.layer.block.span())
    }
}

/// Something that, if shared, puts two losses or metrics in the same classification task. The `usize` is the index of the file.
#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    /// The name and `num_output` of the layer that produces the scores. It links a training net's outputs to those of
    /// its deploy net.
    Head(&'a str, Option<i64>),
    Layer(usize, Span),
    Weights(usize, &'a str),
    Labels(usize, &'a Labels, Option<i64>),
}

fn links<'a>(file: usize, reader: &'a Reader) -> Vec<Link<'a>> {
    let mut links = vec![Link::Layer(file, reader.layer.block.span())];
    for (head, outputs) in &reader.heads {
        if head.name.value.is_empty() {
            links.push(Link::Layer(file, head.block.span()));
        } else {
            links.push(Link::Head(&head.name.value, *outputs));
        }
        let shared = head
            .params
            .iter()
            .filter_map(|spec| spec.shared_name.as_ref());
        links.extend(shared.map(|name| Link::Weights(file, &name.value)));
    }
    // RefineDet's first stage reads the same boxes as its second, and ignores their classes.
    if let Some(labels) = reader.labels.as_ref().filter(|_| !reader.is_proposal) {
        links.push(Link::Labels(file, labels, reader.classes));
    }
    links
}

/// Groups the layers that read class scores by classification task. For each file, returns a map from task number to layers.
fn group<'f, 'a>(files: &'f [NetFile<'a>]) -> Vec<BTreeMap<usize, Vec<&'f Reader<'a>>>> {
    let mut all = Vec::new();
    for (index, file) in files.iter().enumerate() {
        all.extend(file.readers().map(|reader| (index, reader)));
    }
    let mut tasks = UnionFind::new(all.len());
    let mut first_with = FxHashMap::default();
    for (at, &(file, reader)) in all.iter().enumerate() {
        for link in links(file, reader) {
            tasks.union(at, *first_with.entry(link).or_insert(at));
        }
    }
    let mut grouped = vec![BTreeMap::<usize, Vec<_>>::new(); files.len()];
    for (at, (file, reader)) in all.into_iter().enumerate() {
        grouped[file]
            .entry(tasks.find(at))
            .or_default()
            .push(reader);
    }
    grouped
}

/// For each file, chooses the tasks that contain a layer in `named`. If `named` is empty, the file must have at most
/// one task.
pub fn choose(files: &[NetFile], named: &BTreeSet<String>) -> Result<Vec<Chosen>, String> {
    let grouped = group(files);
    let is_wanted = |reader: &&Reader| {
        if named.is_empty() {
            return !reader.is_proposal;
        }
        let mut layers = reader
            .heads
            .iter()
            .map(|(head, _)| head)
            .chain([&reader.layer]);
        layers.any(|layer| named.contains(&*layer.name.value))
    };
    let wanted: FxHashSet<usize> = grouped
        .iter()
        .flatten()
        .filter(|(_, readers)| readers.iter().any(is_wanted))
        .map(|(task, _)| *task)
        .collect();
    let mut all_chosen = Vec::new();
    for (file, mut tasks) in files.iter().zip(grouped) {
        tasks.retain(|task, _| wanted.contains(task));
        if named.is_empty() && tasks.len() > 1 {
            return Err(format!(
                "{} has {} with separate classes: {}. Use --layer to choose which to change",
                file.source.path.display(),
                counted(tasks.len(), "head"),
                listed(tasks.values().map(|readers| describe(readers)), "and")
            ));
        }
        let readers = tasks.values().flatten();
        all_chosen.push(Chosen {
            readers: readers.map(|reader| reader.layer.block.span()).collect(),
            is_default: named.is_empty(),
        });
    }
    Ok(all_chosen)
}

/// Describes a task, as in `"fc8" (10 classes, labels in "label")`.
fn describe(task: &[&Reader]) -> String {
    let last_head = task
        .iter()
        .rev()
        .find_map(|reader| Some(reader.heads.first()?.0));
    let layer = last_head.or(task.first().map(|reader| reader.layer));
    let name = layer.map_or(String::new(), |layer| quoted(&layer.name.value));
    let classes = task.iter().find_map(|reader| reader.classes);
    let classes = classes.map_or("an unknown number of classes".to_owned(), |count| {
        counted(count, "class")
    });
    let labels = task.iter().find_map(|reader| match &reader.labels {
        Some(Labels::Blob(blob)) => Some(format!(", labels in {}", quoted(blob))),
        _ => None,
    });
    format!("{name} ({classes}{})", labels.unwrap_or_default())
}

/// Resolves the names given with `--layer`. An old name also matches a layer that an earlier run renamed.
pub fn resolve_names(files: &[NetFile], given: &[String]) -> Result<BTreeSet<String>, String> {
    let layers = files.iter().flat_map(|file| &file.net.layers);
    let all: BTreeSet<&str> = layers.map(|layer| &*layer.name.value).collect();
    let mut named = BTreeSet::new();
    for name in given {
        if all.contains(name.as_str()) {
            named.insert(name.clone());
            continue;
        }
        let renamed: Vec<_> = all.iter().filter(|own| stem(own) == name).collect();
        let [only] = renamed[..] else {
            let suggestion = did_you_mean(name, all.iter().copied());
            return Err(format!(
                "--layer names {}, but these nets have no such layer.{suggestion}",
                quoted(name)
            ));
        };
        named.insert((*only).to_owned());
    }
    Ok(named)
}

/// Returns an error if it is not clear which classifier layers the user wants to resize.
pub fn check_choice(
    files: &[NetFile],
    drafts: &[Draft],
    named: &BTreeSet<String>,
) -> Result<(), String> {
    if named.is_empty() {
        if drafts.iter().all(|draft| draft.counts.is_empty()) {
            return Err(why_no_classes(files));
        }
        check_one_count(drafts)?;
        check_single_scores(files, drafts)?;
        return check_bare_scores(files, drafts);
    }
    let is_followed = |name: &&String| drafts.iter().any(|draft| draft.followed.contains(*name));
    match named.iter().find(|name| !is_followed(name)) {
        Some(name) => Err(format!(
            "--layer names {}, which does not compute class scores. Name the last convolution or inner \
             product before the loss",
            quoted(name)
        )),
        None => Ok(()),
    }
}

fn why_no_classes(files: &[NetFile]) -> String {
    let Some(file) = files.first() else {
        return "the paths contain no net. Give a net or its solver".to_owned();
    };
    let path = file.source.path.display();
    if let Some((head, _)) = file.readers().find_map(|reader| reader.heads.first()) {
        return format!(
            "{path}: {} looks like the head of a region proposal net, which scores each anchor as object or \
             background. To change these classes anyway, name the layer with --layer",
            quoted(&head.name.value)
        );
    }
    format!(
        "{path}: no softmax, classification loss or detection layer shows which outputs are classes. \
         Give the training net too, or name the head with --layer"
    )
}

/// Returns an error if the nets have different class counts. A net that already has the new count is ignored.
fn check_one_count(drafts: &[Draft]) -> Result<(), String> {
    let mut by_count = BTreeMap::new();
    for draft in drafts {
        for old in draft.changed_counts() {
            by_count.entry(old).or_insert(&draft.source.path);
        }
    }
    if by_count.len() < 2 {
        return Ok(());
    }
    let shown = by_count
        .iter()
        .map(|(old, path)| format!("{old} in {}", path.display()));
    Err(format!(
        "the nets have different class counts ({}), so it is not clear which count is meant. Give the nets of only \
         one model, or name the heads with --layer",
        listed(shown, "and")
    ))
}

/// Returns an error for a single score under a sigmoid loss, because it could mean one label or two classes.
fn check_single_scores(files: &[NetFile], drafts: &[Draft]) -> Result<(), String> {
    for (file, draft) in files.iter().zip(drafts) {
        let is_single = |reader: &&Reader| {
            matches!(reader.kind, ReaderKind::Targets)
                && reader.classes == Some(1)
                && !reader.is_proposal
        };
        if let Some(reader) = file.readers().find(is_single)
            && draft.count != 1
        {
            let predicate = format!(
                "gives a single yes/no score. To change it to {} independent yes/no scores, name the layer with \
                 --layer",
                draft.count
            );
            return Err(draft.refusal(
                reader.heads.first().map_or(reader.layer, |head| head.0),
                &predicate,
            ));
        }
    }
    Ok(())
}

/// Returns an error if a net without a loss or Softmax ends in a layer that could be either features or class scores.
fn check_bare_scores(files: &[NetFile], drafts: &[Draft]) -> Result<(), String> {
    let with_classes = || drafts.iter().filter(|draft| !draft.counts.is_empty());
    for (file, draft) in files.iter().zip(drafts) {
        if !draft.counts.is_empty() || file.readers().next().is_some() {
            continue;
        }
        for (_, layer, outputs) in file
            .states
            .iter()
            .flat_map(|state| state.analysis.last_heads())
        {
            let name = &*layer.name.value;
            let is_head_elsewhere = with_classes()
                .any(|other| other.heads.keys().any(|(head, _)| stem(head) == stem(name)));
            let is_as_wide = with_classes().any(|other| other.counts.contains(&outputs));
            let is_feature = with_classes().any(|other| other.layer_names.contains(name));
            if is_head_elsewhere || is_as_wide && !is_feature {
                let predicate = format!(
                    "has {}, and caffelint cannot tell whether they are class scores. Name this layer and the head \
                     of the other nets with --layer, or leave this file out",
                    counted(outputs, "output")
                );
                return Err(draft.refusal(layer, &predicate));
            }
        }
    }
    Ok(())
}

//! Reports values that depend on the class count but that the user must change by hand.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::draft::{COUNT_FIELDS, Draft, described};
use super::nets::NetFile;
use crate::artifacts::label_map;
use crate::base::source::Span;
use crate::base::wording::{counted, quoted};
use crate::caffe::model::{Format, Layer};
use crate::text::schema::union;
use crate::text::syntax::{Field, FieldId, ValueKind, literal};

/// Fields whose value is a class label.
const LABEL_FIELDS: [&str; 4] = [
    "ignore_label",
    "background_label_id",
    "blank_label",
    "blank_index",
];
/// Fields that name a file with one entry for each class, as (block, field).
const FILE_FIELDS: [(&str, &str); 3] = [
    ("infogain_loss_param", "source"),
    ("region_loss_param", "softmax_tree"),
    ("region_loss_param", "class_map"),
];
/// Fields outside `COUNT_FIELDS` that often hold the class count, as (block, field).
const SIZE_FIELDS: [(&str, &str); 2] = [
    ("embed_param", "input_dim"),
    ("ctc_loss_param", "alphabet_size"),
];

pub fn remarks(files: &[NetFile], drafts: &[Draft]) -> Vec<String> {
    let mut all = Vec::new();
    for (file, draft) in files.iter().zip(drafts) {
        if draft.counts.is_empty() {
            all.push(left_alone(file));
            continue;
        }
        let mut remarks = draft.remarks.clone();
        let mut say = |layer: &Layer, span: Span, predicate: String| {
            remarks.insert(
                span,
                described(&file.source, &layer.finding(span, predicate)),
            );
        };
        let labels = label_counts(file, draft);
        for layer in &file.net.layers {
            let mut blobs = layer.bottoms.iter().chain(&layer.tops);
            let tied = draft.tied_layers.get(&layer.block.span()).copied();
            let tied = tied.or_else(|| blobs.find_map(|blob| labels.get(&*blob.value).copied()));
            for setting in settings_of(layer) {
                if draft.has_edit_in(setting.first.value) {
                    continue;
                }
                let judge = |old| setting.judge(file, old, draft.count, tied == Some(old));
                if let Some(predicate) = draft.changed_counts().find_map(judge) {
                    say(layer, setting.first.value, predicate);
                }
            }
        }
        for (layer, outputs) in equally_wide_heads(file, draft) {
            let predicate = format!(
                "also has {}, and was not changed. If these outputs are the same classes, name both heads with --layer",
                counted(outputs, "output")
            );
            say(layer, layer.name.span, predicate);
        }
        all.extend(remarks.into_values());
    }
    all
}

fn left_alone(file: &NetFile) -> String {
    let mut readers = file.readers().peekable();
    let reason = if readers.peek().is_none() {
        "it has none of the layers that make the class scores"
    } else if readers.all(|reader| reader.is_proposal) {
        "it only separates objects from the background"
    } else {
        "--layer names none of its heads"
    };
    format!("{} was not changed: {reason}", file.source.path.display())
}

/// Maps the name of each label blob of the changed classes to its current class count.
fn label_counts<'a>(file: &NetFile<'a>, draft: &Draft) -> FxHashMap<&'a str, i64> {
    let mut labels = FxHashMap::default();
    for reader in file.readers() {
        if let Some(&classes) = draft.tied_layers.get(&reader.layer.block.span())
            && let Some(bottom) = reader.label_bottom()
        {
            labels.insert(&*bottom.value, classes);
        }
    }
    labels
}

/// Returns the unchanged final layers whose `num_output` equals the old class count. They may be class scores too.
fn equally_wide_heads<'a>(file: &NetFile<'a>, draft: &Draft) -> Vec<(&'a Layer<'a>, i64)> {
    if file.readers().any(|reader| reader.is_detector()) {
        return Vec::new();
    }
    let heads = file
        .states
        .iter()
        .flat_map(|state| state.analysis.last_heads());
    heads
        .map(|(_, layer, outputs)| (layer, outputs))
        .filter(|(layer, outputs)| {
            draft.changed_counts().any(|old| old == *outputs)
                && !draft.followed.contains(&*layer.name.value)
        })
        .collect()
}

/// A field in one of a layer's settings blocks. It is read from the text, because a fork's fields may be in no schema.
struct Setting<'a> {
    block: &'a str,
    name: &'a str,
    first: &'a Field,
    /// How many times the field appears in the block.
    times: i64,
}

fn settings_of<'a>(layer: &Layer<'a>) -> Vec<Setting<'a>> {
    let document = layer.block.document;
    let name_of = |field: &Field| {
        str::from_utf8(&document.source.bytes[field.name.range()]).unwrap_or_default()
    };
    let is_block = |id: &FieldId| document.tree.field(*id).kind == ValueKind::Block;
    let mut settings = BTreeMap::new();
    // For the net-level `input` fields, the "layer" block is the whole file, so skip it.
    let mut blocks: Vec<FieldId> = match layer.format {
        Format::NetInput => Vec::new(),
        _ => layer.block.field_ids().filter(is_block).collect(),
    };
    while let Some(block) = blocks.pop() {
        for id in document.tree.children(Some(block)) {
            if is_block(&id) {
                blocks.push(id);
                continue;
            }
            let first = document.tree.field(id);
            let setting = Setting {
                block: name_of(document.tree.field(block)),
                name: name_of(first),
                first,
                times: 0,
            };
            settings
                .entry((block, setting.name))
                .or_insert(setting)
                .times += 1;
        }
    }
    settings.into_values().collect()
}

impl Setting<'_> {
    /// Returns a remark if the field may depend on the class count. `is_tied` is true if the field's layer handles the
    /// scores or labels of the changed classes.
    fn judge(&self, file: &NetFile, old: i64, new: i64, is_tied: bool) -> Option<String> {
        let Self { block, name, .. } = *self;
        let bytes = &file.source.bytes[self.first.value.range()];
        if self.first.kind == ValueKind::Text {
            let text = String::from_utf8_lossy(&literal::string(bytes)).into_owned();
            return self.judge_text(file, &text, old, new, is_tied);
        }
        let is_from_a_fork = is_tied && old > 1 && union::field(block, name).is_none();
        if is_from_a_fork && self.times == old {
            return Some(format!(
                "still has {old} values of {name}, one for each old class. Give it {new} values"
            ));
        }
        let value = i64::try_from(literal::integer(bytes)?).ok()?;
        if LABEL_FIELDS.contains(&name) {
            let change = label_change(value, old, new).filter(|_| is_tied)?;
            return Some(format!(
                "still has {name}: {value}. {change}. Change {name} to match your new labels"
            ));
        }
        let may_be_count =
            is_from_a_fork || COUNT_FIELDS.contains(&name) || SIZE_FIELDS.contains(&(block, name));
        (may_be_count && value == old).then(|| {
            format!("still has {name}: {old}. If that is the class count, change it to {new}")
        })
    }

    fn judge_text(
        &self,
        file: &NetFile,
        text: &str,
        old: i64,
        new: i64,
        is_tied: bool,
    ) -> Option<String> {
        let Self { block, name, .. } = *self;
        if name == "param_str" {
            return has_number(text, old).then(|| {
                format!("still has {old} in its param_str. If that is the class count, change it to {new}")
            });
        }
        if name == "label_map_file" {
            let path = file.model.locator.find(text);
            let source = path.and_then(|path| file.model.project.read(&path).ok());
            if source.is_some_and(|source| label_map::class_count(&source) == Ok(new)) {
                return None;
            }
        } else if !is_tied || !FILE_FIELDS.contains(&(block, name)) {
            return None;
        }
        Some(format!(
            "still has {name}: {}. Make sure that this file describes {}",
            quoted(text),
            counted(new, "class")
        ))
    }
}

/// Describes how the meaning of `label` changes with the new class count. Returns `None` if it does not change.
fn label_change(label: i64, old: i64, new: i64) -> Option<String> {
    if (old..new).contains(&label) {
        Some(
            "That label was outside the old classes, but is now a real class, which would be ignored".to_owned(),
        )
    } else if (new..old).contains(&label) {
        Some("That label is no longer a class".to_owned())
    } else if label == old {
        Some(format!(
            "That was the first label after the last class, which is now {new}"
        ))
    } else if label == old - 1 && label > 0 {
        Some(format!(
            "That was the last class, and the last class is now {}",
            new - 1
        ))
    } else {
        None
    }
}

fn has_number(text: &str, number: i64) -> bool {
    let mut words =
        text.split(|character: char| !character.is_alphanumeric() && !"._".contains(character));
    words.any(|word| word.parse() == Ok(number))
}

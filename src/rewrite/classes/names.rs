//! Renames the resized layers. Caffe loads weights by layer name, and aborts if the stored weights have another size.

use std::collections::{BTreeMap, BTreeSet};

use super::Outcome;
use super::draft::Draft;
use crate::base::source::{Source, Span};
use crate::base::wording::quoted;
use crate::lint::fix::{Change, Changes, edited};

const SUFFIX: &str = "classes";

/// Applies the drafts to the text. A layer that is resized in any file gets the same new name in every file.
pub fn apply(drafts: &[Draft], count: i64) -> Result<Outcome, String> {
    let all = drafts.iter().flat_map(|draft| draft.weighted.values());
    let resized: BTreeSet<&str> = all
        .filter(|layer| layer.is_resized)
        .map(|layer| &*layer.name)
        .collect();
    let suffix = suffix(count);
    let mut changes = Changes::new();
    let mut renamed = BTreeSet::new();
    let mut advice = BTreeSet::new();
    for draft in drafts {
        let mut edits: BTreeMap<Span, &str> = draft
            .edits
            .iter()
            .map(|(span, text)| (*span, &**text))
            .collect();
        let mut old_names = BTreeMap::new();
        for (&span, layer) in &draft.weighted {
            if !resized.contains(&*layer.name) {
                continue;
            }
            let old = quoted(&layer.name);
            if layer.keeps_name {
                advice.insert(format!(
                    "{old} is resized but keeps its name, because the training code finds the layer by name. Caffe \
                     cannot load old weights into the resized layer. To reuse old weights, rename this layer in a \
                     copy of the net, load the weights into that copy, and save them"
                ));
                continue;
            }
            let stem = stem(&layer.name);
            let name = format!("{stem}{suffix}");
            let is_taken = name != layer.name && draft.layer_names.contains(&name);
            let is_shared = old_names
                .insert(name.clone(), &layer.name)
                .is_some_and(|other| *other != layer.name);
            let path = draft.source.path.display();
            if is_taken || is_shared {
                return Err(format!(
                    "{path}: {old} would be renamed to {}, which is another layer's name",
                    quoted(&name)
                ));
            }
            let Some(ending) = ending(&draft.source, span, &layer.name[stem.len()..]) else {
                return Err(format!(
                    "{path}: cannot rename {old}. Write its name as one plain quoted string first"
                ));
            };
            edits.insert(ending, &suffix);
            renamed.insert(format!("{old} is renamed to {}", quoted(&name)));
            if layer.is_frozen {
                advice.insert(format!(
                    "{} has lr_mult: 0 and no weight_filler, so its weights stay zero unless \
                     a script fills them",
                    quoted(&name)
                ));
            }
        }
        let after = edited(&draft.source.bytes, edits);
        if after != draft.source.bytes[..] {
            changes.insert(
                draft.source.path.clone(),
                Change {
                    before: draft.source.bytes.to_vec(),
                    after,
                },
            );
        }
    }
    let reason = (!renamed.is_empty()).then(|| {
        "Caffe loads weights by layer name, so the new names keep it from \
     loading old weights of the wrong shape"
            .to_owned()
    });
    let remarks = renamed.into_iter().chain(reason).chain(advice).collect();
    Ok(Outcome { changes, remarks })
}

pub fn suffix(count: i64) -> String {
    format!("_{count}{SUFFIX}")
}

/// Returns the name without the suffix that an earlier run added, such as `_5classes`.
pub fn stem(name: &str) -> &str {
    match name
        .strip_suffix(SUFFIX)
        .and_then(|rest| rest.rsplit_once('_'))
    {
        Some((stem, count)) if count.parse::<u32>().is_ok() => stem,
        _ => name,
    }
}

/// Returns the span of the old suffix, just before the name's closing quote. Returns `None` if the name is not a plain
/// quoted string.
fn ending(source: &Source, name: Span, old_suffix: &str) -> Option<Span> {
    let (quote, inside) = source.bytes[name.range()].split_last()?;
    if !b"\"'".contains(quote) || !inside.ends_with(old_suffix.as_bytes()) {
        return None;
    }
    let end = name.end() - 1;
    Some(Span::new(end - old_suffix.len(), end))
}

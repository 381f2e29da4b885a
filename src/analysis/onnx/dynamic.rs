//! Finds the input sizes that can be dynamic, and translates the net with those sizes left free.

#![expect(clippy::result_large_err, reason = "a run makes only a few attempts")]

use rustc_hash::FxHashMap;

use super::Translation;
use super::graph::Axis;
use super::walk::{self, Inputs};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::caffe::graph::VersionId;
use crate::caffe::layers::formula::Formula;

/// Input axes that become dynamic together, as (input, axis, size in the file).
type Group = Vec<(VersionId, usize, i64)>;

const BATCH: &str = "batch";

pub fn translate_dynamic(net: &Analysis) -> Translation {
    let declared = walk::declared_inputs(net);
    let mut best = walk::translate(net, &declared);
    if !best.refusals.is_empty() {
        return best;
    }
    let mut inputs = declared.clone();
    let mut obstacles = Vec::new();
    let mut doubled_batch = None;
    let (fixed_outputs, mut is_freed) = (std::mem::take(&mut best.graph.outputs), false);
    for (name, group) in groups(net, &declared) {
        let freed = changed(&inputs, &group, free_axis(name));
        let attempt =
            other_size(net, &declared, &group).and_then(|other| Ok((other, exact(net, &freed)?)));
        match attempt {
            Ok((other, translation)) => {
                if name == BATCH {
                    doubled_batch = Some((group[0].2, other.graph.outputs));
                }
                (inputs, best, is_freed) = (freed, translation, true);
            }
            Err(obstacle) => obstacles.push((name, obstacle)),
        }
    }
    // An output axis is the batch axis if it equals the batch size both before and after doubling the batch.
    if let Some((size, other_outputs)) = doubled_batch {
        for ((output, fixed), other) in best
            .graph
            .outputs
            .iter_mut()
            .zip(&fixed_outputs)
            .zip(other_outputs)
        {
            for (index, axis) in output.axes.iter_mut().enumerate() {
                if fixed.axes[index] == Axis::Fixed(size)
                    && other.axes[index] == Axis::Fixed(2 * size)
                {
                    *axis = Axis::Free(BATCH.to_owned());
                }
            }
        }
    }
    explain(net, &mut best, obstacles, is_freed);
    best
}

fn explain(
    net: &Analysis,
    best: &mut Translation,
    obstacles: Vec<(&str, Finding)>,
    is_freed: bool,
) {
    let culprit = |obstacle: &Finding| {
        let layer = net.layers().find(|(_, layer)| {
            layer.block.span().touches(obstacle.span.start()) && !layer.bottoms.is_empty()
        });
        layer.map_or("the net".to_owned(), |(_, layer)| layer.title())
    };
    if is_freed {
        for culprits in obstacles.chunk_by(|one, other| one.1.span == other.1.span) {
            let names = crate::base::wording::listed(culprits.iter().map(|(name, _)| name), "and");
            let verb = if culprits.len() > 1 { "stay" } else { "stays" };
            best.notes.push(format!(
                "The {names} {verb} fixed, because {} cannot be exported for other sizes.",
                culprit(&culprits[0].1)
            ));
        }
        return;
    }
    let (span, subject) = match obstacles.first() {
        Some((_, obstacle)) => (obstacle.span, culprit(obstacle)),
        None => (net.net.block.head(), "the net".to_owned()),
    };
    let finding = Finding::new(
        span,
        format!(
            "the export cannot make any input size dynamic, because {subject} cannot be exported for other sizes"
        ),
    );
    best.refusals.push(finding.help(
        "Export with fixed sizes. If a Reshape states the batch size, write `dim: 0` in its place.",
    ));
}

/// Returns the groups for the batch, the height and the width. Empty groups are left out.
fn groups(net: &Analysis, declared: &Inputs) -> Vec<(&'static str, Group)> {
    let versions = Vec::from_iter(declared.keys().copied());
    let size = |version: VersionId, axis: usize| net.shapes[version].dim(axis).get();
    let on_axis = |axis: usize, is_wanted: &dyn Fn(VersionId) -> bool| -> Group {
        let wanted = versions
            .iter()
            .copied()
            .filter(|&version| is_wanted(version));
        wanted
            .filter_map(|version| Some((version, axis, size(version, axis)?)))
            .collect()
    };
    let is_image = |version: VersionId| {
        net.shapes[version].rank() == Some(4) && net.shapes[version].count_from(2).differs(1)
    };
    let batch = streams(net, declared)
        .unwrap_or_else(|| on_axis(0, &|version| size(version, 0) == size(versions[0], 0)));
    let groups = [
        (BATCH, batch),
        ("height", on_axis(2, &is_image)),
        ("width", on_axis(3, &is_image)),
    ];
    groups
        .into_iter()
        .filter(|(_, group)| !group.is_empty())
        .collect()
}

/// Returns the batch group of a recurrent net. Its sequence inputs have time on axis 0 and the batch on axis 1.
fn streams(net: &Analysis, declared: &Inputs) -> Option<Group> {
    let (id, _) = net
        .layers()
        .find(|&(id, _)| matches!(net.plans[id].formula, Formula::Recurrent { .. }))?;
    let flags = net.bottom_shape(id, 1);
    let streams = flags.dim(1).get()?;
    let member = |&version: &VersionId| {
        let shape = &net.shapes[version];
        let has_steps = shape.dim(0) == flags.dim(0) || shape.dim(0) == 1.into();
        let axis = usize::from(has_steps && shape.dim(1) == streams.into());
        (shape.dim(axis) == streams.into()).then_some((version, axis, streams))
    };
    Some(declared.keys().filter_map(member).collect())
}

/// Returns a function that names dynamic axes. Axes of a group get the same name if they have the same size in the
/// file.
fn free_axis(name: &str) -> impl FnMut(i64) -> Axis {
    let mut names = FxHashMap::default();
    move |size| {
        let own = match names.len() {
            0 => name.to_owned(),
            earlier => format!("{name}_{}", earlier + 1),
        };
        Axis::Free(names.entry(size).or_insert(own).clone())
    }
}

fn changed(inputs: &Inputs, group: &Group, mut new_axis: impl FnMut(i64) -> Axis) -> Inputs {
    let mut inputs = inputs.clone();
    for &(version, axis, size) in group {
        inputs
            .entry(version)
            .and_modify(|axes| axes[axis] = new_axis(size));
    }
    inputs
}

/// Translates the net at a second fixed size. A dynamic size alone would not reveal a Reshape or Concat that needs the
/// original size.
fn other_size(net: &Analysis, declared: &Inputs, group: &Group) -> Result<Translation, Finding> {
    /// The step to try if doubling fails. A net that downsamples and rejoins its maps may accept only every 2nd, 4th or
    /// 256th size.
    const STEP: i64 = 256;
    let at = |resize: fn(i64) -> i64| {
        exact(
            net,
            &changed(declared, group, |size| Axis::Fixed(resize(size))),
        )
    };
    at(|size| 2 * size).or_else(|obstacle| at(|size| size + STEP).map_err(|_| obstacle))
}

fn exact(net: &Analysis, inputs: &Inputs) -> Result<Translation, Finding> {
    let mut translation = walk::translate(net, inputs);
    if translation.refusals.is_empty() {
        Ok(translation)
    } else {
        Err(translation.refusals.swap_remove(0))
    }
}

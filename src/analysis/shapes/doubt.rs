//! Removes shape errors that depend on a guess, or marks them as uncertain.

use rustc_hash::FxHashSet;

use super::Analysis;
use crate::base::fault::Certainty;
use crate::base::shape::Dim;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::LayerFault;
use crate::caffe::layers::facts::Sample;
use crate::caffe::layers::fault::Problem;
use crate::caffe::layers::mismatch::ShapeMismatch;

/// Removes errors caused by an earlier error. After a layer rejects its input's number of axes, caffelint can only
/// guess the number of axes of later blobs.
pub(super) fn drop_followers(analysis: &Analysis, faults: &mut Vec<(NodeId, LayerFault)>) {
    let is_about_axes =
        |fault: &LayerFault| matches!(fault.problem, Problem::Shape(ShapeMismatch::Rank { .. }));
    let refusing = faults.iter().filter(|(_, fault)| is_about_axes(fault));
    let tops = Vec::from_iter(refusing.flat_map(|(id, _)| analysis.graph.node(*id).tops.clone()));
    if tops.is_empty() {
        return;
    }
    let is_guessed = analysis.downstream(tops);
    faults.retain(|(id, fault)| {
        let bottoms = &analysis.graph.node(*id).bottoms;
        let involved = || fault.involves.iter().map(|&(slot, _)| bottoms[slot]);
        let clashes =
            |version: usize| analysis.shapes[version].rank_differs(&analysis.shapes[bottoms[0]]);
        !(involved().any(|version| is_guessed[version])
            && (is_about_axes(fault) || involved().any(clashes)))
    });
}

/// Marks errors as uncertain if they occur only with encoded images. `force_color` and `force_gray` do not affect raw
/// records, and caffelint cannot tell which kind a missing database holds.
pub(super) fn soften_for_raw_records(analysis: &mut Analysis) {
    if analysis.abort_count() == 0 {
        return;
    }
    let forcing = analysis
        .databases()
        .map(|(layer, _)| layer)
        .filter(|layer| {
            let transform = layer.settings("transform_param");
            let sample = analysis.overrides.samples.get(&layer.block.span());
            (transform.flag_or_default("force_color") || transform.flag_or_default("force_gray"))
                && sample.is_none_or(|sample| !sample.is_raw && sample.size[0].get().is_none())
        });
    let raw = Sample {
        size: [Dim::UNKNOWN; 3],
        is_encoded: false,
        is_raw: true,
        rows: Vec::new(),
    };
    let samples = Vec::from_iter(forcing.map(|layer| (layer.block.span(), raw.clone())));
    if samples.is_empty() {
        return;
    }
    let with_raw = analysis.again(|overrides| overrides.samples.extend(samples));
    let remaining: FxHashSet<_> = with_raw
        .faults
        .iter()
        .map(|fault| fault.finding.span)
        .collect();
    for fault in &mut analysis.faults {
        if fault.aborts() && !remaining.contains(&fault.finding.span) {
            fault.certainty = Certainty::Depends;
            analysis.first_mismatch = None;
            fault.finding.help.notes.push(
                "caffelint assumes that the database holds encoded images, such as JPEG. \
                 If it holds raw pixels, force_color and force_gray have no effect, and \
                 this error does not occur."
                    .to_owned(),
            );
        }
    }
}

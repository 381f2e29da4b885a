//! Names the likely cause when a loss has too many or too few labels for its scores.

use crate::analysis::shapes::Analysis;
use crate::base::shape::Shape;
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::Storage;
use crate::caffe::layers::{Operation, data_source};

const MANY_FAULTS: usize = 100;

/// Returns advice on a mismatch between scores and labels. `class_axis` is the class axis of the scores, or `None` if
/// the loss takes one target for each score.
pub(super) fn advice(
    analysis: &Analysis,
    loss: NodeId,
    class_axis: Option<usize>,
) -> Option<String> {
    let (scores, labels) = (
        analysis.bottom_shape(loss, 0),
        analysis.bottom_shape(loss, 1),
    );
    let are_equal = |left: &Shape, right: &Shape| left.count().get().is_some() && left == right;
    let map = scores.tail(2);
    let channels = class_axis.map_or(scores.dim(1), |_| 1.into());
    if scores.rank() == Some(4)
        && labels.rank() == Some(4)
        && class_axis.is_none_or(|axis| axis == 1)
    {
        if are_equal(&map, &labels.tail(2))
            && labels.dim(1).get() == Some(3)
            && channels == 1.into()
            && let Some(advice) = colour_mask(analysis, loss)
        {
            return Some(advice);
        }
        if are_equal(&map, &labels.head(3).tail(1)) && !are_equal(&map, &labels.tail(2)) {
            let rest = match class_axis {
                Some(_) => "Store one class number for each pixel, with the shape N×1×H×W.",
                None => "Transpose the labels to N×C×H×W when you write the data.",
            };
            return Some(format!(
                "The labels have their channels last, and Caffe needs them first. {rest}"
            ));
        }
    }
    if let Some(axis) = class_axis {
        if are_equal(&scores, &labels)
            || scores.count() == labels.count() && scores.count_from(2).get() == Some(1)
        {
            return Some(
                "The labels look like one-hot vectors. Store one class number in place \
                 of each vector."
                    .to_owned(),
            );
        }
        let last = scores.rank()?.checked_sub(1)?;
        if last > axis
            && labels.rank() > Some(1)
            && are_equal(&scores.head(last), &labels.head(last))
            && labels.count_from(last).get() == Some(1)
        {
            return Some(format!(
                "The classes are on the last axis of the scores. Set axis: {last} in the layer's settings."
            ));
        }
        if labels.count_from(1).get() == Some(1) && map.count().is(|positions| positions > 1) {
            return Some(format!(
                "There is one label for each image, but the scores are a map of {map}. \
                     Add a Pooling with global_pooling: true, or use a smaller input."
            ));
        }
    }
    let label_map = labels.tail(labels.rank()?.checked_sub(2).filter(|start| *start > 0)?);
    (scores.rank() == Some(4)
        && map.differs(&label_map)
        && label_map.count().is(|pixels| pixels > 1))
    .then(|| {
        format!(
            "The score maps are {map}, but the label maps are {label_map}. {}",
            resizing(analysis, loss, &map, &label_map)
        )
    })
}

fn colour_mask(analysis: &Analysis, loss: NodeId) -> Option<String> {
    let (source, _) = analysis.label_origin(loss, 1)?;
    let layer = analysis.graph.node(source).layer?;
    let remedy = match data_source(layer)?.storage {
        Storage::ImageList => format!("Set is_color: false in {}", quoted(&layer.name.value)),
        Storage::Hdf5List => return None,
        _ => "Write the masks again with one channel".to_owned(),
    };
    Some(format!(
        "The label images are read with 3 colour channels, but the loss needs 1. \
             {remedy}, and store the class number as each pixel's grey value."
    ))
}

fn resizing(analysis: &Analysis, loss: NodeId, map: &Shape, label_map: &Shape) -> String {
    const CROP: &str = "add a Crop layer that cuts the larger map to the size of the smaller one";
    let Some((side, wanted)) = map.dim(0).get().zip(label_map.dim(0).get()) else {
        return format!("Correct the pads, or {CROP}.");
    };
    if wanted >= 2 * side - 1 && side > 1 {
        return "Enlarge the scores with a Deconvolution, or shrink the labels.".to_owned();
    }
    // In a net with very many errors, do not search for a missing `pad`, because each search walks back through the net.
    if analysis.faults.len() > MANY_FAULTS {
        return format!("Correct the pads, or {CROP}.");
    }
    // Finds the pad with which a layer would change the size only by its stride.
    let missing_pad = |id: NodeId| {
        let window = analysis.plans[id]
            .facts
            .windows
            .first()
            .filter(|_| analysis.sets_channels(id))?;
        let grows = analysis.computes(id, Operation::Deconvolution);
        let spare = (window.kernel - 1).saturating_mul(window.dilation) + 1
            - if grows { window.stride } else { 1 };
        let layer = analysis.graph.node(id).layer?;
        (grows == (side > wanted) && spare % 2 == 0 && window.pad < spare / 2)
            .then(|| format!("pad: {} in {}", spare / 2, quoted(&layer.name.value)))
    };
    let path = analysis.path_back(analysis.graph.node(loss).bottoms[0], |_| true);
    let pads = Vec::from_iter(
        path.filter_map(|version| missing_pad(analysis.graph.versions[version].producer?)),
    );
    match pads.is_empty() {
        true => format!("Correct the pads or the input's size, or {CROP}."),
        false => format!("Set {}, or {CROP}.", listed(pads, "and")),
    }
}

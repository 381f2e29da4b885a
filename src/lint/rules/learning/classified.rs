//! Finds the data that a classifier is trained on, for the rules that check its labels.

use crate::caffe::forks::Stability;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::data_source;
use crate::caffe::layers::facts::Storage;
use crate::caffe::model::Text;
use crate::lint::rules::prelude::*;
use crate::project::LayerData;

/// A data set with fewer labels than this is probably a smoke test, so its classes are not checked.
const FEWEST_LABELS: u64 = 10;

pub const LISTED: &str = r#"layer { name: "data" type: "ImageData" top: "data" top: "label" image_data_param { source: "list.txt" } }"#;

pub const MIXED_LIST: &str =
    "a.jpg 0\nb.jpg 1\nc.jpg 0\nd.jpg 1\ne.jpg 0\nf.jpg 1\ng.jpg 0\nh.jpg 1\ni.jpg 0\nj.jpg 1";

pub struct Classified<'m, 'a> {
    pub data: &'m LayerData<'a>,
    pub storage: Storage,
    /// The settings block that has the `source` field.
    pub settings: Block<'a>,
    pub source: Text<'a>,
    /// The first loss layer that uses these labels directly as class numbers.
    pub loss: NodeId,
}

pub fn classified<'m, 'a>(
    model: &'m Model<'a>,
    analysis: &Analysis<'a>,
) -> Vec<Classified<'m, 'a>> {
    let of_data = |data: &'m LayerData<'a>| {
        let source = data_source(data.layer)?;
        let is_understood = data.labels.total() >= FEWEST_LABELS
            && data.list_faults.is_empty()
            && data.unreadable.is_empty()
            && source.storage != Storage::AnnotatedDatabase
            // An unknown, fork-specific setting may shuffle the data or read the labels from elsewhere.
            && data.layer.block.unknown_fields().is_empty()
            && !data.layer.is_opaque
            && data.layer.is_sure_of(Stability::Stable);
        if !is_understood {
            return None;
        }
        let path = analysis.label_paths().find(|path| {
            std::ptr::eq(path.source_layer, data.layer)
                && path.has_classes
                && !path.is_image
                && analysis.backward.runs[path.scorer]
        })?;
        Some(Classified {
            data,
            storage: source.storage,
            settings: source.settings,
            source: source.path()?,
            loss: path.scorer,
        })
    };
    if !analysis.trains() {
        return Vec::new();
    }
    model.data_of(analysis).filter_map(of_data).collect()
}

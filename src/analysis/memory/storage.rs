//! The memory buffers that hold a net's blobs. Several blobs can share one buffer.

use super::ledger::Kind;
use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::caffe::graph::NodeId;

#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub values: Dim,
    pub node: NodeId,
    pub kind: Kind,
    pub is_allocated: bool,
}

impl Storage {
    pub fn new(values: Dim, node: NodeId, kind: Kind) -> Self {
        Self {
            values,
            node,
            kind,
            is_allocated: false,
        }
    }
}

pub(super) struct Storages {
    pub all: Vec<Storage>,
    /// For each blob, the storage of its data.
    pub data: Vec<usize>,
    /// For each blob, the storage of its diff.
    pub diff: Vec<usize>,
}

impl Storages {
    /// Gives each blob its own diff storage. Blobs that share memory, as after a Reshape, get the same data storage.
    pub fn new(analysis: &Analysis) -> Self {
        let graph = &analysis.graph;
        let mut all = Vec::with_capacity(2 * graph.blob_count);
        let mut data = Vec::with_capacity(graph.blob_count);
        let mut diff = Vec::with_capacity(graph.blob_count);
        for (version, shape) in graph.versions.iter().zip(&analysis.shapes) {
            let values = shape.count();
            let is_new_blob = version.blob == data.len();
            if is_new_blob {
                let node = version.producer.or(version.reader).unwrap_or(0);
                data.push(all.len());
                all.push(Storage::new(values, node, Kind::Blobs));
                diff.push(all.len());
                all.push(Storage::new(values, node, Kind::Gradients));
            } else if all[data[version.blob]].values.is_below(values) {
                // If an in-place layer enlarges its blob, the storage keeps the larger size.
                all[data[version.blob]].values = values;
                all[diff[version.blob]].values = values;
            }
        }
        for (version, owner) in analysis.memory_owners().into_iter().enumerate() {
            data[graph.versions[version].blob] = data[graph.versions[owner].blob];
        }
        Self { all, data, diff }
    }
}

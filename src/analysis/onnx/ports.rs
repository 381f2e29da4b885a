//! Chooses the graph's outputs, and names the graph's values after Caffe's blobs.

use rustc_hash::FxHashSet;

use super::builder::Builder;
use super::graph::{Axis, Graph, Port, ValueId};
use super::size::Blob;
use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::base::wording::quoted;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::is_input;

/// Returns the output blobs: those that nothing reads, as in Caffe. If there are none, it returns the blobs that only
/// Silence layers read.
pub fn output_versions(net: &Analysis) -> Vec<VersionId> {
    let graph = &net.graph;
    let ends = |is_end: &dyn Fn(NodeId) -> bool| {
        let computing = net.layers().filter(|(_, layer)| !is_input(layer));
        let tops = computing.flat_map(|(id, _)| graph.node(id).tops.iter().copied());
        Vec::from_iter(tops.filter(|&top| graph.readers(top).into_iter().all(is_end)))
    };
    let unread = ends(&|_| false);
    if unread.is_empty() {
        ends(&|reader| graph.node(reader).tops.is_empty())
    } else {
        unread
    }
}

pub struct Ports<'g, 'a> {
    net: &'g Analysis<'a>,
    builder: &'g Builder,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// The names of the inputs, followed by the names of the outputs.
    names: Vec<(ValueId, String)>,
    taken: FxHashSet<String>,
    /// The node outputs that no graph output uses yet. Each graph output needs its own node to carry its name.
    unclaimed: FxHashSet<ValueId>,
    notes: Vec<String>,
}

impl<'g, 'a> Ports<'g, 'a> {
    pub fn new(net: &'g Analysis<'a>, builder: &'g Builder, inputs: &[(VersionId, Port)]) -> Self {
        let named = |(version, port): &(VersionId, Port)| {
            (port.value, net.graph.versions[*version].name.to_owned())
        };
        let names = Vec::from_iter(inputs.iter().map(named));
        Self {
            net,
            builder,
            inputs: inputs.iter().map(|(_, port)| port.clone()).collect(),
            outputs: Vec::new(),
            taken: names.iter().map(|(_, name)| name.clone()).collect(),
            names,
            unclaimed: builder.made_values(),
            notes: Vec::new(),
        }
    }

    pub fn add_output(&mut self, version: VersionId, Blob { mut value, shape }: Blob) {
        let own = self.net.graph.versions[version].name;
        let mut name = own.to_owned();
        while name.is_empty() || !self.taken.insert(name.clone()) {
            name += "_out";
        }
        if name != own {
            self.notes.push(format!(
                "The output {} is named {}, because ONNX needs a unique name for each input and \
                output.",
                quoted(own),
                quoted(&name)
            ));
        }
        if !self.unclaimed.remove(&value.id) {
            value = value.apply("Identity");
        }
        let axis = |(index, dim): (usize, &Dim)| {
            dim.get()
                .map_or_else(|| Axis::Free(format!("{name}_{index}")), Axis::Fixed)
        };
        let axes = shape.dims().iter().enumerate().map(axis).collect();
        self.outputs.push(Port {
            value: value.id,
            axes,
        });
        self.names.push((value.id, name));
    }

    pub fn into_graph(
        mut self,
        value_of: impl Fn(VersionId) -> Option<ValueId>,
        notes: &mut Vec<String>,
    ) -> Graph {
        let blobs = &self.net.graph;
        // If several layers write one blob, the last layer's output gets the blob's name.
        let tops = self
            .net
            .layers()
            .rev()
            .flat_map(|(id, _)| &blobs.node(id).tops);
        self.names.extend(
            tops.filter_map(|&top| Some((value_of(top)?, blobs.versions[top].name.to_owned()))),
        );
        let name = self
            .net
            .net
            .block
            .text("name")
            .filter(|name| !name.value.is_empty());
        let mut graph = Graph {
            name: name.map_or("net".to_owned(), |name| name.value.into_owned()),
            inputs: self.inputs,
            outputs: self.outputs,
            ..self.builder.take()
        };
        graph.prune();
        graph.settle_names(self.names);
        notes.extend(self.notes);
        graph
    }
}

//! An ONNX graph as plain data. It refers to Caffe's weight blobs, but does not hold their values.

use rustc_hash::FxHashSet;

use crate::analysis::shapes::WeightId;

/// An index into `Graph::names`.
pub type ValueId = usize;

#[derive(Default)]
pub struct Graph {
    pub name: String,
    pub names: Vec<String>,
    pub nodes: Vec<Node>,
    pub tensors: Vec<Tensor>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

pub struct Node {
    pub operator: &'static str,
    /// `None` is an optional input that is left out.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<ValueId>,
    pub attributes: Vec<(&'static str, Attribute)>,
}

pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Text(&'static str),
}

pub struct Tensor {
    pub value: ValueId,
    pub dims: Vec<i64>,
    pub data: Data,
}

pub enum Data {
    Ints(Vec<i64>),
    /// A function from index to value. The values are computed while the file is written, because there may be very
    /// many.
    Floats(Box<dyn Fn(u64) -> f32>),
    Weight(WeightId),
    /// A BatchNorm running sum, divided by the scale factor in the blob `by`.
    Divided {
        sum: WeightId,
        by: WeightId,
    },
}

/// An input or an output of the graph.
#[derive(Clone)]
pub struct Port {
    pub value: ValueId,
    pub axes: Vec<Axis>,
}

#[derive(Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Axis {
    Fixed(i64),
    /// A dynamic axis. Axes with the same name have the same size in each run.
    Free(String),
}

impl Axis {
    pub fn fixed(&self) -> Option<i64> {
        match self {
            Self::Fixed(size) => Some(*size),
            Self::Free(_) => None,
        }
    }
}

impl Tensor {
    pub fn count(&self) -> u64 {
        let sizes = self.dims.iter().map(|&size| size as u64);
        sizes.fold(1, u64::saturating_mul)
    }
}

impl Graph {
    /// Removes the nodes and tensors that no output needs.
    pub(super) fn prune(&mut self) {
        let mut is_needed = vec![false; self.names.len()];
        for output in &self.outputs {
            is_needed[output.value] = true;
        }
        let runs = |node: &Node, is_needed: &[bool]| node.outputs.iter().any(|&id| is_needed[id]);
        for node in self.nodes.iter().rev() {
            if runs(node, &is_needed) {
                for &input in node.inputs.iter().flatten() {
                    is_needed[input] = true;
                }
            }
        }
        self.nodes.retain(|node| runs(node, &is_needed));
        self.tensors.retain(|tensor| is_needed[tensor.value]);
    }

    /// Gives every value a unique name. Values in `blobs` get their blob's name, and the first one wins if a name
    /// repeats.
    pub(super) fn settle_names(&mut self, blobs: Vec<(ValueId, String)>) {
        let mut is_settled = vec![false; self.names.len()];
        let mut taken = FxHashSet::from_iter([String::new()]);
        for (value, name) in blobs {
            if !is_settled[value] && taken.insert(name.clone()) {
                self.names[value] = name;
                is_settled[value] = true;
            }
        }
        for (value, name) in self.names.iter_mut().enumerate() {
            while !is_settled[value] && !taken.insert(name.clone()) {
                *name += &format!("_{value}");
            }
        }
    }
}

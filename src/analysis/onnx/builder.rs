//! Builds an ONNX graph with methods and overloaded operators, so that the code for a layer looks like its formula.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use rustc_hash::FxHashSet;

use super::encode::{FLOAT, INT64};
use super::graph::{Attribute, Data, Graph, Node, Tensor, ValueId};

#[derive(Default)]
pub struct Builder {
    graph: RefCell<Graph>,
    /// New values are named after this layer.
    layer: RefCell<String>,
}

#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub graph: &'g Builder,
    pub id: ValueId,
}

/// A node under construction, to which inputs and attributes can still be added.
#[must_use]
pub struct Draft<'g> {
    graph: &'g Builder,
    node: Node,
}

impl Builder {
    pub fn start_layer(&self, name: &str) {
        self.layer.replace(name.to_owned());
    }

    pub fn take(&self) -> Graph {
        self.graph.take()
    }

    /// Returns the outputs of all nodes added so far.
    pub fn made_values(&self) -> FxHashSet<ValueId> {
        self.graph
            .borrow()
            .nodes
            .iter()
            .flat_map(|node| node.outputs.iter().copied())
            .collect()
    }

    pub fn node_count(&self) -> usize {
        self.graph.borrow().nodes.len()
    }

    /// Creates a new named value. It does not add a node.
    pub fn value(&self, role: &str) -> Value<'_> {
        let names = &mut self.graph.borrow_mut().names;
        names.push(format!("{}/{role}", self.layer.borrow()));
        Value {
            graph: self,
            id: names.len() - 1,
        }
    }

    pub fn tensor(&self, role: &str, dims: &[i64], data: Data) -> Value<'_> {
        let value = self.value(role);
        let tensor = Tensor {
            value: value.id,
            dims: dims.to_vec(),
            data,
        };
        self.graph.borrow_mut().tensors.push(tensor);
        value
    }

    pub fn computed(&self, dims: &[i64], value_at: impl Fn(u64) -> f32 + 'static) -> Value<'_> {
        self.tensor("constant", dims, Data::Floats(Box::new(value_at)))
    }

    pub fn floats(&self, dims: &[i64], values: impl Into<Vec<f32>>) -> Value<'_> {
        let values = values.into();
        self.computed(dims, move |at| values[at as usize])
    }

    pub fn scalar(&self, value: f32) -> Value<'_> {
        self.computed(&[], move |_| value)
    }

    pub fn ints(&self, values: impl IntoIterator<Item = i64>) -> Value<'_> {
        let values = Vec::from_iter(values);
        self.tensor("constant", &[values.len() as i64], Data::Ints(values))
    }

    pub fn concat<'g>(
        &'g self,
        axis: usize,
        parts: impl IntoIterator<Item = Value<'g>>,
    ) -> Value<'g> {
        match Vec::from_iter(parts)[..] {
            [only] => only,
            ref parts => self.node("Concat", parts).int("axis", axis as i64).output(),
        }
    }

    pub fn node<'g>(&'g self, operator: &'static str, inputs: &[Value<'g>]) -> Draft<'g> {
        let node = Node {
            operator,
            inputs: inputs.iter().map(|input| Some(input.id)).collect(),
            outputs: Vec::new(),
            attributes: Vec::new(),
        };
        Draft { graph: self, node }
    }
}

impl<'g> Draft<'g> {
    pub fn input(mut self, input: impl Into<Option<Value<'g>>>) -> Self {
        self.node.inputs.push(input.into().map(|value| value.id));
        self
    }

    fn with(mut self, name: &'static str, value: Attribute) -> Self {
        self.node.attributes.push((name, value));
        self
    }

    pub fn int(self, name: &'static str, value: impl Into<i64>) -> Self {
        self.with(name, Attribute::Int(value.into()))
    }

    pub fn ints(self, name: &'static str, values: impl IntoIterator<Item = i64>) -> Self {
        self.with(name, Attribute::Ints(values.into_iter().collect()))
    }

    pub fn float(self, name: &'static str, value: f32) -> Self {
        self.with(name, Attribute::Float(value))
    }

    pub fn text(self, name: &'static str, value: &'static str) -> Self {
        self.with(name, Attribute::Text(value))
    }

    pub fn output(self) -> Value<'g> {
        self.outputs(1)[0]
    }

    pub fn pair(self) -> [Value<'g>; 2] {
        let outputs = self.outputs(2);
        [outputs[0], outputs[1]]
    }

    pub fn outputs(self, count: usize) -> Vec<Value<'g>> {
        let Self { graph, mut node } = self;
        while node.inputs.last() == Some(&None) {
            node.inputs.pop();
        }
        let outputs: Vec<Value> = (0..count).map(|_| graph.value(node.operator)).collect();
        node.outputs = outputs.iter().map(|output| output.id).collect();
        graph.graph.borrow_mut().nodes.push(node);
        outputs
    }
}

impl<'g> Value<'g> {
    /// Starts a node with this value as its first input.
    pub fn node(self, operator: &'static str) -> Draft<'g> {
        self.graph.node(operator, &[self])
    }

    pub fn apply(self, operator: &'static str) -> Self {
        self.node(operator).output()
    }

    pub fn combine(self, operator: &'static str, other: Self) -> Self {
        self.node(operator).input(other).output()
    }

    /// Takes `chosen` where this value is true, and `other` elsewhere.
    pub fn choose(self, chosen: Self, other: Self) -> Self {
        self.graph.node("Where", &[self, chosen, other]).output()
    }

    pub fn is_above(self, limit: f32) -> Self {
        self.combine("Greater", self.graph.scalar(limit))
    }

    pub fn as_floats(self) -> Self {
        self.node("Cast").int("to", FLOAT).output()
    }

    /// Casts to integers by truncation, as Caffe does when it reads an index from a blob.
    pub fn as_ints(self) -> Self {
        self.node("Cast").int("to", INT64).output()
    }

    pub fn power(self, exponent: f32) -> Self {
        match exponent {
            1.0 => self,
            2.0 => self * self,
            _ => self.combine("Pow", self.graph.scalar(exponent)),
        }
    }

    pub fn clip(self, min: f32, max: f32) -> Self {
        let [min, max] = [min, max].map(|limit| self.graph.scalar(limit));
        self.graph.node("Clip", &[self, min, max]).output()
    }

    /// Clips the input first, because OpenCV 5.0 gives NaN above about 44. Beyond ±20, the result is ±1 anyway.
    pub fn tanh(self) -> Self {
        self.clip(-20.0, 20.0).apply("Tanh")
    }

    /// Pads the axes after the batch and the channels.
    pub fn pad(self, start: &[i64], end: &[i64], value: f32) -> Self {
        let pads = self.graph.ints([&[0, 0], start, &[0, 0], end].concat());
        self.graph
            .node("Pad", &[self, pads, self.graph.scalar(value)])
            .output()
    }

    pub fn transpose(self, order: impl IntoIterator<Item = usize>) -> Self {
        let order = order.into_iter().map(|axis| axis as i64);
        self.node("Transpose").ints("perm", order).output()
    }

    pub fn gather(self, axis: usize, indices: Self) -> Self {
        self.node("Gather")
            .input(indices)
            .int("axis", axis as i64)
            .output()
    }

    /// Takes the mean over `axes`, and keeps those axes with size 1.
    pub fn mean(self, axes: impl IntoIterator<Item = usize>) -> Self {
        let axes = axes.into_iter().map(|axis| axis as i64);
        self.node("ReduceMean").ints("axes", axes).output()
    }

    /// Sums over `axes`, and keeps those axes with size 1.
    pub fn sum(self, axes: impl IntoIterator<Item = usize>) -> Self {
        let axes = axes.into_iter().map(|axis| axis as i64);
        self.combine("ReduceSum", self.graph.ints(axes))
    }
}

/// Implements an arithmetic operator for `Value`. An operation with no effect, such as `x * 1.0`, adds no node.
macro_rules! operator {
    ($name:ident, $method:ident, $neutral:expr) => {
        impl<'g> $name for Value<'g> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.combine(stringify!($name), other)
            }
        }

        impl<'g> $name<f32> for Value<'g> {
            type Output = Self;
            fn $method(self, number: f32) -> Self {
                if number == $neutral {
                    self
                } else {
                    self.$method(self.graph.scalar(number))
                }
            }
        }
    };
}
operator!(Add, add, 0.0);
operator!(Sub, sub, 0.0);
operator!(Mul, mul, 1.0);
operator!(Div, div, 1.0);

//! Writes a graph in ONNX's binary format. The weights are streamed from their file to the output.

use std::io::{self, Write};

use protobuf::CodedOutputStream;
use protobuf::rt::WireType;

use super::graph::{Attribute, Axis, Data, Graph, Node, Port, Tensor};
use crate::analysis::shapes::WeightId;
use crate::artifacts::values::write_floats;

/// The oldest opset in which Softmax works on a single axis. onnxruntime and OpenCV 5 both read it.
pub const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
/// The largest message that Protobuf can read.
pub const MOST_BYTES: u64 = i32::MAX as u64;

// ONNX's codes for tensor element types.
pub(super) const FLOAT: i64 = 1;
pub(super) const INT64: i64 = 7;

// The numbers of the Protobuf fields that hold the weights. Other field numbers are named in comments where they are
// used.
const MODEL_GRAPH: u32 = 7;
const GRAPH_INITIALIZER: u32 = 5;
const TENSOR_RAW_DATA: u32 = 9;

/// A source for the values of Caffe's weight blobs.
pub trait Weights {
    /// Writes the values as little-endian 32-bit floats.
    fn copy(&mut self, blob: WeightId, out: &mut dyn Write) -> io::Result<()>;

    fn floats(&mut self, blob: WeightId) -> io::Result<Vec<f32>> {
        let mut bytes = Vec::new();
        self.copy(blob, &mut bytes)?;
        let values = bytes.as_chunks().0.iter();
        Ok(values.map(|&value| f32::from_le_bytes(value)).collect())
    }
}

/// A graph with everything except the tensor values already encoded, so that the file's length is known.
pub struct Encoded<'g> {
    /// The bytes before the first tensor.
    start: Vec<u8>,
    /// Each tensor, with the header bytes that come before its values.
    tensors: Vec<(Vec<u8>, &'g Tensor)>,
    pub length: u64,
}

impl<'g> Encoded<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let tensors: Vec<_> = (graph.tensors.iter())
            .map(|tensor| (tensor_start(graph, tensor), tensor))
            .collect();
        let tensor_bytes = (tensors.iter())
            .map(|(start, tensor)| value_bytes(tensor) + start.len() as u64)
            .fold(0, u64::saturating_add);
        let structure = structure(graph);
        let model = message(|model| {
            model.write_int64(1, IR_VERSION)?; // ir_version
            model.write_string(2, env!("CARGO_PKG_NAME"))?; // producer_name
            model.write_string(3, env!("CARGO_PKG_VERSION"))?; // producer_version
            model.write_bytes(8, &message(|set| set.write_int64(2, OPSET))) // opset_import
        });
        let graph_bytes = tensor_bytes.saturating_add(structure.len() as u64);
        let start = [model, field_start(MODEL_GRAPH, graph_bytes), structure].concat();
        Self {
            length: tensor_bytes.saturating_add(start.len() as u64),
            start,
            tensors,
        }
    }

    pub fn write(&self, out: &mut dyn Write, weights: &mut dyn Weights) -> io::Result<()> {
        out.write_all(&self.start)?;
        for (start, tensor) in &self.tensors {
            out.write_all(start)?;
            match &tensor.data {
                Data::Ints(values) => {
                    (values.iter()).try_for_each(|value| out.write_all(&value.to_le_bytes()))?
                }
                Data::Floats(value_at) => write_floats(out, (0..tensor.count()).map(value_at))?,
                Data::Weight(blob) => weights.copy(*blob, out)?,
                Data::Divided { sum, by } => {
                    let factor = match weights.floats(*by)?[..] {
                        [divisor] if divisor != 0.0 => 1.0 / divisor,
                        _ => 0.0,
                    };
                    write_floats(out, weights.floats(*sum)?.iter().map(|sum| sum * factor))?
                }
            }
        }
        Ok(())
    }
}

fn message(write: impl FnOnce(&mut CodedOutputStream) -> protobuf::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut stream = CodedOutputStream::vec(&mut bytes);
    (write(&mut stream).and_then(|()| stream.flush())).expect("writing to memory cannot fail");
    drop(stream);
    bytes
}

/// Encodes the tag and length of a field whose content is written later.
fn field_start(number: u32, length: u64) -> Vec<u8> {
    message(|stream| {
        stream.write_tag(number, WireType::LengthDelimited)?;
        stream.write_raw_varint64(length)
    })
}

fn value_bytes(tensor: &Tensor) -> u64 {
    let each = if matches!(tensor.data, Data::Ints(_)) {
        8
    } else {
        4
    };
    // Limit the count, so that sums of absurdly large sizes cannot overflow.
    tensor.count().min(1 << 48) * each
}

fn tensor_start(graph: &Graph, tensor: &Tensor) -> Vec<u8> {
    let is_whole = matches!(tensor.data, Data::Ints(_));
    let mut fields = message(|fields| {
        for &size in &tensor.dims {
            fields.write_int64(1, size)?; // dims
        }
        fields.write_int64(2, if is_whole { INT64 } else { FLOAT })?; // data_type
        fields.write_string(8, &graph.names[tensor.value]) // name
    });
    fields.extend(field_start(TENSOR_RAW_DATA, value_bytes(tensor)));
    let length = value_bytes(tensor) + fields.len() as u64;
    [field_start(GRAPH_INITIALIZER, length), fields].concat()
}

/// Encodes all of the graph's fields except its tensors.
fn structure(graph: &Graph) -> Vec<u8> {
    message(|fields| {
        for one in &graph.nodes {
            fields.write_bytes(1, &node(graph, one))?; // node
        }
        fields.write_string(2, &graph.name)?; // name
        for input in &graph.inputs {
            fields.write_bytes(11, &port(graph, input))?; // input
        }
        for output in &graph.outputs {
            fields.write_bytes(12, &port(graph, output))?; // output
        }
        Ok(())
    })
}

fn node(graph: &Graph, node: &Node) -> Vec<u8> {
    message(|fields| {
        for input in &node.inputs {
            fields.write_string(1, input.map_or("", |id| &graph.names[id]))?; // input
        }
        for &output in &node.outputs {
            fields.write_string(2, &graph.names[output])?; // output
        }
        fields.write_string(3, &graph.names[node.outputs[0]])?; // name
        fields.write_string(4, node.operator)?; // op_type
        for (name, value) in &node.attributes {
            fields.write_bytes(5, &attribute(name, value))?; // attribute
        }
        Ok(())
    })
}

fn attribute(name: &str, value: &Attribute) -> Vec<u8> {
    message(|fields| {
        fields.write_string(1, name)?; // name
        // Each kind of value has its own field, and its own code in the `type` field.
        let kind = match value {
            Attribute::Float(value) => fields.write_float(2, *value).map(|()| 1),
            Attribute::Int(value) => fields.write_int64(3, *value).map(|()| 2),
            Attribute::Text(value) => fields.write_string(4, value).map(|()| 3),
            Attribute::Ints(values) => (values.iter())
                .try_for_each(|&value| fields.write_int64(8, value))
                .map(|()| 7),
        };
        fields.write_int64(20, kind?) // type
    })
}

fn port(graph: &Graph, port: &Port) -> Vec<u8> {
    let dimension = |axis: &Axis| {
        message(|fields| match axis {
            Axis::Fixed(size) => fields.write_int64(1, *size), // dim_value
            Axis::Free(name) => fields.write_string(2, name),  // dim_param
        })
    };
    let shape = message(|fields| {
        (port.axes.iter()).try_for_each(|axis| fields.write_bytes(1, &dimension(axis))) // dim
    });
    let tensor_type = message(|fields| {
        fields.write_int64(1, FLOAT)?; // elem_type
        fields.write_bytes(2, &shape) // shape
    });
    message(|fields| {
        fields.write_string(1, &graph.names[port.value])?; // name
        fields.write_bytes(2, &message(|kind| kind.write_bytes(1, &tensor_type))) // type
    })
}

//! Translates InnerProduct, Embed and the recurrent layers.

use super::{Size, Step, Tops, Value};
use crate::analysis::onnx::size::ONE;
use crate::caffe::layers::formula::CellKind;

/// The most graph nodes, to limit the memory that unrolled time steps need.
const MOST_NODES: i64 = 500_000;
const NODES_OF_A_STEP: i64 = 25;

/// Computes `rows × matrixᵀ + bias`. Caffe stores a matrix with one row for each output.
fn affine<'g>(rows: Value<'g>, matrix: Value<'g>, bias: Option<Value<'g>>) -> Value<'g> {
    rows.node("Gemm")
        .input(matrix)
        .input(bias)
        .int("transB", 1)
        .output()
}

/// Returns the new cell state and hidden state. The gates lie along `axis`, in the order input, forget, output,
/// candidate.
fn lstm_cell<'g>(
    gates: Value<'g>,
    axis: i64,
    cell: Value<'g>,
    continues: Value<'g>,
) -> [Value<'g>; 2] {
    let gates = gates.node("Split").int("axis", axis).outputs(4);
    let [input, forget, output] = [0, 1, 2].map(|gate| gates[gate].apply("Sigmoid"));
    let cell = forget * continues * cell + input * gates[3].tanh();
    [cell, output * cell.tanh()]
}

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn inner_product(&self, axis: usize, is_transposed: bool) -> Value<'g> {
        let input = self.input();
        let product = (input.as_matrix(axis).node("Gemm"))
            .input(self.weight(0))
            .input(self.optional_weight(1))
            .int("transB", !is_transposed)
            .output();
        if axis == 1 {
            return product;
        }
        product.reshape(&Vec::from_iter(
            input
                .sizes(0..axis)
                .into_iter()
                .chain(self.top_sizes_from(axis)),
        ))
    }

    pub(super) fn embed(&self) -> Value<'g> {
        let vectors = self.weight(0).gather(0, self.x().as_ints());
        self.optional_weight(1)
            .map_or(vectors, |bias| vectors + bias)
    }

    pub(super) fn lstm_unit(&self) -> Vec<Value<'g>> {
        let flags = &self.bottoms[2];
        let continues = flags.reshape(&flags.sizes(0..3));
        lstm_cell(self.bottoms[1].value, 2, self.x(), continues).into()
    }

    /// Translates an RNN or LSTM by unrolling its time steps. ONNX's own operators cannot restart a sequence midway, as
    /// Caffe's continuation flags do.
    pub(super) fn recurrent(
        &self,
        kind: CellKind,
        has_static: bool,
        exposes_state: bool,
    ) -> Tops<'g> {
        let input = self.input();
        let most_steps = (MOST_NODES - self.graph.node_count() as i64).max(0) / NODES_OF_A_STEP;
        let Some(steps) = input.size(0).fixed().filter(|steps| *steps <= most_steps) else {
            let help =
                format!("Give the layer a fixed number of time steps, at most {most_steps}.");
            return Err(self.refusal("has too many time steps to unroll", &help));
        };
        let streams = input.size(1);
        let recurrent = 2 + usize::from(has_static);
        let [width, hidden_size] =
            [0, 1].map(|axis| Size::Fixed(self.weight_dims(recurrent)[axis]));
        let mut driven = affine(input.as_matrix(2), self.weight(0), Some(self.weight(1)))
            .reshape(&[steps.into(), streams, width]);
        if has_static {
            driven = driven + affine(self.bottoms[2].as_matrix(1), self.weight(2), None);
        }
        // `state[0]` is the hidden state. For an LSTM, `state[1]` is the cell state.
        let mut state = if exposes_state {
            Vec::from_iter(
                self.bottoms[recurrent..]
                    .iter()
                    .map(|first| first.as_matrix(2)),
            )
        } else {
            self.note(format!(
                "{} starts each run from a zero state, but Caffe keeps the state of the previous run. To carry the \
                 state over, set expose_hidden: true.",
                self.layer.title()
            ));
            vec![self.graph.filled(&[streams, hidden_size], 0.0); 2]
        };
        let mut outputs = Vec::new();
        for step in 0..steps {
            let continues = self.bottoms[1]
                .value
                .part(0, step, 1)
                .reshape(&[streams, ONE]);
            let sum = driven.part(0, step, 1).reshape(&[streams, width])
                + affine(state[0] * continues, self.weight(recurrent), None);
            match kind {
                CellKind::Lstm => [state[1], state[0]] = lstm_cell(sum, 1, state[1], continues),
                CellKind::Rnn => state[0] = sum.tanh(),
            }
            outputs.push(state[0]);
        }
        let mut all = self.graph.concat(0, outputs);
        if kind == CellKind::Rnn {
            all = affine(
                all,
                self.weight(recurrent + 1),
                Some(self.weight(recurrent + 2)),
            )
            .tanh();
        }
        let last_state = state
            .iter()
            .map(|last| last.reshape(&[ONE, streams, hidden_size]));
        Ok([all.reshape(&[steps.into(), streams, hidden_size])]
            .into_iter()
            .chain(last_state)
            .collect())
    }
}

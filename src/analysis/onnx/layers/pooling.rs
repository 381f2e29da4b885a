//! Translates Pooling and SPP.
//!
//! Caffe rounds the number of windows up. The export gets that effect with extra padding at the end, because OpenCV 5.0
//! computes `ceil_mode` wrongly.

use super::{Blob, Step, Tops, Value};
use crate::analysis::onnx::builder::Draft;
use crate::base::finding::Finding;
use crate::base::shape::Dim;
use crate::caffe::layers::Window;
use crate::caffe::layers::formula::PoolMethod;

/// The pooling windows for height and width, and the end padding that the last window needs on each axis.
struct Grid {
    windows: [Window; 2],
    end_pads: [i64; 2],
}

impl Grid {
    fn new(input: &Blob, windows: [Window; 2], rounds_up: bool) -> Self {
        let is_padded = windows.iter().any(|window| window.pad > 0);
        let end_pad = |window: Window, size: Dim| {
            let Window {
                kernel,
                stride,
                pad,
                ..
            } = window;
            let last_end = (window.pooled(size, rounds_up, is_padded) - 1) * stride + kernel - pad;
            match (last_end - size).get() {
                Some(needed) => needed.max(pad),
                // For a dynamic size, these pads give the same number of windows as Caffe at every size.
                None if !rounds_up => pad,
                None if is_padded => (pad + stride - 1).min(kernel - 1),
                None => stride - 1,
            }
        };
        let end_pads = [0, 1].map(|axis| end_pad(windows[axis], input.shape.dim(2 + axis)));
        Self { windows, end_pads }
    }

    fn pads(&self) -> [i64; 2] {
        self.windows.map(|window| window.pad)
    }

    /// Returns true if the last window may lie completely outside the input. ONNX's pooling does not allow that.
    fn has_empty_window(&self) -> bool {
        (0..2).any(|axis| self.end_pads[axis] >= self.windows[axis].kernel)
    }

    fn node<'g>(
        &self,
        operator: &'static str,
        x: Value<'g>,
        start: [i64; 2],
        end: [i64; 2],
    ) -> Draft<'g> {
        x.node(operator)
            .ints("kernel_shape", self.windows.map(|window| window.kernel))
            .ints("strides", self.windows.map(|window| window.stride))
            .ints("pads", [start, end].concat())
    }

    fn max<'g>(&self, x: Value<'g>) -> Draft<'g> {
        if self.has_empty_window() {
            let padded = x.pad(&self.pads(), &self.end_pads, f32::MIN);
            return self.node("MaxPool", padded, [0; 2], [0; 2]);
        }
        self.node("MaxPool", x, self.pads(), self.end_pads)
    }

    /// Translates average pooling. Caffe's divisor includes the declared padding, but not the part of the last window
    /// beyond it.
    fn average<'g>(&self, x: Value<'g>) -> Value<'g> {
        let pads = self.pads();
        if self.end_pads == pads {
            return self
                .node("AveragePool", x, pads, pads)
                .int("count_include_pad", 1)
                .output();
        }
        let overhang = [0, 1].map(|axis| self.end_pads[axis] - pads[axis]);
        let padded = if pads == [0; 2] {
            x
        } else {
            x.pad(&pads, &pads, 0.0)
        };
        self.node("AveragePool", padded, [0; 2], overhang)
            .int("count_include_pad", 0)
            .output()
    }
}

fn stochastic<'g>(x: Value<'g>, average: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
    average(x * x) / (average(x) + f32::MIN_POSITIVE)
}

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn pooling(&self, method: PoolMethod, rounds_up: bool) -> Tops<'g> {
        let input = self.input();
        let [down, across] = self.plan.facts.windows[..] else {
            return Ok(self.global_pooling(method));
        };
        let grid = Grid::new(input, [down, across], rounds_up);
        if self.tops.len() == 1 {
            return Ok(vec![self.pool(&grid, method)?]);
        }
        if grid.has_empty_window() {
            return Err(self.empty_window());
        }
        // ONNX's mask indices count through the whole blob, but Caffe's count within each channel.
        let [largest, positions] = grid.max(input.value).pair();
        let plane = self.graph.list(&[input.count(2..4)]);
        Ok(vec![
            largest,
            (positions - positions / plane * plane).as_floats(),
        ])
    }

    fn global_pooling(&self, method: PoolMethod) -> Vec<Value<'g>> {
        let input = self.input();
        let average = |x: Value<'g>| x.apply("GlobalAveragePool");
        let mut tops = vec![match method {
            PoolMethod::Max => input.value.apply("GlobalMaxPool"),
            PoolMethod::Average => average(input.value),
            PoolMethod::Stochastic => stochastic(input.value, average),
        }];
        if self.tops.len() > 1 {
            let positions = input.as_matrix(2).node("ArgMax").int("axis", 1).output();
            let sizes = [input.size(0), input.size(1), 1.into(), 1.into()];
            tops.push(positions.as_floats().reshape(&sizes));
        }
        tops
    }

    fn pool(&self, grid: &Grid, method: PoolMethod) -> Result<Value<'g>, Box<Finding>> {
        match method {
            PoolMethod::Max => Ok(grid.max(self.x()).output()),
            _ if grid.has_empty_window() => Err(self.empty_window()),
            PoolMethod::Average => Ok(grid.average(self.x())),
            PoolMethod::Stochastic => Ok(stochastic(self.x(), |x| grid.average(x))),
        }
    }

    fn empty_window(&self) -> Box<Finding> {
        let help =
            "Use a kernel_size that is at least the stride, or an input size that the windows fit.";
        self.refusal(
            "has a last window that lies outside its input, so its value has no meaning",
            help,
        )
    }

    pub(super) fn pyramid(
        &self,
        method: PoolMethod,
        levels: &[[Window; 2]],
    ) -> Result<Value<'g>, Box<Finding>> {
        let mut parts = Vec::new();
        for &windows in levels {
            parts.push(self.pool(&Grid::new(self.input(), windows, true), method)?);
        }
        if self.tops[0].rank() == Some(4) {
            return Ok(parts[0]);
        }
        Ok(self
            .graph
            .concat(1, parts.into_iter().map(|part| part.apply("Flatten"))))
    }
}

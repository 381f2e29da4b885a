//! The arithmetic of a sliding window on one axis.

use super::Dim;

#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    pub kernel: i64,
    pub stride: i64,
    pub pad: i64,
    pub dilation: i64,
}

impl Window {
    /// Whether the kernel is larger than an input of this size with its padding.
    pub fn exceeds(self, size: Dim) -> bool {
        (size + 2 * self.pad).is_below(self.extent())
    }

    /// Returns the effective kernel size after dilation.
    pub fn extent(self) -> Dim {
        Dim::from(self.kernel - 1) * self.dilation + 1
    }

    /// Returns a convolution's output size. The division rounds towards zero, so a slightly too large kernel still
    /// gives 1.
    pub fn convolved(self, size: Dim) -> Dim {
        (size + 2 * self.pad - self.extent()) / self.stride + 1
    }

    pub fn deconvolved(self, size: Dim) -> Dim {
        (size - 1) * self.stride + self.extent() - 2 * self.pad
    }

    /// Returns a pooling's output size. If `is_padded`, the last window is dropped when it starts beyond the input.
    pub fn pooled(self, size: Dim, rounds_up: bool, is_padded: bool) -> Dim {
        let slack = size + 2 * self.pad - self.kernel + if rounds_up { self.stride - 1 } else { 0 };
        let count = slack.map(|slack| slack.div_euclid(self.stride.max(1))) + 1;
        if is_padded && self.starts_outside(count, size) {
            count - 1
        } else {
            count
        }
    }

    pub fn starts_outside(self, count: Dim, size: Dim) -> bool {
        (size + self.pad - 1).is_below((count - 1) * self.stride)
    }

    /// Whether the function `output` changes every input size greater than 1. Only small sizes are tested: if the window
    /// changes all of those, it also changes the larger ones.
    pub fn always_resizes(self, output: impl Fn(Dim) -> Dim) -> bool {
        let reach = (self.extent() + 2 * self.pad + 2 * self.stride)
            .get()
            .unwrap_or(0)
            .clamp(2, 4096);
        (2..=reach).all(|size| output(size.into()).differs(size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn window(kernel: i64, stride: i64, pad: i64) -> Window {
        Window {
            kernel,
            stride,
            pad,
            dilation: 1,
        }
    }

    #[test]
    fn convolution_rounds_down_and_pooling_up() {
        assert_eq!(window(3, 2, 0).convolved(112.into()), 55.into());
        assert_eq!(window(3, 2, 0).pooled(112.into(), true, false), 56.into());
        assert_eq!(window(5, 2, 0).convolved(4.into()), 1.into());
    }

    #[test]
    fn a_pooling_window_may_not_start_in_the_padding() {
        assert_eq!(window(2, 2, 1).pooled(3.into(), true, true), 2.into());
    }

    #[test]
    fn only_some_windows_resize_every_input() {
        let up = window(4, 2, 1);
        let same = window(3, 1, 1);
        assert!(up.always_resizes(|size| up.deconvolved(size)));
        assert!(!same.always_resizes(|size| same.convolved(size)));
    }
}

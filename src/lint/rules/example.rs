//! A rule's bad and good example. Tests run both, and the rule's page shows them.

pub struct Example {
    /// Text that is placed before both `bad` and `good`.
    pub context: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    pub flags: &'static str,
    /// Other files in the example's folder, as (name, content) pairs.
    pub files: &'static [(&'static str, &'static str)],
    pub binary_files: &'static [(&'static str, &'static [u8])],
}

impl Example {
    pub const fn new(context: &'static str, bad: &'static str, good: &'static str) -> Self {
        Self {
            context,
            bad,
            good,
            flags: "",
            files: &[],
            binary_files: &[],
        }
    }

    pub const fn with_flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    pub const fn with_files(self, files: &'static [(&'static str, &'static str)]) -> Self {
        Self { files, ..self }
    }

    pub const fn with_binary_files(
        self,
        binary_files: &'static [(&'static str, &'static [u8])],
    ) -> Self {
        Self {
            binary_files,
            ..self
        }
    }
}

pub const NOTHING: &str = "";

pub const IMAGES: &str = r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [4, 3, 8, 8] } } }"#;

pub const SCORES: &str = r#"layer { name: "data" type: "Input" top: "data" top: "label"
        input_param { shape { dim: [4, 3, 8, 8] } shape { dim: 4 } } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 10 weight_filler { type: "xavier" } } }"#;

pub const TRAINING_NET: &str = r#"layer { name: "data" type: "Input" top: "data" top: "label"
        input_param { shape { dim: [4, 3, 8, 8] } shape { dim: 4 } } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 10 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"#;

pub const BOXES: &str = r#"layer { name: "heads" type: "Input" top: "loc" top: "conf" top: "priors"
        input_param { shape { dim: [1, 400] } shape { dim: [1, 300] } shape { dim: [1, 2, 400] } } }"#;

pub const SOLVER: &str = r#"net: "net.prototxt"
base_lr: 0.01
max_iter: 1000"#;

pub const FIXED_SOLVER: &str = r#"net: "net.prototxt"
base_lr: 0.01
lr_policy: "fixed"
max_iter: 1000"#;

pub const VECTORS: &str =
    r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 4] } } }"#;

/// A V1 weights file with one layer, "fc", that has one blob of shape 2×4.
pub const FC_WEIGHTS: (&str, &str) = (
    "fc.caffemodel",
    "\x12\x0c\x22\x02fc\x32\x06\x3a\x04\x0a\x02\x02\x04",
);

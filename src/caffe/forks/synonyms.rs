//! The names that other frameworks use for Caffe's layer types and enum values.

const LAYER_TYPES: [(&str, &str); 14] = [
    ("BatchNormalization", "BatchNorm"),
    ("Concatenate", "Concat"),
    ("Conv", "Convolution"),
    ("Conv2D", "Convolution"),
    ("Conv2d", "Convolution"),
    ("ConvTranspose", "Deconvolution"),
    ("Deconv", "Deconvolution"),
    ("Dense", "InnerProduct"),
    ("FC", "InnerProduct"),
    ("FullyConnected", "InnerProduct"),
    ("MaxPool", "Pooling"),
    ("MaxPooling", "Pooling"),
    ("Pool", "Pooling"),
    ("SoftmaxLoss", "SoftmaxWithLoss"),
];

/// Each entry is the enum, the other framework's name, and Caffe's name.
const ENUM_VALUES: [(&str, &str, &str); 11] = [
    ("EltwiseOp", "ADD", "SUM"),
    ("EltwiseOp", "MUL", "PROD"),
    ("EltwiseOp", "PRODUCT", "PROD"),
    ("Phase", "TESTING", "TEST"),
    ("Phase", "TRAINING", "TRAIN"),
    ("Phase", "VAL", "TEST"),
    ("PoolMethod", "AVERAGE", "AVE"),
    ("PoolMethod", "AVG", "AVE"),
    ("PoolMethod", "MAXIMUM", "MAX"),
    ("PoolMethod", "MEAN", "AVE"),
    ("SolverMode", "CUDA", "GPU"),
];

/// Translates another framework's name for a layer type to Caffe's name.
pub fn of_layer_type(name: &str) -> Option<&'static str> {
    let found = LAYER_TYPES.iter().find(|(other, _)| *other == name);
    found.map(|&(_, own)| own)
}

/// Translates another framework's name for an enum value to Caffe's name. `enum_name` may include its message.
pub fn of_enum_value(enum_name: &str, value: &str) -> Option<&'static str> {
    let short_name = enum_name.rsplit('.').next()?;
    let found = ENUM_VALUES
        .iter()
        .find(|(owner, other, _)| *owner == short_name && other.eq_ignore_ascii_case(value));
    found.map(|&(.., own)| own)
}

//! Generated nets.

use std::fmt::Write;

/// A net with about so many layers.
pub type Generator = fn(usize) -> String;

pub const EXTREMES: [(&str, Generator); 4] = [
    ("a long chain", chain),
    ("one wide Concat", wide_concat),
    ("one blob with many readers", many_readers),
    ("a fault in every layer", faults),
];

const STEM_CHANNELS: usize = 64;
/// How much wider a block's output is than its middle.
const EXPANSION: usize = 4;
const SMALL_INPUT: &str = "layer { name: \"b0\" type: \"Input\" top: \"b0\" input_param { shape { dim: [1, 3, 8, 8] } } }\n";

fn layer(net: &mut String, kind: &str, name: &str, bottoms: &[&str], top: &str, settings: &str) {
    let _ = write!(net, "layer {{\n\tname: \"{name}\"\n\ttype: \"{kind}\"\n");
    net.extend(
        bottoms
            .iter()
            .map(|bottom| format!("\tbottom: \"{bottom}\"\n")),
    );
    let _ = write!(net, "\ttop: \"{top}\"\n{settings}}}\n\n");
}

fn settings(block: &str, fields: &[String]) -> String {
    let lines: String = fields
        .iter()
        .map(|field| format!("\t\t{field}\n"))
        .collect();
    format!("\t{block} {{\n{lines}\t}}\n")
}

/// A convolution with its BatchNorm and Scale. Returns their top.
fn unit(
    net: &mut String,
    name: &str,
    bottom: &str,
    channels: usize,
    kernel: usize,
    stride: usize,
) -> String {
    let top = format!("res{name}");
    let pad = kernel / 2;
    let window = [
        format!("num_output: {channels}"),
        format!("kernel_size: {kernel}"),
        format!("pad: {pad}"),
        format!("stride: {stride}"),
        "bias_term: false".into(),
    ];
    layer(
        net,
        "Convolution",
        &top,
        &[bottom],
        &top,
        &settings("convolution_param", &window),
    );
    let statistics = settings("batch_norm_param", &["use_global_stats: true".into()]);
    layer(
        net,
        "BatchNorm",
        &format!("bn{name}"),
        &[&top],
        &top,
        &statistics,
    );
    layer(
        net,
        "Scale",
        &format!("scale{name}"),
        &[&top],
        &top,
        &settings("scale_param", &["bias_term: true".into()]),
    );
    top
}

fn rectified(net: &mut String, blob: String) -> String {
    layer(net, "ReLU", &format!("{blob}_relu"), &[&blob], &blob, "");
    blob
}

/// One residual block. Returns its top.
fn bottleneck(
    net: &mut String,
    name: &str,
    bottom: &str,
    width: usize,
    stride: usize,
    projects: bool,
) -> String {
    let outputs = EXPANSION * width;
    let shortcut = if projects {
        unit(net, &format!("{name}_branch1"), bottom, outputs, 1, stride)
    } else {
        bottom.to_owned()
    };
    let mut branch = bottom.to_owned();
    for (part, kernel, stride) in [("a", 1, stride), ("b", 3, 1)] {
        let part = format!("{name}_branch2{part}");
        let top = unit(net, &part, &branch, width, kernel, stride);
        branch = rectified(net, top);
    }
    let branch = unit(net, &format!("{name}_branch2c"), &branch, outputs, 1, 1);
    let sum = format!("res{name}");
    layer(net, "Eltwise", &sum, &[&shortcut, &branch], &sum, "");
    rectified(net, sum)
}

fn image_input() -> String {
    let mut net = String::new();
    let shape = settings("input_param", &["shape { dim: [1, 3, 224, 224] }".into()]);
    layer(&mut net, "Input", "data", &[], "data", &shape);
    net
}

pub fn vgg_16() -> String {
    let mut net = image_input();
    let mut trunk = "data".to_owned();
    let mut add = |kind: &str, block: &str, fields: String| {
        let name = format!("layer{}", net.len());
        layer(
            &mut net,
            kind,
            &name,
            &[&trunk],
            &name,
            &settings(block, &[fields]),
        );
        trunk = if kind == "Pooling" {
            name
        } else {
            rectified(&mut net, name)
        };
    };
    for (channels, count) in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)] {
        for _ in 0..count {
            add(
                "Convolution",
                "convolution_param",
                format!("num_output: {channels} kernel_size: 3 pad: 1"),
            );
        }
        add(
            "Pooling",
            "pooling_param",
            "kernel_size: 2 stride: 2".into(),
        );
    }
    for outputs in [4096, 4096, 1000] {
        add(
            "InnerProduct",
            "inner_product_param",
            format!("num_output: {outputs}"),
        );
    }
    net
}

/// A bottleneck ResNet with so many blocks in each stage. `[3, 8, 36, 3]` is ResNet-152.
pub fn resnet(blocks: [usize; 4]) -> String {
    let mut text = image_input();
    let net = &mut text;
    let stem = unit(net, "1", "data", STEM_CHANNELS, 7, 2);
    let stem = rectified(net, stem);
    let window = ["pool: MAX", "kernel_size: 3", "stride: 2"].map(String::from);
    layer(
        net,
        "Pooling",
        "pool1",
        &[&stem],
        "pool1",
        &settings("pooling_param", &window),
    );
    let mut trunk = "pool1".to_owned();
    for (stage, count) in blocks.into_iter().enumerate() {
        for block in 0..count {
            let name = format!("{}b{block}", stage + 2);
            let stride = if block == 0 && stage > 0 { 2 } else { 1 };
            trunk = bottleneck(
                net,
                &name,
                &trunk,
                STEM_CHANNELS << stage,
                stride,
                block == 0,
            );
        }
    }
    let everywhere = ["pool: AVE", "global_pooling: true"].map(String::from);
    layer(
        net,
        "Pooling",
        "pool5",
        &[&trunk],
        "pool5",
        &settings("pooling_param", &everywhere),
    );
    layer(
        net,
        "InnerProduct",
        "fc",
        &["pool5"],
        "fc",
        &settings("inner_product_param", &["num_output: 1000".into()]),
    );
    layer(net, "Softmax", "prob", &["fc"], "prob", "");
    text
}

/// After the input `b0`, layers `b1`, `b2` and so on, each reading the blob whose number `source` gives.
fn numbered(layers: usize, kind: &str, source: impl Fn(usize) -> usize, settings: &str) -> String {
    let mut net = SMALL_INPUT.to_owned();
    for index in 1..=layers {
        let name = format!("b{index}");
        layer(
            &mut net,
            kind,
            &name,
            &[&format!("b{}", source(index))],
            &name,
            settings,
        );
    }
    net
}

fn chain(layers: usize) -> String {
    numbered(layers, "ReLU", |index| index - 1, "")
}

fn many_readers(layers: usize) -> String {
    numbered(layers, "ReLU", |_| 0, "")
}

fn wide_concat(layers: usize) -> String {
    let mut net = chain(layers);
    let names: Vec<String> = (1..=layers).map(|index| format!("b{index}")).collect();
    layer(
        &mut net,
        "Concat",
        "all",
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
        "all",
        "",
    );
    net
}

fn faults(layers: usize) -> String {
    let too_wide = ["num_output: 4", "kernel_size: 11"].map(String::from);
    numbered(
        layers,
        "Convolution",
        |_| 0,
        &settings("convolution_param", &too_wide),
    )
}

/// Each convolution changes the shape in place. Its fix renames the blob in all later layers, so the fixes overlap.
pub fn chained_faults(count: usize) -> String {
    let mut text =
        "layer { name: 'x' type: 'Input' top: 'x' input_param { shape { dim: [1, 1, 8, 8] } } }\n"
            .to_owned();
    for at in 0..count {
        let outputs = 2 + at % 2;
        text += &format!(
            "layer {{ name: 'c{at}' type: 'Convolution' bottom: 'x' top: 'x' convolution_param {{ num_output: {outputs} kernel_size: 1 }} }}\n"
        );
    }
    text + "layer { name: 'out' type: 'ReLU' bottom: 'x' top: 'out' }\n"
}

//! Small files with the findings that each must get, and no others, from `cases/*.txt`.
//!
//! A case starts with `== title [flags]`. `-- name` starts another file, and the first is `main.prototxt`. A line that
//! ends in `#! severity rule` must get that finding, and `#~ text` says that some finding's message or help has the text.
//! Notes count only in a case that expects one, or whose title starts with their rule and a colon.
//! `$NAME` stands for a common piece of text, and `-- name <- other` is a copy of `stored/other`.

use crate::support::{Folder, root, text};
use serde_json::Value;

const COMMON: &[(&str, &str)] = &[
    ("$BOM", "\u{feff}"),
    (
        "$VECTORS",
        "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 4] } } }",
    ),
    // A V1 caffemodel with one layer, "fc", that has one blob of 2×4. Its last field, the net's name, takes the line break.
    (
        "$FC_WEIGHTS",
        "\x12\x0c\x22\x02fc\x32\x06\x3a\x04\x0a\x02\x02\x04\n\x01",
    ),
    // The same with one layer, the ReLU "r", that reads "data".
    (
        "$RELU_WEIGHTS",
        "\x12\x0e\x12\x04data\x1a\x01r\x22\x01r\x28\x12\n\x01",
    ),
    (
        "$REGIONS",
        "layer { name: 'in' type: 'Input' top: 'map' top: 'found' top: 'truth' top: 'info' \
         input_param { shape { dim: [1, 8, 6, 6] } shape { dim: [9, 5] } shape { dim: [1, 5] } shape { dim: [1, 3] } } }",
    ),
    (
        "$SAMPLE",
        "layer { name: 'sample' type: 'Python' bottom: 'found' bottom: 'truth' \
         top: 'rois' top: 'label' top: 'targets' top: 'inside' top: 'outside' \
         python_param { module: 'rpn.proposal_target_layer' layer: 'ProposalTargetLayer' param_str:",
    ),
    (
        "$POOL",
        "layer { name: 'pool' type: 'ROIPooling' bottom: 'map' bottom: 'rois' top: 'pool' \
         roi_pooling_param { pooled_h: 2 pooled_w: 2 } }",
    ),
    (
        "$BOX_LOSS",
        "layer { name: 'box_loss' type: 'SmoothL1Loss' bottom: 'boxes' bottom: 'targets' \
         bottom: 'inside' bottom: 'outside' top: 'box_loss' loss_weight: 1 }",
    ),
    (
        "$PROPOSE",
        "layer { name: 'propose' type: 'Python' bottom: 'scores' bottom: 'shifts' bottom: 'info' top: 'rois' \
         python_param { module: 'rpn.proposal_layer' layer: 'ProposalLayer' param_str:",
    ),
    (
        "$IMAGES",
        "layer { name: 'data' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [4, 3, 8, 8] } shape { dim: 4 } } }",
    ),
    (
        "$CONV",
        "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 4 kernel_size: 3 pad: 1 weight_filler { type: 'xavier' } } }",
    ),
    (
        "$DATABASE",
        "layer { name: 'data' type: 'Data' top: 'data' top: 'label' data_param { source: 'db' batch_size: 4 } }",
    ),
    (
        "$BOXES",
        "layer { name: 'in' type: 'Input' top: 'loc' top: 'conf' top: 'priors' top: 'truth' input_param { shape { dim: [1, 40] } shape { dim: [1, 30] } shape { dim: [1, 2, 40] } shape { dim: [1, 1, 2, 8] } } }",
    ),
    (
        "$DETECT",
        "layer { name: 'out' type: 'DetectionOutput' bottom: 'loc' bottom: 'conf' bottom: 'priors' top: 'out' detection_output_param { num_classes: 3",
    ),
    (
        "$SCORES",
        "layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' \
         inner_product_param { num_output: 10 weight_filler { type: 'xavier' } } }",
    ),
    (
        "$LOSS",
        "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }",
    ),
    // As `$FC_WEIGHTS`, with 1×4 half floats in NVCaffe's raw_data.
    (
        "$HALF_WEIGHTS",
        "\x12\x18\x22\x02fc\x32\x12\x3a\x04\x0a\x02\x01\x04\x50\x02\x62\x08\0<\0<\0<\0<\n\x01",
    ),
    (
        "$IMAGE_LIST",
        "layer { name: 'image' type: 'ImageData' top: 'data' top: 'a' image_data_param { source: 'images.txt' $LIST",
    ),
    (
        "$MASK_LIST",
        "layer { name: 'mask' type: 'ImageData' top: 'label' top: 'b' image_data_param { source: 'masks.txt' is_color: false $LIST",
    ),
    ("$LIST", "batch_size: 2 new_height: 8 new_width: 8"),
    (
        "$SEGMENT",
        "layer { name: 'fc' type: 'Convolution' bottom: 'data' top: 'fc' convolution_param { num_output: 3 kernel_size: 1 \
         weight_filler { type: 'xavier' } } } layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }",
    ),
    (
        "$MAPS",
        "layer { name: 'data' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [1, 3, 4, 4] } shape { dim: [1, 8, 8] } } }",
    ),
    (
        "$ENLARGE",
        "layer { name: 'up' type: 'Deconvolution' bottom: 'data' top: 'fc'",
    ),
    (
        "$BILINEAR",
        "num_output: 3 kernel_size: 4 stride: 2 pad: 1 bias_term: false weight_filler { type: 'bilinear' }",
    ),
    (
        "$SHIFTED",
        "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 1, 32, 32] } } } \
         layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 1 kernel_size: 3 pad: 9 } } \
         layer { name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param { kernel_size: 2 stride: 2 } } \
         layer { name: 'up' type: 'Deconvolution' bottom: 'pool' top: 'up' convolution_param { num_output: 1 kernel_size: 4 stride: 2 } }",
    ),
    ("$SOLVER", "net: 'net.prototxt' $RATE lr_policy: 'fixed'"),
    ("$RATE", "base_lr: 0.01 max_iter: 1000"),
];

fn expanded(line: &str) -> String {
    let mut line = line.to_owned();
    for (name, piece) in COMMON {
        line = line.replace(name, piece);
    }
    line
}

/// Writes a case's files, and returns the findings that they are marked with. `files` starts with the first one's name.
pub fn write_files(folder: &Folder, files: &str) -> Vec<String> {
    let mut expected = Vec::new();
    for file in files.split("\n-- ") {
        let (name, content) = file.split_once('\n').unwrap_or((file, ""));
        if let Some((name, stored)) = name.split_once(" <- ") {
            folder.write(
                name,
                std::fs::read(root().join("tests/stored").join(stored)).unwrap(),
            );
            continue;
        }
        let mut written = String::new();
        for (index, line) in content.lines().enumerate() {
            let mut parts = line.split("#! ");
            written += &expanded(parts.next().unwrap());
            written.push('\n');
            for finding in parts {
                expected.push(format!("{name}:{} {}", index + 1, finding.trim()));
            }
        }
        folder.write(name, written);
    }
    expected.sort();
    expected
}

fn mark(found: &Value) -> String {
    let [file, severity, rule] = ["file", "severity", "rule"].map(|key| text(&found[key]));
    format!("{file}:{} {severity} {rule}", found["line"])
}

fn wording(found: &Value) -> String {
    let [message, help] = ["message", "help"].map(|key| text(&found[key]));
    format!("  {message} {help} {}\n", found["related"])
}

fn check_case(case: &str) -> Result<(), String> {
    let (head, body) = case.split_once('\n').unwrap();
    let flags = head
        .split_once('[')
        .map_or("", |(_, flags)| flags.trim_end_matches(']'));
    let subject = head.split_once(':').map_or("", |(rule, _)| rule);
    let folder = Folder::new();
    let expected = write_files(&folder, &format!("main.prototxt\n{body}"));
    let diagnostics = folder.diagnostics(&format!("main.prototxt {flags}"));
    let counts_notes = expected.iter().any(|finding| finding.contains(" note "));
    let mut found: Vec<String> = diagnostics
        .iter()
        .filter(|found| counts_notes || found["severity"] != "note" || found["rule"] == subject)
        .map(mark)
        .collect();
    found.sort();
    let said: String = diagnostics.iter().map(wording).collect();
    if found != expected {
        return Err(format!(
            "{head}\n  expected {expected:?}\n  found {found:?}\n{said}"
        ));
    }
    for phrase in body.lines().filter_map(|line| line.strip_prefix("#~ ")) {
        if !said.contains(phrase) {
            return Err(format!("{head}\n  nothing says {phrase:?}\n{said}"));
        }
    }
    Ok(())
}

macro_rules! case_files {
    ($($name:ident),*) => {
        const CASE_FILES: &[&str] = &[$(include_str!(concat!("../cases/", stringify!($name), ".txt"))),*];
        $(
        #[test]
        fn $name() {
            let cases = include_str!(concat!("../cases/", stringify!($name), ".txt")).strip_prefix("== ").unwrap().split("\n== ");
            let failures: Vec<String> = cases.filter_map(|case| check_case(case).err()).collect();
            assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        }
        )*
    };
}

case_files!(
    text_format,
    schema,
    dialects,
    forks,
    graph,
    layer_types,
    files,
    in_place,
    training,
    solvers,
    detection,
    detectors,
    data,
    never_learns,
    labels,
    models,
    precision,
    templates
);

#[test]
fn every_rule_has_a_case_that_must_raise_it() {
    let lines = CASE_FILES.iter().flat_map(|cases| cases.lines());
    let marks = lines.flat_map(|line| line.split("#! ").skip(1));
    let raised: Vec<&str> = marks
        .filter_map(|mark| mark.split_whitespace().nth(1))
        .collect();
    let list = crate::support::run("explain").stdout;
    let rules: Vec<&str> = list
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(
        rules.contains(&"unknown-bottom"),
        "not a list of rules: {list}"
    );
    let missing: Vec<&str> = rules
        .into_iter()
        .filter(|rule| !raised.contains(rule) && *rule != "not-checked")
        .collect();
    assert!(missing.is_empty(), "no case is marked with {missing:?}");
}

//! `--target`.

use crate::support::{Folder, assert_has, text};

const INPUT: &str =
    "layer { name: 'x' type: 'Input' top: 'x' input_param { shape { dim: [1, 4, 7, 9] } } }";
const NONE: [&str; 0] = [];

fn net(layer: &str) -> Folder {
    crate::support::net(format!(
        "{INPUT}\nlayer {{ name: 't' bottom: 'x' top: 't' {layer} }}"
    ))
}

fn rules(folder: &Folder, arguments: &str) -> Vec<String> {
    let found = folder.diagnostics(arguments);
    found
        .iter()
        .map(|found| text(&found["rule"]).to_owned())
        .collect()
}

#[test]
fn a_safe_fix_gives_a_spelling_that_both_read_alike() {
    let cases = [
        (
            "opencv",
            "type: 'LRN'",
            "target-differs",
            "lrn_param { alpha: 1 }",
        ),
        (
            "ncnn",
            "type: 'Softmax' softmax_param { axis: -1 }",
            "target-differs",
            "axis: 3",
        ),
        (
            "mnn",
            "type: 'InnerProduct' inner_product_param { num_output: 2 axis: -3 }",
            "target-refuses",
            "axis: 1",
        ),
        (
            "openvino",
            "type: 'Convolution' convolution_param { num_output: 2 kernel_size: 2 kernel_size: 3 }",
            "target-refuses",
            "kernel_h: 2 kernel_w: 3",
        ),
        ("tensorrt", "type: 'LRN'", "target-differs", "beta: 0.75"),
        (
            "opencv",
            "type: 'Pooling' pooling_param { global_pooling: true }",
            "target-refuses",
            "pool: MAX",
        ),
    ];
    for (target, layer, rule, fixed) in cases {
        let folder = net(layer);
        folder.write("before.txt", folder.read("net.prototxt"));
        let flag = format!("--target {target}");
        assert_eq!(rules(&folder, ""), NONE);
        assert_eq!(rules(&folder, &flag), [rule]);
        folder.run(&format!("check --fix {flag}"));
        assert_has(&folder.read("net.prototxt"), fixed);
        assert_eq!(rules(&folder, &flag), NONE);
        assert_eq!(
            folder.run("diff before.txt net.prototxt").status,
            0,
            "{layer}"
        );
    }
}

#[test]
fn ncnn_needs_an_input_layer_for_two_readers() {
    let folder = crate::support::net(
        "input: 'x' input_shape { dim: 1 dim: 4 }
         layer { name: 'a' type: 'TanH' bottom: 'x' top: 'a' }
         layer { name: 'b' type: 'Eltwise' bottom: 'x' bottom: 'a' top: 'b' }",
    );
    assert_eq!(
        rules(&folder, "--target ncnn --select target"),
        ["target-refuses"]
    );
    folder.run("check --target ncnn --fix --unsafe-fixes");
    assert_eq!(rules(&folder, "--target ncnn"), NONE);
}

#[test]
fn a_layer_for_training_runs_in_the_target() {
    let folder =
        net("type: 'TanH' include { phase: TRAIN }").with("caffelint.toml", "target = 'opencv'");
    assert_eq!(rules(&folder, "--select target"), ["target-differs"]);
}

#[test]
fn a_forks_layer_that_the_target_has_needs_no_note() {
    let folder = net("type: 'ReLU6'");
    assert_eq!(rules(&folder, ""), ["needs-fork"]);
    assert_eq!(rules(&folder, "--target ncnn"), NONE);
    assert_eq!(
        rules(&folder, "--target tensorrt --select target"),
        ["target-refuses"]
    );
}

#[test]
fn a_training_net_with_no_solver_or_deploy_net_is_checked() {
    let folder = net("bottom: 'x' type: 'EuclideanLoss'");
    assert_eq!(
        rules(&folder, "--target opencv --select target"),
        ["target-refuses"]
    );
    assert_eq!(
        rules(&folder, "net.prototxt --target opencv --select target"),
        ["target-refuses"]
    );
}

#[test]
fn a_detection_output_is_checked_as_each_importer_reads_it() {
    let folder = crate::support::net(
        "layer { name: 'x' type: 'Input' top: 'loc' top: 'conf' top: 'priors'
           input_param { shape { dim: [1, 400] } shape { dim: [1, 300] } shape { dim: [1, 2, 400] } } }
         layer { name: 'd' type: 'DetectionOutput' bottom: 'loc' bottom: 'conf' bottom: 'priors' top: 'd'
           detection_output_param { num_classes: 3 code_type: CORNER nms_param { nms_threshold: 0.4 } } }",
    );
    let messages = |target| {
        folder
            .run(&format!("check --format concise --target {target}"))
            .stdout
    };
    assert_has(&messages("ncnn"), "encodes its boxes by their corners");
    assert_has(&messages("tensorrt"), "has no second top");
}

#[test]
fn a_short_order_is_completed_in_its_own_spelling() {
    for (order, whole) in [
        ("order: 0 order: 2", "order: 0 order: 2 order: 1 order: 3"),
        ("order: [0, 2]", "order: [0, 2, 1, 3]"),
    ] {
        let folder = net(&format!("type: 'Permute' permute_param {{ {order} }}"));
        folder.run("check --fix --target opencv --target mnn");
        assert_has(&folder.read("net.prototxt"), whole);
        assert_eq!(rules(&folder, "--target opencv --target mnn"), NONE);
    }
}

//! Weights that cannot be read, or that do not fit the net.

use crate::support::caffemodel::{field, layer};
use crate::support::{Folder, assert_has, net, text};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 8, 8] } } }\n";
const CONV: &str = "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' \
                    convolution_param { num_output: 2 kernel_size: 1 bias_term: false } }\n";
const RELU: &str = "layer { name: 'relu' type: 'ReLU' bottom: 'conv' top: 'conv' }\n";

/// A layer's field with one blob, which has no values.
fn blob(shape: &[u8]) -> Vec<u8> {
    field(7, field(7, field(1, shape)))
}

fn with_weights(prototxt: &[&str], layers: &[Vec<u8>]) -> Folder {
    net(prototxt.concat()).with("w.caffemodel", layers.concat())
}

fn findings(folder: &Folder, flags: &str) -> Vec<String> {
    folder.findings(&format!("net.prototxt --weights w.caffemodel {flags}"))
}

fn first_help(folder: &Folder) -> String {
    text(&folder.diagnostics("net.prototxt --weights w.caffemodel")[0]["help"]).to_owned()
}

fn batch_norm_blobs() -> Vec<u8> {
    [blob(&[2]), blob(&[2]), blob(&[1])].concat()
}

#[test]
fn a_deleted_batch_norm_is_drift_and_a_difference() {
    let wired =
        |kind: &str, bottom: &str| [field(2, kind), field(3, bottom), field(4, "conv")].concat();
    // num_output: 2, bias_term: true and kernel_size: 1.
    let settings = field(106, [8, 2, 16, 1, 32, 1]);
    let folder = with_weights(
        &[INPUT, &CONV.replace("false", "true"), RELU],
        &[
            layer(
                "conv",
                &[
                    wired("Convolution", "data"),
                    settings,
                    blob(&[2, 3, 1, 1]),
                    blob(&[2]),
                ],
            ),
            layer("bn", &[wired("BatchNorm", "conv"), batch_norm_blobs()]),
            layer("relu", &[wired("ReLU", "conv")]),
        ],
    );
    assert!(findings(&folder, "").contains(&"warning weights-drift".to_owned()));
    assert_eq!(folder.run("diff w.caffemodel net.prototxt").status, 1);
}

#[test]
fn a_deleted_batch_norm_shows_in_weights_without_a_net() {
    let conv = layer("conv", &[blob(&[2, 3, 1, 1])]);
    let folder = with_weights(
        &[INPUT, CONV],
        &[conv.clone(), layer("bn", &[batch_norm_blobs()])],
    );
    assert_eq!(findings(&folder, ""), ["warning weights-unused"]);
    let folder = with_weights(&[INPUT, CONV], &[conv, layer("head", &[blob(&[2])])]);
    assert_eq!(findings(&folder, ""), ["note weights-unused"]);
}

#[test]
fn half_floats_suit_only_some_readers() {
    let half = field(
        7,
        [
            field(7, field(1, [2, 3, 1, 1])),
            vec![80, 2],
            field(12, [0; 12]),
        ]
        .concat(),
    );
    let folder = with_weights(&[INPUT, CONV], &[layer("conv", &[half])]);
    assert_eq!(findings(&folder, ""), ["warning weights-format"]);
    assert_eq!(findings(&folder, "--target ncnn"), ["error weights-format"]);
    assert_eq!(findings(&folder, "--target onnx"), ["error weights-format"]);
    assert_eq!(findings(&folder, "--target opencv"), [""; 0]);
}

#[test]
fn a_block_clashes_only_with_the_reader_that_requires_other_fields() {
    let with_block = |number, content: &[u8]| {
        with_weights(
            &[INPUT, CONV],
            &[layer(
                "conv",
                &[blob(&[2, 3, 1, 1]), field(number, content)],
            )],
        )
    };
    let forks = with_block(10002, &[8, 1]);
    assert_eq!(
        findings(&forks, "--target opencv"),
        ["error weights-format"]
    );
    assert_eq!(findings(&forks, "--target mnn"), [""; 0]);
    assert_eq!(
        findings(&with_block(148, &[8, 1]), "--dialect bvlc"),
        ["error weights-format"]
    );
    assert_eq!(
        findings(&with_block(148, &[8, 1]), "--dialect ssd"),
        [""; 0]
    );
    let clip = with_block(148, &[13, 0, 0, 0, 0, 21, 0, 0, 0, 0]);
    assert_eq!(findings(&clip, "--dialect bvlc"), [""; 0]);
}

#[test]
fn a_target_needs_weights_for_every_layer() {
    let folder = with_weights(&[INPUT, CONV], &[layer("other", &[])]);
    assert_eq!(findings(&folder, ""), ["warning weights-missing"]);
    assert_eq!(findings(&folder, "--target mnn"), ["error weights-missing"]);
}

#[test]
fn a_mismatch_names_its_cause() {
    let conv_help =
        |blobs: &[Vec<u8>]| first_help(&with_weights(&[INPUT, CONV], &[layer("conv", blobs)]));
    assert_has(&conv_help(&[blob(&[2, 1, 1, 1])]), "trained on grey images");
    assert_has(
        &conv_help(&[blob(&[2, 3, 1, 1]), blob(&[2])]),
        "bias_term: true",
    );
    assert_has(
        &conv_help(&[blob(&[5, 3, 1, 1])]),
        "Give the layer the settings",
    );

    let head = "layer { name: 'pool' type: 'Pooling' bottom: 'data' top: 'pool' pooling_param { kernel_size: 3 stride: 2 } }
        layer { name: 'fc' type: 'InnerProduct' bottom: 'pool' top: 'fc' inner_product_param { num_output: 2 bias_term: false } }";
    let dense_help = |inputs| {
        first_help(&with_weights(
            &[INPUT, head],
            &[layer("fc", &[blob(&[2, inputs])])],
        ))
    };
    assert_has(&dense_help(27), "Set round_mode: FLOOR in \"pool\"");
    assert_has(&dense_help(75), "a 5×5 feature map");
}

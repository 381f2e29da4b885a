//! What `export` refuses, says and stores. `tests/export/` compares the numbers that its files compute.

use serde_json::{Value, json};

use crate::support::caffemodel::{field, filled_blob, floats, layer, shape};
use crate::support::{Folder, Outcome, assert_has, net, root, sample, text};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [2, 1, 8, 8] } } }\n";
const CONV: &str = "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 2 kernel_size: 1 bias_term: false } }\n";
const FILTERS: [f32; 2] = [1.25, -7.5];

fn conv_weights() -> Vec<u8> {
    layer("conv", &[filled_blob(&[2, 1, 1, 1], &FILTERS)])
}

fn model(layers: &[&str]) -> Folder {
    net(layers.concat()).with("w.caffemodel", conv_weights())
}

/// A layer named `y` that reads `bottom`.
fn y(kind: &str, bottom: &str, settings: &str) -> String {
    format!("layer {{ name: 'y' type: '{kind}' bottom: '{bottom}' top: 'y' {settings} }}\n")
}

fn export(folder: &Folder, flags: &str) -> Outcome {
    folder.run(&format!(
        "export net.prototxt --weights w.caffemodel -o m.onnx {flags}"
    ))
}

#[track_caller]
fn exported(folder: &Folder, flags: &str) -> Value {
    let outcome = export(folder, &format!("--format json --force {flags}"));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    outcome.json()
}

fn messages(diagnostics: &[Value]) -> Vec<String> {
    diagnostics
        .iter()
        .map(|found| text(&found["message"]).to_owned())
        .collect()
}

#[track_caller]
fn refusals(folder: &Folder, flags: &str) -> Vec<String> {
    let outcome = export(folder, &format!("--format json {flags}"));
    assert_eq!(outcome.status, 1, "{}{}", outcome.stdout, outcome.stderr);
    assert!(!folder.path("m.onnx").exists());
    messages(outcome.json()["diagnostics"].as_array().unwrap())
}

#[track_caller]
fn assert_refused(folder: &Folder, part: &str) {
    let found = refusals(folder, "");
    assert_eq!(found.len(), 1, "{found:?}");
    assert_has(&found[0], part);
}

/// How often the file holds these values in a row.
fn copies(folder: &Folder, values: &[f32]) -> usize {
    let (file, wanted) = (
        std::fs::read(folder.path("m.onnx")).unwrap(),
        floats(values),
    );
    file.windows(wanted.len())
        .filter(|part| *part == wanted)
        .count()
}

#[test]
fn it_prints_the_inputs_the_outputs_and_the_python() {
    let folder = model(&[INPUT, CONV, &y("Softmax", "conv", "")]);
    insta::assert_snapshot!(export(&folder, "").stdout);
    assert_eq!(copies(&folder, &FILTERS), 1);
}

#[test]
fn all_refusals_come_at_once_and_the_target_gives_the_same() {
    let folder = model(&[
        INPUT,
        &CONV.replace("kernel_size", "wobble: 2 kernel_size"),
        "layer { name: 'own' type: 'Python' bottom: 'conv' top: 'own' python_param { module: 'm' layer: 'L' } }\n",
        "layer { name: 'drop' type: 'Dropout' bottom: 'own' top: 'own' phase: TRAIN }\n",
        "layer { name: 'fc' type: 'InnerProduct' bottom: 'own' top: 'fc' inner_product_param { num_output: 2 normalize: true } }\n",
        &y("Mish", "fc", ""),
    ]);
    let mut found = refusals(&folder, "");
    // Only the export has the weights.
    assert_has(&found.remove(3), "is not in the weights");
    assert_eq!(found.len(), 5, "{found:?}");
    for (message, part) in
        found
            .iter()
            .zip(["\"wobble\"", "Python", "random", "\"normalize\"", "Mish"])
    {
        assert_has(message, part);
    }
    assert_eq!(
        messages(&folder.diagnostics("net.prototxt --target onnx --select target")),
        found
    );
}

#[test]
fn what_cannot_be_exact_is_refused() {
    let heads = "layer { name: 'in' type: 'Input' top: 'l' top: 'c' top: 'p' input_param { shape { dim: [1, 4] } shape { dim: [1, 2] } shape { dim: [1, 2, 4] } } }\n";
    let detections = |settings: &str| {
        y(
            "DetectionOutput",
            "l",
            &format!(
                "bottom: 'c' bottom: 'p' detection_output_param {{ num_classes: 2 {settings} }}"
            ),
        )
    };
    for (layers, part) in [
        (
            [
                INPUT,
                &y(
                    "Pooling",
                    "data",
                    "pooling_param { pool: AVE kernel_size: 1 stride: 2 }",
                ),
            ],
            "outside its input",
        ),
        (
            [
                INPUT,
                &y("Upsample", "data", "upsample_param { scale: 1.5 }"),
            ],
            "cannot be exported to ONNX",
        ),
        (
            [
                INPUT,
                &y(
                    "Normalize",
                    "data",
                    "normalize_param { normalize_type: 'L1' }",
                ),
            ],
            "your Caffe fork implements differently",
        ),
        (
            [INPUT, &y("EuclideanLoss", "data", "bottom: 'data'")],
            "does not support",
        ),
        (
            [INPUT, &y("ReLU", "data", "quantization_param { bits: 8 }")],
            "\"quantization_param\"",
        ),
        (
            [
                INPUT,
                "input_scale: 2 layer { name: 'r' type: 'ReLU' bottom: 'data' top: 'r' }",
            ],
            "\"input_scale\"",
        ),
        ([INPUT, ""], "no output"),
        (
            [
                INPUT,
                &CONV.replace("kernel_size", "dilation: 0 kernel_size"),
            ],
            "a dilation of 0",
        ),
        (
            [
                "layer { name: 'data' type: 'Input' top: 'data' }",
                &y("ReLU", "data", ""),
            ],
            "gives no size",
        ),
        (
            [
                heads,
                &detections("nms_param { nms_threshold: 0.7 eta: 0.9 }"),
            ],
            "lowers its nms_threshold",
        ),
        (
            [heads, &detections("normalized_bbox: false")],
            "\"normalized_bbox\"",
        ),
    ] {
        assert_refused(&model(&layers), part);
    }
    exported(
        &model(&[
            heads,
            &detections("clip: true nms_param { nms_threshold: 0.4 eta: 0.9 }"),
        ]),
        "",
    );
}

#[test]
fn no_setting_hides_a_refusal() {
    let sum = "layer { name: 'sum' type: 'Eltwise' bottom: 'conv' bottom: 'data2' top: 'conv' }";
    let twice =
        "layer { name: 'twice' type: 'Concat' bottom: 'data' bottom: 'data' top: 'data2' }\n";
    let folder = model(&[INPUT, CONV, twice, sum]);
    assert_refused(&folder, "overwrites input values");
    folder.write(
        "caffelint.toml",
        "ignore = [\"in-place\", \"target\", \"files\", \"graph\"]",
    );
    assert_refused(&folder, "works in place");
    folder.write(
        "net.prototxt",
        [INPUT, &CONV.replace("num_output: 2", "num_output: 3")].concat(),
    );
    assert_refused(
        &folder,
        "blob 0 has shape 2×1×1×1, and the layer needs 3×1×1×1",
    );
    folder.write("net.prototxt", [INPUT, &y("ReLU", "absent", "")].concat());
    assert_refused(&folder, "the net has errors");
    // A type that is declared to have a ReLU's shapes need not compute a ReLU.
    folder.write("caffelint.toml", "[own-layers]\nMine = \"ReLU\"");
    folder.write("net.prototxt", [INPUT, &y("Mine", "data", "")].concat());
    assert_refused(&folder, "does not support");
}

#[test]
fn a_model_above_the_formats_limit_is_refused_without_weights() {
    let wide = y(
        "InnerProduct",
        "data",
        "inner_product_param { num_output: 9000000 }",
    );
    let found = net([INPUT, &wide].concat()).diagnostics("net.prototxt --target onnx");
    assert_has(&messages(&found).concat(), "the format's limit is 2 GiB");
}

#[test]
fn weights_must_be_there_and_whole() {
    let folder = model(&[INPUT, CONV]);
    folder.write(
        "w.caffemodel",
        layer("conv1", &[filled_blob(&[2, 1, 1, 1], &FILTERS)]),
    );
    assert_refused(&folder, "is not in the weights");
    folder.write(
        "w.caffemodel",
        layer("conv", &[filled_blob(&[2, 1, 1, 1], &[1.0])]),
    );
    assert_refused(&folder, "but holds 1 value");
    folder.write("w.caffemodel", &conv_weights()[..20]);
    for (outcome, part) in [
        (export(&folder, ""), "truncated"),
        (folder.run("export net.prototxt -o m.onnx"), "--weights"),
        (
            folder.run("export net.prototxt -o m.onnx --weights absent"),
            "no such file",
        ),
    ] {
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, part);
    }
    assert!(!folder.path("m.onnx").exists());
    let second = CONV.replace("top: 'conv'", "top: 'other'");
    assert_refused(
        &model(&[INPUT, CONV, &second]),
        "an earlier layer has the same name",
    );
}

#[test]
fn values_may_be_doubles_or_come_in_pieces() {
    let doubles = field(
        8,
        FILTERS.map(|value| f64::from(value).to_le_bytes()).concat(),
    );
    let unpacked = [
        &[5 << 3 | 5][..],
        &floats(&FILTERS[..1]),
        &field(5, floats(&FILTERS[1..])),
    ]
    .concat();
    for values in [doubles, unpacked] {
        let blob = field(7, [values, shape(&[2, 1, 1, 1])].concat());
        let folder = model(&[INPUT, CONV]).with("w.caffemodel", layer("conv", &[blob]));
        exported(&folder, "");
        assert_eq!(copies(&folder, &FILTERS), 1);
    }
}

#[test]
fn the_last_stored_copy_of_a_shared_blob_wins_and_is_written_once() {
    let sharing = CONV.replace("convolution_param", "param { name: 'w' } convolution_param");
    let twin = layer("twin", &[filled_blob(&[2, 1, 1, 1], &[3.5, 4.5])]);
    let folder = model(&[INPUT, &sharing, &sharing.replace("'conv'", "'twin'")]);
    for (file, counts) in [
        (conv_weights(), [1, 0]),
        ([conv_weights(), twin.clone()].concat(), [0, 1]),
        ([twin, conv_weights()].concat(), [1, 0]),
    ] {
        folder.write("w.caffemodel", file);
        exported(&folder, "");
        assert_eq!(
            [copies(&folder, &FILTERS), copies(&folder, &[3.5, 4.5])],
            counts
        );
    }
}

#[test]
fn a_layer_that_is_not_stored_may_take_its_values_from_the_text() {
    let scale = |rest: &str| model(&[INPUT, CONV, &y("Scale", "conv", rest)]);
    let folder = scale("scale_param { filler { value: 2.606 } }");
    assert_has(
        &exported(&folder, "")["notes"].to_string(),
        "values of its filler",
    );
    assert_eq!(copies(&folder, &[2.606, 2.606]), 1);
    let folder = scale("blobs { shape { dim: 2 } data: [3.5, 4.5] }");
    exported(&folder, "");
    assert_eq!(copies(&folder, &[3.5, 4.5]), 1);
    for unsettled in ["", "scale_param { filler { type: 'gaussian' } }"] {
        assert_refused(&scale(unsettled), "is not in the weights");
    }
    let up = |side: u8| {
        let settings = format!(
            "convolution_param {{ num_output: 2 group: 2 kernel_size: {side} weight_filler {{ type: 'bilinear' }} }}"
        );
        model(&[INPUT, CONV, &y("Deconvolution", "conv", &settings)])
    };
    let folder = up(4);
    exported(&folder, "");
    assert_eq!(copies(&folder, &[0.1875, 0.5625, 0.5625, 0.1875]), 4);
    // Versions of Caffe fill a kernel of 3 differently.
    assert_refused(&up(3), "is not in the weights");
}

#[test]
fn dynamic_frees_what_the_net_allows() {
    let shapes =
        |result: &Value| json!([result["inputs"][0]["shape"], result["outputs"][0]["shape"]]);
    let result = exported(&model(&[INPUT, CONV]), "--dynamic");
    assert_eq!(
        shapes(&result),
        json!([
            ["batch", 1, "height", "width"],
            ["batch", 2, "conv_2", "conv_3"]
        ])
    );

    let reshape = |dims: &str| {
        model(&[
            INPUT,
            &y(
                "Reshape",
                "data",
                &format!("reshape_param {{ shape {{ dim: [{dims}] }} }}"),
            ),
        ])
    };
    let result = exported(&reshape("0, 64"), "--dynamic");
    assert_eq!(shapes(&result), json!([["batch", 1, 8, 8], ["batch", 64]]));
    assert_has(
        &result["notes"].to_string(),
        "The height and width stay fixed",
    );
    assert_has(
        &refusals(&reshape("2, 64"), "--dynamic")[0],
        "cannot make any input size dynamic",
    );

    let result = exported(
        &model(&[INPUT, CONV]),
        "--batch-size 5 --shape data=Nx1x3x4",
    );
    assert_eq!(shapes(&result), json!([[5, 1, 3, 4], [5, 2, 3, 4]]));
}

#[test]
fn outputs_are_the_unread_blobs_or_else_the_silenced_ones() {
    let names = |layers: &[&str], flags| {
        let result = exported(&model(layers), flags);
        Vec::from_iter(
            result["outputs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|port| text(&port["name"]).to_owned()),
        )
    };
    let silence = "layer { name: 'hush' type: 'Silence' bottom: 'conv' }";
    assert_eq!(names(&[INPUT, CONV, silence], ""), ["conv"]);
    assert_eq!(
        names(&[INPUT, CONV, silence, &y("Dropout", "data", "")], ""),
        ["y"]
    );
    assert_eq!(
        names(
            &[
                INPUT,
                &y("ReLU", "data", "").replace("top: 'y'", "top: 'data'")
            ],
            ""
        ),
        ["data_out"]
    );
    assert_eq!(
        names(&[INPUT, CONV, &y("Mish", "conv", "")], "--layer conv"),
        ["conv"]
    );
}

#[test]
fn a_crop_without_settings_is_aligned_only_for_an_old_fork() {
    let padded = CONV.replace("kernel_size", "pad: 37 kernel_size");
    let layers = [INPUT, &padded, &y("Crop", "conv", "bottom: 'data'")];
    // The Slice then runs from 37 to 45 on both axes.
    let is_aligned = |folder: &Folder| {
        let file = std::fs::read(folder.path("m.onnx")).unwrap();
        let ends = [45_i64; 2].map(i64::to_le_bytes).concat();
        file.windows(ends.len()).any(|part| part == ends)
    };
    let stock = model(&layers);
    assert_has(
        &exported(&stock, "")["diagnostics"].to_string(),
        "Set offset: 37",
    );
    assert!(!is_aligned(&stock));

    let old = "input: 'data' input_dim: [1, 1, 8, 8]
        layers { name: 'conv' type: CONVOLUTION bottom: 'data' top: 'conv' convolution_param { num_output: 2 pad: 37 kernel_size: 1 bias_term: false } }
        layers { name: 'y' type: CROP bottom: 'conv' bottom: 'data' top: 'y' }";
    let old = model(&[old]);
    assert_eq!(exported(&old, "")["diagnostics"], json!([]));
    assert!(is_aligned(&old));
}

#[test]
fn a_training_net_is_deployed_first_and_lends_its_preprocessing() {
    let data = "layer { name: 'data' type: 'Data' top: 'data' top: 'label' transform_param { crop_size: 8 mean_value: 120 } data_param { source: 'db' batch_size: 32 backend: LMDB } }\n";
    let loss = "layer { name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param { global_pooling: true } }\n\
        layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'pool' bottom: 'label' top: 'loss' }";
    let folder = model(&[data, CONV, loss]).with(
        "solver.prototxt",
        "net: 'net.prototxt' base_lr: 0.1 lr_policy: 'fixed' max_iter: 9",
    );
    let result = exported(&folder, "--shape data=Nx1x8x8");
    assert_eq!(
        result["outputs"],
        json!([{ "name": "prob", "shape": [1, 2, 1, 1] }])
    );
    assert_has(text(&result["notes"][0]), "derived from net.prototxt");
    assert_has(text(&result["preprocessing"][0]), "subtract the mean 120");
    let solver =
        folder.run("export solver.prototxt --weights w.caffemodel -o s.onnx --shape data=Nx1x8x8");
    assert_has(&solver.stdout, "derived from net.prototxt");

    folder.run("make-deploy net.prototxt -o deploy.prototxt --shape data=Nx1x8x8");
    folder.write("caffelint.toml", "trained-by = \"net.prototxt\"");
    let deploy = folder.run("export deploy.prototxt --weights w.caffemodel -o d.onnx");
    assert_has(&deploy.stdout, "subtract the mean 120");
    assert!(
        net(sample("classifier/train_val.prototxt"))
            .findings("net.prototxt --target onnx --select target")
            .is_empty()
    );
}

#[test]
fn hdf5_weights_are_read_too() {
    let stored = root().join("tests/stored");
    let folder = Folder::new().with(
        "net.prototxt",
        std::fs::read(stored.join("net.prototxt")).unwrap(),
    );
    let file = |weights: &str| {
        folder.write("w.caffemodel", std::fs::read(stored.join(weights)).unwrap());
        exported(&folder, "--shape data=Nx3x12x10");
        std::fs::read(folder.path("m.onnx")).unwrap()
    };
    assert_eq!(
        file("hdf5/trained.h5").len(),
        file("trained.caffemodel").len()
    );
}

#[test]
fn only_force_replaces_a_file_and_never_the_models_own() {
    let folder = model(&[INPUT, CONV]).with("m.onnx", "earlier");
    assert_has(&export(&folder, "").stderr, "--force");
    assert_eq!(folder.read("m.onnx"), "earlier");
    for (output, part) in [
        ("w.caffemodel", "own file"),
        ("net.prototxt", "own file"),
        ("-", "standard output"),
    ] {
        let outcome = folder.run(&format!(
            "export net.prototxt --weights w.caffemodel --force -o {output}"
        ));
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, part);
    }
    assert_eq!(
        std::fs::read(folder.path("w.caffemodel")).unwrap(),
        conv_weights()
    );
}

#[test]
fn the_runtimes_without_an_importer_point_to_export() {
    for target in ["opencv", "tensorrt", "openvino"] {
        let outcome = model(&[INPUT, CONV]).run(&format!("check net.prototxt --target {target}"));
        assert_has(&outcome.stdout, "`caffelint export`");
    }
}

//! A model's files against each other: drift, `diff`, sizes that work, and renaming across files.

use crate::support::editor::{Editor, uri};
use crate::support::{Folder, assert_has, root, text};
use serde_json::json;

const NONE: [&str; 0] = [];
const DATA: &str = "layer { name: 'data' type: 'Data' top: 'data' top: 'label'
    data_param { source: 'db' backend: LMDB batch_size: 4 } }";
const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { \
     dim: [1, 3, 16, 16] } } }";
const BODY: &str = "
layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv'
        convolution_param { num_output: 4 kernel_size: 3 pad: 1 bias_term: false } }
layer { name: 'bn' type: 'BatchNorm' bottom: 'conv' top: 'conv' }
layer { name: 'relu' type: 'ReLU' bottom: 'conv' top: 'conv' }
layer { name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param { kernel_size: 2 stride: 2 } }
layer { name: 'drop' type: 'Dropout' bottom: 'pool' top: 'pool' }
layer { name: 'fc' type: 'InnerProduct' bottom: 'pool' top: 'fc' inner_product_param { num_output: 5 } }
";
const LOSS: &str =
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }";
const RELU: &str = "layer { name: 'relu' type: 'ReLU' bottom: 'conv' top: 'conv' }";

fn pair(edits: &[(&str, &str)]) -> Folder {
    let mut deploy = format!("{INPUT}{BODY}");
    for (old, new) in edits {
        assert_has(&deploy, old);
        deploy = deploy.replace(old, new);
    }
    Folder::new()
        .with("train.prototxt", format!("{DATA}{BODY}{LOSS}"))
        .with("deploy.prototxt", deploy)
}

fn drift(folder: &Folder, arguments: &str) -> Vec<String> {
    let found = folder.diagnostics(&format!("--select drift {arguments}"));
    found
        .iter()
        .map(|found| text(&found["message"]).to_owned())
        .collect()
}

#[test]
fn each_slip_is_one_finding() {
    let cases = [
        ("pad: 1", "pad: 0", "has pad: 0 in this net, but pad: 1"),
        (
            "name: 'fc'",
            "name: 'out'",
            "\"out\" gets no trained weights",
        ),
        (
            "num_output: 5",
            "num_output: 6",
            "has num_output: 6 in this net, but num_output: 5",
        ),
        (
            "stride: 2",
            "stride: 2 pool: AVE",
            "has pool: AVE in this net, but pool: MAX",
        ),
        ("'ReLU'", "'TanH'", "here, but the type \"ReLU\""),
        (RELU, "", "this net lacks ReLU \"relu\""),
        (
            "'Dropout'",
            "'AbsVal'",
            "\"drop\" is in this net, but not in",
        ),
    ];
    for (old, new, said) in cases {
        let found = drift(&pair(&[(old, new)]), "");
        assert_eq!(found.len(), 1, "{found:?}");
        assert_has(&found[0], said);
    }
}

const STREAMS: &str = "
layer { name: 'a' type: 'InnerProduct' bottom: 'rgb' top: 'a' inner_product_param { num_output: 4 } }
layer { name: 'b' type: 'InnerProduct' bottom: 'flow' top: 'b' inner_product_param { num_output: 4 } }
layer { name: 'k' type: 'DummyData' top: 'k' dummy_data_param { shape { dim: [1, 4] } data_filler { value: 1 } } }
layer { name: 'sum' type: 'Eltwise' bottom: 'a' bottom: 'b' bottom: 'k' top: 'sum' }
layer { name: 'cut' type: 'Slice' bottom: 'sum' top: 'left' top: 'right' }
layer { name: 'join' type: 'Concat' bottom: 'left' bottom: 'right' top: 'join' }
layer { name: 'grid' type: 'Reshape' bottom: 'join' top: 'grid' reshape_param { shape { dim: [0, 1, 4] } } }
layer { name: 'own' type: 'Foo' bottom: 'grid' top: 'fc' foo_param { k: 1 } }
";

/// Each edit is to a deploy net of two streams.
fn drift_of_streams(edits: &[(&str, &str)]) -> Vec<String> {
    let input = |tops| {
        format!(
            "layer {{ name: 'in' type: 'Input' {tops} input_param {{ shape {{ dim: [1, 6] }} }} }}"
        )
    };
    let mut deploy = input("top: 'rgb' top: 'flow'") + STREAMS;
    for (old, new) in edits {
        assert_has(&deploy, old);
        deploy = deploy.replace(old, new);
    }
    let training = input("top: 'rgb' top: 'flow' top: 'label'") + STREAMS + LOSS;
    let folder = Folder::new()
        .with("train.prototxt", training)
        .with("deploy.prototxt", deploy)
        .with("caffelint.toml", "trained-by = 'train.prototxt'");
    drift(&folder, "deploy.prototxt")
}

#[test]
fn inputs_edges_and_unknown_settings_drift_too() {
    let cases: [(&[(&str, &str)], &str); 8] = [
        (
            &[("bottom: 'flow'", "bottom: 'rgb'")],
            "reads from input \"rgb\" in this net, but from input \"flow\"",
        ),
        (
            &[("top: 'left' top: 'right'", "top: 'right' top: 'left'")],
            "reads from top 2 of Slice \"cut\" and top 1",
        ),
        (
            &[("value: 1", "value: 2")],
            "has data_filler.value: 2 in this net, but data_filler.value: 1",
        ),
        (
            &[("k: 1", "k: 2")],
            "has foo_param.k: 2 in this net, but foo_param.k: 1",
        ),
        (
            &[("[0, 1, 4]", "[0, 2, 2]")],
            "has output shape: 2×2 in this net, but output shape: 1×4",
        ),
        (
            &[("[1, 6]", "[1, 7]")],
            "needs weights of shape 4×7 here, but its weights have shape 4×6",
        ),
        (
            &[(
                "inner_product_param",
                "param { name: 'w' } inner_product_param",
            )],
            "shares weights with InnerProduct \"a\"",
        ),
        (
            &[("top: 'sum'", "top: 'a'"), ("bottom: 'sum'", "bottom: 'a'")],
            "corrupts its own input",
        ),
    ];
    for (edits, said) in cases {
        let found = drift_of_streams(edits);
        assert_eq!(found.len(), 1, "{edits:?}: {found:?}");
        assert_has(&found[0], said);
    }
    let silent: [&[(&str, &str)]; 4] = [
        &[("'rgb'", "'image'")],
        &[("bottom: 'a' bottom: 'b'", "bottom: 'b' bottom: 'a'")],
        &[("[0, 1, 4]", "[-1, 1, 4]")],
        &[("k: 1", "k: 1.0 weight_filler { std: 2 }")],
    ];
    for edits in silent {
        assert_eq!(drift_of_streams(edits), NONE, "{edits:?}");
    }
}

#[test]
fn a_deploy_net_may_turn_to_stored_statistics_but_not_from_them() {
    let with = |flag: &str| {
        let layer = format!("type: 'BatchNorm' batch_norm_param {{ use_global_stats: {flag} }}");
        drift(&pair(&[("type: 'BatchNorm'", &layer)]), "")
    };
    assert_eq!(with("true"), NONE);
    assert_has(
        &with("false")[0],
        "has use_global_stats: false in this net, but use_global_stats: true",
    );
}

#[test]
fn two_slips_in_one_layer_are_two_findings() {
    let found = drift(&pair(&[("pad: 1", "pad: 2 stride: 2")]), "");
    assert_eq!(found.len(), 2, "{found:?}");
    assert_has(&found[0], "has pad: 2 in this net, but pad: 1");
    assert_has(&found[1], "has stride: 2 in this net, but stride: 1");
}

#[test]
fn a_frozen_layer_needs_weights_unless_its_filler_is_fixed() {
    let with = |filler: &str| {
        let head = format!(
            "num_output: 5 }} }}
             layer {{ name: 'extra' type: 'Scale' bottom: 'fc' top: 'extra' param {{ lr_mult: 0 }}
                      scale_param {{ filler {{ {filler} }} }} }}"
        );
        drift(&pair(&[("num_output: 5 } }", &head)]), "")
    };
    assert_eq!(with("value: 2"), NONE);
    assert_has(
        &with("type: 'gaussian'")[0],
        "\"extra\" gets no trained weights",
    );
}

#[test]
fn too_many_mistakes_for_one_model_leave_the_drift_unchecked() {
    let chain = |first_slope: usize| -> String {
        let relu = |index: usize| {
            let slope = first_slope + index;
            format!(
                "layer {{ name: 'r{index}' type: 'ReLU' bottom: 'fc' top: 'fc' \
                     relu_param {{ negative_slope: {slope} }} }}\n"
            )
        };
        (0..11).map(relu).collect()
    };
    let folder = Folder::new()
        .with("train.prototxt", format!("{DATA}{BODY}{}{LOSS}", chain(0)))
        .with("deploy.prototxt", format!("{INPUT}{BODY}{}", chain(1)));
    assert_eq!(
        drift(&folder, "").len(),
        11,
        "a folder's only pair stays one"
    );
    folder.write("train_other.prototxt", format!("{DATA}{LOSS}"));
    assert!(folder.findings("--select drift").is_empty());
    assert_has(&folder.not_checked(""), "may belong to another model");
    folder.write("caffelint.toml", "trained-by = 'train.prototxt'");
    assert_eq!(drift(&folder, "").len(), 11);
}

#[test]
fn what_rightly_differs_is_silent() {
    let batch_norm = "layer { name: 'bn' type: 'BatchNorm' bottom: 'conv' top: 'conv' }";
    let cases: [&[(&str, &str)]; 5] = [
        &[(
            "kernel_size: 3 pad: 1",
            "kernel_h: 3 kernel_w: 3 pad_h: 1 pad_w: 1 group: 1 engine: CAFFE",
        )],
        &[
            ("top: 'pool'", "top: 'p'"),
            ("bottom: 'pool'", "bottom: 'p'"),
            ("name: 'relu'", "name: 'r'"),
        ],
        &[(batch_norm, ""), ("bias_term: false", "")],
        &[(
            "layer { name: 'drop' type: 'Dropout' bottom: 'pool' top: 'pool' }",
            "",
        )],
        &[("num_output: 5", "num_output: 5 axis: -3")],
    ];
    for edits in cases {
        assert_eq!(drift(&pair(edits), ""), NONE, "{edits:?}");
    }
}

#[test]
fn either_file_alone_shows_the_drift_unless_it_is_ignored() {
    let folder = pair(&[("pad: 1", "pad: 0")]);
    assert_eq!(drift(&folder, "train.prototxt").len(), 1);
    assert_eq!(
        drift(&folder, "train.prototxt"),
        drift(&folder, "deploy.prototxt")
    );
    folder.write("caffelint.toml", "ignore = ['deploy-drift']");
    assert_eq!(
        folder
            .findings("train.prototxt")
            .iter()
            .filter(|found| found.contains("drift"))
            .count(),
        0
    );
}

#[test]
fn a_variant_without_its_training_net_is_not_paired() {
    let folder = pair(&[]);
    folder.write(
        "deploy_wide.prototxt",
        folder
            .read("deploy.prototxt")
            .replace("num_output: 4", "num_output: 8"),
    );
    assert_eq!(drift(&folder, ""), NONE);
    folder.write("caffelint.toml", "trained-by = 'train.prototxt'");
    assert_eq!(drift(&folder, "").len(), 1);
}

#[test]
fn a_solvers_test_net_is_compared_with_its_training_net() {
    let test = format!("{DATA}{BODY}{LOSS}")
        .replace(
            "data_param",
            "transform_param { mean_value: 128 } data_param",
        )
        .replace("name: 'fc'", "name: 'out'");
    let solver =
        "train_net: 'train.prototxt' test_net: 'test.prototxt' test_iter: 1 test_interval: 1";
    let folder = pair(&[])
        .with("test.prototxt", test)
        .with("solver.prototxt", solver);
    let found = folder.diagnostics("solver.prototxt --select test-net-drift");
    assert_has(
        text(&found[0]["message"]),
        "has mean: 128 in this net, but mean: 0",
    );
    assert_has(text(&found[1]["message"]), "gets no trained weights");
    assert_eq!(found[1]["related"][0]["file"], "train.prototxt");
}

#[test]
fn a_solver_that_names_the_deploy_net_has_no_loss() {
    let count = |net: &str| {
        let folder = pair(&[]).with("solver.prototxt", format!("net: '{net}.prototxt'"));
        folder.diagnostics("solver.prototxt --select no-loss").len()
    };
    assert_eq!([count("deploy"), count("train")], [1, 0]);
}

#[test]
fn an_open_image_size_is_the_deploy_nets() {
    let page = pair(&[]).run("memory train.prototxt --format json").json();
    assert!(page["total_bytes"].is_u64());
    assert_has(
        &page["assumptions"].to_string(),
        "4×3×16×16 (taken from deploy.prototxt)",
    );
}

#[test]
fn weights_hold_the_settings_that_they_were_trained_with() {
    let stored = |name: &str| std::fs::read(root().join("tests/stored").join(name)).unwrap();
    let net = String::from_utf8(stored("net.prototxt")).unwrap();
    let folder = crate::support::net(&net).with("w.caffemodel", stored("trained.caffemodel"));
    let count = || {
        folder
            .diagnostics("--weights w.caffemodel --select weights-drift")
            .len()
    };
    assert_eq!(count(), 0);
    assert_eq!(folder.run("diff w.caffemodel net.prototxt").status, 0);
    folder.write(
        "net.prototxt",
        net.replacen("kernel_size", "pad: 2 kernel_size", 1),
    );
    assert_eq!(count(), 1);
    assert_has(
        &folder.run("diff w.caffemodel net.prototxt").stdout,
        "pad: 0 → 2",
    );
    assert_has(&folder.run("summary w.caffemodel").stdout, "Convolution");
}

#[test]
fn diff_tells_meaning_from_spelling() {
    let folder = pair(&[]);
    let diff = |old: &str, new: &str| {
        folder.write(
            "other.prototxt",
            folder.read("deploy.prototxt").replace(old, new),
        );
        folder.run("diff deploy.prototxt other.prototxt")
    };
    assert_eq!(diff("pad: 1", "pad_h: 1 pad_w: 1").status, 0);
    assert_eq!(diff("pad: 1", "pad: one").status, 2);
    let wider = diff("num_output: 5", "num_output: 7");
    assert_eq!(wider.status, 1);
    assert_has(&wider.stdout, "1×5 → 1×7");
}

#[test]
fn a_clash_names_the_sizes_that_work() {
    let folder = crate::support::net(
        "layer { name: 'x' type: 'Input' top: 'x' input_param { shape { dim: [1, 1, 30, 30] } } }
         layer { name: 'p' type: 'Pooling' bottom: 'x' top: 'p' pooling_param { kernel_size: 4 stride: 4 } }
         layer { name: 'u' type: 'Deconvolution' bottom: 'p' top: 'u'
                 convolution_param { num_output: 1 kernel_size: 4 stride: 4 } }
         layer { name: 'c' type: 'Concat' bottom: 'x' bottom: 'u' top: 'c' }",
    );
    let found = folder.diagnostics("--select shape-mismatch");
    assert_has(
        text(&found[0]["help"]),
        "28×28 or 32×32. The height and the width must be multiples of 4.",
    );
}

#[test]
fn the_editor_renames_a_layer_in_both_files() {
    let folder = pair(&[]);
    let deploy = uri(&folder.path("deploy.prototxt"));
    let mut editor = Editor::start("utf-16");
    editor.open(&deploy, &folder.read("deploy.prototxt"));
    let mut rename = |name: &str| {
        let params = json!({
            "textDocument": { "uri": deploy }, "position": { "line": 1, "character": 16 }, "newName": name,
        });
        editor.request("textDocument/rename", params).to_string()
    };
    let answer = rename("stem");
    assert_eq!(answer.matches("stem").count(), 2, "{answer}");
    assert_has(&answer, "train.prototxt");
    assert_has(&rename("pool"), "already has a layer");
}

#[test]
fn the_editor_pairs_by_a_neighbours_present_text() {
    let folder = pair(&[("num_output: 5", "num_output: 6")]);
    let deploy = uri(&folder.path("deploy.prototxt"));
    let training = folder.read("train.prototxt");
    let mut editor = Editor::start("utf-16");
    let drifts =
        |found: Vec<serde_json::Value>| found.iter().any(|one| one["code"] == "deploy-drift");

    folder.write(
        "train.prototxt",
        format!("{DATA}{}", LOSS.replace("'fc'", "'data'")),
    );
    assert!(!drifts(
        editor.open(&deploy, &folder.read("deploy.prototxt"))
    ));

    folder.write("train.prototxt", training);
    let start = json!({ "line": 0, "character": 0 });
    let keystroke = json!([{ "range": { "start": start, "end": start }, "newText": " " }]);
    assert!(drifts(editor.apply(&deploy, &keystroke)));
}

#[test]
fn an_unknown_decoder_may_read_the_labels_in_training_only() {
    let decoder =
        |bottoms: &str| format!("layer {{ name: 'text' type: 'Decoder' {bottoms} top: 'text' }}\n");
    let folder = Folder::new()
        .with(
            "train.prototxt",
            format!(
                "{DATA}{BODY}{}{LOSS}",
                decoder("bottom: 'fc' bottom: 'label'")
            ),
        )
        .with(
            "deploy.prototxt",
            format!("{INPUT}{BODY}{}", decoder("bottom: 'fc'")),
        );
    assert_eq!(drift(&folder, "").len(), 0);
}

#[test]
fn a_layer_is_compared_with_the_layer_of_the_same_name_in_its_place() {
    let mining = "
layer { name: 'side' type: 'Pooling' bottom: 'pool' top: 'side' pooling_param { kernel_size: 3 pad: 1 } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'side' top: 'mined' param { name: 'w' } inner_product_param { num_output: 5 } }
layer { name: 'fc' type: 'InnerProduct' param { name: 'w' }";
    let body = BODY.replace("layer { name: 'fc' type: 'InnerProduct'", mining);
    let folder = pair(&[]).with("train.prototxt", format!("{DATA}{body}{LOSS}"));
    assert_eq!(drift(&folder, ""), NONE);
}

#[test]
fn a_deploy_net_that_is_named_for_its_classes_is_another_model() {
    let deploy = |name: &str| {
        let body = BODY.replace("num_output: 5", "num_output: 205");
        let folder = Folder::new()
            .with("train.prototxt", format!("{DATA}{BODY}{LOSS}"))
            .with("deploy_other.prototxt", INPUT)
            .with(name, format!("{INPUT}{body}"));
        drift(&folder, "").len()
    };
    assert_eq!(deploy("deploy_places205.prototxt"), 0);
    assert_eq!(deploy("deploy_places.prototxt"), 1);
}

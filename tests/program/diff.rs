//! `diff` calls two nets the same only where that is shown.

use crate::support::{Folder, Outcome, assert_has, root};
use serde_json::json;

const INPUT: &str = "layer { name: 'in' type: 'Input' top: 'x' top: 'y' input_param { shape { dim: [2, 4, 8, 8] } } }\n";
const CONV: &str = "convolution_param { num_output: 4 kernel_size: 1 }";

fn diff_files(before: &str, after: &str, flags: &str) -> Outcome {
    let folder = Folder::new()
        .with("a.prototxt", before)
        .with("b.prototxt", after);
    folder.run(&format!("diff a.prototxt b.prototxt {flags}"))
}

/// One layer to a line, as `name Type bottoms>tops settings`, after the inputs `x` and `y`.
fn net(layers: &str) -> String {
    let mut text = INPUT.to_owned();
    for line in layers.lines() {
        let mut words = line.trim().splitn(4, ' ');
        let [name, kind, blobs, settings] = [(); 4].map(|()| words.next().unwrap_or(""));
        let (bottoms, tops) = blobs.split_once('>').unwrap();
        text += &format!("layer {{ name: '{name}' type: '{kind}'");
        for (field, names) in [("bottom", bottoms), ("top", tops)] {
            for blob in names.split_terminator(',') {
                text += &format!(" {field}: '{blob}'");
            }
        }
        text += &format!(" {} }}\n", settings.replace("CONV", CONV));
    }
    text
}

#[track_caller]
fn assert_files_differ(before: &str, after: &str, said: &str) {
    let outcome = diff_files(before, after, "");
    assert_eq!(
        outcome.status, 1,
        "{after}{}{}",
        outcome.stdout, outcome.stderr
    );
    assert_has(&outcome.stdout, said);
    assert_eq!(diff_files(after, before, "").status, 1, "reversed: {after}");
}

#[track_caller]
fn assert_differ(before: &str, after: &str, said: &str) {
    assert_files_differ(&net(before), &net(after), said);
}

#[track_caller]
fn assert_same(before: &str, after: &str) {
    for [before, after] in [[before, after], [after, before]] {
        let outcome = diff_files(&net(before), &net(after), "");
        assert_eq!(
            outcome.status, 0,
            "{after}\n{}{}",
            outcome.stdout, outcome.stderr
        );
    }
}

#[test]
fn a_setting_counts_unless_it_is_known_not_to() {
    let cases = [
        (
            "ArgMax x>t",
            "",
            "argmax_param { axis: 0 }",
            "axis: unset → 0",
        ),
        (
            "Accuracy x,y>t",
            "",
            "accuracy_param { ignore_label: 0 }",
            "ignore_label: unset → 0",
        ),
        (
            "EuclideanLoss x,y>t",
            "",
            "loss_weight: 0.5",
            "loss_weight: 1 → 0.5",
        ),
        ("ReLU x>t", "", "loss_weight: 1", "loss_weight: 0 → 1"),
        (
            "SigmoidCrossEntropyLoss x,y>t",
            "",
            "loss_param { normalization: VALID }",
            "BATCH_SIZE → VALID",
        ),
        (
            "BatchNorm x>t",
            "",
            "batch_norm_param { use_global_stats: true }",
            "false → true (in the TRAIN phase)",
        ),
        (
            "BatchNorm x>t",
            "",
            "batch_norm_param { use_global_stats: false }",
            "true → false (in the TEST phase)",
        ),
        (
            "Dropout x>t",
            "",
            "dropout_param { dropout_ratio: 0.1 }",
            "0.5 → 0.1 (in the TRAIN phase)",
        ),
        ("Dropout x>t", "", "phase: TRAIN", "(in the TEST phase)"),
        (
            "Eltwise x,y>t",
            "",
            "eltwise_param { coeff: [2, 2] }",
            "coeff",
        ),
        (
            "Pooling x>t",
            "pooling_param { pool: AVE global_pooling: true }",
            "pooling_param { pool: AVE kernel_size: 10 pad: 1 }",
            "global_pooling: true → false",
        ),
        (
            "Reshape x>t",
            "reshape_param { shape { dim: -1 } axis: 2 }",
            "reshape_param { shape { dim: -1 } axis: -2 }",
            "axis: 2 → -2",
        ),
        (
            "DummyData >t",
            "dummy_data_param { shape { dim: 1 } }",
            "dummy_data_param { shape { dim: 1 } data_filler { value: 2 } }",
            "value: 0 → 2",
        ),
        (
            "DummyData >t,u",
            "dummy_data_param { shape { dim: [1, 2] } shape { dim: 3 } }",
            "dummy_data_param { shape { dim: 1 } shape { dim: [2, 3] } }",
            "shape[1].dim",
        ),
        (
            "Scale x>t",
            "blobs { shape { dim: 4 } data: [1, 1, 1, 1] }",
            "blobs { shape { dim: 4 } data: [1, 1, 1, 2] }",
            "data",
        ),
        (
            "Data >t",
            "transform_param { mean_file: 'm' }",
            "transform_param { mean_value: 3 }",
            "mean_value: unset → 3",
        ),
    ];
    for (layer, before, after, said) in cases {
        assert_differ(
            &format!("t {layer} {before}"),
            &format!("t {layer} {after}"),
            said,
        );
    }
}

#[test]
fn other_spellings_are_the_same() {
    let cases = [
        (
            "Convolution x>t",
            "CONV",
            "convolution_param { num_output: 4 kernel_h: 1 kernel_w: 1 dilation: 2 axis: -3 engine: CAFFE }",
        ),
        (
            "Pooling x>t",
            "pooling_param { global_pooling: true }",
            "pooling_param { kernel_size: 8 stride: 8 }",
        ),
        ("Reduction x>t", "", "reduction_param { coeff: 1.0 }"),
        ("Crop x,y>t", "", "crop_param { offset: [0, 0] }"),
        (
            "Concat x,y>t",
            "concat_param { concat_dim: 2 }",
            "concat_param { axis: -2 }",
        ),
        ("Slice x>t,u", "", "slice_param { slice_point: 2 }"),
        (
            "Reshape x>t",
            "reshape_param { shape { dim: [0, -1] } }",
            "reshape_param { shape { dim: [2, 256] } }",
        ),
        (
            "SigmoidCrossEntropyLoss x,y>t",
            "",
            "loss_param { normalize: false } loss_weight: 1",
        ),
        (
            "ReLU x>t",
            "",
            "relu_param { negative_slope: -0.0 } pooling_param { pad: 1 }",
        ),
        (
            "Foo x>t",
            "foo_param { k: 16 s: 'a' }",
            "foo_param: < s: \"a\", k: 0x10 >",
        ),
    ];
    for (layer, before, after) in cases {
        assert_same(
            &format!("t {layer} {before}"),
            &format!("t {layer} {after}"),
        );
    }
}

#[test]
fn what_no_schema_has_is_compared_as_text() {
    assert_differ(
        "t Foo x>t foo_param { k: 1 }",
        "t Foo x>t foo_param { k: 2 }",
        "foo_param.k: 1 → 2",
    );
    assert_differ(
        "t Foo x>t",
        "t Foo x>t foo_param { }",
        "foo_param: unset → given",
    );
    assert_differ(
        "t ReLU x>t",
        "t ReLU x>t relu_param { zorp: 0 }",
        "zorp: unset → 0",
    );
    assert_differ("t Foo x>t", "u Foo x>t", "renamed from \"t\"");
    assert_differ("t Foo x>t", "t Foo x>x", "works in place");
    assert_files_differ(INPUT, &format!("zorp: 1 {INPUT}"), "zorp: unset → 1");
    let python = |end: &str| {
        format!(
            "t Python x>t python_param {{ param_str: '{}{end}' }}",
            "a".repeat(300)
        )
    };
    assert_differ(&python("1"), &python("2"), "a1\" → …a");
}

#[test]
fn every_edge_counts() {
    let cases = [
        (
            "a Convolution x>a CONV\nb Convolution y>b CONV",
            "a Convolution y>a CONV\nb Convolution x>b CONV",
            "reads input \"x\" → input \"y\"",
        ),
        (
            "a ReLU x>a\nb Convolution a>b CONV",
            "a ReLU x>a\nb Convolution x>b CONV",
            "reads ReLU \"a\" → input \"x\"",
        ),
        (
            "s Slice x>a,b\nt Concat a,b>t",
            "s Slice x>a,b\nt Concat b,a>t",
            "→ top 2 of Slice \"s\" and top 1",
        ),
        ("s Slice x>a,b", "s Slice x>a,b,c,d", "tops: 2 → 4"),
        ("t Eltwise x,y>t", "t Eltwise x,y,y>t", "reads"),
        (
            "t Eltwise x,y>t eltwise_param { coeff: [1, -1] }",
            "t Eltwise y,x>t eltwise_param { coeff: [1, -1] }",
            "reads",
        ),
        (
            "n BatchNorm x>n\nc Convolution n>c CONV",
            "c Convolution x>c CONV\nn BatchNorm c>n",
            "reads",
        ),
        (
            "t ReLU x>t\nu ReLU lost>u",
            "t ReLU x>t\nu ReLU gone>u",
            "nothing makes",
        ),
    ];
    for (before, after, said) in cases {
        assert_differ(before, after, said);
    }
}

#[test]
fn names_and_order_do_not_count() {
    assert_same(
        "r ReLU x>x\nc Convolution x>c CONV",
        "q ReLU x>q\nc Convolution q>out CONV",
    );
    assert_same(
        "a TanH x>a\nb Sigmoid y>b\nt Eltwise a,b>t",
        "b Sigmoid y>b\na TanH x>a\nt Eltwise b,a>t",
    );
    assert_same(
        "s Slice x>a,b\nt Concat b,a>t",
        "s Slice x>b,a\nt Concat a,b>t",
    );
    assert_same(
        "a TanH x>a\nb ELU x>b",
        "s Split x>p,q\na TanH p>a\nb ELU q>b",
    );
}

#[test]
fn what_in_place_layers_overwrite_counts() {
    assert_differ(
        "t Eltwise x,y>t",
        "t Eltwise x,y>x",
        "corrupts its own input",
    );
    assert_differ(
        "f Flatten x>f\nr ReLU f>r\nt TanH x>t",
        "f Flatten x>f\nr ReLU f>f\nt TanH x>t",
        "has bottom 1 overwritten by ReLU \"r\"",
    );
    assert_differ(
        "f Flatten x>f\nt TanH x>t\nr ReLU f>f",
        "f Flatten x>f\nr ReLU f>f\nt TanH x>t",
        "overwritten",
    );
}

#[test]
fn shared_weights_count_but_not_their_names() {
    let towers = |first: &str, second: &str| {
        format!(
            "a Convolution x>a CONV param {{ name: '{first}' }}\nb Convolution y>b CONV param {{ name: '{second}' }}"
        )
    };
    assert_differ(
        &towers("v", "w"),
        &towers("w", "w"),
        "now shares weights with \"a\"",
    );
    assert_same(&towers("v", "v"), &towers("w", "w"));
}

#[test]
fn inputs_count() {
    let plain = net("c Convolution x>c CONV");
    assert_files_differ(
        &plain,
        &plain.replace("[2, 4,", "[2, 1,"),
        "input shape: 2×4×8×8 → 2×1×8×8",
    );
    assert_files_differ(
        &plain,
        &plain.replace("top: 'y'", ""),
        "removed (input of 2×4×8×8)",
    );
    let larger_batch = plain.replace("[2, 4,", "[5, 4,");
    assert_files_differ(&plain, &larger_batch, "→ 5×4×8×8");
    assert_eq!(
        diff_files(&plain, &larger_batch, "--batch-size 1").status,
        0
    );
    assert_eq!(
        diff_files(&plain, &plain.replace("'x'", "'image'"), "").status,
        0
    );
    let legacy = plain.replace(
        INPUT,
        "input: ['y', 'x'] input_dim: [2, 4, 8, 8, 2, 4, 8, 8]",
    );
    assert_eq!(diff_files(&plain, &legacy, "").status, 0);
    let hdf5 =
        |tops: &str| format!("h HDF5Data >{tops} hdf5_data_param {{ source: 's' batch_size: 1 }}");
    assert_differ(&hdf5("a,b"), &hdf5("b,a"), "datasets");
}

#[test]
fn every_state_is_compared() {
    let rules = [
        ("include { phase: TEST }", "(in the TEST phase)"),
        (
            "include { stage: 'a' stage: 'b' }",
            "TRAIN phase with stage \"a\" and stage \"b\" and in the TEST",
        ),
        ("include { max_level: -2 }", "TEST phase with level -2"),
        ("exclude { max_level: 3 }", "TEST phase with level 4"),
    ];
    for (rule, said) in rules {
        assert_differ("", &format!("r ReLU x>x {rule}"), said);
    }
    assert_same(
        "r ReLU x>x include { phase: TEST }",
        "r ReLU x>x exclude { phase: TRAIN }",
    );
    let staged = net("r ReLU x>x include { stage: 'a' }");
    assert_files_differ(
        &staged,
        &format!("state {{ stage: 'a' }} {staged}"),
        "added (ReLU)",
    );

    let dropout = net("d Dropout x>x");
    let page = diff_files(INPUT, &dropout, "--format json").json();
    assert_eq!(page["states"], json!(["TRAIN", "TEST"]));
    assert_eq!(page["differences"][0]["states"], json!(["TRAIN"]));
    assert_has(
        &diff_files(INPUT, &dropout, "--phase test").stdout,
        "the same weights, in TEST.",
    );
}

#[test]
fn too_many_states_are_refused_and_not_cut_short() {
    let layers: String = (0..12)
        .map(|index| format!("r{index} ReLU x>x include {{ stage: 's{index}' }}\n"))
        .collect();
    let outcome = diff_files(&net(&layers), &net(&layers), "");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "--stage");
    assert_eq!(
        diff_files(&net(&layers), &net(&layers), "--stage s1").status,
        0
    );
}

#[test]
fn changes_for_training_are_listed_apart() {
    let after = net("s Scale x>s param { lr_mult: 0 } scale_param { filler { value: 2 } }");
    let outcome = diff_files(&net("s Scale x>s"), &after, "");
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stdout, "2 changes with an effect only on training");
    assert_has(&outcome.stdout, "lr_mult: 1 → 0");
}

#[test]
fn a_net_on_which_caffe_aborts_is_not_the_same() {
    assert_differ(
        "r ReLU x>r",
        "r ReLU x>r param { }",
        "Caffe aborts: no → yes",
    );
}

#[test]
fn a_file_that_is_no_net_is_refused() {
    let files = [
        "",
        "name: 'empty'",
        "item { name: 'cat' label: 1 }",
        "just some words",
        "net: 'lost.prototxt' base_lr: 0.1",
        "layer { name: 'r' type: 'ReLU'",
        "layer { name: 'r' type: 'ReLU' relu_param { negative_slope: $SLOPE } }",
    ];
    for text in files {
        assert_eq!(diff_files(text, text, "").status, 2, "{text}");
        assert_eq!(diff_files(INPUT, text, "").status, 2, "{text}");
    }
}

#[test]
fn a_solver_stands_for_all_of_its_nets() {
    let solver = |test: &str| {
        format!("train_net: 'plain.prototxt' test_net: '{test}.prototxt' test_iter: 1")
    };
    let folder = Folder::new()
        .with("plain.prototxt", INPUT)
        .with("relu.prototxt", net("r ReLU x>x"))
        .with("a.prototxt", solver("plain"))
        .with("b.prototxt", solver("relu"))
        .with(
            "untested.prototxt",
            "train_net: 'plain.prototxt' base_lr: 1",
        );
    assert_has(
        &folder.run("diff a.prototxt b.prototxt").stdout,
        "added (ReLU) (in the TEST phase)",
    );
    assert_has(
        &folder.run("diff a.prototxt untested.prototxt").stdout,
        "runs: 2 → 1",
    );
    assert_eq!(folder.run("diff a.prototxt plain.prototxt").status, 0);
    assert_eq!(folder.run("diff plain.prototxt b.prototxt").status, 1);
}

#[test]
fn against_weights_it_says_what_it_left_out() {
    let stored = |name: &str| std::fs::read(root().join("tests/stored").join(name)).unwrap();
    let mut text = stored("net.prototxt");
    text.extend(
        b"layer { name: 'unused' type: 'Input' top: 'unused' input_param { shape { dim: 1 } } }",
    );
    let folder = crate::support::net(text).with("w.caffemodel", stored("trained.caffemodel"));
    let page = folder.run("diff w.caffemodel net.prototxt").stdout;
    assert_has(&page, "No difference in the layers that were compared");
    assert_has(&page, "\"unused\"");
}

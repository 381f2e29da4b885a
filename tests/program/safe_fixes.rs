//! Which fixes are safe: what `--fix` must write, and what it must leave as it is.

use crate::support::{assert_has, net};
use caffelint::fuzzing::safe_fixes_keep_the_meaning;

const INPUT: &str = "layer { name: 'in' type: 'Input' top: 'data' top: 'label' \
                     input_param { shape { dim: [2, 3, 8, 8] } shape { dim: 2 } } }\n";
const SOLVER: &str = "net: 'absent.prototxt' base_lr: 0.01 max_iter: 10\n";

fn layer(fields: &str) -> String {
    format!("{INPUT}layer {{ name: 'it' bottom: 'data' top: 'it' {fields}\n}}\n")
}

fn solver(fields: &str) -> String {
    let policy = if fields.contains("lr_policy") {
        ""
    } else {
        "lr_policy: 'fixed'\n"
    };
    format!("{SOLVER}{policy}{fields}\n")
}

fn fixed(text: &str, flags: &str) -> String {
    let folder = net(text);
    folder.run(&format!("net.prototxt --fix {flags}"));
    folder.read("net.prototxt")
}

#[track_caller]
fn assert_left_alone(text: &str) {
    assert!(
        net(text)
            .findings("")
            .iter()
            .any(|found| !found.starts_with("note")),
        "no finding in {text}"
    );
    assert_eq!(fixed(text, ""), text);
}

#[test]
fn text_with_one_meaning_is_fixed() {
    let cases = [
        (layer as fn(&str) -> String, "type: ReLU", "type: \"ReLU\""),
        (layer, "type: ABSVAL", "type: \"AbsVal\""),
        (layer, "type 'ReLU'", "type: 'ReLU'"),
        (layer, "type: “ReLU”", "type: \"ReLU\""),
        (solver, "// 20 is enough", "# 20 is enough"),
        (solver, "display: 20// often", "display: 20# often"),
        (
            solver,
            "display: 1e2 solver_mode: gpu",
            "display: 100 solver_mode: GPU",
        ),
        (
            solver,
            r"snapshot_prefix: 'D:\runs\2017\a'",
            "snapshot_prefix: 'D:/runs/2017/a'",
        ),
        (
            solver,
            r"snapshot_prefix: '..\\data\train'",
            "snapshot_prefix: '../data/train'",
        ),
        (
            solver,
            r"snapshot_prefix: '\\nas\share\db'",
            r"snapshot_prefix: '\\\\nas\\share\\db'",
        ),
        (
            solver,
            r"snapshot_prefix: '\\\\nas\\share\db'",
            r"snapshot_prefix: '\\\\nas\\share\\db'",
        ),
        (
            solver,
            r"snapshot_prefix: 'a/\345\233\276\train'",
            r"snapshot_prefix: 'a/\345\233\276/train'",
        ),
    ];
    for (file, before, after) in cases {
        assert_eq!(fixed(&file(before), ""), file(after));
    }
}

#[test]
fn a_near_spelling_needs_the_flag() {
    for (text, guess) in [
        (layer("type: GELU"), "\"ELU\""),
        (layer("type: 'Relu'"), "\"ReLU\""),
        (
            layer("type: 'Eltwise' bottom: 'data' eltwise_param { operation: SMU }"),
            "SUM",
        ),
        (
            layer("type: 'Pooling' pooling_param { kernel_size: 2 strides: 2 }"),
            "stride:",
        ),
        (
            layer("type: 'PReLU' prelu_param { filler { type: 'xavier2' } }"),
            "\"xavier\"",
        ),
        (solver("type: 'Adan'"), "\"Adam\""),
        (solver("lr_policy: 'ploy'"), "\"poly\""),
        (
            format!("{INPUT}layer {{ name: 'it' type: 'ReLU' bottom: 'data1' top: 'it' }}"),
            "\"data\"",
        ),
    ] {
        assert_left_alone(&text);
        crate::support::assert_has(&fixed(&text, "--unsafe-fixes"), guess);
    }
}

#[test]
fn a_name_as_forks_make_them_is_no_slip() {
    for text in [
        layer("type: 'GELU'"),
        layer("type: 'Eltwise' bottom: 'data' eltwise_param { operation: SUB }"),
        layer("type: 'Pooling' pooling_param { kernel_size: 2 stride_z: 2 }"),
        solver("type: 'AdamW'"),
        solver("lr_policy: 'poly2'"),
        solver("test_iter: 1 test_interval: 1 eval_type: 'detection' ap_version: '101point'"),
    ] {
        assert_eq!(net(&text).run("net.prototxt").status, 0, "{text}");
        assert_eq!(fixed(&text, "--unsafe-fixes"), text);
    }
}

#[test]
fn text_with_another_possible_meaning_is_left_alone() {
    for fields in [
        r#"type: 'Python' python_param { param_str: "{\"dir\": \"D:\data\"}" }"#,
        r"type: 'Python' python_param { param_str: '\d+\.jpg' }",
        "type: 'ReLU'\nfirst layer",
        "type: 'Python' python_param { param_str: “it’s” }",
    ] {
        assert_left_alone(&layer(fields));
    }
    for fields in [
        r"snapshot_prefix: 'my\ runs/a'",
        r"snapshot_prefix: 'runs/tiny\n'",
        "snapshot_prefix: //nas/share",
        "snapshot_prefix: PREFIX",
        "display: 200 // 2",
        "display: 2\u{1}0",
    ] {
        assert_left_alone(&solver(fields));
    }
}

#[test]
fn a_top_is_renamed_safely_only_if_every_state_reads_it() {
    let pooled = |readers: &[&str]| {
        let pool = "layer { name: 'pool' type: 'Pooling' bottom: 'data' top: 'data' \
             pooling_param { kernel_size: 2 } }";
        let reader = |(index, rest)| {
            format!(
                "layer {{ name: 'r{index}' type: 'TanH' bottom: 'data' top: 'r{index}' {rest} }}\n"
            )
        };
        format!(
            "{INPUT}{pool}\n{}",
            readers.iter().enumerate().map(reader).collect::<String>()
        )
    };
    for readers in [
        &[""][..],
        &["include { phase: TRAIN }", "exclude { phase: TRAIN }"],
    ] {
        assert_eq!(safe_fixes_keep_the_meaning(pooled(readers).as_bytes()), 1);
    }
    for reader in [
        "include { phase: TRAIN }",
        "exclude { stage: 'deploy' }",
        "mask_from: 'data'",
    ] {
        assert_left_alone(&pooled(&[reader]));
    }
}

#[test]
fn every_safe_fix_of_the_samples_keeps_the_meaning() {
    let text = crate::support::sample("faulty/in_place_deconvolution.prototxt");
    assert_eq!(safe_fixes_keep_the_meaning(text.as_bytes()), 1);
    let pasted = format!(
        "\u{FEFF}{}",
        layer("type：RELU // a remark\n/* another */ loss_weight = 0")
    );
    assert_eq!(safe_fixes_keep_the_meaning(pasted.as_bytes()), 6);
}

#[test]
fn no_input_layer_is_written_for_a_caffe_that_may_lack_it() {
    let input = "input: 'data' input_shape { dim: [1, 3, 8, 8] }\n";
    let python = format!("{input}layer {{ name: 'p' type: 'Python' bottom: 'data' top: 'p' }}");
    assert_eq!(
        fixed(&python, "--select legacy-input --unsafe-fixes"),
        python
    );
    assert_eq!(
        fixed(input, "--select legacy-input --unsafe-fixes --dialect rcnn"),
        input
    );
    crate::support::assert_has(
        &fixed(
            &python,
            "--select legacy-input --unsafe-fixes --dialect bvlc",
        ),
        "\"Input\"",
    );
}

#[test]
fn a_top_is_not_renamed_safely_while_another_blob_shows_its_memory() {
    let spoiled = |view: &str, more: &str| {
        format!(
            "{INPUT}layer {{ name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param {{ num_output: 4 }} }}
            layer {{ name: 'view' bottom: 'fc' top: 'view' {view} }}
            layer {{ name: 'log' type: 'BNLL' bottom: 'view' top: 'view' }}
            layer {{ name: 'exp' type: 'Exp' bottom: 'view' top: 'view' }}
            layer {{ name: 'loss' type: 'HingeLoss' bottom: 'view' bottom: 'label' top: 'loss' }}\n{more}"
        )
    };
    let reader = "layer { name: 'late' type: 'TanH' bottom: 'fc' top: 'late' }";
    let in_test = reader.replace(" }", " include { stage: 'other' } }");
    for (view, more) in [
        ("type: 'Flatten'", reader),
        ("type: 'Flatten'", &in_test),
        ("type: 'Concat'", reader),
        ("type: 'Split' top: 'output'", ""),
    ] {
        assert_left_alone(&spoiled(view, more));
    }
    for (view, more) in [("type: 'Flatten'", ""), ("type: 'Power'", reader)] {
        crate::support::assert_has(&fixed(&spoiled(view, more), ""), "top: \"log\"");
    }
}

#[test]
fn a_default_is_written_safely_only_for_a_caffe_that_has_it() {
    let crop = layer("type: 'Crop' bottom: 'data'");
    assert_eq!(fixed(&crop, "--target mnn"), crop);
    for flags in ["--unsafe-fixes", "--dialect bvlc"] {
        crate::support::assert_has(&fixed(&crop, &format!("--target mnn {flags}")), "offset: 0");
    }
    let with_settings = layer("type: 'Crop' bottom: 'data' crop_param { axis: 2 }");
    crate::support::assert_has(&fixed(&with_settings, "--target mnn"), "offset: 0");
    let of_a_fork = with_settings.replace("axis: 2", "centred_jitter: true");
    assert_eq!(fixed(&of_a_fork, "--target mnn"), of_a_fork);
}

#[test]
fn a_point_that_may_group_thousands_is_left_alone() {
    for value in ["100.000", "'1.000'", "'010'"] {
        assert_left_alone(&solver(&format!("display: {value}")));
    }
}

#[test]
fn an_output_that_shares_the_blobs_memory_keeps_its_values() {
    let conv = "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' \
         convolution_param { num_output: 4 kernel_size: 1 } }\n";
    let squared = "layer { name: 'flat' type: 'Flatten' bottom: 'conv' top: 'flat' }
        layer { name: 'square' type: 'Power' bottom: 'flat' top: 'flat' power_param { power: 2 } }
        layer { name: 'loss' type: 'Reduction' bottom: 'flat' top: 'loss' loss_weight: 1 }";
    let view = "layer { name: 'view' type: 'Flatten' bottom: 'conv' top: 'view'";
    for output in [
        "} layer { name: 'relu' type: 'ReLU' bottom: 'view' top: 'view' }",
        "} layer { name: 'sum' type: 'Reduction' bottom: 'view' top: 'sum' include { phase: TRAIN } }",
        "loss_weight: 1 } layer { name: 'sum' type: 'Reduction' bottom: 'view' top: 'sum' }",
    ] {
        assert_left_alone(&format!("{INPUT}{conv}{view} {output}\n{squared}"));
    }
}

#[test]
fn the_help_gives_both_readings_of_a_point_that_may_group_thousands() {
    let printed = net(solver("display: 100.000")).run("net.prototxt --format json");
    assert_has(
        &printed.stdout,
        "Write 100 if the dot is a decimal point, or 100000 if it separates \
         thousands.",
    );
}

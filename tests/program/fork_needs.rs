//! The one note on what a file needs of a fork, and the slips that are no fork's.

use crate::support::{assert_has, net, text};

const INPUT: &str =
    "layer { name: 'in' type: 'Input' top: 'x' input_param { shape { dim: [2, 3, 8, 8] } } }\n";
const OWN: &str =
    "layer { name: 'w' type: 'Wobble' bottom: 'x' top: 'w' wobble_param { by: 2 } }\n";
const NOTE: &str = "note needs-fork";

fn findings(layers: &str) -> Vec<String> {
    net(format!("{INPUT}{layers}")).findings("")
}

#[test]
fn one_note_lists_every_need() {
    let more = "layer { name: 'v' type: 'Wobble' bottom: 'w' top: 'v' }
        layer { name: 'f' type: 'InnerProduct' bottom: 'x' top: 'f'
          inner_product_param { num_output: 2 weight_filler { type: 'spiral' } } }
        layer { name: 'g' type: 'InnerProduct' bottom: 'x' bottom: 'v' top: 'g' inner_product_param { num_output: 2 } }";
    let folder = net(format!("{INPUT}{OWN}{more}"));
    assert_eq!(folder.findings(""), [NOTE]);
    assert_eq!(
        text(&folder.diagnostics("")[0]["message"]),
        "this file uses features that BVLC Caffe does not have: the layer type \"Wobble\", and the \
         filler \"spiral\" and InnerProduct layers with 2 bottoms"
    );
    let named = folder.findings("--dialect bvlc");
    assert!(named.contains(&"error unknown-layer-type".to_owned()));
    assert!(named.contains(&"error unknown-field".to_owned()));
    assert!(!named.contains(&NOTE.to_owned()));
}

#[test]
fn a_fork_is_named_only_if_it_has_every_feature() {
    let help = |layers: &str| {
        let found = net(format!("{INPUT}{layers}")).diagnostics("");
        text(&found[0]["help"]).to_owned()
    };
    let known = "layer { name: 'i' type: 'Insanity' bottom: 'x' top: 'i' }";
    assert_has(&help(known), "such as github.com/happynear/caffe-windows");
    assert!(!help(&format!("{known}{OWN}")).contains("github.com"));
}

#[test]
fn another_frameworks_name_is_answered_with_caffes() {
    for (written, meant) in [
        ("Conv", "Convolution"),
        ("Deconv", "Deconvolution"),
        ("Pool", "Pooling"),
        ("FullyConnected", "InnerProduct"),
        ("BatchNormalization", "BatchNorm"),
    ] {
        let layer = format!("layer {{ name: 'a' type: '{written}' bottom: 'x' top: 'a' }}");
        let found = net(format!("{INPUT}{layer}")).diagnostics("");
        assert_eq!(found[0]["severity"], "error");
        assert_has(text(&found[0]["help"]), &format!("\"{meant}\""));
        assert_eq!(
            findings(&format!("{OWN}{layer}")),
            [NOTE, "warning unknown-layer-type"]
        );
    }
}

#[test]
fn a_slip_is_an_error_unless_something_else_shows_a_fork() {
    for (settings, rule) in [
        (
            "pooling_param { pool: AVG kernel_size: 2 }",
            "unknown-enum-value",
        ),
        (
            "pooling_param { kernel_size: 2 dropout_ratio: 0.5 }",
            "unknown-field",
        ),
    ] {
        let layer =
            format!("layer {{ name: 'p' type: 'Pooling' bottom: 'x' top: 'p' {settings} }}");
        assert_eq!(findings(&layer), [format!("error {rule}")]);
        assert_eq!(
            findings(&format!("{OWN}{layer}")),
            [NOTE, &format!("warning {rule}")]
        );
    }
}

#[test]
fn a_reshape_in_place_is_a_warning_in_an_unseen_fork() {
    let layer = "layer { name: 'r' type: 'Reshape' bottom: 'x' top: 'x' reshape_param { shape { dim: [2, -1] } } }";
    assert_eq!(findings(layer), ["error in-place-refused"]);
    let in_a_fork = findings(&format!("{}{layer}", OWN.replace("top: 'w'", "top: 'x'")));
    assert_eq!(in_a_fork, [NOTE, "warning in-place-refused"]);
    let known = "layer { name: 'i' type: 'Insanity' bottom: 'x' top: 'x' }";
    assert_eq!(
        findings(&format!("{known}{layer}")),
        [NOTE, "error in-place-refused"]
    );
}

#[test]
fn lists_in_a_tsn_net_are_one_need() {
    let folder = net(
        "mem_param { optimize_train: true } input: 'x' input_shape { dim: [2, 3, 4, 8, 8] }
        layer { name: 'c' type: 'Convolution' bottom: 'x' top: 'c'
          convolution_param { num_output: 4 kernel_size: [3, 3, 3] pad: [1, 1, 1] } }
        layer { name: 'r' type: 'ReLU' bottom: 'c' top: 'c' }",
    );
    assert_eq!(folder.findings("--ignore legacy-input"), [NOTE]);
    assert!(
        folder
            .findings("--dialect tsn")
            .contains(&"error wrong-value-type".to_owned())
    );
}

#[test]
fn a_familiar_part_does_not_make_a_field_harmless() {
    let layers = "layer { name: 'r' type: 'Reshape' bottom: 'x' top: 'r' reshape_param { pixelshuffler: 2 } }
        layer { name: 's' type: 'Eltwise' bottom: 'r' bottom: 'x' top: 's' }";
    assert_eq!(findings(layers), [NOTE]);
}

#[test]
fn a_backend_is_told_by_what_the_folder_holds() {
    let reads = |source: &str| {
        net(format!(
            "layer {{ name: 'd' type: 'Data' top: 'd' data_param {{ source: '{source}' batch_size: 8 }} }}"
        ))
    };
    let wrong = "error database-backend".to_owned();
    assert!(!reads("train_lmdb").findings("").contains(&wrong));
    assert!(
        reads("faces")
            .with("faces/data.mdb", "")
            .findings("")
            .contains(&wrong)
    );
}

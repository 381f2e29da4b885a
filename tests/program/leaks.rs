//! No output quotes a file outside the repository, whatever a prototxt names.

use crate::support::caffemodel::{filled_blob, layer};
use crate::support::{Folder, assert_has};

fn assert_no_leak(outside: &str, name: &str, text: &str) -> String {
    let folder = Folder::new()
        .with("outside.env", outside)
        .with("repo/.git/HEAD", "")
        .with(&format!("repo/{name}"), text);
    let mut said = String::new();
    for flags in [
        "--format github",
        "--format json",
        "--format sarif",
        "--show-unchecked",
        "--diff --unsafe-fixes",
    ] {
        let outcome = folder.run_in("repo", &format!("check . --root . {flags}"));
        said += &(outcome.stdout + &outcome.stderr);
    }
    for secret in ["hunter2", "424242"] {
        assert!(!said.contains(secret), "{text} leaks:\n{said}");
    }
    said
}

#[test]
fn the_faults_of_an_outside_net_count_but_are_not_quoted() {
    let net = "name: 'hunter2'\nlayer { name: 'hunter2' type: 'ReLU' bottom: 'hunter2_in' top: 'x' hunter2: 424242 }";
    let solver = "net: '../outside.env' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10";
    let said = assert_no_leak(net, "solver.prototxt", solver);
    assert_has(&said, "::error");
    assert_has(&said, "unknown-bottom");
}

#[test]
fn a_configuration_does_not_quote_what_it_names_outside() {
    for config in ["baseline = '../outside.env'", "proto = '../outside.env'"] {
        for outside in [
            "hunter2=424242",
            r#"{"version": "hunter2"}"#,
            "message A { optional hunter2 a = 1; }",
        ] {
            let folder = Folder::new()
                .with("outside.env", outside)
                .with("repo/.git/HEAD", "")
                .with("repo/caffelint.toml", config)
                .with("repo/net.prototxt", "layer { name: 'a' type: 'ReLU' }");
            let outcome = folder.run_in("repo", "check");
            let said = outcome.stdout + &outcome.stderr;
            assert!(!said.contains("hunter2"), "{config}: {said}");
        }
    }
}

#[test]
fn a_data_layer_does_not_quote_what_it_reads_outside() {
    let scores = "layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 } }
        layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }";
    for settings in [
        "type: 'ImageData' image_data_param { source: '../outside.env' }",
        "type: 'ImageData' image_data_param { source: '../outside.env' root_folder: 'hunt/er' }",
        "type: 'DenseImageData' dense_image_data_param { source: '../outside.env' batch_size: 1 }",
        "type: 'HDF5Data' hdf5_data_param { source: '../outside.env' batch_size: 1 }",
        "type: 'AnnotatedData' data_param { source: 'x' batch_size: 1 } annotated_data_param { label_map_file: '../outside.env' }",
    ] {
        for outside in [
            "TOKEN=hunter2\n",
            "hunter2 424242\n",
            "hunt/er/hunter2 1\n",
            "a: 1 } hunter2 {{ 424242",
        ] {
            let net =
                format!("layer {{ name: 'data' top: 'data' top: 'label' {settings} }}\n{scores}");
            assert_has(
                &assert_no_leak(outside, "net.prototxt", &net),
                "outside.env",
            );
        }
    }
}

#[test]
fn the_layers_of_outside_weights_are_named_only_if_the_user_gave_the_file() {
    let folder = Folder::new()
        .with("outside.caffemodel", layer("hunter2", &[filled_blob(&[1], &[1.0])]))
        .with("repo/.git/HEAD", "")
        .with("repo/solver.prototxt", "net: 'net.prototxt' weights: '../outside.caffemodel' base_lr: 0.1 lr_policy: 'fixed' max_iter: 9")
        .with(
            "repo/net.prototxt",
            "layer { name: 'in' type: 'Input' top: 'in' input_param { shape { dim: [1, 1] } } }
             layer { name: 'hunter' type: 'InnerProduct' bottom: 'in' top: 'fc' inner_product_param { num_output: 1 } }",
        );
    let said = |flags| {
        folder
            .run_in("repo", &format!("check --format json {flags}"))
            .stdout
    };
    assert_has(&said(""), "weights-unused");
    assert!(!said("").contains("hunter2"), "{}", said(""));
    assert_has(&said("--weights ../outside.caffemodel"), "hunter2");
}

//! Stock layers whose source a tree has changed.

use crate::support::{Folder, assert_has, text};

const INPUT: &str =
    "layer { name: 'in' type: 'Input' top: 'x' input_param { shape { dim: [2, 3, 8, 8] } } }\n";
const CLASH: &str =
    "layer { name: 'p' type: 'Pooling' bottom: 'x' top: 'p' pooling_param { kernel_size: 2 } }
    layer { name: 's' type: 'Eltwise' bottom: 'x' bottom: 'p' top: 's' }";

fn beside(layers: &str, source: &str, code: &str) -> Folder {
    Folder::new()
        .with("net.prototxt", format!("{INPUT}{layers}"))
        .with(
            "caffe/src/caffe/proto/caffe.proto",
            "package caffe; message OwnParameter {}",
        )
        .with(&format!("caffe/src/caffe/{source}"), code)
}

fn member(class: &str, name: &str, body: &str) -> String {
    format!("template <typename T> void {class}<T>::{name}(Blobs bottom, Blobs top) {{ {body} }}")
}

/// The severity and help of a rule's finding.
fn found(folder: &Folder, flags: &str, rule: &str) -> Option<String> {
    let all = folder.diagnostics(flags);
    let found = all.iter().find(|found| found["rule"] == rule)?;
    Some(format!(
        "{}: {}",
        text(&found["severity"]),
        text(&found["help"])
    ))
}

#[test]
fn a_size_from_a_changed_layer_is_no_error_and_names_the_source() {
    let code = member("PoolingLayer", "Reshape", "mine();");
    let folder = beside(CLASH, "layers/pooling_layer.cpp", &code);
    let said = found(&folder, "", "shape-mismatch").unwrap();
    assert_has(&said, "warning: ");
    assert_has(&said, "pooling_layer.cpp");
    assert_has(
        &found(&folder, "--dialect bvlc", "shape-mismatch").unwrap(),
        "error: ",
    );
}

#[test]
fn a_change_elsewhere_softens_nothing() {
    for (source, class, name) in [
        ("layers/pooling_layer.cpp", "PoolingLayer", "Forward_cpu"),
        ("layers/embed_layer.cpp", "EmbedLayer", "Reshape"),
    ] {
        let folder = beside(CLASH, source, &member(class, name, "mine();"));
        assert_has(&found(&folder, "", "shape-mismatch").unwrap(), "error: ");
    }
}

#[test]
fn upstreams_set_up_is_known_in_any_layout() {
    let layers = format!("layer {{ name: 'r' type: 'ReLU' bottom: 'x' top: 'x' }} {CLASH}");
    for (body, severity) in [
        ("top[0] -> ReshapeLike( /* same */ *bottom[0]);", "error: "),
        ("top[0]->Reshape(mine);", "warning: "),
    ] {
        let code = member("NeuronLayer", "Reshape", body);
        let folder = beside(&layers, "layers/neuron_layer.cpp", &code);
        assert_has(&found(&folder, "", "shape-mismatch").unwrap(), severity);
    }
}

#[test]
fn a_changed_blob_may_be_larger() {
    let layer = "layer { name: 'big' type: 'Input' top: 'b' input_param { shape { dim: [65536, 65536] } } }";
    let folder = beside(layer, "blob.cpp", &member("Blob", "Reshape", "mine();"));
    let shown = folder.run("check").stdout;
    assert_has(&shown, "blob.cpp");
    assert!(
        folder
            .findings("")
            .iter()
            .all(|found| !found.starts_with("error"))
    );
}

#[test]
fn a_removed_check_on_the_gradient_is_not_reported() {
    let layers = "layer { name: 'm' type: 'InnerProduct' bottom: 'x' top: 'm' inner_product_param { num_output: 3 } }
        layer { name: 'l' type: 'LSTM' bottom: 'x' bottom: 'm' top: 'l' recurrent_param { num_output: 2 } }
        layer { name: 'e' type: 'Reduction' bottom: 'l' top: 'e' loss_weight: 1 }";
    for (body, is_reported) in [
        ("CHECK(!propagate_down[1]);", true),
        ("/* CHECK(!propagate_down[1]); */", false),
    ] {
        let code = member("RecurrentLayer", "Backward_cpu", body);
        let folder = beside(layers, "layers/recurrent_layer.cpp", &code);
        assert_eq!(
            found(&folder, "", "cannot-backpropagate").is_some(),
            is_reported
        );
    }
}

#[test]
fn a_misspelt_type_is_an_error_unless_the_tree_registers_it() {
    let layer = "layer { name: 'r' type: 'Relu' bottom: 'x' top: 'r' }";
    let lacking = beside(
        layer,
        "layers/relu_layer.cpp",
        "REGISTER_LAYER_CLASS(ReLU);",
    );
    assert_has(
        &found(&lacking, "", "unknown-layer-type").unwrap(),
        "error: ",
    );
    let having = beside(
        layer,
        "layers/relu_layer.cpp",
        "REGISTER_LAYER_CLASS(Relu);",
    );
    assert_eq!(found(&having, "", "unknown-layer-type"), None);
}

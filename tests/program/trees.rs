//! Finding a file's Caffe, and what is learnt from its sources.

use crate::support::editor::{Editor, uri};
use crate::support::{Folder, Outcome, assert_has, command_in, text};
use serde_json::json;

const PROTO: &str = "src/caffe/proto/caffe.proto";
const INPUT: &str =
    r#"layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 3, 5, 7] } } }"#;
const NONE: [&str; 0] = [];

/// A small whole schema, whose layers have one more field.
fn schema(own_field: &str) -> String {
    format!(
        "package caffe;
        message NetParameter {{ repeated LayerParameter layer = 100; }}
        message SolverParameter {{ optional string net = 1; optional float base_lr = 2; optional int32 max_iter = 3;
          optional string lr_policy = 4; optional string type = 5; }}
        message BlobShape {{ repeated int64 dim = 1; }}
        message InputParameter {{ repeated BlobShape shape = 1; }}
        message ReshapeParameter {{ optional BlobShape shape = 1; }}
        message LayerParameter {{ optional string name = 1; optional string type = 2; repeated string bottom = 3;
          repeated string top = 4; optional InputParameter input_param = 5; optional ReshapeParameter reshape_param = 6;
          optional int32 {own_field} = 7; }}"
    )
}

fn net_with(field: &str) -> String {
    format!(r#"{INPUT} layer {{ name: "r" type: "ReLU" bottom: "x" top: "r" {field}: 1 }}"#)
}

/// `models/net.prototxt` has a field that only the schemas of these trees have.
fn beside(roots: &[&str]) -> Folder {
    let folder = Folder::new().with("models/net.prototxt", net_with("wobble"));
    for root in roots {
        folder.write(&format!("{root}/{PROTO}"), schema("wobble"));
    }
    folder
}

fn finds_the_tree(folder: &Folder, working_folder: &str, arguments: &str) -> bool {
    let outcome = Outcome::of(&mut command_in(&folder.path(working_folder), arguments));
    assert_eq!(outcome.stderr, "");
    !outcome.stdout.contains("wobble")
}

#[test]
fn a_tree_is_found_one_or_two_folders_down() {
    for (root, is_found) in [
        ("caffe", true),
        ("lib/caffe-3d", true),
        ("a/b/caffe", false),
    ] {
        let folder = beside(&[root]);
        assert_eq!(finds_the_tree(&folder, ".", "check"), is_found, "{root}");
        assert_eq!(
            finds_the_tree(&folder, ".", "check models/net.prototxt"),
            is_found,
            "{root}"
        );
    }
}

#[test]
fn the_same_tree_is_found_from_anywhere() {
    for folder in [beside(&["caffe"]), beside(&["caffe"]).with(".git/HEAD", "")] {
        assert!(finds_the_tree(&folder, "models", "check"));
        assert!(finds_the_tree(&folder, ".", "check models"));
        assert!(finds_the_tree(
            &folder,
            "caffe/src",
            "check ../../models/net.prototxt"
        ));
    }
}

#[test]
fn another_repositorys_tree_is_never_taken() {
    let own_repository = beside(&["caffe"]).with("models/.git/HEAD", "");
    assert!(!finds_the_tree(&own_repository, ".", "check"));
    let clone = beside(&["caffe"]).with("caffe/.git/HEAD", "");
    assert!(!finds_the_tree(&clone, ".", "check"));
    let submodule = beside(&["caffe"])
        .with("caffe/.git", "")
        .with(".gitmodules", "");
    assert!(finds_the_tree(&submodule, ".", "check"));

    let many = beside(&["caffe"]);
    for root in ["one", "two", "three"] {
        many.write(&format!("{root}/{PROTO}"), schema("other"));
    }
    assert!(!finds_the_tree(&many, ".", "check"));
}

#[test]
fn the_home_folder_is_no_project() {
    let folder = beside(&["caffe"]).with(".git/HEAD", "");
    let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
    let outcome = Outcome::of(folder.command("check").env(home, folder.path("")));
    assert_has(&outcome.stdout, "wobble");
}

#[test]
fn the_nearest_tree_wins_and_of_equals_the_one_that_fits() {
    let other = schema("other");
    let nearer = beside(&["caffe"]).with(&format!("models/caffe/{PROTO}"), &other);
    assert!(!finds_the_tree(&nearer, ".", "check"));
    let equal = beside(&["caffe"]).with(&format!("another/{PROTO}"), &other);
    assert!(finds_the_tree(&equal, ".", "check"));
    assert!(!finds_the_tree(
        &beside(&["caffe", "another"]),
        ".",
        "check"
    ));
}

#[test]
fn a_broken_schema_is_one_note_unless_the_user_named_it() {
    let folder = Folder::new()
        .with(PROTO, "message NetParameter {\n optional = 1; }")
        .with("a.prototxt", INPUT)
        .with("b.prototxt", INPUT);
    let found = folder.diagnostics("");
    assert_eq!(folder.findings(""), ["note incomplete-schema"; 2]);
    assert_eq!(
        folder
            .run("check")
            .stdout
            .matches("[incomplete-schema]")
            .count(),
        1
    );
    assert_has(text(&found[0]["message"]), "caffe.proto:2");
    assert_eq!(folder.run("check").status, 0);
    assert_eq!(folder.run(&format!("check --proto {PROTO}")).status, 2);
}

#[test]
fn a_fragment_adds_to_a_built_in_schema_whatever_its_numbers() {
    let fragment = "message LayerParameter { optional OwnParameter own_param = 143; }
        message OwnParameter { optional FillerParameter filler = 1; }";
    let layer =
        r#"layer { name: "r" type: "ReLU" bottom: "x" top: "r" own_param { filler { std: 1 } } }"#;
    let net = || crate::support::net(format!("{INPUT} {layer}"));
    assert_eq!(
        net().with(PROTO, fragment).findings(""),
        ["note incomplete-schema"]
    );
    assert_eq!(
        net()
            .with("more.proto", fragment)
            .findings("--proto more.proto"),
        NONE
    );
    assert_ne!(net().findings(""), NONE);
}

#[test]
fn the_editor_finds_the_tree_and_notices_a_changed_schema() {
    let folder = beside(&["caffe"]).with(".gitmodules", "");
    let net = uri(&folder.path("models/net.prototxt"));
    let mut editor = Editor::start("utf-16");
    assert_eq!(json!(editor.open(&net, &net_with("wobble"))), json!([]));
    folder.write(&format!("caffe/{PROTO}"), schema("something_else"));
    assert_has(text(&editor.diagnostics(&net)[0]["message"]), "wobble");
}

/// A net with a layer of type `Own`, and that layer's sources with no schema.
fn own_layer(base: &str, members: &str, definitions: &str) -> Folder {
    let header = format!(
        "template <typename Dtype> class OwnLayer : public {base}<Dtype> {{ public: {members} }};"
    );
    let source = format!("namespace caffe {{\n{definitions}\nREGISTER_LAYER_CLASS(Own);\n}}");
    crate::support::net(format!(
        r#"{INPUT} layer {{ name: "own" type: "Own" bottom: "x" top: "y" }}"#
    ))
    .with("caffe/include/caffe/layers/own_layer.hpp", header)
    .with("caffe/src/caffe/layers/own_layer.cpp", source)
}

fn with_reshape(base: &str, body: &str) -> Folder {
    let definition = format!(
        "template <typename Dtype> void OwnLayer<Dtype>::Reshape(B bottom, B top) {{\n{body}\n}}"
    );
    own_layer(base, "virtual void Reshape(B bottom, B top);", &definition)
}

fn keeps_the_shape(folder: &Folder) -> bool {
    let summary = folder.run("summary net.prototxt").stdout;
    let row = summary.lines().find(|row| row.starts_with("own")).unwrap();
    row.contains("2×3×5×7")
}

#[test]
fn a_registered_type_raises_nothing() {
    let folder = own_layer("Layer", "", "");
    assert_eq!(folder.findings(""), NONE);
    for source in [
        "// REGISTER_LAYER_CLASS(Own);",
        "#if 0\nREGISTER_LAYER_CLASS(Own);\n#endif",
        "REGISTER_LAYER_CLASS(OWN);",
    ] {
        folder.write("caffe/src/caffe/layers/own_layer.cpp", source);
        assert_eq!(folder.findings(""), ["note needs-fork"], "{source}");
    }
}

#[test]
fn only_a_plain_copy_gives_a_shape() {
    const COPY: &str = "top[0]->ReshapeLike(*bottom[0]);";
    assert!(keeps_the_shape(&own_layer("NeuronLayer", "", "")));
    for body in [
        COPY,
        "CHECK_NE(top[0], bottom[0]) << \"no; }\"; top[0]->Reshape(bottom[0]->shape()); n_ = top[0]->count();",
        "NeuronLayer<Dtype>::Reshape(bottom, top); // top[0]->Reshape(1, 1, 1, 1);",
    ] {
        assert!(
            keeps_the_shape(&with_reshape("NeuronLayer", body)),
            "{body}"
        );
    }
    for body in [
        "top[0]->Reshape(1, 1, 1, 1);".to_owned(),
        format!("/* {COPY} */"),
        format!("if (same_) {COPY}"),
        format!("if (done_) return; {COPY}"),
        format!("#ifdef SAME\n{COPY}\n#endif"),
        format!("{COPY} inner_->Reshape(bottom, top);"),
    ] {
        assert!(
            !keeps_the_shape(&with_reshape("NeuronLayer", &body)),
            "{body}"
        );
    }
    let forward = "void OwnLayer<Dtype>::Forward_cpu(B bottom, B top) { top[0]->Reshape(kept_); }";
    assert!(!keeps_the_shape(&own_layer(
        "NeuronLayer",
        "void Forward_cpu(B bottom, B top);",
        forward
    )));
}

#[test]
fn blob_counts_come_through_the_classes_between() {
    let between = |count: &str| {
        let class = format!(
            "class PairLayer : public Layer<Dtype> {{ int ExactNumBottomBlobs() const {{ return {count}; }} }};"
        );
        own_layer("PairLayer", "", "").with("caffe/include/caffe/layers/pair_layer.hpp", class)
    };
    let found = between("2").diagnostics("");
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["rule"], "blob-count");
    assert_eq!(between("1").findings(""), NONE);
    assert_eq!(between("is_pair_ ? 2 : 1").findings(""), NONE);
}

fn tree(net: &str) -> Folder {
    crate::support::net(net).with(PROTO, schema("other"))
}

#[test]
fn a_stock_layer_has_the_counts_of_the_class_that_its_creator_makes() {
    let folder = tree(&format!(
        r#"{INPUT} layer {{ name: "r" type: "ReLU" bottom: "x" bottom: "x" top: "r" }}"#
    ));
    assert_has(&folder.findings("")[0], "blob-count");
    folder.write(
        "src/caffe/layer_factory.cpp",
        "P GetReLULayer(const LayerParameter& param) {
          if (cudnn) { return P(new CuDNNReLULayer<Dtype>(param)); } return P(new ReLULayer<Dtype>(param)); }
        REGISTER_LAYER_CREATOR(ReLU, GetReLULayer);",
    );
    let class = |count| {
        format!(
            "class ReLULayer : public NeuronLayer<Dtype> {{ int ExactNumBottomBlobs() {{ return {count}; }} }};"
        )
    };
    folder.write("include/caffe/neuron_layers.hpp", class(2));
    assert_eq!(folder.findings(""), NONE);
    folder.write("include/caffe/neuron_layers.hpp", class(3));
    assert_has(&folder.findings("")[0], "blob-count");
}

#[test]
fn the_source_says_whether_reshape_refuses_to_work_in_place() {
    let layer = r#"layer { name: "r" type: "Reshape" bottom: "x" top: "x" reshape_param { shape { dim: [2, 3, 5, 7] } } }"#;
    let refuses = |check: &str| {
        let folder = tree(&format!("{INPUT} {layer}")).with(
            "src/caffe/layers/reshape_layer.cpp",
            format!("void f() {{\n{check}\n}}"),
        );
        folder
            .findings("")
            .iter()
            .any(|found| found.ends_with("in-place-refused"))
    };
    assert!(refuses("CHECK_NE(top[0], bottom[0]);"));
    assert!(!refuses("// CHECK_NE(top[0], bottom[0]);"));
}

#[test]
fn the_solver_takes_the_words_that_its_source_compares_with() {
    let solver =
        r#"net: "net.prototxt" base_lr: 0.01 max_iter: 100 lr_policy: "zigzag" type: "Lion""#;
    let folder = tree(INPUT).with("solver.prototxt", solver);
    let before = folder.run("check").stdout;
    assert_has(&before, "zigzag");
    folder.write(
        "src/caffe/solvers/lion_solver.cpp",
        r#"if (lr_policy == "zigzag") {} REGISTER_SOLVER_CLASS(Lion);"#,
    );
    assert_eq!(folder.findings(""), NONE);
}

#[test]
fn a_reshape_that_may_work_in_place_only_relabels_its_values() {
    let layer = r#"layer { name: "r" type: "Reshape" bottom: "x" top: "x" reshape_param { shape { dim: [2, 105] } } }"#;
    let folder = tree(&format!("{INPUT} {layer}"));
    folder.write("src/caffe/layers/reshape_layer.cpp", "void f() {}");
    assert_eq!(folder.findings(""), NONE);
}

#[test]
fn a_repositorys_own_pooling_makes_a_clash_in_size_a_warning() {
    let layers = r#"
        layer { name: "p" type: "Pooling" bottom: "x" top: "p" pooling_param { kernel_size: 2 } }
        layer { name: "m" type: "Mish" bottom: "p" top: "m" }
        layer { name: "c" type: "Concat" bottom: "x" bottom: "m" top: "c" }"#;
    let folder = Folder::new().with("net.prototxt", format!("{INPUT}{layers}"));
    let check = || Outcome::of(&mut folder.command("check")).stdout;
    assert_has(&check(), "error[shape-mismatch]");
    folder.write("layers/pooling_layer.cpp", "");
    assert_has(&check(), "warning[shape-mismatch]");
}

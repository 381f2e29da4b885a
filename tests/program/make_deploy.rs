//! `make-deploy`, through the real program.

use crate::support::{assert_has, net};

const DATA: &str = r#"layer { name: "data" type: "Data" top: "data" top: "label" data_param { source: "db" batch_size: 8 } transform_param { crop_size: 8 mean_value: [104, 117, 123] scale: 0.5 } }
"#;
const INPUT: &str = r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 dim: 3 dim: 8 dim: 8 } } }
"#;

fn dense(name: &str, bottom: &str) -> String {
    format!(
        "layer {{ name: \"{name}\" type: \"InnerProduct\" bottom: \"{bottom}\" top: \"{name}\" \
         inner_product_param {{ num_output: 4 }} }}\n"
    )
}

fn scorer(kind: &str, scores: &str, rest: &str) -> String {
    format!(
        "layer {{ name: \"{kind}_{scores}\" type: \"{kind}\" bottom: \"{scores}\" \
         bottom: \"label\" top: \"{kind}_{scores}\" {rest} }}\n"
    )
}

fn activation(kind: &str, scores: &str) -> String {
    format!("layer {{ name: \"prob\" type: \"{kind}\" bottom: \"{scores}\" top: \"prob\" }}\n")
}

fn classifier() -> String {
    [
        DATA,
        &dense("fc", "data"),
        &scorer("SoftmaxWithLoss", "fc", ""),
    ]
    .concat()
}

fn deployed(text: &str) -> String {
    let outcome = net(text).run("make-deploy net.prototxt");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout
}

#[test]
fn comments_layout_and_line_ends_stay() {
    let layer = "# The classifier\nlayer {\n\tname: 'fc' # new\n\ttype: 'InnerProduct'\n\
                 \tbottom: 'data', top: 'fc'\n\tparam { lr_mult: 1 } param { lr_mult: 2 };\n\
                 \tinner_product_param {\n\t\tnum_output: 4\n\t\tweight_filler { type: 'xavier' }\n\t}\n}\n";
    let stripped = "# The classifier\nlayer {\n\tname: 'fc' # new\n\ttype: 'InnerProduct'\n\
                    \tbottom: 'data', top: 'fc'\n\tinner_product_param {\n\t\tnum_output: 4\n\t}\n}\n";
    let before = [
        DATA,
        layer,
        &scorer("SoftmaxWithLoss", "fc", ""),
        &scorer("Accuracy", "fc", ""),
    ];
    let after = [INPUT, stripped, &activation("Softmax", "fc")];
    assert_eq!(
        deployed(&before.concat().replace('\n', "\r\n")),
        after.concat().replace('\n', "\r\n")
    );
}

#[test]
fn the_preprocessing_is_printed() {
    let outcome = net(classifier()).run("make-deploy net.prototxt");
    assert_has(&outcome.stderr, "BGR");
    assert_has(
        &outcome.stderr,
        "crop the central 8×8; subtract the mean 104, 117, 123; multiply by 0.5",
    );
}

#[test]
fn an_auxiliary_head_goes_with_its_accuracy() {
    let auxiliary = [
        dense("side", "data"),
        scorer("SoftmaxWithLoss", "side", "loss_weight: 0.3"),
        scorer("Accuracy", "side", ""),
        scorer("Accuracy", "fc", ""),
    ];
    assert_eq!(
        deployed(&(classifier() + &auxiliary.concat())),
        [INPUT, &dense("fc", "data"), &activation("Softmax", "fc")].concat()
    );
}

#[test]
fn each_task_keeps_its_head() {
    let text = [
        "layer { name: 'in' type: 'Input' top: 'data' top: 'label' top: 'target' input_param { \
         shape { dim: [8, 5] } shape { dim: 8 } shape { dim: [8, 4] } } }\n",
        &dense("a", "data"),
        &dense("b", "data"),
        &scorer("SoftmaxWithLoss", "a", "softmax_param { axis: -1 }"),
        &scorer("SigmoidCrossEntropyLoss", "b", "").replace("label", "target"),
    ];
    let result = deployed(&text.concat());
    assert_has(
        &result,
        r#"top: "data" input_param { shape { dim: 1 dim: 5 } }"#,
    );
    assert_has(
        &result,
        r#""Softmax" bottom: "a" top: "a_prob" softmax_param { axis: -1 }"#,
    );
    assert_has(&result, r#""Sigmoid" bottom: "b" top: "b_prob""#);
}

#[test]
fn a_loss_of_train_alone_still_gives_the_activation() {
    let text = [
        DATA,
        &dense("fc", "data"),
        &scorer("SoftmaxWithLoss", "fc", "include { phase: TRAIN }"),
        &scorer("Accuracy", "fc", "include { phase: TEST }"),
    ];
    assert_eq!(deployed(&text.concat()), deployed(&classifier()));
}

#[test]
fn shared_weights_stay_shared() {
    let params = "param { lr_mult: 1 } param { name: 'b' lr_mult: 2 } inner_product_param";
    let result = deployed(&classifier().replace("inner_product_param", params));
    assert_has(&result, "param { } param { name: 'b' } inner_product_param");
}

#[test]
fn a_v1_net_stays_v1() {
    let text = "layers { name: 'd' type: DATA top: 'data' top: 'label' data_param { source: 'db' batch_size: 8 crop_size: 8 } }\n\
                layers { name: 'fc' type: INNER_PRODUCT bottom: 'data' top: 'fc' blobs_lr: [1, 2] inner_product_param { num_output: 4 } }\n\
                layers { name: 'loss' type: SOFTMAX_LOSS bottom: 'fc' bottom: 'label' }\n";
    let result = deployed(text);
    assert_eq!(
        result,
        "input: \"data\"\ninput_dim: 1\ninput_dim: 3\ninput_dim: 8\ninput_dim: 8\n\
         layers { name: 'fc' type: INNER_PRODUCT bottom: 'data' top: 'fc' inner_product_param { num_output: 4 } }\n\
         layers { name: \"prob\" type: SOFTMAX bottom: \"fc\" top: \"prob\" }\n"
    );
    assert_eq!(deployed(&result), result);
}

#[test]
fn a_multibox_loss_becomes_a_detection_output() {
    let text = "layer { name: 'data' type: 'AnnotatedData' top: 'data' top: 'label' include { phase: TRAIN }
          data_param { source: 'db' batch_size: 8 } annotated_data_param { }
          transform_param { force_color: true resize_param { height: 2 width: 2 } } }
        layer { name: 'loc' type: 'InnerProduct' bottom: 'data' top: 'loc' inner_product_param { num_output: 16 } }
        layer { name: 'conf' type: 'InnerProduct' bottom: 'data' top: 'conf' inner_product_param { num_output: 12 } }
        layer { name: 'priors' type: 'PriorBox' bottom: 'data' bottom: 'data' top: 'priors' prior_box_param { min_size: 1 } }
        layer { name: 'loss' type: 'MultiBoxLoss' bottom: ['loc', 'conf', 'priors', 'label'] top: 'loss' multibox_loss_param { num_classes: 3 code_type: CENTER_SIZE } }";
    let result = deployed(text);
    assert_has(&result, "shape { dim: 0 dim: -1 dim: 3 }");
    assert_has(
        &result,
        r#"bottom: "loc" bottom: "conf_flatten" bottom: "priors""#,
    );
    assert_has(&result, "num_classes: 3 share_location: true");
    assert_has(&result, "code_type: CENTER_SIZE");
    assert_has(&result, "type: 'PriorBox'");
}

#[test]
fn an_open_size_is_asked_for() {
    let folder = net(classifier().replace("crop_size: 8", ""));
    let outcome = folder.run("make-deploy net.prototxt");
    assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
    assert_has(&outcome.stderr, "--shape data=Nx3xHxW");
    let outcome = folder.run("make-deploy net.prototxt --shape data=Nx3x8x8");
    assert_has(&outcome.stdout, INPUT);
}

#[test]
fn a_new_error_stops_the_writing() {
    let constant = "layer { name: 'c' type: 'DummyData' top: 'c' dummy_data_param { shape { dim: [8, 3, 8, 8] } } }
        layer { name: 'r' type: 'Eltwise' bottom: 'data' bottom: 'c' top: 'r' }\n";
    let folder = net([
        DATA,
        constant,
        &dense("fc", "r"),
        &scorer("SoftmaxWithLoss", "fc", ""),
    ]
    .concat());
    let outcome = folder.run("make-deploy net.prototxt -o out.prototxt");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "would have a new error");
    assert!(!folder.path("out.prototxt").exists());
    assert_eq!(
        folder.run("make-deploy net.prototxt --batch-size 8").status,
        0
    );
}

#[test]
fn a_solver_leads_to_its_net_which_is_never_overwritten() {
    let folder = net(classifier()).with("solver.prototxt", "net: 'net.prototxt' base_lr: 0.1");
    assert_eq!(
        folder
            .run("make-deploy solver.prototxt -o ./net.prototxt")
            .status,
        2
    );
    assert_eq!(folder.read("net.prototxt"), classifier());
    assert_eq!(
        folder
            .run("make-deploy solver.prototxt -o out.prototxt")
            .status,
        0
    );
    assert_eq!(folder.read("out.prototxt"), deployed(&classifier()));
}

#[test]
fn a_net_inside_a_solver_comes_out_alone() {
    let solver = format!(
        "base_lr: 0.1 max_iter: 9 net_param {{\n{}}}\n",
        classifier()
    );
    assert_eq!(deployed(&solver).trim(), deployed(&classifier()).trim());
}

#[test]
fn a_stage_chooses_the_layers() {
    let text = classifier()
        + &dense("extra", "fc").replace("inner_", "include { stage: 'deep' } inner_")
        + &scorer("SoftmaxWithLoss", "extra", "include { stage: 'deep' }");
    let outcome = net(text).run("make-deploy net.prototxt --stage deep");
    assert_has(
        &outcome.stdout,
        &(dense("extra", "fc") + &activation("Softmax", "extra")),
    );
}

#[test]
fn images_may_have_a_name_that_starts_like_labels() {
    let renamed = |text: String| text.replace("\"data\"", "\"labeled_data\"");
    assert_eq!(
        deployed(&renamed(classifier())),
        renamed(deployed(&classifier()))
    );
}

#[test]
fn a_net_that_mixes_in_its_labels_is_refused() {
    let text = [
        DATA,
        &dense("a", "data"),
        &scorer("Mix", "a", ""),
        &dense("b", "Mix_a"),
        &scorer("SoftmaxWithLoss", "b", ""),
    ];
    let outcome = net(text.concat()).run("make-deploy net.prototxt");
    assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
    assert_has(&outcome.stderr, "follows a layer that reads the labels");
}

#[test]
fn losses_of_equal_weight_on_the_same_boxes_keep_their_branches() {
    let text = [
        DATA,
        &dense("coarse", "data"),
        &dense("fine", "data"),
        &scorer("GridLoss", "coarse", ""),
        &scorer("GridLoss", "fine", ""),
    ];
    assert_eq!(
        deployed(&text.concat()),
        [INPUT, &dense("coarse", "data"), &dense("fine", "data")].concat()
    );
}

fn remarks(data: &str, flags: &str) -> String {
    let data = format!("layer {{ name: 'data' top: 'data' top: 'label' {data} }}\n");
    let outcome =
        net(classifier().replace(DATA, &data)).run(&format!("make-deploy net.prototxt {flags}"));
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stderr
}

const LIST: &str =
    "type: 'ImageData' image_data_param { source: 'list' new_height: 11 new_width: 14 }";
const DATABASE: &str = "type: 'Data' data_param { source: 'db' batch_size: 2 }";
const BOXES: &str = "type: 'AnnotatedData' data_param { source: 'db' batch_size: 1 }";

#[test]
fn the_line_for_opencv_gives_caffes_values() {
    for (data, transform, line) in [
        (
            LIST,
            "mean_value: 127.5 scale: 0.5",
            "blobFromImage(image, scalefactor=0.5, size=(14, 11), mean=(127.5, 127.5, 127.5), swapRB=False, crop=False)",
        ),
        (
            LIST,
            "crop_size: 8 mean_value: [1, 2, 3]",
            "blobFromImage(cv2.resize(image, (14, 11))[1:9, 3:11], scalefactor=1, size=(8, 8), mean=(1, 2, 3),",
        ),
        (
            DATABASE,
            "crop_size: 8 force_gray: true",
            "(image[(image.shape[0] - 8) // 2:, (image.shape[1] - 8) // 2:][:8, :8], scalefactor=1, size=(8, 8), mean=0,",
        ),
        (
            LIST,
            "crop_size: 8 mean_file: 'mean' scale: 0.5",
            "crop=False) - mean_image[:, :, (mean_image.shape[2] - 8) // 2:, (mean_image.shape[3] - 8) // 2:][:, :, :8, :8]) * 0.5",
        ),
        (
            BOXES,
            "resize_param { height: 6 width: 9 interp_mode: AREA }",
            "(cv2.resize(image, (9, 6), interpolation=cv2.INTER_AREA), scalefactor=1, size=(9, 6),",
        ),
        (
            "type: 'WindowData' window_data_param { source: 'list' batch_size: 2 }",
            "crop_size: 8 scale: 0.5",
            "blobFromImage(image, scalefactor=1, size=(8, 8),",
        ),
    ] {
        assert_has(
            &remarks(&format!("{data} transform_param {{ {transform} }}"), ""),
            line,
        );
    }
}

#[test]
fn no_line_is_given_that_may_be_wrong() {
    let memory =
        "type: 'MemoryData' memory_data_param { batch_size: 1 channels: 3 height: 8 width: 8 }";
    for (data, transform, reason) in [
        (memory, "scale: 0.5", "set_input_arrays"),
        (LIST, "contrast_jitter: 2 std_value: 58", "std_value"),
        (
            BOXES,
            "resize_param { height: 8 width: 8 resize_mode: FIT_LARGE_SIZE_AND_PAD }",
            "it has no resize mode like FIT_LARGE_SIZE_AND_PAD",
        ),
    ] {
        let said = remarks(
            &format!("{data} transform_param {{ {transform} }}"),
            "--shape data=Nx3x8x8",
        );
        assert_has(&said, reason);
        assert!(!said.contains("blobFromImage("), "{said}");
    }
}

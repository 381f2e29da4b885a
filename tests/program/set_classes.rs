//! `set-classes` on small nets of each family. `<A|B>` in a net is A before the change and B after it.

use crate::support::{Folder, assert_has, net};

const INPUT: &str = "layer { name: 'in' type: 'Input' top: 'data' top: 'label'
  input_param { shape { dim: [1, 3, 8, 8] } shape { dim: 1 } } }\n";

const CLASSIFIER: &str = "# 10 digits\r
layer { name: 'hidden' type: 'InnerProduct' bottom: 'data' top: 'hidden' inner_product_param { num_output: 10 } }\r
layer { name: 'aux<|_5classes>' type: 'InnerProduct' bottom: 'data' top: 'aux' inner_product_param { num_output: <10|5> } }
layer { name: \"fc<|_5classes>\" type: 'InnerProduct' bottom: 'hidden' top: 'fc' inner_product_param { num_output:<10|5> } } # kept
layer { name: 'aux_loss' type: 'SoftmaxWithLoss' bottom: 'aux' bottom: 'label' top: 'aux_loss' }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }\n";

fn side(marked: &str, index: usize) -> String {
    let mut text = INPUT.to_owned();
    for (at, part) in marked.split(['<', '>']).enumerate() {
        if at % 2 == 0 {
            text += part;
        } else {
            text += part.split('|').nth(index).unwrap();
        }
    }
    text
}

/// Returns what the command said.
#[track_caller]
fn assert_sets_five(nets: &[&str]) -> String {
    assert_sets_five_with("", nets)
}

#[track_caller]
fn assert_sets_five_with(flags: &str, nets: &[&str]) -> String {
    let folder = Folder::new();
    for (at, marked) in nets.iter().enumerate() {
        folder.write(&format!("{at}.prototxt"), side(marked, 0));
    }
    let command = format!("set-classes 5 . {flags}");
    let outcome = folder.run(&command);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    for (at, marked) in nets.iter().enumerate() {
        assert_eq!(folder.read(&format!("{at}.prototxt")), side(marked, 1));
    }
    assert_has(&folder.run(&command).stderr, "nothing to change");
    outcome.stderr
}

/// An inner product that writes a blob of its own name. `<A|B>` outputs mark it as one that changes.
fn dense(name: &str, bottom: &str, outputs: &str) -> String {
    let suffix = if outputs.contains('|') {
        "<|_5classes>"
    } else {
        ""
    };
    format!(
        "layer {{ name: '{name}{suffix}' type: 'InnerProduct' bottom: '{bottom}' top: '{name}' inner_product_param {{ num_output: {outputs} }} }}\n"
    )
}

/// `blobs` are its bottoms and then its top, which is also its name.
fn layer(kind: &str, blobs: &str, settings: &str) -> String {
    let (bottoms, top) = blobs.rsplit_once(' ').unwrap_or(("", blobs));
    let bottoms: Vec<_> = bottoms
        .split_whitespace()
        .map(|name| format!("bottom: '{name}'"))
        .collect();
    format!(
        "layer {{ name: '{top}' type: '{kind}' {} top: '{top}' {settings} }}\n",
        bottoms.join(" ")
    )
}

fn input(name: &str, dims: &str) -> String {
    layer(
        "Input",
        name,
        &format!("input_param {{ shape {{ dim: [{dims}] }} }}"),
    )
}

fn loss(scores: &str, labels: &str) -> String {
    layer(
        "SoftmaxWithLoss",
        &format!("{scores} {labels} {scores}_loss"),
        "",
    )
}

#[track_caller]
fn assert_refused_alone(flags: &str, marked: &str, reason: &str) {
    let folder = net(side(marked, 0));
    let outcome = folder.run(&format!("set-classes 5 . {flags}"));
    assert_eq!(outcome.status, 2, "{}", outcome.stderr);
    assert_has(&outcome.stderr, reason);
    assert_eq!(folder.read("net.prototxt"), side(marked, 0));
}

#[track_caller]
fn assert_refused(other: &str, reason: &str) {
    let good = side(CLASSIFIER, 0);
    let folder = net(other).with("good.prototxt", &good);
    let outcome = folder.run("set-classes 5 .");
    assert_eq!(outcome.status, 2, "{}", outcome.stderr);
    assert_has(&outcome.stderr, reason);
    assert_eq!(folder.read("good.prototxt"), good);
    assert_eq!(folder.read("net.prototxt"), other);
}

#[test]
fn a_classifier_changes_with_a_deploy_net_that_ends_in_bare_scores() {
    let deploy = "layer { name: 'fc<|_5classes>' type: 'InnerProduct' bottom: 'data' top: 'out' inner_product_param { num_output: <10|5> } }";
    assert_sets_five(&[CLASSIFIER, deploy]);
}

#[test]
fn a_segmenter_changes_its_scores_deconvolutions_and_groups() {
    assert_sets_five(&["
layer { name: 'coarse<|_5classes>' type: 'Convolution' bottom: 'data' top: 'coarse' convolution_param { num_output: <21|5> kernel_size: 2 stride: 2 } }
layer { name: 'up<|_5classes>' type: 'Deconvolution' bottom: 'coarse' top: 'up' convolution_param { num_output: <21|5> kernel_size: 2 stride: 2 } }
layer { name: 'fine<|_5classes>' type: 'Convolution' bottom: 'data' top: 'fine' convolution_param { num_output: <21|5> kernel_size: 1 } }
layer { name: 'sum' type: 'Eltwise' bottom: 'up' bottom: 'fine' top: 'sum' }
layer { name: 'up2<|_5classes>' type: 'Deconvolution' bottom: 'sum' top: 'up2' convolution_param { num_output: <21|5> group: <21|5> kernel_size: 2 } }
layer { name: 'score' type: 'Crop' bottom: 'up2' bottom: 'data' top: 'score' }
layer { name: 'prob' type: 'Softmax' bottom: 'score' top: 'prob' }"]);
}

const SSD: &str = "
layer { name: 'loc' type: 'Convolution' bottom: 'data' top: 'loc' convolution_param { num_output: 12 kernel_size: 1 } }
layer { name: 'locs' type: 'Flatten' bottom: 'loc' top: 'locs' }
layer { name: 'conf<|_5classes>' type: 'Convolution' bottom: 'data' top: 'conf' convolution_param { num_output: <12|15> kernel_size: 1 } }
layer { name: 'rows' type: 'Reshape' bottom: 'conf' top: 'rows' reshape_param { shape { dim: [0, -1, <4|5>] } } }
layer { name: 'prob' type: 'Softmax' bottom: 'rows' top: 'prob' softmax_param { axis: 2 } }
layer { name: 'flat' type: 'Flatten' bottom: 'prob' top: 'flat' }
layer { name: 'priors' type: 'PriorBox' bottom: 'data' bottom: 'data' top: 'priors' prior_box_param { min_size: 4 aspect_ratio: 2 } }
layer { name: 'out' type: 'DetectionOutput' bottom: 'locs' bottom: 'flat' bottom: 'priors' top: 'out' detection_output_param { num_classes: <4|5> } }";

const BACKGROUND: &str = "5 means the background and 4 classes of objects";

#[test]
fn an_ssd_changes_its_scores_and_not_its_offsets() {
    assert_has(&assert_sets_five(&[SSD]), BACKGROUND);
}

#[test]
fn a_net_without_a_background_class_gets_no_remark_on_it() {
    let ssd = SSD.replace("num_classes:", "background_label_id: -1 num_classes:");
    for marked in [&ssd, CLASSIFIER] {
        let said = assert_sets_five(&[marked]);
        assert!(!said.contains("background"), "{said}");
    }
}

#[test]
fn a_faster_rcnn_keeps_the_name_of_its_box_predictor() {
    let said = assert_sets_five(&[r#"
layer { name: 'regions' type: 'Python' top: 'image' top: 'rois' top: 'labels' top: 'targets' top: 'inside' top: 'outside'
  python_param { module: 'roi_data_layer.layer' layer: 'RoIDataLayer' param_str: "'num_classes': <21|5>" } }
layer { name: 'pool' type: 'ROIPooling' bottom: 'image' bottom: 'rois' top: 'pool' roi_pooling_param { pooled_h: 2 pooled_w: 2 } }
layer { name: 'cls_score<|_5classes>' type: 'InnerProduct' bottom: 'pool' top: 'cls_score' inner_product_param { num_output: <21|5> } }
layer { name: 'bbox_pred' type: 'InnerProduct' bottom: 'pool' top: 'bbox_pred' inner_product_param { num_output: <84|20> } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'cls_score' bottom: 'labels' top: 'loss' }
layer { name: 'box_loss' type: 'SmoothL1Loss' bottom: 'bbox_pred' bottom: 'targets' bottom: 'inside' bottom: 'outside' top: 'box_loss' }"#]);
    assert_has(&said, "keeps its name");
    assert_has(&said, BACKGROUND);
}

#[test]
fn a_yolo_changes_its_grid_and_states_a_default_count() {
    let yolo = |setting: &str| {
        format!("
layer {{ name: 'grid<|_5classes>' type: 'Convolution' bottom: 'data' top: 'grid' convolution_param {{ num_output: <75|30> kernel_size: 1 }} }}
layer {{ name: 'loss' type: 'Yolov3' bottom: 'grid' bottom: 'label' top: 'loss' yolov3_param {{ {setting}num: 3 }} }}")
    };
    let said = assert_sets_five(&[&yolo("num_class: <20|5> "), &yolo("<|num_class: 5 >")]);
    assert!(!said.contains("background"), "{said}");
}

#[test]
fn a_second_count_replaces_the_suffix() {
    let folder = net(side(CLASSIFIER, 0));
    folder.run("set-classes 7 .");
    assert_has(&folder.read("net.prototxt"), "fc_7classes");
    folder.run("set-classes 5 .");
    assert_eq!(folder.read("net.prototxt"), side(CLASSIFIER, 1));
}

#[test]
fn diff_writes_nothing_and_a_label_map_is_mentioned() {
    let folder = net(side(CLASSIFIER, 0))
        .with(
            "solver.prototxt",
            "net: 'net.prototxt' base_lr: 0.1 lr_policy: 'fixed'",
        )
        .with("map.prototxt", "item { name: 'cat' label: 9 }");
    let outcome = folder.run("set-classes 5 . --diff");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_has(&outcome.stdout, "+layer { name: \"fc_5classes\"");
    assert_has(&outcome.stderr, "edit this label map");
    assert_eq!(folder.read("net.prototxt"), side(CLASSIFIER, 0));
}

#[test]
fn doubt_or_a_new_error_in_one_file_changes_none() {
    let classifier = side(CLASSIFIER, 0);
    assert_refused(
        &classifier.replace("num_output:10", "num_output:3"),
        "Use --layer",
    );
    assert_refused(&classifier.replace("10", "3"), "which count is meant");
    assert_refused(
        &classifier.replace("'aux_loss' type", "'fc_5classes' type"),
        "another layer's name",
    );
    let teacher = dense("teacher", "data", "10") + &layer("EuclideanLoss", "fc teacher gap", "");
    assert_refused(&format!("{classifier}{teacher}"), "new error");
}

#[test]
fn a_file_that_cannot_be_written_keeps_the_others_unchanged() {
    let before = side(CLASSIFIER, 0);
    let folder = net(&before).with("first.prototxt", &before);
    let mut permissions = folder
        .path("net.prototxt")
        .metadata()
        .unwrap()
        .permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("net.prototxt"), permissions).unwrap();
    let outcome = folder.run("set-classes 5 .");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "read-only");
    assert_eq!(folder.read("first.prototxt"), before);
    assert_eq!(crate::support::files_under(&folder.path("")).len(), 2);
}

fn two_tasks(first: &str, second: &str) -> String {
    [
        input("sexes", "1"),
        dense("age", "data", first),
        dense("aux", "data", first),
        dense("sex", "data", second),
        loss("age", "label"),
        loss("aux", "label"),
        loss("sex", "sexes"),
    ]
    .concat()
}

#[test]
fn heads_with_other_labels_are_another_task() {
    assert_refused_alone(
        "",
        &two_tasks("2", "2"),
        "labels in \"sexes\"). Use --layer",
    );
    assert_sets_five_with("--layer age", &[&two_tasks("<2|5>", "2")]);
    assert_sets_five_with("--layer sex_loss", &[&two_tasks("8", "<2|5>")]);
    assert_sets_five_with("--layer age --layer sex", &[&two_tasks("<8|5>", "<2|5>")]);
}

#[test]
fn layer_must_name_a_head() {
    assert_refused_alone(
        "--layer agee",
        &two_tasks("8", "2"),
        "these nets have no such layer",
    );
    assert_refused_alone(
        "--layer hidden",
        CLASSIFIER,
        "does not compute class scores",
    );
}

#[test]
fn labels_stay_the_same_through_a_reshape_and_not_through_a_slice() {
    let heads = |outputs| dense("a", "data", outputs) + &dense("b", "data", outputs);
    let flat = layer(
        "Reshape",
        "label flat",
        "reshape_param { shape { dim: -1 } }",
    );
    assert_sets_five(&[&[heads("<3|5>"), flat, loss("a", "label"), loss("b", "flat")].concat()]);
    let sliced = input("both", "1, 2") + &layer("Slice", "both right", "top: 'left'");
    assert_refused_alone(
        "",
        &[heads("3"), sliced, loss("a", "left"), loss("b", "right")].concat(),
        "--layer",
    );
}

#[test]
fn heads_that_share_weights_are_one_task() {
    let head = |name| {
        dense(name, "data", "<3|5>").replace(
            "inner_product_param",
            "param { name: 'w' } inner_product_param",
        )
    };
    assert_sets_five(&[&[
        input("other", "1"),
        head("a"),
        head("b"),
        head("bare"),
        loss("a", "label"),
        loss("b", "other"),
    ]
    .concat()]);
}

#[test]
fn a_training_net_shows_which_outputs_of_its_deploy_net_belong_together() {
    let deploy = [
        dense("aux", "data", "<10|5>"),
        dense("fc", "data", "<10|5>"),
        layer("Softmax", "aux p", ""),
        layer("Softmax", "fc q", ""),
    ]
    .concat();
    assert_refused_alone("", &deploy, "Use --layer");
    assert_sets_five(&[CLASSIFIER, &deploy]);
}

#[test]
fn a_region_proposal_net_keeps_its_two_classes() {
    let proposals = [
        layer(
            "Convolution",
            "data cls",
            "convolution_param { num_output: 18 kernel_size: 1 }",
        ),
        layer(
            "Reshape",
            "cls pairs",
            "reshape_param { shape { dim: [0, 2, -1, 0] } }",
        ),
        layer("Softmax", "pairs prob", ""),
    ]
    .concat();
    assert_has(
        &assert_sets_five(&[CLASSIFIER, &proposals]),
        "only separates objects from the background",
    );
    assert_refused_alone("", &proposals, "region proposal net");
    let named = proposals
        .replace("name: 'cls'", "name: 'cls<|_5classes>'")
        .replace("18", "<18|45>")
        .replace(" 2,", " <2|5>,");
    assert_sets_five_with("--layer cls", &[&named]);
}

#[test]
fn a_second_task_beside_a_detector_is_not_passed_over() {
    let yolo = layer(
        "Convolution",
        "data grid",
        "convolution_param { num_output: 75 kernel_size: 1 }",
    ) + &layer(
        "Yolov3",
        "grid label boxes",
        "yolov3_param { num_class: 20 num: 3 }",
    );
    let scene = |outputs| {
        [
            yolo.clone(),
            input("scenes", "1"),
            dense("scene", "data", outputs),
            loss("scene", "scenes"),
        ]
        .concat()
    };
    assert_refused_alone("", &scene("20"), "Use --layer");
    assert_sets_five_with("--layer scene", &[&scene("<20|5>")]);
}

#[test]
fn two_classes_of_whole_images_are_no_proposals() {
    let marked = [
        input("rois", "1, 5"),
        layer(
            "ROIPooling",
            "data rois pool",
            "roi_pooling_param { pooled_h: 2 pooled_w: 2 }",
        ),
        dense("objects", "pool", "21"),
        layer("Softmax", "objects prob", ""),
        dense("night", "data", "2"),
        loss("night", "label"),
    ];
    assert_refused_alone("", &marked.concat(), "Use --layer");
}

#[test]
fn features_as_wide_as_the_classes_stay() {
    let up = |bottom: &str| {
        layer(
            "Deconvolution",
            &format!("{bottom} up"),
            "convolution_param { num_output: <3|5> kernel_size: 2 }",
        )
        .replace("name: 'up'", "name: 'up<|_5classes>'")
            + &layer("Softmax", "up prob", "")
    };
    assert_sets_five(&[&[
        layer(
            "Convolution",
            "data wide",
            "convolution_param { num_output: 3 kernel_size: 1 }",
        ),
        layer("ReLU", "wide active", ""),
        layer(
            "Pooling",
            "active pooled",
            "pooling_param { kernel_size: 2 }",
        ),
        up("pooled"),
    ]
    .concat()]);
    assert_sets_five(&[&up("data")]);
}

#[test]
fn a_deploy_net_of_features_is_left_and_one_of_unknown_outputs_is_refused() {
    let said = assert_sets_five(&[CLASSIFIER, &dense("hidden", "data", "10")]);
    assert_has(&said, "1.prototxt was not changed");
    assert_refused(&side(&dense("renamed", "data", "10"), 0), "--layer");
    assert_refused(&side(&dense("fc", "data", "1000"), 0), "--layer");
    let bare = dense("bare", "data", "<10|5>");
    assert_refused_alone("", &bare, "which outputs are classes");
    assert_has(
        &assert_sets_five_with("--layer bare", &[&bare]),
        "each of its 10 outputs",
    );
}

#[test]
fn a_sigmoid_loss_changes_with_its_targets() {
    let tagger = |count| {
        [
            input("tags", &format!("1, {count}")),
            dense("fc", "data", count),
            layer("SigmoidCrossEntropyLoss", "fc tags loss", ""),
        ]
        .concat()
    };
    let deploy = dense("fc", "data", "<8|5>") + &layer("Sigmoid", "fc prob", "");
    assert_has(
        &assert_sets_five(&[&tagger("<8|5>"), &deploy]),
        "must now have 5 values",
    );
    assert_refused_alone("", &tagger("1"), "a single yes/no score");
    assert_sets_five_with(
        "--layer fc",
        &[&tagger("<1|5>").replace("SigmoidCrossEntropy", "Euclidean")],
    );
}

#[test]
fn an_autoencoder_has_no_classes() {
    let marked = [
        layer("Flatten", "data flat", ""),
        dense("out", "data", "192"),
        layer("SigmoidCrossEntropyLoss", "out flat loss", ""),
    ];
    assert_refused_alone("", &marked.concat(), "which outputs are classes");
}

#[test]
fn the_other_losses_on_labels_show_classes() {
    let head = dense("fc", "data", "<10|5>");
    assert_sets_five(&[&(head.clone() + &layer("HingeLoss", "fc label loss", ""))]);
    let gain = layer(
        "InfogainLoss",
        "fc label loss",
        "infogain_loss_param { source: 'gain.binaryproto' }",
    );
    assert_has(&assert_sets_five(&[&(head + &gain)]), "gain.binaryproto");
}

#[test]
fn layers_of_other_stages_change_too() {
    let staged = [
        dense("fc", "data", "<10|5>"),
        layer(
            "SoftmaxWithLoss",
            "fc label loss",
            "exclude { stage: 'deploy' }",
        ),
        layer("Softmax", "fc prob", "include { stage: 'deploy' }"),
        layer(
            "Reshape",
            "prob row",
            "reshape_param { shape { dim: <10|5> } } include { stage: 'deploy' }",
        ),
        layer(
            "Accuracy",
            "fc label top",
            "accuracy_param { top_k: <7|5> } include { min_level: 2 }",
        ),
    ];
    assert_sets_five(&[&staged.concat()]);
}

#[test]
fn a_top_k_above_the_count_is_lowered() {
    let ranked = [
        CLASSIFIER.to_owned(),
        layer(
            "Accuracy",
            "fc label top7",
            "accuracy_param { top_k: <7|5> }",
        ),
        layer("Accuracy", "fc label top2", "accuracy_param { top_k: 2 }"),
        layer("ArgMax", "fc best", "argmax_param { top_k: <10|5> }"),
    ];
    assert_has(
        &assert_sets_five(&[&ranked.concat()]),
        "lowered from 7 to 5",
    );
}

#[test]
fn values_that_are_tied_to_the_count_are_mentioned() {
    let said = |settings: &str, rest: &str| {
        let loss = layer(
            "SoftmaxWithLoss",
            "fc label loss",
            &format!("loss_param {{ {settings} }}"),
        );
        assert_sets_five(&[&[dense("fc", "data", "<3|5>"), loss, rest.to_owned()].concat()])
    };
    assert_has(
        &said("ignore_label: 3", ""),
        "ignore_label: 3. That label was outside the old classes, but is now a real class",
    );
    assert_has(&said("ignore_label: 2", ""), "That was the last class");
    for unaffected in [
        "ignore_label: 255",
        "ignore_label: -1",
        "ignore_label: 0",
        "ignore_label: 5",
    ] {
        assert!(!said(unaffected, "").contains("still has"), "{unaffected}");
    }
    assert_has(
        &said("class_weighting: [1, 2, 3]", ""),
        "3 values of class_weighting",
    );
    let centres = layer(
        "CenterLoss",
        "data label centres",
        "center_loss_param { num_output: 3 }",
    );
    assert_has(&said("", &centres), "still has num_output: 3");
    let script = layer(
        "Python",
        "fc label seen",
        "python_param { module: 'm' layer: 'L' param_str: 'n=3' }",
    );
    assert_has(&said("", &script), "still has 3 in its param_str");
    assert_has(
        &said("", &dense("extra", "data", "3")),
        "also has 3 outputs",
    );
}

#[test]
fn nets_that_are_left_behind_are_mentioned() {
    let training = side(CLASSIFIER, 0);
    let folder = net(&training)
        .with(
            "solver.prototxt",
            "train_net: 'net.prototxt' test_net: 'far/val.prototxt'",
        )
        .with("far/val.prototxt", &training)
        .with("beside.prototxt", &training)
        .with("unrelated.prototxt", side(&dense("other", "data", "10"), 0));
    let said = folder.run("set-classes 5 net.prototxt --diff").stderr;
    assert_has(&said, "val.prototxt belongs to the same model");
    assert_has(&said, "also in beside.prototxt.");
    assert!(!said.contains("unrelated"), "{said}");
    assert!(
        !folder
            .run("set-classes 5 net.prototxt beside.prototxt far")
            .stderr
            .contains("Run the command")
    );
}

fn solver_of(nets: &str) -> String {
    format!("{nets} base_lr: 0.1 lr_policy: 'fixed'")
}

#[test]
fn a_solver_changes_the_nets_of_its_model() {
    let deploy = "layer { name: 'in' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 8, 8] } } }\n"
        .to_owned()
        + &dense("hidden", "data", "10")
        + &dense("fc", "hidden", "10")
        + &layer("Softmax", "fc prob", "");
    let solver = solver_of(
        "train_net: 'train.prototxt' test_net: 'far/val.prototxt' test_iter: 1 test_interval: 1",
    );
    let before = side(CLASSIFIER, 0);
    let folder = Folder::new()
        .with("solver.prototxt", &solver)
        .with("train.prototxt", &before)
        .with("far/val.prototxt", &before)
        .with("deploy.prototxt", &deploy)
        .with("other/train.prototxt", &before);
    let outcome = folder.run("set-classes 5 solver.prototxt");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_has(&outcome.stderr, "set 5 classes in 3 files");
    assert_eq!(folder.read("train.prototxt"), side(CLASSIFIER, 1));
    assert_eq!(folder.read("far/val.prototxt"), side(CLASSIFIER, 1));
    assert_has(&folder.read("deploy.prototxt"), "fc_5classes");
    assert_eq!(folder.read("other/train.prototxt"), before);
    assert_eq!(folder.read("solver.prototxt"), solver);
}

#[test]
fn a_solvers_net_outside_the_repository_changes_only_if_it_is_named() {
    let before = side(CLASSIFIER, 0);
    let folder = net(&before).with("project/.git/HEAD", "").with(
        "project/solver.prototxt",
        solver_of("net: '../net.prototxt'"),
    );
    let outcome = folder.run_in("project", "set-classes 5 solver.prototxt");
    assert_eq!(outcome.status, 2, "{}", outcome.stderr);
    assert_has(&outcome.stderr, "outside this repository");
    assert_eq!(folder.read("net.prototxt"), before);
    let outcome = folder.run_in("project", "set-classes 5 solver.prototxt ../net.prototxt");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(folder.read("net.prototxt"), side(CLASSIFIER, 1));
}

#[test]
fn a_solver_with_a_missing_net_changes_only_named_nets() {
    let before = side(CLASSIFIER, 0);
    let solver = solver_of(
        "train_net: 'net.prototxt' test_net: 'gone.prototxt' test_iter: 1 test_interval: 1",
    );
    let folder = net(&before).with("solver.prototxt", solver);
    let outcome = folder.run("set-classes 5 solver.prototxt");
    assert_eq!(outcome.status, 2, "{}", outcome.stderr);
    assert_has(
        &outcome.stderr,
        "\"gone.prototxt\", but it was not found. Give the paths",
    );
    assert_eq!(folder.read("net.prototxt"), before);
    folder.run("set-classes 5 solver.prototxt net.prototxt");
    assert_eq!(folder.read("net.prototxt"), side(CLASSIFIER, 1));
}

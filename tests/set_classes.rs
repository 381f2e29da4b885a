//! `set-classes` on small nets of each family. `<A|B>` in a net is A before the change and B after it.

mod support;

use support::{Folder, assert_has, net};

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
    let folder = Folder::new();
    for (at, marked) in nets.iter().enumerate() {
        folder.write(&format!("{at}.prototxt"), side(marked, 0));
    }
    let outcome = folder.run("set-classes 5 .");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    for (at, marked) in nets.iter().enumerate() {
        assert_eq!(folder.read(&format!("{at}.prototxt")), side(marked, 1));
    }
    assert_has(&folder.run("set-classes 5 .").stderr, "nothing to change");
    outcome.stderr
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

#[test]
fn an_ssd_changes_its_scores_and_not_its_offsets() {
    assert_sets_five(&["
layer { name: 'loc' type: 'Convolution' bottom: 'data' top: 'loc' convolution_param { num_output: 12 kernel_size: 1 } }
layer { name: 'locs' type: 'Flatten' bottom: 'loc' top: 'locs' }
layer { name: 'conf<|_5classes>' type: 'Convolution' bottom: 'data' top: 'conf' convolution_param { num_output: <12|15> kernel_size: 1 } }
layer { name: 'rows' type: 'Reshape' bottom: 'conf' top: 'rows' reshape_param { shape { dim: [0, -1, <4|5>] } } }
layer { name: 'prob' type: 'Softmax' bottom: 'rows' top: 'prob' softmax_param { axis: 2 } }
layer { name: 'flat' type: 'Flatten' bottom: 'prob' top: 'flat' }
layer { name: 'priors' type: 'PriorBox' bottom: 'data' bottom: 'data' top: 'priors' prior_box_param { min_size: 4 aspect_ratio: 2 } }
layer { name: 'out' type: 'DetectionOutput' bottom: 'locs' bottom: 'flat' bottom: 'priors' top: 'out' detection_output_param { num_classes: <4|5> } }"]);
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
}

#[test]
fn a_yolo_changes_its_grid_and_states_a_default_count() {
    let yolo = |setting: &str| {
        format!("
layer {{ name: 'grid<|_5classes>' type: 'Convolution' bottom: 'data' top: 'grid' convolution_param {{ num_output: <75|30> kernel_size: 1 }} }}
layer {{ name: 'loss' type: 'Yolov3' bottom: 'grid' bottom: 'label' top: 'loss' yolov3_param {{ {setting}num: 3 }} }}")
    };
    assert_sets_five(&[&yolo("num_class: <20|5> "), &yolo("<|num_class: 5 >")]);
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
    assert_refused(INPUT, "which outputs are classes");
    assert_refused(
        &classifier.replace("num_output:10", "num_output:3"),
        "which count is meant",
    );
    assert_refused(
        &classifier.replace("'aux_loss' type", "'fc_5classes' type"),
        "another layer's name",
    );
    let top_seven = "layer { name: 'top' type: 'Accuracy' bottom: 'fc' bottom: 'label' top: 'top' accuracy_param { top_k: 7 } }";
    assert_refused(&format!("{classifier}{top_seven}"), "new error");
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
    assert_eq!(support::files_under(&folder.path("")).len(), 2);
}

#[test]
fn alone_it_lints_a_folder_of_that_name() {
    assert_eq!(Folder::new().run("set-classes").status, 2);
    let folder = Folder::new().with("set-classes/net.prototxt", "layer {");
    assert_eq!(folder.run("set-classes").status, 1);
}

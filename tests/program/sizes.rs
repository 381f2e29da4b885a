//! Where an estimate of memory finds the sizes that a net leaves open.

use crate::support::{Folder, assert_has, net, root, text};
use serde_json::{Value, json};

const CONVOLUTION: &str = "layer { name: 'c' type: 'Convolution' bottom: 'data' top: 'c' convolution_param { num_output: 4 kernel_size: 3 } }\n";
const DENSE: &str = "layer { name: 'fc' type: 'InnerProduct' bottom: 'c' top: 'fc' inner_product_param { num_output: 10 } }\n";
const LOSS: &str =
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }\n";
const DATABASE: &str = "type: 'Data' data_param { source: 'db' batch_size: 8 }";
const HDF5: &str = "type: 'HDF5Data' hdf5_data_param { source: 'list' batch_size: 8 }";
const INPUT: &str = "input: 'data' input_shape { dim: 1 dim: 1 dim: 20 dim: 30 }\n";

fn feed(settings: &str) -> String {
    format!("layer {{ name: 'feed' top: 'data' top: 'label' {settings} }}\n")
}

fn classifier(settings: &str) -> String {
    feed(settings) + CONVOLUTION + DENSE + LOSS
}

fn python(param_str: &str) -> String {
    classifier(&format!(
        "type: 'Python' python_param {{ module: 'm' layer: 'Feed' param_str: \"{param_str}\" }}"
    ))
}

fn memory(folder: &Folder, arguments: &str) -> Value {
    folder
        .run(&format!("memory net.prototxt --format json {arguments}"))
        .json()
}

/// The assumptions behind a total, which there must be.
fn assumed(folder: &Folder, arguments: &str) -> String {
    let page = memory(folder, arguments);
    assert!(page["total_bytes"].is_u64(), "{page}");
    Vec::from_iter(page["assumptions"].as_array().unwrap().iter().map(text)).join("\n")
}

fn assert_lacks(folder: &Folder, flag: &str) {
    let page = memory(folder, "");
    assert!(page["total_bytes"].is_null());
    assert_eq!(page["missing"], json!([flag]));
}

#[test]
fn a_loss_settles_its_labels_at_any_batch() {
    let folder = net(classifier(HDF5));
    assert_has(
        &assumed(&folder, "--shape data=Nx3x9x9"),
        "\"label\" has the shape 8×1 (the shape that \"loss\" needs)",
    );
    assert_has(
        &assumed(&folder, "--shape data=Nx3x9x9 --batch-size 5"),
        "\"label\" has the shape 5×1",
    );
}

#[test]
fn losses_settle_targets_through_a_slice() {
    let losses = "layer { name: 'cut' type: 'Slice' bottom: 'label' top: 'class' top: 'point' slice_param { slice_point: 1 } }
        layer { name: 'a' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'class' top: 'a' }
        layer { name: 'b' type: 'EuclideanLoss' bottom: 'fc' bottom: 'point' top: 'b' }";
    let folder = net(feed(HDF5) + CONVOLUTION + DENSE + losses);
    assert_has(
        &assumed(&folder, "--shape data=Nx3x9x9"),
        "\"label\" has the shape 8×11",
    );
}

#[test]
fn param_str_gives_what_its_keys_plainly_say() {
    for (param_str, said) in [
        (
            "{'batch_size': 4, 'crop_size': (16, 24), 'new_size': 99}",
            "4×3×16×24 (taken from the layer's param_str, with the usual 3 channels",
        ),
        (
            "{batch_size: 4, height: 9, width: 7, channels: 1}",
            "4×1×9×7 (taken from the layer's param_str)",
        ),
    ] {
        assert_has(&assumed(&net(python(param_str)), ""), said);
    }
}

#[test]
fn no_size_is_invented_and_one_flag_settles_it() {
    let folder = net(python(
        "{'batch_size': 8, 'label_height': 64, 'seed': 224, 'crop_size': 0.5}",
    ));
    assert_lacks(&folder, "--shape data=Nx3xHxW");
    assert_has(&assumed(&folder, "--shape data=Nx3x12x12"), "8×3×12×12");
    assert_lacks(
        &net(python("{'crop_size': 12}")),
        "--shape data=BATCHx3x12x12",
    );
}

#[test]
fn a_forks_data_layer_gives_its_fields() {
    let clips = "type: 'ClipData' transform_param { crop_size: 12 } clip_param { batch_size: 2 new_height: 40 new_width: 50 new_length: 5 }";
    assert_has(
        &assumed(&net(classifier(clips)), ""),
        "2×15×12×12 (taken from the data layer's settings)",
    );
}

#[test]
fn a_test_layer_has_the_training_size() {
    let training = feed(&format!(
        "{DATABASE} include {{ phase: TRAIN }} transform_param {{ crop_size: 12 }}"
    ));
    let folder = net(training + &classifier(&format!("{HDF5} include {{ phase: TEST }}")));
    assert_has(
        &assumed(&folder, ""),
        "the test net's \"data\" has the shape 8×3×12×12 (as in training,",
    );
}

#[test]
fn every_input_of_a_deploy_net_counts() {
    let second = CONVOLUTION
        .replace("'c'", "'d'")
        .replace("'data'", "'depth'");
    let folder = net(classifier(&format!("top: 'depth' {HDF5}")) + &second).with(
        "deploy.prototxt",
        format!("{INPUT} input: 'depth' input_shape {{ dim: 1 dim: 2 dim: 5 dim: 6 }} {CONVOLUTION}{DENSE}{second}"),
    );
    let said = assumed(&folder, "");
    assert_has(
        &said,
        "\"data\" has the shape 8×1×20×30 (taken from deploy.prototxt)",
    );
    assert_has(
        &said,
        "\"depth\" has the shape 8×2×5×6 (taken from deploy.prototxt)",
    );
}

#[test]
fn a_deploy_net_serves_the_twins_of_its_training_net() {
    let loss =
        "layer { name: 'loss' type: 'EuclideanLoss' bottom: 'c' bottom: 'label' top: 'loss' }";
    let training = feed(HDF5) + CONVOLUTION + loss;
    let folder = net(&training)
        .with("a_train.prototxt", &training)
        .with("a_deploy.prototxt", INPUT.to_owned() + CONVOLUTION);
    assert_has(
        &assumed(&folder, ""),
        "8×1×20×30 (taken from a_deploy.prototxt)",
    );
}

#[test]
fn siblings_that_read_the_same_data_lend_a_size_on_which_they_agree() {
    let cropped = |side: u32| {
        classifier(&format!(
            "{DATABASE} transform_param {{ crop_size: {side} }}"
        ))
    };
    let folder =
        net(classifier(DATABASE)).with("other.prototxt", cropped(16).replace("'db'", "'other'"));
    assert_lacks(&folder, "--shape data=Nx3xHxW");
    folder.write("small.prototxt", cropped(12));
    assert_has(
        &assumed(&folder, ""),
        "8×3×12×12 (as in small.prototxt, which reads the same data)",
    );
    folder.write("large.prototxt", cropped(14));
    assert_lacks(&folder, "--shape data=Nx3xHxW");
}

#[test]
fn stored_weights_imply_a_square_size() {
    // The stored "fc" takes 16 values for each of 3 classes.
    let weights = std::fs::read(root().join("tests/stored/trained.caffemodel")).unwrap();
    let layers = classifier(DATABASE).replace("num_output: 10", "num_output: 3");
    let folder = net(&layers).with("w.caffemodel", weights);
    assert_lacks(&folder, "--shape data=Nx3xHxW");
    assert_has(
        &assumed(&folder, "--weights w.caffemodel"),
        "8×3×4×4 (the smallest square that fits the weights of \"fc\" in w.caffemodel",
    );
    folder.write(
        "net.prototxt",
        layers.replace("num_output: 4", "num_output: 2"),
    );
    assert!(memory(&folder, "--weights w.caffemodel")["total_bytes"].is_null());
}

#[test]
fn fast_rcnn_has_two_images_of_its_default_scale() {
    let regions = "layer { name: 'feed' type: 'Python' top: 'data' top: 'rois' top: 'label' python_param { module: 'roi_data_layer.layer' layer: 'RoIDataLayer' } }";
    let pooling = "layer { name: 'pool' type: 'ROIPooling' bottom: 'c' bottom: 'rois' top: 'pool' roi_pooling_param { pooled_h: 2 pooled_w: 2 } }";
    let folder = net([
        regions,
        CONVOLUTION,
        pooling,
        &DENSE.replace("'c'", "'pool'"),
        LOSS,
    ]
    .concat());
    assert_has(
        &assumed(&folder, ""),
        "2×3×600×1000 (taken from R-CNN's default",
    );
    assert_has(&folder.run("summary net.prototxt").stdout, "2×3×?×?");
}

#[test]
fn an_unknown_layer_withholds_the_total_unless_it_is_a_last_loss_or_works_in_place() {
    let sized = classifier(&format!("{DATABASE} transform_param {{ crop_size: 12 }}"));
    let noise = "layer { name: 'noise' type: 'Speckle' bottom: 'c' top: 'c' }\n".to_owned() + DENSE;
    let folder = net(sized
        .replace("SoftmaxWithLoss", "OddLoss")
        .replace(DENSE, &noise));
    assert_has(
        &assumed(&folder, ""),
        "\"OddLoss\" and \"Speckle\" allocate no internal buffers",
    );
    assert!(memory(&net(sized.replace("'Convolution'", "'Odd'")), "")["total_bytes"].is_null());
}

#[test]
fn an_assumed_size_raises_no_error() {
    let huge = net(python("{'batch_size': 64, 'crop_size': 1000}"));
    let found = huge.diagnostics("--select gpu-memory-budget --vram 1GiB");
    assert_eq!(found[0]["severity"], "warning");
    let too_small = net(python("{'batch_size': 64, 'crop_size': 1}"));
    let found = too_small.diagnostics("--vram 1GiB");
    assert!(found.iter().all(|one| one["severity"] != "error"));
}

#[test]
fn a_copy_of_the_region_sampler_with_more_tops_keeps_its_limit() {
    let layers = "layer { name: 'feed' type: 'Python' top: 'data' top: 'im_info' top: 'gt_boxes' top: 'more' python_param { module: 'roi_data_layer.layer' layer: 'RoIDataLayer' } }
        layer { name: 'pick' type: 'Python' bottom: 'gt_boxes' bottom: 'more' top: 'rois' top: 'labels' top: 'bbox_targets' top: 'bbox_inside_weights' top: 'bbox_outside_weights' top: 'label' python_param { module: 'm' layer: 'Pick' } }
        layer { name: 'pool' type: 'ROIPooling' bottom: 'data' bottom: 'rois' top: 'c' roi_pooling_param { pooled_h: 2 pooled_w: 2 } }";
    let said = assumed(&net([layers, DENSE, LOSS].concat()), "");
    assert_has(&said, "1×3×600×1000");
    assert_has(
        &said,
        "\"rois\" has the shape 128×5 (the shape that \"pool\" needs)",
    );
}

#[test]
fn a_kernel_of_three_axes_shows_a_descendant_of_the_guessed_fork() {
    let folder = net("mem_param { optimize_train: true }
        layer { name: 'feed' type: 'VideoData' top: 'frames' top: 'label' transform_param { crop_size: 8 fix_crop: true } video_data_param { source: 'list' batch_size: 2 new_length: 4 num_segments: 1 modality: RGB } }
        layer { name: 'clip' type: 'Reshape' bottom: 'frames' top: 'data' reshape_param { shape { dim: [2, 3, 4, 8, 8] } } }
        layer { name: 'c' type: 'Convolution' bottom: 'data' top: 'c' convolution_param { num_output: 4 kernel_size: [3, 3, 3] } }");
    assert_has(&folder.run("summary net.prototxt").stdout, "2×4×2×6×6");
    assert_eq!(
        folder.findings("--select shape-mismatch,engine-mismatch"),
        [""; 0]
    );
}

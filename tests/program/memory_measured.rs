//! Agreement with readings of BVLC Caffe on an H100 with CUDA 13.0 and cuDNN 9.19, and the safety margin.

use crate::support::{Folder, assert_has, net, text};
use serde_json::Value;

const H100: &str = "--gpu h100 --cuda 13.0 --engine cudnn";
const MIB: u64 = 1 << 20;

/// A training net of 3×3 convolutions.
fn stack(input: &str, width: u32, depth: usize) -> Folder {
    let mut layers = format!(
        "layer {{ name: 'data' type: 'Input' top: 'c0' input_param {{ shape {{ dim: [{input}] }} }} }}\n"
    );
    for layer in 1..=depth {
        layers += &format!(
            "layer {{ name: 'c{layer}' type: 'Convolution' bottom: 'c{}' top: 'c{layer}'
                      convolution_param {{ num_output: {width} kernel_size: 3 pad: 1 weight_filler {{ type: 'xavier' }} }} }}\n",
            layer - 1
        );
    }
    net(layers
        + &format!(
            "layer {{ name: 'loss' type: 'Reduction' bottom: 'c{depth}' top: 'loss' loss_weight: 1 }}"
        ))
}

fn page(folder: &Folder, flags: &str) -> Value {
    folder
        .run(&format!("memory net.prototxt --format json {flags}"))
        .json()
}

fn mebibytes(bytes: &Value) -> u64 {
    bytes.as_u64().unwrap() / MIB
}

#[test]
fn totals_are_within_three_percent_of_the_readings_and_the_margin_covers_them() {
    for (folder, reading) in [
        (stack("16, 3, 32, 32", 16, 2), 660),
        (stack("1, 1, 256, 256", 64, 20), 1812),
    ] {
        let page = page(&folder, H100);
        let total = mebibytes(&page["total_bytes"]);
        assert!(
            total.abs_diff(reading) * 100 <= reading * 3,
            "{total} for {reading}"
        );
        assert!(total + mebibytes(&page["margin_bytes"]) >= reading);
    }
}

#[test]
fn the_parts_are_those_that_were_measured() {
    let folder = net(
        "layer { name: 'data' type: 'ImageData' top: 'data' top: 'label'
                 image_data_param { source: 'list' batch_size: 1 new_height: 8 new_width: 8 } }
         layer { name: 'relu' type: 'ReLU' bottom: 'data' top: 'data' }",
    );
    let part = |flags: &str, name: &str| mebibytes(&page(&folder, flags)["overhead_by_part"][name]);
    assert_eq!(part(H100, "context"), 518 + 4);
    // The prefetch thread has a handle of its own.
    assert_eq!(part(H100, "cublas_handles"), 2 * 64);
    assert_eq!(part(H100, "cudnn_handles"), 9);
    // Before CUDA 12.2, the libraries load all of their kernels at once.
    assert_eq!(part("--gpu h100 --cuda 12.1", "context"), 518 + 424 + 240);
    assert_eq!(
        part("--gpu h100 --cuda 12.1 --engine caffe", "context"),
        518 + 424
    );
}

#[test]
fn a_build_without_the_workspace_limit_gets_a_bound() {
    // A net of this form took 5,216 MiB with OpenPose's choice of algorithms.
    let folder = stack("1, 1, 256, 256", 64, 20);
    let flags = format!("{H100} --mode inference");
    let bound = mebibytes(&page(&folder, &flags)["unlimited_workspace_total_bytes"]);
    assert!((5216..5500).contains(&bound), "{bound}");
    assert_has(
        &folder.run(&format!("memory net.prototxt {flags}")).stdout,
        "8 MiB limit",
    );
    for without in ["--gpu gtx1080", "--gpu h100 --engine caffe"] {
        assert!(page(&folder, without)["unlimited_workspace_total_bytes"].is_null());
    }
}

#[test]
fn inside_the_margin_a_run_only_may_fit() {
    let folder = stack("64, 3, 64, 64", 64, 4);
    let whole = page(&folder, H100);
    let [total, margin] = ["total_bytes", "margin_bytes"].map(|field| mebibytes(&whole[field]));
    let with = |spare: u64| format!("{H100} --vram {}MiB", total + spare);
    assert_eq!(page(&folder, &with(margin + 2))["verdict"], "fits");
    assert_eq!(folder.findings(&with(margin + 2)), [""; 0]);

    let tight = page(&folder, &with(11));
    assert_eq!(tight["verdict"], "may-fit");
    assert_eq!(mebibytes(&tight["spare_bytes"]), 10);
    assert!(tight["max_batch_size"].as_u64() < Some(64));
    assert_eq!(folder.findings(&with(11)), ["warning gpu-memory-budget"]);
    assert_has(
        text(&folder.diagnostics(&with(11))[0]["message"]),
        "1,300 MiB; the real need can be as high as ",
    );
}

#[test]
fn guessed_figures_get_a_wider_margin() {
    let folder = stack("16, 3, 32, 32", 16, 2);
    let share = |flags: &str| {
        let page = page(&folder, flags);
        100 * mebibytes(&page["margin_bytes"]) / mebibytes(&page["overhead_bytes"])
    };
    assert!(share(H100) < 5);
    assert!(share("--gpu h100 --cuda 11.8") > 25);
    assert!(share("--gpu gtx980") > share("--gpu gtx1080"));
}

#[test]
fn no_batch_below_the_largest_runs_out_of_memory() {
    // Each image adds 0.5 MiB to a blob. Up to batch 15 a workspace holds a copy of it, and from 16 on it cannot.
    let folder = stack("1, 32, 64, 64", 32, 12);
    let at =
        |batch: u64, flags: &str| page(&folder, &format!("{H100} --batch-size {batch} {flags}"));
    let need = |batch| {
        let page = at(batch, "");
        mebibytes(&page["total_bytes"]) + mebibytes(&page["margin_bytes"])
    };
    assert!(need(15) > need(16) + 100);
    let card = format!("--vram {}MiB", need(16) + 50);
    let largest = at(64, &card)["max_batch_size"].as_u64().unwrap();
    assert!(largest < 15, "{largest}");
    assert!((1..=largest).all(|batch| at(batch, &card)["verdict"] == "fits"));
    // A batch that fits as it is stays a valid answer.
    assert!(at(16, &card)["max_batch_size"].as_u64() >= Some(16));
}

#[test]
fn a_blob_of_more_than_2_to_the_30_values_crashes_and_caps_the_batch() {
    // This net trained at batch 1024 and crashed at 1025, with and without cuDNN.
    let folder = net(
        "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1025, 3, 128, 128] } } }
         layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv'
                 convolution_param { num_output: 64 kernel_size: 3 pad: 1 weight_filler { type: 'xavier' } } }
         layer { name: 'relu' type: 'ReLU' bottom: 'conv' top: 'conv' }
         layer { name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param { kernel_size: 16 stride: 16 } }
         layer { name: 'loss' type: 'Reduction' bottom: 'pool' top: 'loss' loss_weight: 1 }",
    );
    for (engine, layer) in [("cudnn", "pool"), ("caffe", "relu")] {
        let flags = format!("--gpu h100 --engine {engine}");
        assert_eq!(folder.findings(&flags), ["error blob-too-large-for-gpu"]);
        let found = &folder.diagnostics(&flags)[0];
        assert_eq!(found["layer"], layer);
        assert_has(text(&found["help"]), "to 1024 or less");
        assert_eq!(page(&folder, &flags)["max_batch_size"], 1024);
        assert_eq!(
            folder.findings(&format!("{flags} --batch-size 1024")),
            [""; 0]
        );
    }
    assert_eq!(folder.findings(""), ["warning blob-too-large-for-gpu"]);
    assert_has(
        &folder.run("memory net.prototxt").stdout,
        "more than 2^30 values",
    );
    // The forward passes of cuDNN's ReLU and of max pooling ran above that size.
    assert_eq!(folder.findings(&format!("{H100} --phase test")), [""; 0]);
    folder.write(
        "solver.prototxt",
        "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 9 solver_mode: CPU",
    );
    assert_eq!(folder.findings("--select memory"), [""; 0]);
}

//! The budget's verdict, its advice, and `--vram auto`.

use crate::support::{Folder, assert_has, sample, text};
use proptest::prelude::*;
use serde_json::Value;

const MIB: u64 = 1 << 20;

fn wide_net() -> Folder {
    crate::support::net(sample("faulty/batch_too_large.prototxt"))
}

fn memory(folder: &Folder, arguments: &str) -> Value {
    folder
        .run(&format!("memory --format json {arguments}"))
        .json()
}

fn bytes(folder: &Folder, arguments: &str, field: &str) -> u64 {
    memory(folder, arguments)[field].as_u64().unwrap()
}

/// The severity, and the message with its help.
fn verdict(folder: &Folder, arguments: &str) -> (String, String) {
    let found = folder.diagnostics(&format!("--select gpu-memory-budget {arguments}"));
    assert_eq!(found.len(), 1, "{found:?}");
    (
        text(&found[0]["severity"]).to_owned(),
        format!("{} {}", text(&found[0]["message"]), text(&found[0]["help"])),
    )
}

fn solver(settings: &str) -> String {
    format!(
        "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10 weight_decay: 0.001 {settings}"
    )
}

#[test]
fn only_certain_buffers_make_an_error() {
    let folder = wide_net().with("solver.prototxt", solver(""));
    let untested = bytes(&folder, "solver.prototxt", "buffers_bytes") / MIB;
    assert_eq!(
        verdict(&folder, &format!("net.prototxt --vram {untested}MiB")).0,
        "error"
    );
    assert_eq!(
        verdict(&folder, &format!("net.prototxt --vram {}MiB", untested + 1)).0,
        "warning"
    );
    assert_eq!(
        verdict(
            &folder,
            &format!("net.prototxt --vram {}MiB --reserved 1MiB", untested + 1)
        )
        .0,
        "error"
    );
    assert_eq!(folder.findings("net.prototxt --vram 24GiB"), [""; 0]);
    assert_eq!(folder.findings("net.prototxt"), [""; 0]);
}

#[test]
fn the_finding_says_when_the_run_dies() {
    let (_, said) = verdict(&wide_net(), "net.prototxt --vram 6GiB");
    assert_has(
        &said,
        "complete its first test, and then run out of memory in its first backward pass",
    );
    assert_has(
        &said,
        "Lower the training batch size from 128 to 64, and multiply iter_size (default 1) by 2",
    );
    assert_has(
        &verdict(&wide_net(), "net.prototxt --vram 200MiB").1,
        "Even batch size 1 does not fit",
    );
}

#[test]
fn a_large_test_batch_is_the_one_to_change() {
    let net = sample("faulty/batch_too_large.prototxt")
        .replace("batch_size: 8", "batch_size: 400")
        .replace("batch_size: 128", "batch_size: 2");
    let folder = crate::support::net(&net);
    let found = folder.diagnostics("--vram 2GiB");
    assert_has(
        net.lines()
            .nth(found[0]["line"].as_u64().unwrap() as usize - 1)
            .unwrap(),
        "batch_size: 400",
    );
    assert_has(text(&found[0]["message"]), "in its first test");
}

#[test]
fn a_card_that_others_hold_is_said_to_be_taken() {
    assert_has(
        &verdict(&wide_net(), "--vram 1993MiB --reserved 1513MiB").1,
        "but other processes hold 1,513 MiB of the card's 1,993 MiB",
    );
}

#[test]
fn solvers_keep_copies_of_the_weights() {
    let copies = |settings| {
        let by_kind = &memory(
            &wide_net().with("solver.prototxt", solver(settings)),
            "solver.prototxt",
        )["by_kind"];
        by_kind["solver"].as_u64().unwrap() / by_kind["weights"].as_u64().unwrap()
    };
    assert_eq!(
        ["iter_size: 8", "type: 'Adam'", "regularization_type: 'L1'"].map(copies),
        [1, 2, 2]
    );
}

#[test]
fn unknown_sizes_give_a_lower_bound() {
    let folder = crate::support::net(
        sample("faulty/batch_too_large.prototxt").replace("crop_size: 224", ""),
    );
    let page = memory(&folder, "net.prototxt --vram 8GiB");
    assert!(
        page["buffers_bytes"].is_null()
            && page["max_batch_size"].is_null()
            && page["lower_bound_bytes"].as_u64().unwrap() > 0
    );
    let said = folder.not_checked("--select gpu-memory-budget --vram 8GiB");
    assert_has(&said, "The run needs at least");
    assert_has(&said, "--shape data=Nx3xHxW");
    assert_eq!(
        bytes(
            &folder,
            "net.prototxt --shape data=Nx3x224x224",
            "total_bytes"
        ),
        bytes(&wide_net(), "net.prototxt", "total_bytes")
    );
}

#[test]
fn assumed_channels_are_listed_and_make_no_error() {
    let net = "layer { name: 'data' type: 'Data' top: 'data' data_param { batch_size: 256 } transform_param { crop_size: 512 } }";
    let folder = crate::support::net(net);
    assert_has(
        &memory(&folder, "net.prototxt")["assumptions"].to_string(),
        "has 3 channels",
    );
    assert_eq!(verdict(&folder, "--vram 2GiB").0, "warning");
}

fn reshaped(dims: &str) -> Folder {
    crate::support::net(format!(
        "layer {{ name: 'data' type: 'Input' top: 'data' input_param {{ shape {{ dim: [96, 1000000] }} }} }}
         layer {{ name: 'r' type: 'Reshape' bottom: 'data' top: 'r' reshape_param {{ shape {{ dim: [{dims}] }} }} }}
         layer {{ name: 'fc' type: 'InnerProduct' bottom: 'r' top: 'fc' inner_product_param {{ num_output: 1 }} }}"
    ))
}

#[test]
fn a_recommended_batch_never_breaks_a_reshape() {
    let largest = bytes(
        &reshaped("-1, 3, 1000000"),
        "net.prototxt --vram 500MiB --gpu gtx1080",
        "max_batch_size",
    );
    assert!(largest > 0 && largest.is_multiple_of(3), "{largest}");
    for dims in ["96, 1000000", "96, -1"] {
        assert_has(
            &verdict(&reshaped(dims), "--vram 500MiB --gpu gtx1080").1,
            "Reshape layers whose dimensions depend on the batch size",
        );
    }
}

#[test]
fn savings_are_what_the_edit_saves() {
    let in_place = sample("faulty/batch_too_large.prototxt");
    let apart = in_place
        .replacen(
            "bottom: \"conv1\"\n  top: \"conv1\"",
            "bottom: \"conv1\"\n  top: \"r\"",
            1,
        )
        .replace(
            "bottom: \"conv1\"\n  top: \"pool1\"",
            "bottom: \"r\"\n  top: \"pool1\"",
        );
    let page = memory(&crate::support::net(&apart), "net.prototxt");
    let saving = page["savings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|saving| text(&saving["change"]).contains("relu1"))
        .unwrap();
    assert_eq!(
        saving["bytes"].as_u64().unwrap(),
        page["buffers_bytes"].as_u64().unwrap()
            - bytes(&wide_net(), "net.prototxt", "buffers_bytes")
    );
}

#[test]
fn a_named_card_gives_its_size_and_overhead() {
    let folder = wide_net();
    let page = |flags: &str| memory(&folder, &format!("net.prototxt {flags}"));
    let overhead = |flags: &str| page(flags)["overhead_bytes"].as_u64().unwrap();
    assert_eq!(
        page("--gpu GeForce-GTX-1080-Ti")["budget_bytes"],
        11178 * MIB
    );
    assert_eq!(page("--gpu v100 --vram 8G")["budget_bytes"], 8192 * MIB);
    assert!(overhead("--gpu v100") > overhead("--gpu gtx1080"));
    assert!(overhead("--gpu v100 --cuda 11.2") > overhead("--gpu v100"));
    assert_eq!(
        page("")["current_toolkit_total_bytes"],
        page("--gpu rtx3090")["total_bytes"]
    );
    assert_has(
        &folder.run("check --gpu gxt1080").stderr,
        "unknown GPU \"gxt1080\". Did you mean \"gtx1080\"?",
    );
}

#[test]
fn a_decimal_size_makes_no_error_where_the_binary_one_would_do() {
    let folder = wide_net().with("solver.prototxt", solver(""));
    let buffers = bytes(&folder, "solver.prototxt", "buffers_bytes") as f64;
    let (severity, said) = verdict(
        &folder,
        &format!("solver.prototxt --vram {:.2}GB", buffers / 1.05e9),
    );
    assert_eq!(severity, "warning");
    assert_has(&said, "A card that is sold as");
}

#[test]
fn a_test_that_never_runs_takes_no_room_for_its_blobs() {
    let buffers = |interval: u32| {
        let settings = format!("test_iter: 1 test_initialization: false test_interval: {interval}");
        bytes(
            &wide_net().with("solver.prototxt", solver(&settings)),
            "solver.prototxt",
            "buffers_bytes",
        )
    };
    assert!(buffers(11) < buffers(10));
}

#[test]
fn the_fix_writes_both_batches_and_the_solvers_steps() {
    let net = sample("faulty/batch_too_large.prototxt").replace("batch_size: 8", "batch_size: 400");
    let settings = solver("test_iter: 1 test_interval: 5 iter_size: 2");
    let folder = crate::support::net(&net).with("solver.prototxt", &settings);
    assert_has(
        &verdict(&folder, "solver.prototxt --vram 2GiB").1,
        "2. Lower the test batch size from 400",
    );

    let fix = "check --select gpu-memory-budget --vram 2GiB --fix --unsafe-fixes";
    folder.run(&format!("{fix} net.prototxt"));
    assert_eq!(
        folder.findings("--select gpu-memory-budget --vram 2GiB"),
        [""; 0]
    );
    let batch = bytes(&folder, "solver.prototxt", "batch_size");
    assert_has(
        &folder.read("solver.prototxt"),
        &format!("iter_size: {}", 256 / batch),
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_recommended_batch_fits_and_the_next_does_not(card in 1900..9000_u64, crop in 64..224_u32, width in 8..64_u32, engine in "caffe|cudnn") {
        let net = sample("faulty/batch_too_large.prototxt").replace("224", &crop.to_string()).replace("num_output: 64", &format!("num_output: {width}"));
        let (folder, flags) = (crate::support::net(net), format!("net.prototxt --vram {card}MiB --engine {engine}"));
        let largest = bytes(&folder, &flags, "max_batch_size");
        let fits = |batch: u64| memory(&folder, &format!("{flags} --batch-size {batch}"))["verdict"] == "fits";
        prop_assert!(fits(largest) && !fits(largest + 1));
    }
}

#[cfg(unix)]
mod live {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::support::Outcome;

    const TWO_CARDS: &str = "case $1 in
        --query-gpu*) echo 'GPU-aaa, GeForce GTX 960, 1993, 480'; echo 'GPU-bbb, NVIDIA GeForce RTX 3090, 24576, 24268';;
        *) echo 'GPU-aaa, 4242, python, 1500';;
        esac";

    fn with_nvidia_smi(
        script: Option<&str>,
        solver_settings: &str,
        visible: Option<&str>,
    ) -> Outcome {
        let folder = wide_net().with("solver.prototxt", solver(solver_settings));
        if let Some(script) = script {
            folder.write("bin/nvidia-smi", format!("#!/bin/sh\n{script}\n"));
            std::fs::set_permissions(
                folder.path("bin/nvidia-smi"),
                std::fs::Permissions::from_mode(0o755),
            )
            .unwrap();
        }
        let mut command =
            folder.command("solver.prototxt --vram auto --batch-size 16 --format json");
        Outcome::of(
            command
                .env("PATH", folder.path("bin"))
                .env_remove("CUDA_DEVICE_ORDER")
                .envs(visible.map(|list| ("CUDA_VISIBLE_DEVICES", list))),
        )
    }

    #[test]
    fn a_live_reading_names_the_holders_and_is_only_a_warning() {
        let outcome = with_nvidia_smi(Some(TWO_CARDS), "device_id: 1", None);
        assert_eq!(outcome.status, 0);
        assert_has(&outcome.stdout, "other processes hold");
        assert_has(&outcome.stdout, "python (pid 4242, 1,500 MiB)");
    }

    #[test]
    fn an_unlisted_card_has_the_overhead_of_its_generation() {
        let newer_driver = "case $1 in
            *compute_cap) echo 'GPU-a, 8.9';;
            --query-gpu*) echo 'GPU-a, Graphics Device, 1000, 1000';;
            esac";
        let older_driver = "case $1 in
            *compute_cap) echo 'Field \"compute_cap\" is not a valid field to query.';;
            --query-gpu*) echo 'GPU-a, Quadro RTX 4000, 1000, 1000';;
            esac";
        for (script, said) in [
            (newer_driver, "(unlisted Ada card with CUDA 11.8)"),
            (older_driver, "(unlisted Turing card with CUDA 10.1)"),
        ] {
            assert_has(&with_nvidia_smi(Some(script), "", None).stdout, said);
        }
    }

    #[test]
    fn the_device_counts_among_the_visible_cards() {
        let is_short = |settings, visible| {
            with_nvidia_smi(Some(TWO_CARDS), settings, visible)
                .stdout
                .contains("gpu-memory-budget")
        };
        assert!(!is_short("", None), "the faster card is device 0");
        assert!(!is_short("", Some("GPU-bbb")));
        assert!(is_short("", Some("1,0")));
        assert_has(
            &with_nvidia_smi(Some(TWO_CARDS), "device_id: 1", Some("1")).stderr,
            "no device 1",
        );
    }

    #[test]
    fn what_a_healthy_driver_does_not_tell_is_no_reason_to_reboot() {
        let unclear =
            "echo 'GPU-a, Quadro K620, 2000, 2000'; echo 'GPU-b, Tesla K80, 11439, 11439'";
        let cases = [
            (
                "echo 'GPU-a, NVIDIA A100, [Insufficient Permissions], [N/A]'",
                None,
                "the card's size",
            ),
            (
                "echo 'GPU-a, NVIDIA A100, 40536, [N/A]'",
                None,
                "free memory",
            ),
            (TWO_CARDS, Some("MIG-1234"), "MIG instance"),
            (unclear, None, "CUDA_DEVICE_ORDER"),
        ];
        for (script, visible, said) in cases {
            let outcome = with_nvidia_smi(Some(script), "", visible);
            assert_has(&outcome.stderr, said);
            assert!(!outcome.stderr.contains("reboot"));
        }
    }

    #[test]
    fn a_missing_sick_or_hanging_tool_is_explained() {
        let cases = [
            (None, "not on the PATH"),
            (Some("echo 'GPU-aaa, Tesla K80, ERR!, ERR!'"), "reboot"),
            (Some("exec /bin/sleep 60"), "no answer"),
        ];
        for (script, said) in cases {
            let outcome = with_nvidia_smi(script, "", None);
            assert_eq!(outcome.status, 2);
            assert_has(&outcome.stderr, said);
            assert_has(&outcome.stderr, "--vram 8GiB");
        }
    }
}

const PROPOSALS: &str = "
    layer { name: 'in' type: 'Input' top: 'map' top: 'scores' top: 'shifts' top: 'info'
            input_param { shape { dim: [1, 8, 6, 6] } shape { dim: [1, 18, 6, 6] }
                          shape { dim: [1, 36, 6, 6] } shape { dim: [1, 3] } } }
    layer { name: 'propose' type: 'Python' bottom: 'scores' bottom: 'shifts' bottom: 'info' top: 'rois'
            python_param { module: 'rpn.proposal_layer' layer: 'ProposalLayer' } }
    layer { name: 'pool' type: 'ROIPooling' bottom: 'map' bottom: 'rois' top: 'pool'
            roi_pooling_param { pooled_h: 2 pooled_w: 2 } }";

#[test]
fn regions_are_counted_at_their_limit_unless_the_user_gives_a_count() {
    let folder = crate::support::net(PROPOSALS);
    // The map, and for each region its five values, its pooled map and the places of the maxima.
    let expected = |regions: u64| 4 * (8 * 6 * 6 + regions * (5 + 2 * 8 * 2 * 2));
    let assumed = memory(&folder, "net.prototxt");
    assert_eq!(assumed["buffers_bytes"], expected(300));
    assert_has(&assumed["assumptions"].to_string(), "has 300 rows");

    let given = memory(&folder, "net.prototxt --shape rois=50x5");
    assert_eq!(given["buffers_bytes"], expected(50));
    assert!(!given["assumptions"].to_string().contains("rows"));

    let summary = folder.run("summary net.prototxt --format json").json();
    assert_eq!(summary["layers"][2]["tops"][0]["shape"][0], Value::Null);
}

#[test]
fn detections_are_an_assumption_only_where_the_gpu_reads_them() {
    let detector = "
        layer { name: 'in' type: 'Input' top: 'loc' top: 'conf' top: 'priors'
                input_param { shape { dim: [2, 40] } shape { dim: [2, 30] } shape { dim: [1, 2, 40] } } }
        layer { name: 'out' type: 'DetectionOutput' bottom: 'loc' bottom: 'conf' bottom: 'priors' top: 'out'
                detection_output_param { num_classes: 3 keep_top_k: 7 } }";
    let reader = "layer { name: 'abs' type: 'AbsVal' bottom: 'out' top: 'abs' }";
    let assumptions =
        |net: String| memory(&crate::support::net(net), "net.prototxt")["assumptions"].to_string();
    assert!(!assumptions(detector.to_owned()).contains("rows"));
    assert_has(
        &assumptions(format!("{detector} {reader}")),
        "14 rows (keep_top_k)",
    );
}

#[test]
fn a_field_that_may_add_weights_leaves_a_lower_bound() {
    let folder = crate::support::net(
        "layer { name: 'in' type: 'Input' top: 'x' input_param { shape { dim: [2, 3, 4, 4] } } }
         layer { name: 'bn' type: 'BatchNorm' bottom: 'x' top: 'y' batch_norm_param { renormalise: true } }",
    );
    let page = memory(&folder, "net.prototxt");
    assert_eq!(page["buffers_bytes"], Value::Null);
    assert!(page["lower_bound_bytes"].as_u64() > Some(0));
}

#[test]
fn every_blob_of_a_layer_with_hundreds_is_counted() {
    let folder = crate::support::net(
        "layer { name: 'in' type: 'Input' top: 'in' input_param { shape { dim: [1, 16, 8, 8] } } }
         layer { name: 'dense' type: 'DenseBlock' bottom: 'in' top: 'dense'
                 denseblock_param { numTransition: 40 growthRate: 12 } }",
    );
    // Each step has 3x3 filters, and four values for each channel that it normalises. One counter serves all.
    let channels: u64 = (0..40).map(|step| 16 + 12 * step).sum();
    let values = channels * (12 * 9 + 4) + 1;
    assert_eq!(
        memory(&folder, "net.prototxt")["by_kind"]["weights"],
        4 * values
    );
}

//! Which card a total is for, and what is said where none is named.

use crate::support::{Folder, assert_has, net, sample, text};

const ASSUMED: &str = "(assumed: GTX 1080 with CUDA 8.0)";

fn input(mebibytes: u32) -> Folder {
    net(format!(
        "layer {{ name: 'data' type: 'Input' top: 'data' input_param {{ shape {{ dim: [{mebibytes}, 512, 512] }} }} }}
         layer {{ name: 'relu' type: 'ReLU' bottom: 'data' top: 'data' }}"
    ))
}

fn training() -> Folder {
    net(sample("faulty/batch_too_large.prototxt"))
}

#[test]
fn a_name_of_two_sizes_is_an_error_only_if_neither_fits() {
    let between = input(3000);
    assert_eq!(
        between.findings("--gpu gtx960"),
        ["warning gpu-memory-budget"]
    );
    assert_has(
        text(&between.diagnostics("--gpu gtx960")[0]["help"]),
        "(--gpu gtx960-4gb) holds the run",
    );
    assert_has(
        &between.run("memory net.prototxt --gpu gtx960").stdout,
        "the smaller is taken",
    );
    assert_eq!(between.findings("--gpu gtx960-4gb"), [""; 0]);
    for flags in ["--gpu gtx960-2gb", "--gpu gtx960 --vram 2GiB"] {
        assert_eq!(between.findings(flags), ["error gpu-memory-budget"]);
    }
    assert_eq!(
        input(5000).findings("--gpu gtx960"),
        ["error gpu-memory-budget"]
    );
}

#[test]
fn a_jetson_has_its_own_toolkit() {
    let page = input(1)
        .run("memory net.prototxt --gpu jetson-nano --format json")
        .json();
    assert_eq!(
        (text(&page["gpu"]), text(&page["cuda"])),
        ("Jetson Nano", "10.2")
    );
    assert_eq!(page["gpu_is_assumed"], false);
}

#[test]
fn a_verdict_that_depends_on_the_toolkit_is_a_warning_with_both_totals() {
    let folder = input(1500);
    let found = folder.diagnostics("--vram 2GiB");
    assert_eq!(found[0]["severity"], "warning");
    for platform in ["RTX 3090 with CUDA 11.1", "GTX 1080 with CUDA 8.0"] {
        assert_has(text(&found[0]["message"]), platform);
    }
    assert_has(
        &folder.run("memory net.prototxt --vram 2GiB").stdout,
        "the verdict depends on your card",
    );
    for settled in ["--gpu gtx1080", "--cuda 9.0"] {
        assert_eq!(folder.findings(&format!("--vram 2GiB {settled}")), [""; 0]);
    }
}

#[test]
fn every_total_names_its_card() {
    let folder = training();
    for command in ["check", "check --vram 2GiB --format concise"] {
        assert_has(&folder.run(command).stdout, ASSUMED);
    }
    let picture = folder.run("graph net.prototxt --format html").stdout;
    assert_has(&picture, r#""isCardAssumed":true"#);
    assert_has(&picture, "GTX 1080 with CUDA 8.0");
    let page = folder.run("memory net.prototxt --format json").json();
    assert_eq!(page["gpu_is_assumed"], true);
    assert_eq!(page["current_toolkit"], "RTX 3090 with CUDA 11.1");
}

#[test]
fn a_windows_table_names_the_card() {
    for (cell, said) in [
        ("GeForce RTX 2070   WDDM", "(RTX 2070 with CUDA 10.1)"),
        ("Quadro P1000   TCC", "(unlisted Pascal card with CUDA 8.0)"),
    ] {
        let log = format!(
            "F0101 10:00:00.000000  1234 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory
             |   0  {cell}  | 00000000:01:00.0  On |  N/A |
             | 38%   39C    P8    37W / 250W |    97MiB / 4096MiB |  0%  Default |"
        );
        let folder = training().with("run.log", log);
        assert_has(
            &folder
                .run("triage run.log --model net.prototxt --format json")
                .stdout,
            said,
        );
    }
}

#[test]
fn a_plain_check_gives_the_heaviest_training_job() {
    let solver = |more: &str| {
        format!("net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10 {more}")
    };
    let folder = training()
        .with("a.prototxt", solver(""))
        .with("b.prototxt", solver("test_iter: 1 test_interval: 5"))
        .with("cpu.prototxt", solver("solver_mode: CPU"));
    let page = folder.run("memory b.prototxt").stdout;
    let total = page
        .split_once("needs ")
        .unwrap()
        .1
        .split_once(':')
        .unwrap()
        .0;
    for command in ["check", "check net.prototxt --format concise"] {
        let said = folder.run(command).stdout;
        assert_has(
            &said,
            &format!(
                "The heaviest of 2 training jobs, b.prototxt at batch size 128, needs {total}"
            ),
        );
        assert_has(&said, "--gpu");
    }
    assert_has(
        &folder.run("check a.prototxt").stdout,
        "Training with a.prototxt",
    );
    for flags in [
        "--format json",
        "--ignore memory",
        "--gpu a100",
        "cpu.prototxt",
    ] {
        assert!(
            !folder
                .run(&format!("check {flags}"))
                .stdout
                .contains("needs"),
            "{flags}"
        );
    }
    assert!(!input(1).run("check").stdout.contains("needs"));
}

#[test]
fn a_plain_check_says_when_its_figure_is_a_lower_bound() {
    let open = sample("faulty/batch_too_large.prototxt").replace("crop_size: 224", "");
    let said = net(open).run("check").stdout;
    assert_has(&said, "needs at least");
    assert_has(&said, "Give --shape data=Nx3xHxW");
}

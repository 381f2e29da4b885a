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
        "(--gpu gtx960-4gb) has enough memory",
    );
    assert_has(
        &between.run("memory net.prototxt --gpu gtx960").stdout,
        "caffelint assumes the smaller",
    );
    assert_eq!(between.findings("--gpu gtx960-4gb"), [""; 0]);
    for flags in ["--gpu gtx960-2gb", "--gpu gtx960 --vram 2GiB"] {
        assert_eq!(between.findings(flags), ["error gpu-memory-budget"]);
    }
    assert_eq!(
        input(4090).findings("--gpu gtx960 --reserved 10MiB"),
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
        ("Quadro P2000   TCC", "(unlisted Pascal card with CUDA 8.0)"),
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

fn platform(flags: &str) -> String {
    let page = input(1)
        .run(&format!("memory net.prototxt --format json {flags}"))
        .json();
    format!("{} {}", text(&page["gpu"]), text(&page["cuda"]))
}

#[test]
fn common_cards_are_known_by_name() {
    for (name, said) in [
        ("rtx5090", "RTX 5090 12.8"),
        ("b200", "B200 12.8"),
        ("a10g", "A10G 11.1"),
        ("rtx3080ti", "RTX 3080 Ti 11.1"),
        ("NVIDIA-GeForce-RTX-4060-Laptop-GPU", "RTX 4060 Laptop 11.8"),
    ] {
        assert_eq!(platform(&format!("--gpu {name}")), said);
    }
}

#[test]
fn any_card_of_a_clear_generation_is_taken_with_its_size() {
    for name in ["rtxa2000", "ampere"] {
        assert_eq!(
            platform(&format!("--gpu {name} --vram 6GiB")),
            "unlisted Ampere card 11.1"
        );
        for command in ["check", "memory net.prototxt", "init"] {
            let outcome = input(1).run(&format!("{command} --gpu {name}"));
            assert_eq!(outcome.status, 2, "{command}");
            assert_has(&outcome.stderr, "Give it with --vram");
        }
    }
    assert_has(
        &input(1).run("check --gpu rx6800 --vram 16GiB").stderr,
        "unknown GPU",
    );
}

#[test]
fn init_keeps_the_generation_of_an_unlisted_card() {
    let (folder, flags) = (training(), "--gpu rtx2000ada --vram 8GiB");
    let largest = |flags: &str| {
        folder
            .run(&format!("memory net.prototxt --format json {flags}"))
            .json()["max_batch_size"]
            .clone()
    };
    let before = largest(flags);
    assert_eq!(folder.run(&format!("init {flags}")).status, 0);
    assert_has(&folder.read("caffelint.toml"), "gpu = \"ada\"");
    assert_eq!(largest(""), before);
}

#[test]
fn a_toolkit_that_cannot_drive_the_card_is_reported() {
    for (flags, said, used) in [
        (
            "--gpu h100 --cuda 8.0",
            "CUDA 8.0 is too old for the H100",
            "H100 11.8",
        ),
        (
            "--gpu k80 --cuda 12.0",
            "CUDA 12.0 is too new for the K80",
            "K80 11.8",
        ),
    ] {
        for command in ["check", "memory net.prototxt"] {
            assert_has(&input(1).run(&format!("{command} {flags}")).stderr, said);
        }
        assert_eq!(platform(flags), used);
    }
    for flags in ["--gpu rtx4090 --cuda 11.3", "--cuda 7.5 --vram 8GiB"] {
        assert_eq!(input(1).run(&format!("check {flags}")).stderr, "");
    }
}

#[test]
fn with_no_card_named_the_largest_batch_is_safe_under_both_toolkits() {
    let largest = |card: &str| {
        let page = training().run(&format!(
            "memory net.prototxt --format json --vram 4GiB {card}"
        ));
        page.json()["max_batch_size"].as_u64().unwrap()
    };
    assert_eq!(largest(""), largest("--gpu rtx3090"));
    assert!(largest("") < largest("--gpu gtx1080"));
}

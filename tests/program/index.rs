//! The index of a project's files: what it finds, what it passes over, and how an editor keeps it current.

use std::fs;

use serde_json::json;

use crate::support::editor::{Editor, notification, uri};
use crate::support::{Folder, assert_has};

const DATA: &str = "layer { name: 'data' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [8, 3, 32, 32] } shape { dim: 8 } } }\n";
const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 32, 32] } } }\n";
const DATABASE: &str = "layer { name: 'data' type: 'Data' top: 'data' top: 'label' data_param { source: 'db' backend: LMDB batch_size: 8 } }\n";
const BODY: &str = "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 8 kernel_size: 3 weight_filler { type: 'xavier' } } }
layer { name: 'act' type: 'ReLU' bottom: 'conv' top: 'conv' }
layer { name: 'fc' type: 'InnerProduct' bottom: 'conv' top: 'fc' inner_product_param { num_output: 4 weight_filler { type: 'xavier' } } }\n";
const LOSS: &str =
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }\n";
const SOLVER: &str = "net: 'm/net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 100\n";
const HUGE_TEST: &str = "test_net: 'm/huge.prototxt' test_iter: 1 test_interval: 50";

/// Its only solver lies far from the net, and tests on a net that fits no card. Its deploy net has drifted.
fn model() -> Folder {
    Folder::new()
        .with(".git/HEAD", "")
        .with("m/net.prototxt", [DATA, BODY, LOSS].concat())
        .with(
            "m/deploy.prototxt",
            [INPUT, &BODY.replace("ReLU", "TanH")].concat(),
        )
        .with(
            "m/huge.prototxt",
            [&DATA.replace('8', "250000"), BODY, LOSS].concat(),
        )
        .with("runs/a/b/solver.prototxt", [SOLVER, HUGE_TEST].concat())
}

fn finds_the_solver(folder: &Folder) -> bool {
    let found = folder.findings("m/net.prototxt --gpu gtx1080");
    found.contains(&"error gpu-memory-budget".to_owned())
}

#[test]
fn files_of_other_kinds_change_no_verdict() {
    let folder = model();
    let verdict = || {
        folder
            .run("check m/net.prototxt --gpu gtx1080 --format json")
            .stdout
    };
    let alone = verdict();
    assert_has(&alone, "gpu-memory-budget");
    assert_has(&alone, "deploy-drift");
    for index in 0..5100 {
        fs::write(folder.path(&format!("m/run_iter_{index}.solverstate")), "").unwrap();
        fs::write(folder.path(&format!("{index}.jpg")), "").unwrap();
    }
    for index in 0..600 {
        folder.write(&format!("m/epoch_{index}.pt"), "PK\x03\x04");
        folder.write(&format!("data/video{index}/frame.jpg"), "");
    }
    assert_eq!(verdict(), alone);
}

#[test]
fn the_search_honours_ignore_rules_and_exclude() {
    assert!(finds_the_solver(&model()));
    for (file, rule) in [
        (".gitignore", "runs/"),
        ("runs/.ignore", "solver.*"),
        ("caffelint.toml", "exclude = ['runs/a/']"),
        ("runs/.git/HEAD", ""),
    ] {
        assert!(!finds_the_solver(&model().with(file, rule)), "{file}");
    }
    let taken_back = "exclude = ['runs/', '!runs/a/b/solver.prototxt']";
    assert!(finds_the_solver(
        &model().with("caffelint.toml", taken_back)
    ));
}

#[test]
fn a_net_in_an_ignored_folder_finds_its_ignored_solver() {
    let folder = model()
        .with(".gitignore", "/m/\n/runs/")
        .with("m/solvers/solver.prototxt", [SOLVER, HUGE_TEST].concat());
    assert!(finds_the_solver(&folder));
}

#[test]
fn files_that_a_run_passes_over_are_listed() {
    let folder = Folder::new()
        .with("caffelint.toml", "exclude = ['old/']")
        .with("old/net.prototxt", INPUT)
        .with("solver.txt", SOLVER)
        .with("solver_notes.txt", "The solver is in solver.txt.")
        .with(
            "solver_log.txt",
            format!("I0102 10:00:00.0 7 solver.cpp:44] Initializing solver\n{SOLVER}"),
        );
    let listed = folder.not_checked("");
    assert_has(
        &listed,
        "net.prototxt shape: caffelint.toml excludes the file.",
    );
    assert_has(&listed, "solver.txt solver: The file looks like a solver");
    assert!(!listed.contains("solver_"), "{listed}");
    assert_has(&folder.not_checked("old/net.prototxt"), "excludes the file");
    assert!(!folder.not_checked("solver.txt").contains("looks like"));
    assert_has(
        &folder.run("check").stdout,
        "Not checked: solvers with an unusual suffix (solver.txt).",
    );
}

#[test]
fn a_deploy_net_nearby_lends_its_size_if_it_has_the_same_layers() {
    let has_total = |path: &str, deploy: &str, other: &str| {
        let folder = Folder::new()
            .with("m/train/net.prototxt", [DATABASE, BODY, LOSS].concat())
            .with(path, deploy)
            .with("m/other/deploy.prototxt", other);
        let page = folder
            .run("memory m/train/net.prototxt --format json")
            .json();
        page["total_bytes"].is_u64()
    };
    let deploy = [INPUT, BODY].concat();
    for near in [
        "m/train/a/b/d.prototxt",
        "m/d.prototxt",
        "m/demo/d.prototxt",
        "d.prototxt",
    ] {
        assert!(has_total(near, &deploy, ""), "{near}");
    }
    assert!(!has_total("m/train/a/b/c/d.prototxt", &deploy, ""));
    assert!(!has_total(
        "m/d.prototxt",
        &deploy.replace("kernel_size: 3", "kernel_size: 5"),
        ""
    ));
    assert!(!has_total(
        "m/d.prototxt",
        &deploy,
        &deploy.replace("32", "64")
    ));
}

#[test]
fn the_editor_updates_its_index_on_file_events() {
    let folder = model().with("caffelint.toml", "gpu = 'gtx1080'");
    let watches =
        json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    let mut editor = Editor::offering(watches, "utf-16");
    editor.open(
        &uri(&folder.path("m/net.prototxt")),
        &folder.read("m/net.prototxt"),
    );
    editor.settle();
    let mut huge_after = |changed: &str| {
        let changes = json!({ "changes": [{ "uri": uri(&folder.path(changed)), "type": 2 }] });
        editor.send(&notification("workspace/didChangeWatchedFiles", changes));
        let mut published = editor.settle().into_iter();
        published
            .find(|(uri, _)| uri.ends_with("huge.prototxt"))
            .map(|(_, found)| found.len())
    };
    fs::remove_dir_all(folder.path("runs")).unwrap();
    assert_eq!(huge_after("m/run_iter_1.caffemodel"), None);
    assert_eq!(huge_after("runs"), Some(0));
    folder.write("new/place/solver.prototxt", [SOLVER, HUGE_TEST].concat());
    assert_eq!(huge_after("new/place/solver.prototxt"), Some(1));
    folder.write(".gitignore", "new/");
    assert_eq!(huge_after(".gitignore"), Some(0));
}

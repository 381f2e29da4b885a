//! A fix is applied or exported whole, or not at all, and `--fix` says what it changed.

use std::fs;

use crate::support::{Folder, assert_has, net, text};

const NET: &str = "\
layer { name: 'data' type: 'DummyData' top: 'data' top: 'label'
  dummy_data_param { shape { dim: 1 dim: 3 dim: 8 dim: 8 } shape { dim: 1 } } }
layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'data' convolution_param { num_output: 4 kernel_size: 3 } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 } }
";
const LARGE_NET: &str = "\
layer { name: 'data' type: 'ImageData' top: 'data' top: 'label'
  image_data_param { source: 'list.txt' batch_size: 256 new_height: 224 new_width: 224 } }
layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 64 kernel_size: 3 } }
layer { name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param { pool: AVE global_pooling: true } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'pool' bottom: 'label' top: 'loss' }
";
const SMALL_CARD: &str = "--gpu gtx1080 --vram 2GiB --select gpu-memory-budget";

fn solver(net: &str) -> String {
    format!("net: '{net}'\nbase_lr: 0.01\nlr_policy: 'fixed'\nmax_iter: 10\n")
}

fn too_large() -> Folder {
    net(LARGE_NET).with("solver.prototxt", solver("net.prototxt"))
}

#[track_caller]
fn assert_unchanged(folder: &Folder) {
    assert_eq!(folder.read("net.prototxt"), LARGE_NET);
    assert_eq!(folder.read("solver.prototxt"), solver("net.prototxt"));
}

#[test]
fn json_and_sarif_carry_the_edits_of_all_files() {
    let folder = too_large();
    let found = &folder.diagnostics(SMALL_CARD)[0];
    assert!(found["fix"].is_null());
    let edits = found["multi_file_fix"]["edits"].as_array().unwrap();
    let mut files: Vec<_> = edits.iter().map(|edit| text(&edit["file"])).collect();
    files.sort();
    assert_eq!(files, ["net.prototxt", "solver.prototxt"]);

    let sarif = folder
        .run(&format!("check --format sarif {SMALL_CARD}"))
        .json();
    let changes = sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"].to_string();
    for part in ["net.prototxt", "solver.prototxt", "iter_size"] {
        assert_has(&changes, part);
    }
}

#[test]
fn a_read_only_file_keeps_the_others_unchanged_too() {
    for name in ["net.prototxt", "solver.prototxt"] {
        let folder = too_large();
        let mut permissions = fs::metadata(folder.path(name)).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(folder.path(name), permissions).unwrap();
        let outcome = folder.run(&format!("check --fix --unsafe-fixes {SMALL_CARD}"));
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, "read-only");
        assert_unchanged(&folder);
    }
}

#[test]
fn the_batch_does_not_shrink_without_an_excluded_solver() {
    for (solver, file, rule) in [
        (
            "solver.prototxt",
            "caffelint.toml",
            "exclude = ['solver.prototxt']",
        ),
        (
            "old/solver.prototxt",
            "caffelint.toml",
            "exclude = ['old/']",
        ),
        ("old/solver.prototxt", ".gitignore", "old/"),
    ] {
        let folder = net(LARGE_NET)
            .with(".git/HEAD", "")
            .with(solver, self::solver("net.prototxt"))
            .with(file, rule);
        let outcome = folder.run(&format!(
            "check --fix --unsafe-fixes --format json {SMALL_CARD}"
        ));
        assert_has(&outcome.stdout, &format!("{solver} also uses this net"));
        assert_eq!(folder.read("net.prototxt"), LARGE_NET);
    }
}

#[test]
fn each_change_is_listed_with_its_old_and_new_value() {
    let said = too_large()
        .run(&format!("check --fix --unsafe-fixes {SMALL_CARD}"))
        .stderr;
    assert_has(
        &said,
        "changed net.prototxt: `batch_size: 256` -> `batch_size: ",
    );
    assert_has(&said, "changed solver.prototxt: added `iter_size: ");
    assert_has(&said, "made 1 fix in 2 files");
}

#[test]
fn repeated_changes_are_folded() {
    let layers =
        (0..3).map(|at| format!("layer {{ name: 'r{at}' type: ReLU bottom: 'fc' top: 'fc' }}\n"));
    let said = net(NET.to_owned() + &layers.collect::<String>())
        .run("check --fix")
        .stderr;
    assert_has(
        &said,
        "`type: ReLU` -> `type: \"ReLU\"` [wrong-value-type] (3 times)",
    );
}

fn two_repositories() -> Folder {
    Folder::new()
        .with("mine/.git/HEAD", "")
        .with("mine/solver.prototxt", solver("../other/net.prototxt"))
        .with("other/.git/HEAD", "")
        .with("other/net.prototxt", NET)
}

#[test]
fn a_net_in_another_repository_is_changed_only_if_it_is_named() {
    for named in ["../other", "../other/net.prototxt"] {
        let folder = two_repositories();
        assert_eq!(folder.run_in("mine", "check --fix").status, 1);
        assert_eq!(folder.run("check mine --fix").status, 1);
        assert_eq!(folder.read("other/net.prototxt"), NET);
        folder.run_in("mine", &format!("check . {named} --fix"));
        assert_ne!(folder.read("other/net.prototxt"), NET);
    }
}

#[test]
fn outside_git_the_working_folder_is_the_limit() {
    let folder = net(NET).with("mine/solver.prototxt", solver("../net.prototxt"));
    let outcome = folder.run_in("mine", "check --fix");
    assert_has(&outcome.stderr, "skipped the fix");
    assert_eq!(folder.read("net.prototxt"), NET);
    folder.run("check mine --fix");
    assert_ne!(folder.read("net.prototxt"), NET);
}

#[test]
#[cfg(unix)]
fn a_link_does_not_lead_a_fix_out_of_the_repository() {
    let folder = two_repositories();
    std::os::unix::fs::symlink("../other/net.prototxt", folder.path("mine/link.prototxt")).unwrap();
    assert_has(
        &folder.run_in("mine", "check --fix").stderr,
        "skipped link.prototxt",
    );
    assert_eq!(folder.read("other/net.prototxt"), NET);
}

//! `check --hook` stops a commit that breaks training, with the real Git.

use crate::support::{Folder, assert_has, sample};

const NET: &str = "\
layer { name: 'data' type: 'DummyData' top: 'data' top: 'label' dummy_data_param { shape { dim: [2, 4] } shape { dim: 2 } } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }
";

fn solver(net: &str) -> String {
    format!("net: '{net}' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10\n")
}

fn repository() -> Folder {
    Folder::new()
        .with("a/net.prototxt", NET)
        .with("a/solver.prototxt", solver("a/net.prototxt"))
        .with(
            "b/net.prototxt",
            sample("faulty/in_place_deconvolution.prototxt"),
        )
        .with("b/solver.prototxt", solver("b/net.prototxt"))
        .committed()
}

#[test]
fn a_commit_without_nets_passes_in_silence() {
    let outcome = repository().run("check --hook");
    assert_eq!(
        (outcome.status, outcome.stdout + &outcome.stderr),
        (0, String::new())
    );
}

#[test]
fn deleting_or_renaming_a_named_net_is_an_error() {
    for (step, passed) in [
        ("rm --quiet a/net.prototxt", ""),
        ("mv a/net.prototxt a/renamed.prototxt", "a/renamed.prototxt"),
        ("mv a c", "c/net.prototxt c/solver.prototxt"),
    ] {
        let folder = repository();
        folder.git(step);
        let findings = folder.findings(&format!("--hook {passed} --min-severity error"));
        assert_eq!(findings, ["error net-not-found"], "{step}");
    }
}

#[test]
fn a_net_may_go_with_its_solver_or_with_a_new_path() {
    let folder = repository();
    folder.git("mv a/net.prototxt a/renamed.prototxt");
    folder.write("a/solver.prototxt", solver("a/renamed.prototxt"));
    assert_eq!(
        folder
            .run("check --hook a/renamed.prototxt a/solver.prototxt")
            .status,
        0
    );
    folder.git("rm -rf --quiet a");
    assert_eq!(folder.run("check --hook").status, 0);
}

#[test]
fn a_net_that_was_never_committed_is_a_warning_at_most() {
    let folder = repository().with("a/solver.prototxt", solver("a/generated.prototxt"));
    assert_eq!(
        folder.findings("--hook a/solver.prototxt"),
        ["warning net-not-found"]
    );
}

#[test]
fn a_broken_configuration_or_a_lost_baseline_stops_the_commit() {
    for (path, config, named) in [
        ("caffelint.toml", "vram = 8GiB", "caffelint.toml"),
        (
            "a/caffelint.toml",
            "ignore = ['no-such-rule']",
            "no-such-rule",
        ),
        ("caffelint.toml", "baseline = 'lost.json'", "lost.json"),
    ] {
        let outcome = repository()
            .with(path, config)
            .run(&format!("check --hook {path}"));
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, named);
    }
    let sound = repository().with("caffelint.toml", "vram = '8GiB'");
    assert_eq!(sound.run("check --hook caffelint.toml").status, 0);
}

#[test]
fn a_pytorch_file_that_is_an_lfs_pointer_is_passed_over() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    let folder = Folder::new()
        .with("best.pt", pointer)
        .with("net.prototxt", pointer);
    assert_eq!(folder.run("check --hook best.pt").status, 0);
    assert_eq!(folder.run("check --hook net.prototxt").status, 1);
}

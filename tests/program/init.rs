//! `caffelint init`.

use std::fs;
use std::path::PathBuf;

use crate::support::{Folder, Outcome, assert_has, files_under, root, sample};

const CONFIG: &str = "caffelint.toml";
const BASELINE: &str = "caffelint-baseline.json";
const HOOKS: &str = ".pre-commit-config.yaml";
const OTHER_HOOKS: &str = "repos:\n- repo: meta\n  hooks:\n  - id: identity\n";

fn faulty() -> String {
    sample("faulty/in_place_deconvolution.prototxt")
}

fn repository() -> Folder {
    Folder::new()
        .with(".git/HEAD", "")
        .with("nets/old.prototxt", faulty())
}

/// Runs in `subfolder`, and finds no program but those in the folder's `bin`.
fn init_in(folder: &Folder, subfolder: &str, arguments: &str) -> Outcome {
    let mut command = folder.command(&format!("init {arguments}"));
    command.current_dir(folder.path(subfolder));
    Outcome::of(command.env("PATH", folder.path("bin")))
}

fn init(folder: &Folder, arguments: &str) -> String {
    let outcome = init_in(folder, "", arguments);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    outcome.stdout
}

fn contents(folder: &Folder) -> Vec<(Vec<u8>, PathBuf)> {
    let files = files_under(&folder.path("")).into_iter();
    files
        .map(|path| (fs::read(&path).unwrap_or_default(), path))
        .collect()
}

#[test]
fn old_faults_pass_and_a_new_one_does_not() {
    let folder = repository().with("wide.prototxt", sample("faulty/batch_too_large.prototxt"));
    let said = init(&folder, "--vram 2GiB");
    assert_eq!(
        folder.read(CONFIG),
        "version = 1\nvram = \"2GiB\"\nbaseline = \"caffelint-baseline.json\"\n"
    );
    assert_has(&folder.read(BASELINE), "gpu-memory-budget");
    assert_has(&folder.read(HOOKS), "entry: caffelint check --hook\n");
    assert_has(&said, "hides the existing 2 errors");
    assert_has(&said, "wide.prototxt:");
    assert_has(&said, "pre-commit install");
    assert_eq!(folder.findings("wide.prototxt nets/old.prototxt"), [""; 0]);

    folder.write("new.prototxt", faulty());
    assert_eq!(folder.run("check new.prototxt").status, 1);
}

#[test]
fn a_second_run_changes_nothing_and_tells_of_new_faults() {
    let clean = Folder::new().with(
        "net.prototxt",
        "layer { name: 'a' type: 'Input' top: 'a' input_param { shape { dim: 1 } } }",
    );
    for (folder, has_baseline) in [(repository(), true), (clean, false)] {
        assert_has(
            &init(&folder, ""),
            "does not check that the nets fit in GPU memory",
        );
        assert_eq!(folder.path(BASELINE).exists(), has_baseline);
        folder.write("new.prototxt", faulty());
        let before = contents(&folder);
        let said = init(&folder, "--gpu t4");
        assert_eq!(contents(&folder), before);
        for part in [
            "was not written",
            "gpu = \"t4\"",
            "1 error",
            "stop a commit",
            "Nothing was changed",
        ] {
            assert_has(&said, part);
        }
    }
}

#[test]
fn a_subfolder_sets_up_its_repository_and_outside_git_itself() {
    let folder = repository().with("init/other.prototxt", faulty());
    assert_has(
        &init_in(&folder, "nets", "").stdout,
        "git add ../caffelint-baseline.json",
    );
    assert_eq!(folder.findings(""), [""; 0]);
    assert_has(&init(&folder, ""), "Nothing was changed");

    let plain = Folder::new().with("a/b/net.prototxt", faulty());
    assert_has(&init_in(&plain, "a", "").stdout, "git init");
    assert!(plain.path("a").join(CONFIG).exists());
    assert_has(&init_in(&plain, "a/b", "").stdout, "Nothing was changed");
}

#[test]
fn a_baseline_that_is_there_is_used_and_not_added_to() {
    let folder = repository();
    folder.run(&format!("check --write-baseline {BASELINE}"));
    let before = folder.read(BASELINE);
    folder.write("new.prototxt", faulty());
    assert_has(&init(&folder, ""), "1 error");
    assert_eq!(folder.read(BASELINE), before);
    assert_eq!(folder.findings("nets"), [""; 0]);
}

#[test]
fn a_baseline_that_the_configuration_names_is_made_with_its_settings() {
    let config = "baseline = 'nets/known.json'\nvram = '2GiB'\n";
    let folder = repository()
        .with(CONFIG, config)
        .with("wide.prototxt", sample("faulty/batch_too_large.prototxt"));
    assert_has(&init(&folder, ""), "hides the existing 2 errors");
    assert_eq!(folder.read(CONFIG), config);
    assert_eq!(folder.findings(""), [""; 0]);
}

#[test]
fn errors_under_another_configuration_are_told_of() {
    let folder = repository().with("nets/caffelint.toml", "");
    assert_has(&init(&folder, ""), "take their settings only from");
    assert!(!folder.path(BASELINE).exists());
}

#[test]
fn other_hooks_are_added_to_only_where_that_is_safe() {
    let plain = repository().with(HOOKS, OTHER_HOOKS);
    init(&plain, "");
    let extended = plain.read(HOOKS);
    assert!(extended.starts_with(&format!("{OTHER_HOOKS}- repo: local\n")));
    init(&plain, "");
    assert_eq!(plain.read(HOOKS), extended);

    let text = format!("{OTHER_HOOKS}exclude: ^nets/\n");
    let other = repository().with(HOOKS, &text);
    let said = init(&other, "");
    assert_eq!(other.read(HOOKS), text);
    for part in [
        "no hook yet",
        "entry: caffelint check",
        "`exclude:` setting",
    ] {
        assert_has(&said, part);
    }

    let flagged = repository().with(HOOKS, "entry: caffelint check --vram 8GiB\n");
    assert_has(&init(&flagged, ""), "overrides caffelint.toml");
}

#[test]
fn a_failure_leaves_nothing_behind() {
    let read_only = repository().with(HOOKS, OTHER_HOOKS);
    let mut permissions = fs::metadata(read_only.path(HOOKS)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(read_only.path(HOOKS), permissions).unwrap();
    for (folder, arguments, cause) in [
        (read_only, "", "read-only"),
        (repository().with(BASELINE, "notes"), "", "not a baseline"),
        (repository().with(CONFIG, "vrma = 1"), "", "unknown key"),
        (repository(), "--vram auto", "nvidia-smi"),
        (repository(), "--vram 8", "with its unit"),
        (repository(), "--gpu gtx9", "unknown GPU"),
    ] {
        let before = contents(&folder);
        let outcome = init_in(&folder, "", arguments);
        assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
        assert_has(&outcome.stderr, cause);
        assert_eq!(contents(&folder), before);
    }
}

#[cfg(unix)]
#[test]
fn the_card_is_read_from_nvidia_smi_unless_it_is_given() {
    use std::os::unix::fs::PermissionsExt;

    for (row, arguments, lines) in [
        ("GeForce GTX 1080 Ti, 11178, 900", "", "gpu = \"gtx1080ti\""),
        (
            "GeForce GTX 960, 4036, 900",
            "",
            "gpu = \"gtx960\"\nvram = \"4036MiB\"",
        ),
        (
            "Quadro P2000, 5057, 5000",
            "--vram auto",
            "gpu = \"pascal\"\nvram = \"5057MiB\"",
        ),
        (
            "GeForce GTX 1080 Ti, 11178, 900",
            "--gpu V100",
            "gpu = \"v100\"",
        ),
    ] {
        let folder = Folder::new().with(
            "bin/nvidia-smi",
            format!("#!/bin/sh\necho 'GPU-1, {row}'\n"),
        );
        fs::set_permissions(
            folder.path("bin/nvidia-smi"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        init(&folder, arguments);
        assert_eq!(folder.read(CONFIG), format!("version = 1\n{lines}\n"));
    }
}

#[test]
fn a_users_net_at_a_stock_files_place_is_not_excluded() {
    let folder = repository()
        .with("caffe/src/caffe/proto/caffe.proto", "")
        .with("caffe/examples/mnist/lenet.prototxt", faulty());
    init(&folder, "");
    assert!(!folder.read(CONFIG).contains("exclude"));
    assert_has(
        &folder.read(BASELINE),
        "caffe/examples/mnist/lenet.prototxt",
    );
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(root().join("caffelint.schema.json")).unwrap();
    let printed = init(&Folder::new(), "--print-schema");
    assert!(
        committed.lines().eq(printed.lines()),
        "run `cargo run -- init --print-schema > caffelint.schema.json`"
    );
}

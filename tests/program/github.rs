//! Annotations and SARIF name files as GitHub does, and start with the errors.

use crate::support::{Folder, Outcome, assert_has, command_in, sample, text};

fn faulty() -> String {
    sample("faulty/in_place_deconvolution.prototxt")
}

/// The files of the findings, which both formats must agree on.
fn files(run: impl Fn(&str) -> Outcome) -> Vec<String> {
    let annotated: Vec<String> = run("--format github")
        .stdout
        .lines()
        .map(|line| line.split(['=', ',']).nth(1).unwrap().to_owned())
        .collect();
    let log = run("--format sarif").json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let located: Vec<_> = results
        .iter()
        .map(|one| text(&one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]))
        .collect();
    assert_eq!(annotated, located);
    annotated
}

#[test]
fn files_are_named_from_the_root_of_the_repository() {
    let folder = Folder::new()
        .with("repo/.git/HEAD", "")
        .with("repo/docs/empty", "")
        .with("repo/models/zoo/net.prototxt", faulty());
    for (start, path) in [
        ("repo", ".".into()),
        ("repo/models", ".".into()),
        ("repo/models/zoo", "net.prototxt".into()),
        ("repo/docs", "../models".into()),
        ("repo/docs", folder.path("repo/models")),
        ("", "repo".into()),
    ] {
        let run = |format: &str| Outcome::of(command_in(&folder.path(start), format).arg(&path));
        assert_eq!(files(run), ["models/zoo/net.prototxt"], "from {start}");
    }
}

#[test]
fn a_submodule_is_a_folder_of_the_repository() {
    let folder = Folder::new()
        .with(".git/HEAD", "")
        .with("caffe/.git", "gitdir: ../.git/modules/caffe")
        .with("caffe/net.prototxt", faulty());
    assert_eq!(files(|format| folder.run(format)), ["caffe/net.prototxt"]);
}

#[test]
fn without_git_the_workspace_is_the_root() {
    let folder = Folder::new().with("models/net.prototxt", faulty());
    let in_models = |format: &str| command_in(&folder.path("models"), format);
    assert_eq!(
        files(|format| Outcome::of(&mut in_models(format))),
        ["net.prototxt"]
    );
    assert_eq!(
        files(|format| Outcome::of(in_models(format).env("GITHUB_WORKSPACE", folder.path("")))),
        ["models/net.prototxt"]
    );
}

#[test]
fn a_file_outside_the_repository_keeps_its_full_path() {
    let folder = Folder::new()
        .with("repo/.git/HEAD", "")
        .with("net.prototxt", faulty());
    let outcome = Outcome::of(&mut command_in(
        &folder.path("repo"),
        "../net.prototxt --format sarif",
    ));
    assert_has(&outcome.stdout, "\"file:///");
    assert!(!outcome.stdout.contains("\"net.prototxt\""));
}

#[test]
fn a_fix_in_sarif_names_the_same_file() {
    let folder = Folder::new()
        .with(".git/HEAD", "")
        .with("models/net.prototxt", faulty());
    let log = Outcome::of(&mut command_in(&folder.path("models"), "--format sarif")).json();
    let change = &log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "models/net.prototxt");
}

#[test]
fn errors_come_first() {
    let config = "[[overrides]]\nfiles = ['a.prototxt']\nseverity = { in-place-shape-change = 'note' }\n\
                  [[overrides]]\nfiles = ['b.prototxt']\nseverity = { in-place-shape-change = 'warning' }\n";
    let folder = Folder::new().with("caffelint.toml", config);
    for name in ["a", "b", "c", "d"] {
        folder.write(&format!("{name}.prototxt"), faulty());
    }
    assert_eq!(
        files(|format| folder.run(format)),
        ["c.prototxt", "d.prototxt", "b.prototxt", "a.prototxt"]
    );
}

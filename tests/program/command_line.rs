//! Paths, formats and exit statuses.

use std::fs;

use crate::support::{Folder, Outcome, assert_has, run, sample};

const FAULTY: &str = "faulty/in_place_deconvolution.prototxt";

#[test]
fn the_samples_show_the_three_findings() {
    let outcome = run("check samples --vram 2GiB");
    assert_eq!(outcome.status, 1);
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn the_clean_sample_has_no_finding() {
    let outcome = run("samples/classifier --deny-warnings");
    assert_eq!(outcome.status, 0);
    assert_has(&outcome.stdout, "No findings in 2 files.\nNot checked: ");
}

#[test]
fn summary_and_memory_pages() {
    insta::assert_snapshot!(run("summary samples/classifier/solver.prototxt").stdout);
    insta::assert_snapshot!(
        run("memory samples/faulty/batch_too_large.prototxt --vram 2GiB").stdout
    );
}

#[test]
fn a_faulty_net_is_still_summarised() {
    let outcome = run(&format!("summary samples/{FAULTY}"));
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, "4×16×16×16");
    assert_has(&outcome.stderr, "1 error");
}

#[test]
fn concise_and_json() {
    insta::assert_snapshot!(run("samples --format concise").stdout);
    insta::assert_snapshot!(
        serde_json::to_string_pretty(&run(&format!("samples/{FAULTY} --format json")).json())
            .unwrap()
    );
}

#[test]
fn a_warning_fails_only_when_denied() {
    assert_eq!(run("samples/faulty/ssd_high_threshold.prototxt").status, 0);
    assert_eq!(
        run("samples/faulty/ssd_high_threshold.prototxt --deny-warnings").status,
        1
    );
}

#[test]
fn rules_are_selected_by_name_or_category() {
    assert_eq!(run("samples --ignore in-place").status, 0);
    assert_eq!(run("samples --select detection,solver").status, 0);
    assert_eq!(
        run("samples --select in-place-shape-change --ignore in-place").status,
        1
    );
    let outcome = run("samples --select in-plaec");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "Did you mean \"in-place\"?");
}

#[test]
fn an_unreadable_path_is_named_and_the_rest_is_checked() {
    let outcome = run(&format!("gone.prototxt samples/{FAULTY}"));
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "cannot read gone.prototxt");
    assert_has(&outcome.stdout, "in-place-shape-change");
}

#[test]
fn folders_respect_gitignore_and_skip_pytorch() {
    let folder = Folder::new()
        .with(".gitignore", "build/\n")
        .with("build/net.prototxt", sample(FAULTY))
        .with("notes.txt", sample(FAULTY))
        .with("model.pt", b"PK\x03\x04\0\0\0\0")
        .with("a/net.pt", sample(FAULTY));
    let files = |arguments| {
        folder
            .diagnostics(arguments)
            .iter()
            .map(|found| found["file"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(files(""), ["a/net.pt"]);
    assert_eq!(files("notes.txt model.pt"), ["notes.txt"]);
}

#[test]
fn standard_input() {
    let folder = crate::support::net(sample(FAULTY));
    let outcome = Outcome::of(
        folder
            .command("check - --format concise")
            .stdin(fs::File::open(folder.path("net.prototxt")).unwrap()),
    );
    assert_has(&outcome.stdout, "<stdin>:");
    assert_eq!(outcome.status, 1);
}

#[test]
fn a_broken_proto_is_refused_with_its_line() {
    let outcome = crate::support::net("")
        .with("caffe.proto", "message A {\n optional int32 = 1;\n}")
        .run("net.prototxt --proto caffe.proto");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "caffe.proto:2: not a valid .proto file");
}

#[test]
fn the_rules_page_is_what_explain_writes() {
    let page = fs::read_to_string(crate::support::root().join("docs/rules.md")).unwrap();
    assert!(
        page == run("explain --all").stdout,
        "run: cargo run -- explain --all > docs/rules.md"
    );
    assert_has(
        &run("explain in-place-shape-change").stdout,
        "CUDA error 77",
    );
    assert_has(&run("explain").stdout, "gpu-memory-budget");
}

#[test]
fn github_annotations_and_sarif() {
    insta::assert_snapshot!(run("samples --format github").stdout);
    let log = run(&format!("samples/{FAULTY} --format sarif")).json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "in-place-shape-change"
    );
    assert_eq!(
        result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"],
        "\"up1\""
    );
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    assert_has(&run("--help").stdout, "Examples:");
    assert_has(&run("completions bash").stdout, "--unsafe-fixes");
}

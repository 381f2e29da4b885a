//! An old repository is green with a baseline, and only new findings fail.

use crate::support::{Folder, Outcome, assert_has, net};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 8, 8] } } }\n";
const WITH_BASELINE: &str = "--baseline accepted.json";

/// As the first release that had baselines wrote it, for the net of `recorded`. It must open for ever.
const VERSION_1: &str = r#"{"version": 1, "findings": [
  {"file":"net.prototxt","rule":"unknown-bottom","layer":"old","field":"bottom: absent","severity":"error","count":1}
]}
"#;

fn faulty_layer(name: &str) -> String {
    format!(
        "layer {{ name: '{name}' type: 'Concat' bottom: 'data' bottom: 'absent' top: '{name}' }}\n"
    )
}

fn recorded() -> Folder {
    let folder = net(INPUT.to_owned() + &faulty_layer("old"));
    assert_eq!(folder.run("check").status, 1);
    assert_eq!(folder.run("check --write-baseline accepted.json").status, 0);
    folder
}

fn check(folder: &Folder, arguments: &str) -> Outcome {
    folder.run(&format!("check {WITH_BASELINE} {arguments}"))
}

#[test]
fn version_1_opens() {
    let folder = recorded().with("accepted.json", VERSION_1);
    let outcome = check(&folder, "");
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
    assert_has(&outcome.stdout, "The baseline hides 1.");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn it_survives_moved_lines_formatting_and_another_working_folder() {
    let folder = recorded();
    folder.write(
        "net.prototxt",
        format!("# moved\n\n{}", folder.read("net.prototxt")),
    );
    folder.run("fmt");
    folder.write("caffelint.toml", "baseline = 'accepted.json'");
    folder.write("below/empty", "");
    let outcome = Outcome::of(
        folder
            .command("check ../net.prototxt")
            .current_dir(folder.path("below")),
    );
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
}

#[test]
fn the_same_fault_in_another_layer_or_file_is_new() {
    let folder = recorded();
    folder.write("copy.prototxt", folder.read("net.prototxt"));
    folder.write(
        "net.prototxt",
        INPUT.to_owned() + &faulty_layer("new").replace("absent", "lost") + &faulty_layer("old"),
    );
    let found = folder.diagnostics(&format!("{WITH_BASELINE} --min-severity error"));
    let places: Vec<_> = found
        .iter()
        .map(|one| format!("{} {}", one["file"], one["layer"]))
        .collect();
    assert_eq!(
        places,
        [r#""copy.prototxt" "old""#, r#""net.prototxt" "new""#]
    );
}

#[test]
fn an_entry_that_is_no_longer_needed_is_reported_and_dropped() {
    let folder = recorded();
    folder.write("net.prototxt", INPUT);
    let outcome = check(&folder, "");
    assert_eq!(outcome.status, 0);
    assert_has(
        &outcome.stderr,
        "no longer needed in the baseline: net.prototxt: unknown-bottom in \"old\"",
    );
    folder.run("check --write-baseline accepted.json");
    assert_eq!(check(&folder, "").stderr, "");
}

#[test]
fn a_run_on_some_files_or_rules_leaves_the_other_entries() {
    let folder = recorded().with("other.prototxt", INPUT);
    let before = folder.read("accepted.json");
    for part in ["other.prototxt", "--ignore unknown-bottom"] {
        assert_eq!(check(&folder, part).stderr, "");
        folder.run(&format!("check --write-baseline accepted.json {part}"));
        assert_eq!(folder.read("accepted.json"), before);
    }
}

#[test]
fn a_baseline_is_read_as_people_save_it() {
    let windows = format!("\u{FEFF}{}", VERSION_1.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), utf16] {
        assert_eq!(
            check(&recorded().with("accepted.json", saved), "").status,
            0
        );
    }
}

#[test]
fn a_faulty_baseline_is_named_and_never_overwritten() {
    for (content, cause) in [
        (r#"{"version": 99}"#, "not 99"),
        ("<<<<<<< ours\n", "merge conflict"),
        ("name: 'a net'", "not a baseline"),
    ] {
        let folder = recorded().with("accepted.json", content);
        for flag in ["--baseline", "--write-baseline"] {
            let outcome = folder.run(&format!("check {flag} accepted.json"));
            assert_eq!(outcome.status, 2);
            assert_has(&outcome.stderr, cause);
        }
        assert_eq!(folder.read("accepted.json"), content);
    }
    assert_has(
        &check(&net(INPUT), "").stderr,
        "Create a baseline with --write-baseline",
    );
}

fn with_width(width: usize) -> String {
    INPUT
        .replace("[1, 3, 8, 8]", "[64, 3, 2048, SIDE]")
        .replace("SIDE", &width.to_string())
        + "layer { name: 'relu' type: 'ReLU' bottom: 'data' top: 'relu' }"
}

#[test]
fn a_recorded_overrun_hides_no_larger_one() {
    let folder = net(with_width(2048));
    folder.run("check --vram 1GiB --write-baseline accepted.json");
    assert_eq!(check(&folder, "--vram 1GiB").status, 0);
    folder.write("net.prototxt", with_width(2000));
    assert_eq!(check(&folder, "--vram 1GiB").status, 0);
    folder.write("net.prototxt", with_width(4096));
    assert_eq!(check(&folder, "--vram 1GiB").status, 1);
}

#[test]
fn an_entry_without_its_excess_still_hides_and_says_so() {
    let first_release = r#"{"version": 1, "findings": [
  {"file":"net.prototxt","rule":"gpu-memory-budget","layer":"data","field":"dim: 64","severity":"error","count":1}
]}"#;
    let outcome = check(
        &net(with_width(2048)).with("accepted.json", first_release),
        "--vram 1GiB",
    );
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
    assert_has(
        &outcome.stderr,
        "Add the details with --write-baseline accepted.json",
    );
}

#[test]
fn a_recorded_drift_hides_no_other_on_its_layer() {
    let convolution = |settings: &str| {
        format!(
            "{INPUT}layer {{ name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param {{ num_output: 2 kernel_size: 3 {settings} weight_filler {{ type: 'xavier' }} }} }}\n"
        )
    };
    let training = |settings| {
        convolution(settings)
            + "layer { name: 'loss' type: 'Reduction' bottom: 'conv' top: 'loss' loss_weight: 1 }"
    };
    let folder = Folder::new()
        .with("deploy.prototxt", convolution(""))
        .with("train.prototxt", training("pad: 1"));
    folder.run("check --write-baseline accepted.json");
    assert_eq!(check(&folder, "--deny-warnings").status, 0);
    for other in ["stride: 2", "pad: 2"] {
        folder.write("train.prototxt", training(other));
        assert_eq!(check(&folder, "--deny-warnings").status, 1, "{other}");
    }
}

#[test]
fn a_moved_or_renamed_file_keeps_its_entries() {
    for new_name in ["attic/net.prototxt", "renamed.prototxt"] {
        let folder = recorded().with("attic/keep", "").committed();
        folder.git(&format!("mv net.prototxt {new_name}"));
        let outcome = check(&folder, new_name);
        assert_eq!(outcome.status, 0, "{}", outcome.stdout);
        assert!(
            !outcome.stderr.contains("no longer needed"),
            "{}",
            outcome.stderr
        );

        assert_eq!(check(&folder, "--prune-baseline").status, 0);
        assert_has(&folder.read("accepted.json"), new_name);
        assert_eq!(check(&folder, "").stderr, "");

        folder.write(
            new_name,
            folder.read(new_name) + &faulty_layer("new").replace("absent", "lost"),
        );
        assert_eq!(check(&folder, "").status, 1);
    }
}

#[test]
fn pruning_drops_entries_and_hides_nothing_new() {
    let folder = recorded().with("net.prototxt", INPUT.to_owned() + &faulty_layer("new"));
    assert_has(&check(&folder, "").stderr, "--prune-baseline");
    let outcome = check(&folder, "--prune-baseline");
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stderr, "dropped 1 unneeded entry");
    assert!(!folder.read("accepted.json").contains("unknown-bottom"));
    assert_eq!(folder.run("check --prune-baseline").status, 2);
}

#[test]
fn writing_lists_only_the_errors_that_are_newly_hidden() {
    let folder = recorded();
    folder.write(
        "net.prototxt",
        folder.read("net.prototxt") + &faulty_layer("new").replace("absent", "lost"),
    );
    let said = folder.run("check --write-baseline accepted.json").stderr;
    assert_has(&said, "1 new error");
    assert_has(&said, "net.prototxt:3: Concat \"new\"");
    assert!(!said.contains("\"old\""), "{said}");
}

#[test]
fn no_baseline_shows_what_is_hidden() {
    let folder = recorded().with("caffelint.toml", "baseline = 'accepted.json'");
    assert_eq!(folder.run("check").status, 0);
    assert_eq!(folder.findings("--no-baseline"), ["error unknown-bottom"]);
}

//! A path is printed, matched and recorded alike on every system, however it was typed.

use std::fs::File;
use std::path::PathBuf;

use crate::support::{Folder, Outcome, assert_has, net, sample, text};

const NET: &str = "models/zoo/net.prototxt";

fn faulty() -> String {
    sample("faulty/in_place_deconvolution.prototxt")
}

/// Ways to type a file's path. On Windows, the canonical one starts with `\\?\`.
fn spellings(folder: &Folder, name: &str) -> [PathBuf; 4] {
    let native = name.split('/').collect();
    let canonical = folder.path(name).canonicalize().unwrap();
    [name.into(), native, folder.path(name), canonical]
}

#[test]
fn a_relative_path_is_printed_with_slashes() {
    let folder = Folder::new().with(NET, faulty());
    let native: PathBuf = NET.split('/').collect();
    for arguments in [
        "check",
        "check --format concise",
        "check --format json",
        "check --diff",
        "fmt --check",
    ] {
        folder.write(NET, faulty() + "\n\n");
        for path in [".".as_ref(), native.as_path()] {
            assert_has(
                &Outcome::of(folder.command(arguments).arg(path)).stdout,
                NET,
            );
        }
    }
}

#[test]
fn a_full_path_is_printed_as_the_system_writes_it() {
    let folder = Folder::new().with(NET, faulty());
    let canonical = folder.path(NET).canonicalize().unwrap();
    let report = Outcome::of(folder.command("--format json").arg(canonical)).json();
    assert_eq!(
        text(&report["diagnostics"][0]["file"]),
        folder.path(NET).to_str().unwrap()
    );

    folder.write("caffelint.toml", "root = 'no/where'");
    assert_has(
        &folder.run("check").stderr,
        folder.path("no/where").to_str().unwrap(),
    );
    folder.write("caffelint.toml", "wobble = 1");
    let place = format!("caffelint: {}:1:", folder.path("caffelint.toml").display());
    assert_has(&folder.run("check").stderr, &place);
}

#[test]
fn globs_and_ignore_rules_match_every_spelling() {
    let folder = Folder::new()
        .with(NET, faulty())
        .with("caffelint.toml", "exclude = ['models/*/net.prototxt']");
    for path in spellings(&folder, NET) {
        assert_has(
            &Outcome::of(folder.command("check").arg(path)).stderr,
            "is excluded",
        );
    }
    let folder = Folder::new()
        .with(NET, faulty())
        .with(".gitignore", "/models/zoo/\r\n");
    for path in spellings(&folder, "models") {
        assert_has(
            &Outcome::of(folder.command("check").arg(path)).stdout,
            "files that ignore rules hide (",
        );
    }
}

#[test]
fn a_baseline_holds_for_every_spelling_and_line_end() {
    let folder = Folder::new().with(NET, faulty());
    folder.run("--write-baseline known.json");
    assert_has(&folder.read("known.json"), &format!("\"{NET}\""));
    for name in [NET, "known.json"] {
        folder.write(name, folder.read(name).replace('\n', "\r\n"));
    }
    for path in spellings(&folder, NET) {
        let outcome = Outcome::of(folder.command("--baseline known.json").arg(path));
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    }
}

#[test]
fn paths_beyond_260_characters_work() {
    let deep = format!("{}/", "d".repeat(60)).repeat(5);
    let folder = Folder::new()
        .with(&format!("{deep}net.prototxt"), faulty())
        .with(&format!("{deep}old.prototxt"), faulty())
        .with("caffelint.toml", "exclude = ['old.prototxt']");
    assert_has(&folder.run("--fix").stderr, "in 1 file");
    assert_eq!(folder.read(&format!("{deep}old.prototxt")), faulty());
    let outcome = folder.run(&format!("graph {deep}net.prototxt -o {deep}net.dot"));
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_has(&folder.read(&format!("{deep}net.dot")), "digraph");
}

#[test]
fn a_pipe_gets_exact_bytes() {
    let content = "# \x1b[31m caf\u{e9} \x1a\r\nname: \"n\"\r\n";
    let folder = net(content);
    let input = File::open(folder.path("net.prototxt")).unwrap();
    assert_eq!(
        Outcome::of(folder.command("fmt -").stdin(input)).stdout,
        content
    );
}

/// For file systems that ignore case.
#[cfg(any(windows, target_os = "macos"))]
mod any_case {
    use super::*;

    #[test]
    fn a_file_is_checked_once() {
        assert_eq!(net(faulty()).findings("net.prototxt NET.prototxt").len(), 1);
    }

    #[test]
    fn an_excluded_file_is_not_fixed() {
        let folder = net(faulty()).with("caffelint.toml", "exclude = ['net.prototxt']");
        assert_has(&folder.run("NET.prototxt --fix").stderr, "is excluded");
    }

    #[test]
    fn the_model_is_never_replaced() {
        let folder = net(faulty());
        for arguments in [
            "NET.prototxt -o net.prototxt",
            "net.prototxt -o NET.prototxt",
        ] {
            let outcome = folder.run(&format!("graph {arguments} --format dot --force"));
            assert_has(&outcome.stderr, "would overwrite the model");
        }
    }
}

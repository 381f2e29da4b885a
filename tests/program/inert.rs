//! A name from a user's file stays text in every output. `language_server.rs` has the hover.

#![cfg(unix)]

use crate::support::{Folder, Outcome, assert_has, text};

const NAME: &str = "::stop::\x1b[2J\u{9b}\u{202E}\n::x \"]<b>&[a](b)##[e]";

fn output(arguments: &str) -> String {
    let written = NAME.replace('\n', "\\n").replace('"', "\\\"");
    let net = format!(
        "layer {{ name: \"{written}\" type: 'Input' top: \"{written}\" input_param {{ shape {{ dim: [1, 3, 8, 8] }} }} }}
         layer {{ name: \"{written}2\" type: 'Convolution' bottom: \"{written}\" top: \"{written}\"
                  convolution_param {{ num_output: 4 kernel_size: 3 }} }}"
    );
    let folder = Folder::new().with(NAME, net);
    let outcome = Outcome::of(folder.command(arguments).arg(NAME));
    assert_eq!(outcome.status, 1, "{}", outcome.stderr);
    outcome.stdout + &outcome.stderr
}

#[test]
fn nothing_acts_in_a_terminal_or_a_log() {
    for arguments in [
        "check",
        "check --format concise",
        "check --format json",
        "check --format sarif",
        "summary",
        "memory",
    ] {
        let shown = output(arguments);
        assert_has(&shown, "::stop::");
        assert!(
            !shown.contains(['\x1b', '\u{9b}', '\u{202E}']) && !shown.contains("##["),
            "{shown}"
        );
        assert!(
            shown
                .lines()
                .all(|line| !line.trim_start().starts_with("::")),
            "{shown}"
        );
    }
}

#[test]
fn json_keeps_the_name_whole() {
    let report: serde_json::Value = serde_json::from_str(&output("check --format json")).unwrap();
    assert_eq!(report["diagnostics"][0]["file"], NAME);
    assert_eq!(report["diagnostics"][0]["layer"], format!("{NAME}2"));
}

#[test]
fn an_annotation_is_one_command() {
    let shown = output("check --format github");
    assert_eq!(shown.lines().count(), 1);
    assert!(shown.starts_with("::error file=%3A%3Astop%3A%3A"));
    assert!(
        shown
            .split("::")
            .nth(1)
            .unwrap()
            .ends_with("title=caffelint (in-place-shape-change)")
    );
}

#[test]
fn sarif_has_no_link() {
    let log: serde_json::Value = serde_json::from_str(&output("check --format sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_has(text(&result["message"]["text"]), r"\[a\](b)");
    assert!(
        text(&result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
            .starts_with("%3A%3Astop")
    );
}

#[test]
fn pictures_have_no_markup() {
    for (format, escaped) in [
        ("svg", "&#34;&#93;&#60;b&#62;&#38;"),
        ("dot", "&#34;&#93;&#60;b"),
        ("mermaid", "#34;#93;#60;b"),
    ] {
        let picture = output(&format!("graph --format {format}"));
        assert_has(&picture, escaped);
        assert!(
            !picture.contains("<b>") && !picture.contains("::") && !picture.contains('\x1b'),
            "{picture}"
        );
    }
}

//! Each cause of `grammar/causes.toml` has a whole log in `tests/logs/`, and a row in the manual.

use std::fmt::Write;
use std::fs;

use caffelint::causes;

use crate::support::{Folder, files_under, root, text};

struct Case {
    cause: String,
    fault: String,
    log: String,
}

/// A log starts after a line `=== CAUSE FAULT`.
fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for file in files_under(&root().join("tests/logs")) {
        let content = fs::read_to_string(file).unwrap();
        for case in content.split("\n=== ").skip(1) {
            let (heading, log) = case.split_once('\n').unwrap();
            let (cause, fault) = heading.trim_end().split_once(' ').unwrap();
            cases.push(Case {
                cause: cause.to_owned(),
                fault: fault.to_owned(),
                log: log.to_owned(),
            });
        }
    }
    cases
}

#[test]
fn every_cause_has_a_log() {
    let cases = cases();
    let untested: Vec<&str> = causes::all()
        .map(|cause| cause.name.as_str())
        .filter(|name| cases.iter().all(|case| case.cause != *name))
        .collect();
    assert!(untested.is_empty(), "tests/logs/ lacks {untested:?}");
}

#[test]
fn each_log_yields_its_cause_and_no_other() {
    let folder = Folder::new()
        .with("200-images.txt", "a.jpg 0\nb.jpg 1\n".repeat(100))
        .with("empty.caffemodel", "");
    let mut wrong = String::new();
    for Case { cause, fault, log } in cases() {
        folder.write("run.log", &log);
        let outcome = folder.run("triage run.log --format json");
        let json = outcome.json();
        let findings = json["findings"].as_array().unwrap();
        let found: Vec<_> = findings
            .iter()
            .map(|found| (text(&found["cause"]), text(&found["fault"])))
            .collect();
        if found != [(cause.as_str(), fault.as_str())] {
            writeln!(wrong, "{cause} {fault}: got {found:?}").unwrap();
            continue;
        }
        assert_eq!(outcome.status, 1, "{cause}");
        let number = findings[0]["log_line"].as_u64().unwrap() as usize;
        let line = log.lines().nth(number - 1).unwrap();
        assert!(line.contains(text(&findings[0]["log_text"])), "{cause}");
        assert!(!outcome.stdout.contains("{converter}"), "{cause}");
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

const HEADING: &str = "\n## Causes\n";

/// The last section of `docs/triage.md`.
fn list_of_causes() -> String {
    let mut page = "\nThis list is generated from `grammar/causes.toml`.\n".to_owned();
    for group in causes::groups() {
        let head = "| Cause | Fault | What happened | What to try, or the possible causes |\n|---|---|---|---|";
        writeln!(page, "\n### {}\n\n{head}", group.title).unwrap();
        for cause in &group.causes {
            let steps: Vec<String> = cause
                .steps
                .iter()
                .map(|entry| entry.step.for_command_line())
                .collect();
            let steps = causes::with_title(&steps.join(" <br>"), None);
            let (name, fault) = (&cause.name, cause.fault.name());
            let message = cause.message_for(None);
            writeln!(page, "| `{name}` | {fault} | {message} | {steps} |").unwrap();
        }
    }
    page
}

#[test]
fn the_manual_is_the_table() {
    let path = root().join("docs/triage.md");
    let manual = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (prose, listed) = manual.split_once(HEADING).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, [prose, HEADING, &list_of_causes()].concat()).unwrap();
    } else {
        assert!(
            listed == list_of_causes(),
            "run `UPDATE_DOCS=1 cargo test --test program triage_causes`"
        );
    }
}

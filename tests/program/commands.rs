//! Small projects and logs, with what a command must print for each, from `cases/commands/*.txt`.
//!
//! A case starts with `== title`, and its files are written as in `cases.rs`. The lines before the first file are steps:
//!
//! - `$ arguments` runs caffelint, and `$ cp from to` copies a file.
//! - `#~ text` and `#- text` say that the last command printed, or did not print, the text. Case and line breaks are ignored.
//! - `#exit status` is its exit status. Without this line, the status must be 0 or 1.
//! - `#keeps name` says that it did not change that file.
//! - `# text` is a comment.
//!
//! JSON is read as `key: value`, and each finding starts with `severity[rule]`. Binary files and long logs are in `cases/files`.

use std::collections::BTreeMap;
use std::fs;

use rayon::prelude::*;
use serde_json::Value;

use crate::cases::write_files;
use crate::support::{Folder, files_under, root, text};

fn flattened(key: &str, value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let mark = match (fields.get("severity"), fields.get("rule")) {
                (Some(severity), Some(rule)) => format!("{}[{}] ", text(severity), text(rule)),
                _ => String::new(),
            };
            let sorted: BTreeMap<_, _> = fields.iter().collect();
            let fields = sorted.into_iter().map(|(key, value)| flattened(key, value));
            mark + &fields.collect::<String>()
        }
        Value::Array(items) if !items.iter().all(Value::is_number) => {
            let lines: String = items.iter().map(|item| flattened(key, item)).collect();
            format!("{key}: {} items\n{lines}", items.len())
        }
        Value::Null => String::new(),
        Value::String(words) => format!("{key}: {words}\n"),
        other => format!("{key}: {other}\n"),
    }
}

fn comparable(words: &str) -> String {
    let words: Vec<&str> = words.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// `step` is a command and the lines that follow it.
fn check_step(folder: &Folder, step: &str) -> Result<(), String> {
    let command = step.lines().next().unwrap();
    if let Some(names) = command.strip_prefix("cp ") {
        let (from, to) = names.split_once(' ').unwrap();
        folder.write(to, folder.read(from));
        return Ok(());
    }
    let marked = |mark| step.lines().filter_map(move |line| line.strip_prefix(mark));
    let kept: Vec<_> = marked("#keeps ")
        .map(|name| (name, folder.read(name)))
        .collect();
    let outcome = folder.run(command);
    let printed = serde_json::from_str(&outcome.stdout)
        .map_or(outcome.stdout, |json| flattened("", &json))
        + &outcome.stderr;
    let fail = |what: String| Err(format!("`{command}` {what}\n{printed}"));

    let exited_well = marked("#exit ")
        .next()
        .map_or(outcome.status < 2, |status| {
            status.parse() == Ok(outcome.status)
        });
    if !exited_well {
        return fail(format!("exits with {}", outcome.status));
    }
    let said = comparable(&printed.replace(std::path::MAIN_SEPARATOR, "/"));
    let says =
        |phrase: &str| said.contains(&comparable(&phrase.replace(std::path::MAIN_SEPARATOR, "/")));
    if let Some(phrase) = marked("#~ ").find(|phrase| !says(phrase)) {
        return fail(format!("does not print {phrase:?}"));
    }
    if let Some(phrase) = marked("#- ").find(|phrase| says(phrase)) {
        return fail(format!("prints {phrase:?}"));
    }
    match kept.iter().find(|(name, old)| folder.read(name) != *old) {
        Some((name, _)) => fail(format!("changes {name}")),
        None => Ok(()),
    }
}

fn check_case(case: &str) -> Result<(), String> {
    let (head, files) = case.split_once("\n-- ").unwrap();
    let folder = Folder::new();
    write_files(&folder, files);
    let title = head.lines().next().unwrap();
    head.split("\n$ ")
        .skip(1)
        .try_for_each(|step| check_step(&folder, step))
        .map_err(|failure| format!("== {title}\n{failure}"))
}

#[test]
fn each_command_prints_what_its_case_says() {
    let mut failures: Vec<String> = Vec::new();
    for file in files_under(&root().join("tests/cases/commands")) {
        let content = fs::read_to_string(file).unwrap();
        let cases: Vec<&str> = content
            .strip_prefix("== ")
            .unwrap()
            .split("\n== ")
            .collect();
        failures.par_extend(cases.par_iter().filter_map(|case| check_case(case).err()));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

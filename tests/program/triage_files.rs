//! `triage` looks at the file that a failure names, if the file is on this machine.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, assert_has, root, text};

const FATAL: &str = "F0312 10:04:12.000001  4100 io.cpp:36] Check failed: ";
const POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n";

fn finding(folder: &Folder, log: &str) -> Value {
    folder.write("run.log", log);
    folder.run("triage run.log --format json").json()["findings"][0].clone()
}

fn weights() -> Vec<u8> {
    fs::read(root().join("tests/stored/trained.caffemodel")).unwrap()
}

#[test]
fn refused_weights_are_told_apart_by_their_content() {
    let log = format!(
        "{FATAL}ReadProtoFromBinaryFile(param_file, param) Failed to parse NetParameter file: m/a.caffemodel\n"
    );
    assert_eq!(finding(&Folder::new(), &log)["fault"], "unclear");
    let whole = weights();
    for (content, cause) in [
        (&whole[..], "foreign-weights"),
        (&whole[..whole.len() / 2], "truncated-weights"),
        (POINTER, "wrong-file"),
        (b"name: 'a'\nlayer { type: 'ReLU' }\n", "swapped-files"),
        (b"\x08\xc8\x01\x12\x01a", "state-as-weights"),
    ] {
        let folder = Folder::new().with("m/a.caffemodel", content);
        assert_eq!(finding(&folder, &log)["cause"], cause);
    }
}

#[test]
fn a_refused_prototxt_is_checked() {
    let log = format!(
        "{FATAL}ReadProtoFromTextFile(param_file, param) Failed to parse NetParameter file: a.prototxt\n"
    );
    let found = |content: &[u8]| finding(&Folder::new().with("a.prototxt", content), &log);
    assert_eq!(found(POINTER)["cause"], "wrong-file");
    assert_eq!(found(&weights())["cause"], "swapped-files");
    assert_eq!(
        found(b"layer { name: 'a'")["diagnostics"][0]["file"],
        "a.prototxt"
    );
}

#[test]
fn a_path_that_was_not_found_is_looked_up() {
    let folder = Folder::new().with("m/solver.prototxt", "base_lr: 1");
    let message = |name: &str| {
        text(
            &finding(
                &folder,
                &format!("{FATAL}fd != -1 File not found: {name}\n"),
            )["message"],
        )
        .to_owned()
    };
    assert_has(&message("m/solver.prototxt"), "started in another folder");
    assert_has(
        &message("m/sovler.prototxt"),
        "Did you mean \"solver.prototxt\"",
    );
    assert_has(&message("m"), "is a folder");
}

#[test]
fn a_carriage_return_counts_only_in_a_log_with_unix_line_endings() {
    let log = format!(
        "{FATAL}fd != -1 File not found: a.prototxt\r\n*** Check failure stack trace: ***\n"
    );
    assert_eq!(finding(&Folder::new(), &log)["cause"], "carriage-return");
    let windows = log.replace("***\n", "***\r\n");
    assert_eq!(finding(&Folder::new(), &windows)["cause"], "missing-file");
}

//! `caffelint fmt`.

use std::fs::{self, File};

use crate::support::{Outcome, assert_has, net};

/// Also asserts that a second run changes nothing.
#[track_caller]
fn formatted(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = net(bytes);
    let outcome = folder.run("fmt net.prototxt");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(folder.run("fmt --check").status, 0);
    fs::read(folder.path("net.prototxt")).unwrap()
}

#[track_caller]
fn assert_becomes(before: &str, after: &str) {
    assert_eq!(String::from_utf8(formatted(before)).unwrap(), after);
}

#[test]
fn the_style_is_that_of_caffes_examples() {
    assert_becomes(
        "name:'n';layer:<name : 'a',fork_param{dim:[1,- 2];note:'say \"hi\"'}\n\n\n\tinclude{}>",
        r#"name: "n"
layer {
  name: "a"
  fork_param {
    dim: [1, -2]
    note: 'say "hi"'
  }

  include {
  }
}
"#,
    );
}

#[test]
fn every_comment_stays_with_its_field() {
    assert_becomes(
        "# head\n\nlayer { # opens\n# above\nname: # amid\n'a' top: 'b' # after\n# last\n}\n# tail",
        "# head\n\nlayer {  # opens\n  # above\n  name: \"a\"  # amid\n  top: \"b\"  # after\n  # last\n}\n# tail\n",
    );
}

#[test]
fn a_long_list_gets_a_line_for_each_value() {
    let values = ["123456789"; 9];
    assert_becomes(
        &format!("dim: [{}]", values.join(",")),
        &format!("dim: [\n  {}\n]\n", values.join(",\n  ")),
    );
}

#[test]
fn a_suppression_keeps_its_reach() {
    let folder = net("input: 'a' input_shape { dim: 4 }
layer { name: 'r' type: 'ReLU' bottom: 'absent' top: 'b' } # caffelint: ignore[all]\n");
    let before = folder.findings("");
    folder.run("fmt");
    assert_has(&folder.read("net.prototxt"), "input_shape {\n");
    assert_eq!(folder.findings(""), before);
    assert_eq!(folder.run("check").status, 0);
}

#[test]
fn the_encoding_and_the_line_ends_are_kept() {
    assert_becomes("a{b:1}\r\n", "a {\r\n  b: 1\r\n}\r\n");
    assert_becomes("\u{FEFF}a:1", "\u{FEFF}a: 1\n");
    assert_eq!(formatted(b"a:1 # \xB2\xE3\n"), b"a: 1  # \xB2\xE3\n");
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        formatted(utf16("\u{FEFF}a:'层'\r\n")),
        utf16("\u{FEFF}a: \"层\"\r\n")
    );
}

#[test]
fn a_file_that_does_not_parse_is_refused_and_the_others_are_formatted() {
    let folder = net("a:1").with("broken.prototxt", "a:1\nlayer {");
    let outcome = folder.run("fmt");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "broken.prototxt: line 2");
    assert_eq!(folder.read("broken.prototxt"), "a:1\nlayer {");
    assert_eq!(folder.read("net.prototxt"), "a: 1\n");
}

#[test]
fn check_and_diff_write_nothing() {
    let folder = net("a:1\n").with("neat.prototxt", "a: 1\n");
    let listed = folder.run("fmt --check");
    assert_eq!(
        (listed.status, listed.stdout.as_str()),
        (1, "net.prototxt\n")
    );
    let patch = folder.run("fmt --diff");
    assert_eq!(patch.status, 1);
    assert_has(&patch.stdout, "-a:1\n+a: 1\n");
    assert_eq!(folder.read("net.prototxt"), "a:1\n");
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = net("a:1");
    let input = File::open(folder.path("net.prototxt")).unwrap();
    assert_eq!(
        Outcome::of(folder.command("fmt -").stdin(input)).stdout,
        "a: 1\n"
    );
}

#[test]
fn excluded_files_and_checkpoints_are_left_alone() {
    let folder = net("a:1")
        .with("caffelint.toml", "exclude = ['net.prototxt']")
        .with("checkpoint.pt", b"PK\x03\x04\0\0\0\0");
    let outcome = folder.run("fmt net.prototxt checkpoint.pt");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(folder.read("net.prototxt"), "a:1");
}

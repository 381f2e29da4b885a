//! What holds for any input. Seeded, so that every run tries the same ones; `PROPTEST_CASES` tries more.

mod support;

use std::cell::RefCell;
use std::sync::LazyLock;

use caffelint::fuzzing;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use support::editor::{Editor, uri};
use support::layer_table::{one_layer_net, rows};
use support::{Folder, root, sample};

const EXTREME_NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "-5",
    "33",
    "65536",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "1e38",
    "nan",
    "-inf",
];
const DEBRIS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "<",
    ":",
    ",",
    "\"",
    "'",
    "\\",
    "#",
    "//",
    "/*",
    "-",
    "=",
    "\n",
    "\r",
    "\0",
    "\x1b[2J",
    "\u{9b}",
    "：",
    "“",
    "\u{A0}",
    "\u{FEFF}",
    "😀",
    "${x}",
    "layer {",
    "top: 'data' ",
    "# caffelint: ignore[all]\n",
];
const SPACES: &[&str] = &[" ", "\t", "\n", "\r\n", "\n\n    ", " # a remark { \"\n"];
const LOG: &str = "I0312 10:04:11.104233  41 solver.cpp:44] Initializing solver from parameters: \nbase_lr: 0.1
I0312 10:04:11.104233  41 net.cpp:51] Initializing net from parameters: \nNET
I0312 10:04:11.104233  41 net.cpp:84] Creating Layer data\nI0312 10:04:11.104233  41 net.cpp:84] data -> data
I0312 10:04:11.104233  41 net.cpp:84] Top shape: 4 3 16 16 (3072)
I0312 10:04:11.104233  41 solver.cpp:218] Iteration 20, loss = nan
F0312 10:04:12.000001  41 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory
*** SIGABRT (@0x1) received\nTraceback (most recent call last):\nValueError: 报错
| NVIDIA-SMI 410.78 |\n| 52% 71C | 1513MiB /  1993MiB | 97% |\n|    0   77   C   python   1513MiB |\n";

static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let faulty = [
        "batch_too_large",
        "in_place_deconvolution",
        "ssd_high_threshold",
    ]
    .map(|name| format!("faulty/{name}"));
    let clean = ["train_val", "solver"].map(|name| format!("classifier/{name}"));
    faulty
        .iter()
        .chain(&clean)
        .map(|name| sample(&format!("{name}.prototxt")))
        .collect()
});

fn check<S: Strategy>(cases: u32, inputs: S, holds: impl Fn(S::Value)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |given| given.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(77),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&inputs, |input| {
        holds(input);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn models() -> impl Strategy<Value = String> {
    let layers: Vec<String> = rows()
        .map(|row| one_layer_net(row[0], row[2], row[3], row[4]))
        .collect();
    prop_oneof![1 => select(&SAMPLES[..]), 3 => select(layers)]
}

/// Still well-formed, with some numbers replaced.
fn with_extremes(texts: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (texts, vec((any::<Index>(), select(EXTREME_NUMBERS)), 0..5)).prop_map(|(text, changes)| {
        let mut words: Vec<String> = text
            .split_inclusive([' ', '\n', '[', ']', ','])
            .map(String::from)
            .collect();
        let numbers: Vec<usize> = (0..words.len())
            .filter(|&at| words[at].starts_with(|first: char| first.is_ascii_digit()))
            .collect();
        for (index, number) in changes.into_iter().filter(|_| !numbers.is_empty()) {
            let word = &mut words[*index.get(&numbers)];
            word.replace_range(..word.trim_end_matches([' ', '\n', ']', ',']).len(), number);
        }
        words.concat()
    })
}

/// With stretches replaced by debris, by any bytes, or by another part of the same input.
fn damaged(inputs: impl Strategy<Value = impl Into<Vec<u8>>>) -> impl Strategy<Value = Vec<u8>> {
    let filling = prop_oneof![
        select(DEBRIS).prop_map(|text| text.as_bytes().to_vec()),
        vec(any::<u8>(), 0..4)
    ];
    let edits = vec(
        (
            any::<Index>(),
            0..12_usize,
            filling,
            proptest::option::weighted(0.3, any::<Index>()),
        ),
        0..5,
    );
    (inputs, edits).prop_map(|(input, edits)| {
        let mut bytes: Vec<u8> = input.into();
        for (at, length, filling, copied) in edits {
            let start = at.index(bytes.len() + 1);
            let copy = copied.map(|from| {
                bytes
                    .iter()
                    .skip(from.index(bytes.len() + 1))
                    .take(length * 8)
                    .copied()
                    .collect()
            });
            bytes.splice(
                start..(start + length).min(bytes.len()),
                copy.unwrap_or(filling),
            );
        }
        bytes
    })
}

#[test]
fn huge_numbers_overflow_nothing() {
    check(1000, with_extremes(models()), |text| {
        fuzzing::prototxt(text.as_bytes())
    });
}

#[test]
fn any_text_gives_inert_findings_that_lie_inside_it() {
    check(
        500,
        prop_oneof![9 => damaged(models()), 1 => vec(any::<u8>(), 0..100)],
        |bytes| fuzzing::prototxt(&bytes),
    );
}

#[test]
fn fixing_twice_is_fixing_once() {
    check(500, damaged(with_extremes(models())), |bytes| {
        fuzzing::fixes_settle(&bytes)
    });
}

/// Each text, and the same words with other spaces and comments between them.
fn respaced(texts: impl Strategy<Value = String>) -> impl Strategy<Value = (String, String)> {
    (texts, vec(select(SPACES), 1..8)).prop_map(|(text, spaces)| {
        let words = text
            .lines()
            .flat_map(|line| line.split('#').next().unwrap().split_whitespace());
        let respaced: String = words
            .zip(spaces.iter().cycle())
            .flat_map(|(word, space)| [word, space])
            .collect();
        (text, respaced)
    })
}

#[test]
fn respacing_changes_no_finding() {
    check(
        300,
        respaced(with_extremes(models())),
        |(text, respaced)| {
            assert_eq!(
                fuzzing::findings(respaced.as_bytes()),
                fuzzing::findings(text.as_bytes())
            );
        },
    );
}

#[test]
fn formatting_twice_is_formatting_once() {
    check(2000, damaged(models()), |bytes| {
        fuzzing::formatting_settles(&bytes);
    });
}

#[test]
fn formatting_changes_no_finding() {
    check(300, respaced(with_extremes(models())), |(_, text)| {
        let formatted = fuzzing::formatting_settles(text.as_bytes()).expect("it parses");
        assert_eq!(
            fuzzing::findings(&formatted),
            fuzzing::findings(text.as_bytes())
        );
    });
}

#[test]
fn any_log_is_read() {
    let logs = select(&SAMPLES[..])
        .prop_map(|net| LOG.replace("NET", &net[net.find("name:").unwrap_or(0)..]));
    check(
        300,
        damaged(with_extremes(prop_oneof![logs, Just(LOG.to_owned())])),
        |bytes| fuzzing::log(&bytes),
    );
}

#[test]
fn any_weights_and_data_are_read_or_refused() {
    let names = [
        "trained.caffemodel",
        "v1.caffemodel",
        "mean.binaryproto",
        "red.jpg",
        "turned.jpg",
        "annotated/data.mdb",
        "png/data.mdb",
        "hdf5/plain.h5",
        "hdf5/latest.h5",
        "hdf5/trained.h5",
    ];
    let files = names.map(|name| std::fs::read(root().join("tests/stored").join(name)).unwrap());
    let changes = vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0xFF)]), 0..6);
    check(
        2000,
        (0..files.len(), changes, any::<Option<Index>>()),
        |(file, changes, cut)| {
            let mut bytes = files[file].clone();
            // Most of a database is padding.
            let used: Vec<usize> = (1..bytes.len())
                .filter(|&at| bytes[at] != 0 || bytes[at - 1] != 0)
                .collect();
            changes
                .into_iter()
                .for_each(|(at, byte)| bytes[*at.get(&used)] = byte);
            let kept = &bytes[..cut.map_or(bytes.len(), |cut| cut.index(bytes.len()))];
            fuzzing::stored(kept);
            fuzzing::hdf5(kept);
        },
    );
}

#[test]
fn any_image_list_is_read() {
    let list = Just("cats/a b.jpg 0\r\nb.png\t1\n\nc.jpg 2 \n".to_owned());
    check(500, damaged(with_extremes(list)), |bytes| {
        fuzzing::stored(&bytes)
    });
}

#[test]
fn any_configuration_and_label_map_is_read_or_refused() {
    let texts = [
        "vram = \"2GiB\"\nshape = ['data=Nx3x8x8']\nlevel = 0\n[severity]\nfiles = 'note'\n[[overrides]]\nfiles = ['a/*']\n",
        "item { name: 'background' label: 0 }\nitem { name: 'cat' label: 1 }\n",
    ];
    check(
        500,
        damaged(with_extremes(select(texts.map(String::from).to_vec()))),
        |bytes| fuzzing::settings(&bytes),
    );
}

#[test]
fn the_server_answers_anywhere_in_any_text() {
    let (editor, folder) = (RefCell::new(Editor::start("utf-16")), Folder::new());
    let uri = uri(&folder.path("net.prototxt"));
    check(
        200,
        (damaged(models()), any::<Index>(), 0..60),
        |(bytes, line, character)| {
            let (text, mut editor) = (String::from_utf8_lossy(&bytes), editor.borrow_mut());
            editor.open(&uri, &text);
            let position =
                json!({ "line": line.index(text.lines().count() + 1), "character": character });
            let range = json!({ "start": { "line": 0, "character": 0 }, "end": position });
            let params = json!({ "textDocument": { "uri": uri }, "position": position, "range": range, "context": { "diagnostics": [] } });
            for method in [
                "hover",
                "completion",
                "definition",
                "references",
                "documentSymbol",
                "inlayHint",
                "codeAction",
                "formatting",
            ] {
                let reply = editor.request(&format!("textDocument/{method}"), params.clone());
                assert!(reply.get("error").is_none(), "{method}: {reply}");
            }
        },
    );
}

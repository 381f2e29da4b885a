//! Weights and data that real Caffe and the real LMDB library wrote.

use crate::support::{Folder, assert_has, files_under, root, text};
use serde_json::json;

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(root().join("tests/stored").join(name)).unwrap()
}

/// The trained net with these replacements, beside all the stored files.
fn folder(changes: &[(&str, &str)]) -> Folder {
    let net = String::from_utf8(stored("net.prototxt")).unwrap();
    let folder = Folder::new().with(
        "net.prototxt",
        changes
            .iter()
            .fold(net, |net, (from, to)| net.replace(from, to)),
    );
    let databases =
        ["raw", "png", "jpeg", "overflowing", "annotated"].map(|name| format!("{name}/data.mdb"));
    let others = [
        "mean.binaryproto",
        "trained.caffemodel",
        "v1.caffemodel",
        "red.jpg",
    ]
    .map(String::from);
    for name in databases.iter().chain(&others) {
        folder.write(name, stored(name));
    }
    folder.with("list.txt", "red.jpg 2\n")
}

fn rules(folder: &Folder, arguments: &str) -> Vec<String> {
    let found = folder.diagnostics(arguments);
    found
        .iter()
        .map(|one| {
            format!(
                "{} {} {}",
                text(&one["severity"]),
                text(&one["rule"]),
                one["layer"].as_str().unwrap_or("-")
            )
        })
        .collect()
}

const TRAINED: &str = "net.prototxt --weights trained.caffemodel";
const DATA_ONLY: &str = "net.prototxt --ignore zero-weights";

#[test]
fn weights_are_matched_as_caffe_copies_them() {
    assert_eq!(rules(&folder(&[]), TRAINED), [""; 0]);
    let wider = folder(&[("num_output: 3", "num_output: 4")]);
    assert_eq!(rules(&wider, TRAINED), ["error weights-mismatch fc"]);
    assert_has(&wider.run(TRAINED).stdout, "3×16");
    assert_eq!(
        rules(
            &folder(&[("num_output: 3", "num_output: 3 bias_term: false")]),
            TRAINED
        ),
        ["error weights-mismatch fc"]
    );
    let mut renamed = rules(&folder(&[("name: \"fc\"", "name: \"new\"")]), TRAINED);
    renamed.sort();
    assert!(renamed[1].starts_with("note weights-unused"), "{renamed:?}");
    assert_eq!(
        [&renamed[0], &renamed[2]],
        ["note weights-missing new", "warning zero-weights new"]
    );
}

#[test]
fn a_solvers_v1_weights_match_by_their_legacy_shapes() {
    let solver = "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 1000 weights: 'trained.caffemodel, v1.caffemodel'";
    let mismatches = |changes| {
        rules(
            &folder(changes).with("solver.prototxt", solver),
            "solver.prototxt --select files",
        )
        .len()
    };
    assert_eq!(mismatches(&[]), 0);
    assert_eq!(mismatches(&[("num_output: 3", "num_output: 4")]), 2);
}

#[test]
fn the_first_record_gives_the_shape() {
    let list = [
        ("\"Data\"", "\"ImageData\""),
        (
            "data_param { source: \"raw\" backend: LMDB",
            "image_data_param { source: \"list.txt\"",
        ),
    ];
    let cases = [
        (&[][..], [2, 3, 10, 12]),
        (&[("raw", "png")], [2, 1, 10, 12]),
        (&[("raw", "jpeg")], [2, 3, 10, 12]),
        (&[("raw", "overflowing")], [2, 3, 40, 48]),
        (
            &[("raw", "annotated"), ("\"Data\"", "\"AnnotatedData\"")],
            [2, 1, 2, 3],
        ),
        (
            &[
                ("raw", "absent"),
                (
                    "data_param",
                    "transform_param { mean_file: 'mean.binaryproto' } data_param",
                ),
            ],
            [2, 3, 10, 12],
        ),
        (&list, [2, 3, 10, 12]),
    ];
    for (changes, shape) in cases {
        let folder = folder(changes);
        assert_eq!(
            folder.run("summary net.prototxt --format json").json()["layers"][0]["tops"][0]["shape"],
            json!(shape),
            "{changes:?}"
        );
    }
}

#[test]
fn a_fix_of_the_net_leaves_its_database_and_weights_alone() {
    let folder = folder(&[("backend: LMDB", "")]);
    let net = folder.path("net.prototxt");
    let others = || {
        let mut paths = files_under(&folder.path(""));
        paths.retain(|path| *path != net);
        paths
            .into_iter()
            .map(|path| (std::fs::read(&path).unwrap(), path))
            .collect::<Vec<_>>()
    };
    let before = others();
    folder.run(&format!("check {TRAINED} --fix"));
    assert_has(&folder.read("net.prototxt"), "backend: LMDB");
    assert!(others() == before, "a file was added, removed or changed");
}

#[test]
fn data_that_does_not_fit_is_reported() {
    let mean = (
        "data_param",
        "transform_param { mean_file: 'mean.binaryproto' } data_param",
    );
    let cases = [
        (&[mean][..], &[][..]),
        (&[("raw", "absent")], &[]),
        (
            &[mean, ("raw", "overflowing")],
            &["error data-mismatch data"],
        ),
        (
            &[("data_param", "transform_param { crop_size: 11 } data_param")],
            &["error invalid-setting data"],
        ),
        (
            &[("num_output: 3", "num_output: 2")],
            &["error label-out-of-range loss"],
        ),
        (
            &[
                ("num_output: 3", "num_output: 2"),
                (
                    "top: \"loss\"",
                    "top: \"loss\" loss_param { ignore_label: 2 }",
                ),
            ],
            &[],
        ),
    ];
    for (changes, expected) in cases {
        assert_eq!(rules(&folder(changes), DATA_ONLY), expected, "{changes:?}");
    }
}

#[test]
fn a_truncated_or_foreign_file_is_named() {
    let folder = folder(&[(
        "data_param",
        "transform_param { mean_file: 'mean.binaryproto' } data_param",
    )]);
    for name in ["raw/data.mdb", "mean.binaryproto", "trained.caffemodel"] {
        let whole = stored(name);
        for damaged in [
            &whole[..0],
            &whole[..100],
            &whole[..whole.len() / 2],
            &stored("red.jpg"),
        ] {
            folder.write(name, damaged);
            let found = folder.diagnostics(&format!("{TRAINED} --select files"));
            assert_eq!(found.len(), 1, "{name}: {found:?}");
            assert_has(text(&found[0]["message"]), name);
        }
        folder.write(name, whole);
    }
    assert_eq!(
        folder
            .run("net.prototxt --weights absent.caffemodel")
            .status,
        0
    );
}

#[test]
fn every_unused_layer_is_named_or_counted() {
    // A V1 layer with a name of one letter, and one blob of 2×4.
    let layer = |name: u8| {
        [
            &b"\x12\x0b\x22\x01"[..],
            &[name],
            b"\x32\x06\x3a\x04\x0a\x02\x02\x04",
        ]
        .concat()
    };
    let folder = crate::support::net(
        "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: 1 } } }",
    )
    .with(
        "many.caffemodel",
        (b'a'..=b'z').flat_map(layer).collect::<Vec<u8>>(),
    );
    let found = folder.diagnostics("net.prototxt --weights many.caffemodel");
    assert_has(text(&found[0]["message"]), "\"j\" and 16 more");
}

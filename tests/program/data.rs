//! HDF5, image lists and the other files that a data layer names.

use crate::support::{Folder, assert_has, root, text};
use serde_json::json;

const NONE: [&str; 0] = [];
const HDF5: &str = "layer { name: 'd' type: 'HDF5Data' top: 'data' top: 'label' hdf5_data_param { source: 'list.txt' batch_size: 2 } }";
const LISTED: &str = "layer { name: 'd' type: 'ImageData' top: 'data' top: 'label' image_data_param { source: 'list.txt' } }";
const SOLVER: &str = "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10";

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(root().join("tests/stored").join(name)).unwrap()
}

fn hdf5(names: &[&str]) -> Folder {
    let folder = crate::support::net(HDF5).with("list.txt", names.join("\r\n"));
    for name in names {
        folder.write(name, stored(&format!("hdf5/{name}")));
    }
    folder
}

fn first_shape(folder: &Folder) -> serde_json::Value {
    folder.run("summary net.prototxt --format json").json()["layers"][0]["tops"][0]["shape"].clone()
}

fn message(folder: &Folder, arguments: &str) -> String {
    text(&folder.diagnostics(arguments)[0]["message"]).to_owned()
}

#[test]
fn hdf5_datasets_give_the_tops_their_shapes() {
    for name in ["plain.h5", "latest.h5"] {
        let folder = hdf5(&[name]);
        assert_eq!(folder.findings(""), NONE);
        assert_eq!(first_shape(&folder), json!([2, 2, 3, 4]));
    }
    assert_eq!(
        crate::support::net(HDF5)
            .with("list.txt", "absent.h5")
            .findings(""),
        NONE
    );
}

#[test]
fn hdf5_files_are_held_to_what_caffe_reads() {
    let cases: [(&[&str], &str, &str); 5] = [
        (
            &["uneven.h5"],
            "error hdf5-data",
            "different numbers of rows",
        ),
        (
            &["plain.h5", "grouped.h5"],
            "error hdf5-data",
            "\"grouped.h5\" has no dataset with this name",
        ),
        (&["words.h5"], "error hdf5-data", "does not hold numbers"),
        (&["huge.h5"], "error hdf5-data", "20000×3×224×224"),
        (
            &["plain.h5", "wider.h5"],
            "warning hdf5-data",
            "rows of shape 2×3×5",
        ),
    ];
    for (names, finding, words) in cases {
        let folder = hdf5(names);
        assert_eq!(folder.findings("")[0], finding);
        assert_has(&message(&folder, ""), words);
    }
    assert_has(
        &hdf5(&["linked.h5"]).not_checked(""),
        "links to another file",
    );
    let as_source = crate::support::net(HDF5).with("list.txt", stored("hdf5/plain.h5"));
    assert_has(&message(&as_source, ""), "as its source");
    let cut = hdf5(&["plain.h5"]).with("plain.h5", &stored("hdf5/plain.h5")[..2500]);
    assert_has(
        &message(&cut, ""),
        "\"plain.h5\" as HDF5: it ends too early",
    );
}

#[test]
fn weights_may_be_hdf5_and_several() {
    let net = String::from_utf8(stored("net.prototxt")).unwrap();
    let folder = crate::support::net(&net)
        .with("a.h5", stored("hdf5/trained.h5"))
        .with("b.caffemodel", stored("trained.caffemodel"));
    let flags = "--select files --weights a.h5,b.caffemodel";
    assert_eq!(folder.findings(flags), NONE);
    folder.write(
        "net.prototxt",
        net.replace("num_output: 3", "num_output: 4"),
    );
    assert_eq!(folder.findings(flags), ["error weights-mismatch"; 2]);
}

#[test]
fn a_list_is_split_at_the_last_space_and_not_trimmed() {
    let cases = [
        ("a.jpg 0\nb.jpg\t1\n", "line 2 has a tab"),
        ("a.jpg 0 \n", "ends in a space"),
        ("a.jpg  0\n", "two spaces"),
        ("a.jpg 0\r\n\r\n", "line 2 is blank"),
        ("\u{FEFF}a.jpg 0\n", "byte order mark"),
        ("a.jpg\r\n", "no label and ends in CRLF"),
    ];
    for (list, words) in cases {
        let folder = crate::support::net(LISTED).with("list.txt", list);
        assert_eq!(folder.findings(""), ["warning image-list"]);
        assert_has(&message(&folder, ""), words);
    }
    for list in [
        "a.jpg 0\r\nb.jpg 1\r\n",
        "a.jpg\nb.jpg",
        "my cat.jpg 0",
        "a.jpg \n",
    ] {
        assert_eq!(
            crate::support::net(LISTED)
                .with("list.txt", list)
                .findings(""),
            NONE,
            "{list}"
        );
    }
    let by_words = crate::support::net(LISTED).with("list.txt", "a.jpg\t0\n\n");
    assert_eq!(by_words.findings("--dialect rcnn"), NONE);
}

#[test]
fn a_root_folder_is_joined_as_it_is() {
    for (root_folder, list, advice) in [
        ("images/", "images/a.jpg 0", "already start"),
        ("images", "a.jpg 0", "Add a / to the end of root_folder"),
    ] {
        let net = LISTED.replace("source:", &format!("root_folder: '{root_folder}' source:"));
        let folder = crate::support::net(net)
            .with("list.txt", list)
            .with("images/a.jpg", stored("red.jpg"));
        assert_has(text(&folder.diagnostics("")[0]["help"]), advice);
    }
}

#[test]
fn a_listed_image_is_turned_upright() {
    let folder = crate::support::net(LISTED)
        .with("list.txt", "a.jpg 0")
        .with("a.jpg", stored("turned.jpg"));
    assert_eq!(first_shape(&folder), json!([1, 3, 12, 10]));
}

#[test]
fn a_stand_in_for_a_file_is_one_finding() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    for (content, words, about_weights) in [
        ("\n\n<!DOCTYPE html>\n<html>", "web page", 1),
        (pointer, "Git LFS", 0),
    ] {
        let folder = crate::support::net(content);
        assert_eq!(folder.findings(""), ["error wrong-file"]);
        assert_has(&message(&folder, ""), words);
        let weights = crate::support::net(LISTED).with("w.caffemodel", content);
        assert_eq!(
            weights.findings("--weights w.caffemodel").len(),
            about_weights
        );
        assert_has(&weights.not_checked("--weights w.caffemodel"), words);
    }
}

#[test]
fn under_a_root_a_path_is_looked_up_there_alone() {
    let folder = Folder::new()
        .with("models/solver.prototxt", SOLVER)
        .with("models/net.prototxt", LISTED);
    assert_eq!(folder.findings("--select files"), NONE);
    assert_eq!(
        folder.findings("--select net-not-found --root models"),
        NONE
    );
    assert_eq!(
        folder.findings("--select net-not-found --root ."),
        ["warning net-not-found"]
    );
}

#[test]
fn a_solver_shows_what_its_nets_do_with_their_files() {
    let tested = format!("{SOLVER} test_iter: 1 test_interval: 5");
    let with_solver = |net: &str| crate::support::net(net).with("solver.prototxt", &tested);
    let few = with_solver(LISTED).with("list.txt", "a.jpg 0\n".repeat(50));
    assert_eq!(
        few.findings("--select test-coverage"),
        ["note test-coverage"]
    );

    let database =
        "layer { name: 'd' type: 'Data' top: 'data' data_param { source: 'db' batch_size: 1 } }";
    let shared = with_solver(database);
    assert_eq!(
        shared.findings("--select files"),
        ["warning shared-leveldb"]
    );
    assert_eq!(
        shared.with("db/CURRENT", "").findings("--select files"),
        ["error shared-leveldb"]
    );

    let dump = format!(
        "{LISTED} layer {{ name: 'o' type: 'HDF5Output' bottom: 'data' bottom: 'label' include {{ phase: TEST }} hdf5_output_param {{ file_name: 'o.h5' }} }}"
    );
    assert_eq!(
        with_solver(&dump).findings("--select files"),
        ["error hdf5-output"]
    );
}

#[test]
fn caffe_train_overrides_the_solvers_level() {
    let net = format!(
        "{LISTED} layer {{ name: 'deep' type: 'TanH' bottom: 'data' top: 'deep' include {{ min_level: 1 }} }}"
    );
    let folder = crate::support::net(net).with(
        "solver.prototxt",
        format!("{SOLVER} train_state {{ level: 1 }}"),
    );
    assert_eq!(
        folder.findings("--select train-level"),
        ["warning train-level"]
    );
    assert_eq!(folder.findings("--select train-level --level 1"), NONE);
    let layers = |flags| {
        folder
            .run(&format!("summary solver.prototxt {flags}"))
            .stdout
    };
    assert!(!layers("").contains("deep"));
    assert_has(&layers("--level 1"), "deep");
}

#[test]
fn a_source_and_a_module_are_checked_without_any_file() {
    let database = |source| {
        format!(
            "layer {{ name: 'd' type: 'Data' top: 'd' data_param {{ {source} backend: LMDB batch_size: 1 }} }}"
        )
    };
    for source in ["", "source: 'db/data.mdb'"] {
        assert_eq!(
            crate::support::net(database(source)).findings(""),
            ["warning data-source"]
        );
    }
    let python = |module| {
        crate::support::net(format!(
            "layer {{ name: 'p' type: 'Python' top: 'p' python_param {{ module: '{module}' layer: 'P' }} }}"
        ))
    };
    assert_eq!(python("lib/feed.py").findings(""), ["error python-module"]);
    assert_eq!(python("lib.feed").findings(""), NONE);
}

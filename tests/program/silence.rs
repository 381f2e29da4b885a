//! Nothing is passed in silence that was not looked at.

use std::fs;

use crate::support::{Folder, assert_has, net, root, sample, text};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 8, 8] } } }\n";
const LISTED: &str = "layer { name: 'data' type: 'ImageData' top: 'data' top: 'label' image_data_param { source: 'list.txt' } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 weight_filler { type: 'xavier' } } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }
";

fn messages(folder: &Folder, arguments: &str) -> String {
    let found = folder.diagnostics(arguments);
    found
        .iter()
        .map(|found| format!("{} {}\n", text(&found["message"]), text(&found["help"])))
        .collect()
}

#[track_caller]
fn assert_noted(folder: &Folder, arguments: &str, part: &str) {
    assert_has(&folder.not_checked(arguments), part);
}

fn repeated(count: usize, one: impl Fn(usize) -> String) -> String {
    (0..count).map(one).collect()
}

#[test]
fn a_templates_name_excuses_its_gaps_and_not_its_faults() {
    let gaps = "layer { name: 'fc' type: 'InnerProduct' bottom: 'features' top: 'fc' inner_product_param { num_output: CLASSES } }
        layer { name: 'more' type: 'Convolution' bottom: 'data' top: 'more' }";
    let faulty = sample("faulty/in_place_deconvolution.prototxt") + gaps;
    let folder = Folder::new().with("template_branch.prototxt", faulty);
    let mut findings = folder.findings("");
    findings.retain(|found| found.starts_with("error") || found.contains("template"));
    assert_eq!(
        findings,
        ["error in-place-shape-change", "note template-placeholder"]
    );
}

#[test]
fn only_pretty_folds_repeats() {
    let layer = |index| {
        format!("layer {{ name: 'l{index}' type: 'GELU' bottom: 'data' top: 'l{index}' }}\n")
    };
    let folder = net(INPUT.to_owned() + &repeated(3, layer));
    let only = "--select unknown-layer-type";
    assert_eq!(folder.diagnostics(only).len(), 3);
    for format in ["concise", "github"] {
        let listed = folder
            .run(&format!("check {only} --format {format}"))
            .stdout;
        assert_eq!(
            listed
                .lines()
                .filter(|line| line.contains("unknown-layer-type"))
                .count(),
            3
        );
    }
    let sarif = folder.run(&format!("check {only} --format sarif")).json();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 3);
    let drawn = folder.run(&format!("check {only}")).stdout;
    assert_eq!(drawn.matches("[unknown-layer-type]").count(), 1);
    assert_has(&drawn, "(and in 2 more places below)");
}

#[test]
fn json_counts_what_was_checked() {
    let folder = Folder::new().with("labels.prototxt", "item { name: 'cat' label: 1 }");
    assert_eq!(folder.run("check --format json").json()["checked"], 0);
    folder.write("net.prototxt", INPUT);
    assert_eq!(folder.run("check --format json").json()["checked"], 1);
}

#[test]
fn a_list_that_caffe_misreads_is_named_with_its_cause() {
    for (list, cause) in [
        ("a.jpg,0", "line 1 has a comma"),
        ("a.jpg, 0", "has a comma"),
        ("a.jpg;cat", "has a comma"),
        ("file label\na.jpg 0", "line 1 is a header"),
        ("a.jpg 0\nb.jpg dog", "line 2 has a word as its label"),
        ("a.jpg 0 1 1", "several labels"),
        ("a.jpg 0,1", "several labels"),
        ("a.jpg 0.5", "a fraction"),
        ("\"a b.jpg\" 0", "in quotes"),
        ("a.jpg\u{A0}0", "no-break"),
    ] {
        for dialect in ["bvlc", "rcnn"] {
            let folder = net(LISTED).with("list.txt", list);
            assert_has(
                &messages(&folder, &format!("--select image-list --dialect {dialect}")),
                cause,
            );
        }
    }
    for list in [
        "a,b.jpg 0",
        "my cat 2.jpg 1",
        "a.jpg",
        "a,1.jpg",
        "a.jpg 1.0\r\n",
        "猫.jpg 0",
        "0001 1",
    ] {
        assert_eq!(
            messages(&net(LISTED).with("list.txt", list), "--select image-list"),
            "",
            "{list}"
        );
    }
}

#[test]
fn lone_carriage_returns_matter_only_where_caffe_reads_lines() {
    let folder = net(LISTED).with("list.txt", "a.jpg 0\rb.jpg 1\r");
    assert_has(
        &messages(&folder, "--select image-list"),
        "line 1 ends in a CR without LF",
    );
    assert_eq!(messages(&folder, "--select image-list --dialect rcnn"), "");
    assert_eq!(
        messages(&folder.with("list.txt", "a.jpg 0\r"), "--select image-list"),
        ""
    );
}

#[test]
fn the_same_source_is_the_same_data_even_if_it_is_absent() {
    let solver =
        "train_net: 'net.prototxt' test_net: 'test.prototxt' test_iter: 1 test_interval: 1";
    let tested_on = |source| {
        let folder = net(LISTED)
            .with("solver.prototxt", solver)
            .with("test.prototxt", LISTED.replace("list.txt", source));
        folder.findings("--select tests-on-training-data")
    };
    assert_eq!(tested_on("./list.txt"), ["warning tests-on-training-data"]);
    assert!(tested_on("val.txt").is_empty());
}

#[test]
fn the_summary_has_at_most_four_lines_and_the_full_list_has_everything() {
    let unknown = "layer { name: 'own' type: 'Mystery' bottom: 'fc' top: 'own' }";
    let folder = net([LISTED, unknown].concat());
    for format in ["pretty", "concise"] {
        let said = folder.run(&format!("check --format {format}")).stdout;
        let summary = Vec::from_iter(
            said.lines()
                .skip_while(|line| !line.starts_with("Not checked")),
        );
        assert_eq!(summary.len(), 4, "{said}");
        assert_eq!(
            summary[0],
            "Not checked: shapes after the ImageData layer \"data\". Give --shape data=Nx3xHxW."
        );
        assert_has(
            summary[3],
            "Also not checked: the contents of missing data files; trained weights.",
        );
    }
    let listed = folder.run("check --show-unchecked").stdout;
    assert_has(
        &listed,
        "Not checked in net.prototxt:\n  line 1: The size of \"data\"",
    );
    assert_has(
        &listed,
        "  No GPU was named. Give --gpu NAME or --vram auto. [memory]",
    );
    assert!(!listed.contains("Also not checked"));
}

#[test]
fn no_findings_stands_alone_only_if_nothing_was_skipped() {
    let folder = net(INPUT);
    assert_eq!(
        folder.run("check --vram 8GiB").stdout,
        "No findings in 1 file.\n"
    );
    assert_eq!(folder.not_checked("--vram 8GiB"), "");
    let outcome = folder.run("check --deny-warnings");
    assert_has(
        &outcome.stdout,
        "No findings in 1 file.\nNot checked: GPU memory.",
    );
    assert_eq!(outcome.status, 0);
    assert_eq!(folder.not_checked("--ignore memory"), "");
}

#[test]
fn only_its_own_name_hides_the_list() {
    assert_has(
        &net(LISTED).not_checked("--ignore files"),
        "net.prototxt shape: ",
    );
    assert_eq!(net(LISTED).not_checked("--ignore not-checked"), "");
    let commented = |comment| net(format!("# caffelint: {comment}[not-checked]\n{LISTED}"));
    assert_eq!(commented("ignore-file").not_checked(""), "");
    assert!(commented("ignore-file").findings("").is_empty());
    let listed = commented("ignore-layer").not_checked("");
    assert!(
        !listed.contains("list.txt") && listed.contains("No GPU"),
        "{listed}"
    );
}

#[test]
fn a_forks_value_is_an_unknown_setting_and_not_a_fault() {
    let layer =
        "layer { name: 'r' type: 'ReLU' bottom: 'data' top: 'r' relu_param { engine: MKL2017 } }";
    let listed = net([INPUT, layer].concat()).not_checked("");
    assert_has(&listed, "all of the settings of the ReLU layer");
    assert!(!listed.contains("faulty"), "{listed}");
}

#[test]
fn data_in_a_format_without_a_reader_is_listed() {
    let windows = "layer { name: 'd' type: 'WindowData' top: 'data' top: 'label' window_data_param { source: 'w.txt' batch_size: 1 } }";
    assert_has(
        &net(windows).not_checked(""),
        "no reader for the data of WindowData",
    );
}

#[test]
fn every_label_of_a_list_counts() {
    let list = "a.jpg 1\n".repeat(500) + "a.jpg 2\n";
    assert_has(
        &messages(
            &net(LISTED).with("list.txt", list),
            "--select label-out-of-range",
        ),
        "the label 2",
    );
}

#[test]
fn absent_data_is_a_warning_under_a_root_and_otherwise_said_at_the_end() {
    let folder = net(LISTED).with("lists.txt", "a.jpg 0");
    assert_eq!(folder.findings("--root ."), ["warning data-not-found"]);
    assert_has(
        &messages(&folder, "--root ."),
        "Did you mean \"lists.txt\"?",
    );
    assert_eq!(folder.findings("").len(), 0);
    assert_has(
        &folder.run("check").stdout,
        "Not checked: the missing data \"list.txt\". Give --root",
    );
}

#[test]
fn a_training_net_that_a_target_skips_is_told_so() {
    let deploy = INPUT.to_owned() + LISTED.lines().nth(1).unwrap();
    let folder = net(LISTED).with("deploy.prototxt", deploy);
    assert_noted(
        &folder,
        "net.prototxt --target opencv",
        "net.prototxt target: This is a training net",
    );
    let deployed = "deploy.prototxt --target opencv";
    assert!(!folder.not_checked(deployed).contains(" target: "));
    let said = |arguments| folder.run(&format!("check {arguments}")).stdout;
    assert_has(
        &said(deployed),
        "Checked for OpenCV 4.14. OpenCV 5 and later have no Caffe importer",
    );
    assert!(!said("net.prototxt --target opencv").contains("Checked for"));
}

#[test]
fn limits_on_data_are_noted() {
    let hdf5 = net("layer { name: 'data' type: 'HDF5Data' top: 'data' hdf5_data_param { source: 'list.txt' batch_size: 1 } }")
        .with("list.txt", "plain.h5\n".repeat(33))
        .with("plain.h5", fs::read(root().join("tests/stored/hdf5/plain.h5")).unwrap());
    assert_noted(&hdf5, "", "the files after the first 32");

    let reader = |index| {
        format!(
            "layer {{ name: 'd{index}' type: 'Data' top: 'd{index}' data_param {{ source: 'db{index}' batch_size: 1 }} }}\n"
        )
    };
    assert_noted(
        &net(repeated(65, reader)),
        "",
        "data layers after the first 64",
    );
    assert_noted(
        &net(reader(0)).with("db0/CURRENT", ""),
        "",
        "\"db0\": it is a LevelDB",
    );
    assert_noted(
        &net(INPUT),
        &format!("--weights a{}", ",a".repeat(16)),
        "weights files after the first 16",
    );
}

#[test]
fn limits_on_states_are_noted() {
    let source = |index| INPUT.replace("top:", &format!("include {{ stage: 's{index}' }} top:"));
    assert_noted(
        &net(repeated(17, source)),
        "",
        "the net's states after the first 16",
    );
    assert!(!net(repeated(16, source)).not_checked("").contains("states"));

    let inner = |index| {
        format!(
            "layer {{ name: 'r{index}' type: 'ReLU' bottom: 'data' top: 'r{index}' include {{ stage: 's{index}' }} }}\n"
        )
    };
    assert_noted(
        &net(INPUT.to_owned() + &repeated(7, inner)),
        "",
        "combinations of stages",
    );

    let solver = "net: 'net.prototxt' test_interval: 1 ".to_owned() + &"test_iter: 1 ".repeat(17);
    assert_noted(
        &net(INPUT).with("solver.prototxt", solver),
        "",
        "the test nets after the first 16",
    );
}

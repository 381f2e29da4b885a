//! How much `check` prints.

use crate::support::{Folder, assert_has, net, sample};

/// It gets a note for the ReLU on its scores, which has this name.
fn noted_net(relu: &str) -> String {
    format!("layer {{ name: 'in' type: 'Input' top: 'x' top: 'label' input_param {{ shape {{ dim: [4, 8] }} shape {{ dim: 4 }} }} }}
layer {{ name: 'fc' type: 'InnerProduct' bottom: 'x' top: 'fc' inner_product_param {{ num_output: 50 weight_filler {{ type: 'xavier' }} }} }}
layer {{ name: '{relu}' type: 'ReLU' bottom: 'fc' top: 'fc' }}
layer {{ name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }}")
}

#[test]
fn min_severity_hides_what_is_below_it() {
    let folder = net(sample("faulty/in_place_deconvolution.prototxt"))
        .with("ssd.prototxt", sample("faulty/ssd_high_threshold.prototxt"))
        .with("noted.prototxt", noted_net("data"));
    let severities = |arguments: &str| {
        let findings = folder.findings(&format!("--vram 8GiB {arguments}"));
        ["note", "warning", "error"]
            .map(|severity| findings.iter().any(|found| found.starts_with(severity)))
    };
    assert_eq!(severities(""), [true, true, true]);
    assert_eq!(severities("--min-severity warning"), [false, true, true]);
    folder.write("caffelint.toml", "min-severity = 'error'");
    assert_eq!(severities(""), [false, false, true]);
    assert_eq!(folder.run("check ssd.prototxt --deny-warnings").status, 0);
}

#[test]
fn a_finding_that_repeats_across_files_is_drawn_once() {
    let folder = Folder::new();
    for copy in 1..=8 {
        folder.write(
            &format!("{copy}.prototxt"),
            sample("faulty/in_place_deconvolution.prototxt"),
        );
    }
    let shown = folder.run("check").stdout;
    assert_eq!(shown.matches("error[in-place-shape-change]").count(), 1);
    for part in [
        "also: 2.prototxt:38:8, 3.",
        "and in 4 more files",
        "8 errors",
    ] {
        assert_has(&shown, part);
    }
    assert_eq!(folder.diagnostics("--min-severity error").len(), 8);
}

#[test]
fn a_note_is_one_line_and_many_are_a_count() {
    let folder = net(noted_net("data"));
    let lines = || {
        folder
            .run("check --vram 8GiB --from-scratch")
            .stdout
            .lines()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let few = lines();
    assert_has(&few[0], "net.prototxt:3:");
    assert_eq!(few.len(), 1 + folder.findings("--vram 8GiB").len());

    // Notes in the same words would fold into one line.
    for copy in 1..=20 {
        folder.write(
            &format!("{copy}.prototxt"),
            noted_net(&format!("relu{copy}")),
        );
    }
    let many = lines();
    assert_eq!(many.len(), 4, "{many:?}");
    assert_has(&many[0], "note[relu-on-scores]");
    assert_has(&many[2], "More notes: 19 relu-on-scores");
}

#[test]
fn a_batch_size_that_digits_fills_in_is_not_given_as_0() {
    let folder = net(
        "layer { name: 'data' type: 'Data' top: 'data' top: 'label' }
        layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' }
        layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }",
    );
    assert_has(
        &folder.run("check").stdout,
        "Training with net.prototxt needs",
    );
}

#[test]
fn errors_come_first_then_warnings_then_notes() {
    let folder = Folder::new()
        .with("a.prototxt", noted_net("data"))
        .with("b.prototxt", sample("faulty/ssd_high_threshold.prototxt"))
        .with(
            "c.prototxt",
            sample("faulty/in_place_deconvolution.prototxt"),
        );
    let shown = folder.run("check --vram 8GiB").stdout;
    let places = ["error[", "warning[", "note["].map(|part| shown.find(part).expect(&shown));
    assert!(places.is_sorted(), "{shown}");
}

#[test]
fn a_crowd_of_findings_fits_a_screen_and_none_goes_unsaid() {
    let mut text = "input: 'data' input_shape { dim: 4 }\n".to_owned();
    for index in 0..20 {
        text += &format!(
            "layer {{ name: 'r{index}' type: 'ReLU' bottom: 'lost{index}' top: 'r{index}' }}\n"
        );
        text += &format!(
            "layer {{ name: 'd{index}' type: 'Data' top: 'd{index}' data_param {{ source: 'db{index}/data.mdb' backend: LMDB batch_size: 1 }} }}\n"
        );
    }
    let shown = net(text).run("check").stdout;
    assert!(shown.lines().count() <= 60, "{shown}");
    assert_eq!(shown.matches("error[unknown-bottom]").count(), 20);
    assert_eq!(shown.matches("warning[data-source]").count(), 10);
    assert_has(&shown, "Not shown: 10 data-source.");
}

#[test]
fn a_note_that_a_net_will_not_learn_outlasts_housekeeping() {
    let folder = net("layer { name: 'in' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [2, 4] } shape { dim: 2 } } }
        layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 } }
        layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }");
    for index in 0..10 {
        folder.write(
            &format!("{index}.prototxt"),
            format!("net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 1000 snapshot_prefix: 'lost{index}/s'"),
        );
    }
    let shown = folder.run("check").stdout;
    assert_has(&shown, "note[zero-weights]");
    assert_has(&shown, "More notes: 10 snapshot-folder.");
}

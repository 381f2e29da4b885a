//! How much `check` prints.

use crate::support::{Folder, assert_has, net, sample};

/// Its size is open, which is a note.
fn noted_net(layer: &str) -> String {
    format!("layer {{ name: '{layer}' type: 'Python' top: '{layer}' python_param {{ module: 'm' layer: 'L' }} }}
layer {{ name: 'fc' type: 'InnerProduct' bottom: '{layer}' top: 'fc' inner_product_param {{ num_output: 2 }} }}")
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
    for part in ["also: 6.prototxt:31:8", "and in 2 more files", "8 errors"] {
        assert_has(&shown, part);
    }
    assert_eq!(folder.diagnostics("--min-severity error").len(), 8);
}

#[test]
fn a_note_is_one_line_and_many_are_a_count() {
    let folder = net(noted_net("data"));
    let lines = || {
        folder
            .run("check --vram 8GiB")
            .stdout
            .lines()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let few = lines();
    assert_has(&few[0], "net.prototxt:1:");
    assert_eq!(few.len(), 1 + folder.findings("--vram 8GiB").len());

    // Notes in the same words would fold into one line.
    for copy in 1..=20 {
        let outputs = format!("num_output: {}", copy * 1_000_000);
        folder.write(
            &format!("{copy}.prototxt"),
            noted_net("data").replace("num_output: 2", &outputs),
        );
    }
    let many = lines();
    assert_eq!(many.len(), 2, "{many:?}");
    assert_has(&many[0], "Notes: 21 gpu-memory-budget");
}

//! Caffe's answers for every layer type, from `cases/layers.tsv` and `cases/fork-layers.tsv`.

use crate::support::layer_table::{fork_rows, one_layer_net, rows};
use serde_json::Value;

fn shapes<'a>(shapes: impl Iterator<Item = &'a Value>) -> String {
    let written = |shape: &Value| match shape.as_array().map(Vec::as_slice) {
        None => "?".to_owned(),
        Some([]) => "scalar".to_owned(),
        Some(dims) => dims
            .iter()
            .map(|dim| dim.to_string().replace("null", "?"))
            .collect::<Vec<_>>()
            .join("x"),
    };
    shapes.map(written).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_caffe_aborts_on_is_an_error_of_the_named_rules() {
    for row in rows() {
        let [
            kind,
            dialect,
            bottoms,
            tops,
            settings,
            "aborts",
            expected,
            ..,
        ] = row[..]
        else {
            continue;
        };
        let folder = crate::support::net(one_layer_net(kind, bottoms, tops, settings));
        let arguments = format!("net.prototxt --dialect {dialect} --engine caffe");
        let findings = folder.findings(&arguments);
        let mut rules: Vec<&str> = findings
            .iter()
            .filter_map(|found| found.strip_prefix("error "))
            .collect();
        rules.sort_unstable();
        rules.dedup();
        assert_eq!(rules.join(" "), expected, "{row:?}");
        assert_eq!(
            folder.run(&format!("summary {arguments}")).status,
            1,
            "{row:?}"
        );
    }
}

#[test]
fn shapes_and_bytes_are_caffes() {
    for row in rows().filter(|row| row[5] != "aborts") {
        let [
            kind,
            dialect,
            bottoms,
            tops,
            settings,
            top_shapes,
            weight_shapes,
            inference,
            training,
            ..,
        ] = row[..]
        else {
            panic!()
        };
        let folder = crate::support::net(one_layer_net(kind, bottoms, tops, settings));
        let run = |command: &str| {
            folder.run(&format!(
                "{command} net.prototxt --dialect {dialect} --engine caffe --format json"
            ))
        };
        let summary = run("summary");
        assert_eq!(summary.status, 0, "{row:?}: {}", run("check").stdout);
        let summary = summary.json();
        let subject = summary["layers"]
            .as_array()
            .unwrap()
            .iter()
            .find(|layer| layer["name"] == "subject")
            .unwrap();
        assert_eq!(
            shapes(
                subject["tops"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|top| &top["shape"])
            ),
            top_shapes,
            "{row:?}"
        );
        assert_eq!(
            shapes(subject["params"].as_array().into_iter().flatten()),
            weight_shapes,
            "{row:?}"
        );
        for (mode, recorded) in [("inference", inference), ("train", training)]
            .into_iter()
            .filter(|(_, bytes)| !bytes.is_empty())
        {
            let memory = run(&format!("memory --mode {mode}")).json();
            let ours = memory["buffers_bytes"].as_u64().unwrap();
            let caffes = recorded.parse().unwrap();
            assert!(
                ours.abs_diff(caffes) <= (caffes / 100).max(256),
                "{row:?}: {mode} takes {ours}"
            );
        }
    }
}

#[test]
fn the_table_has_every_type() {
    let types = include_str!("../../grammar/layer-types.tsv")
        .lines()
        .skip(1)
        .filter_map(|line| line.split('\t').next());
    assert_eq!(
        types
            .filter(|kind| rows().chain(fork_rows()).all(|row| row[0] != *kind))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn multiply_adds_follow_the_formula() {
    let macs = |kind, bottom, settings| {
        let summary = crate::support::net(one_layer_net(kind, bottom, "1", settings))
            .run("summary net.prototxt --format json")
            .json();
        summary["total_macs"].as_i64().unwrap()
    };
    assert_eq!(
        macs(
            "Convolution",
            "2x6x8x8",
            "convolution_param { num_output: 4 kernel_size: 3 group: 2 }"
        ),
        2 * 4 * 3 * 9 * 6 * 6
    );
    assert_eq!(
        macs(
            "Deconvolution",
            "2x6x8x8",
            "convolution_param { num_output: 4 kernel_size: 2 stride: 2 }"
        ),
        2 * 6 * 4 * 4 * 8 * 8
    );
    assert_eq!(
        macs(
            "InnerProduct",
            "2x6x8x8",
            "inner_product_param { num_output: 5 }"
        ),
        2 * 384 * 5
    );
}

#[test]
fn forks_layers_have_their_forks_shapes() {
    for row in fork_rows().filter(|row| row[4] != "aborts") {
        let folder = crate::support::net(one_layer_net(row[0], row[1], row[2], row[3]));
        let summary = folder.run("summary net.prototxt --format json");
        assert_eq!(summary.status, 0, "{row:?}");
        let summary = summary.json();
        let subject = summary["layers"].as_array().unwrap().last().unwrap();
        let tops = subject["tops"].as_array().unwrap();
        assert_eq!(
            shapes(tops.iter().map(|top| &top["shape"])),
            row[4],
            "{row:?}"
        );
        let weights = subject["params"].as_array().into_iter().flatten();
        assert_eq!(shapes(weights), row[5], "{row:?}");
    }
}

#[test]
fn what_a_forks_layer_aborts_on_is_a_warning() {
    for row in fork_rows().filter(|row| row[4] == "aborts") {
        let folder = crate::support::net(one_layer_net(row[0], row[1], row[2], row[3]));
        let findings = folder.findings("net.prototxt");
        let has = |start: &str| findings.iter().any(|found| found.starts_with(start));
        assert!(has(&format!("warning {}", row[5])), "{row:?}: {findings:?}");
        assert!(!has("error"), "{row:?}: {findings:?}");
    }
}

#[test]
fn repeated_layers_keep_their_own_places_and_shapes() {
    let layer = |name: &str, bottom: &str, settings: &str| {
        format!(
            "layer {{ name: '{name}' type: 'Convolution' bottom: '{bottom}' top: '{name}' \
             convolution_param {{ num_output: 3 kernel_size: 3 {settings} }} }}\n"
        )
    };
    let input =
        "layer { name: 'a' type: 'Input' top: 'a' input_param { shape { dim: [1, 3, 9, 9] } } }\n";
    let faulty = "weight_filler { type: 'gaussian' std: 0 }";
    let layers = [
        layer("b", "a", ""),
        layer("c", "a", ""),
        layer("d", "c", ""),
        layer("e", "a", faulty),
        layer("f", "a", faulty),
    ];
    let folder = crate::support::net(input.to_owned() + &layers.concat());
    let findings = folder.diagnostics("check net.prototxt");
    let errors = findings.iter().filter(|found| found["severity"] == "error");
    assert_eq!(Vec::from_iter(errors.map(|error| &error["line"])), [5, 6]);
    let summary = folder.run("summary net.prototxt --format json").json();
    let height = |layer: usize| &summary["layers"][layer]["tops"][0]["shape"][2];
    assert_eq!([height(1), height(2), height(3)], [7, 7, 5]);
}

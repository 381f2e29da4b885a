//! Nets whose image size is unknown: shape faults, memory and the signal over all sizes.

use crate::support::{Folder, assert_has, net, text};
use proptest::prelude::*;
use serde_json::Value;

const PYTHON: &str = "layer { name: 'data' type: 'Python' top: 'data' top: 'label' python_param { module: 'feed' layer: 'Feed' } }\n";

fn database(batch: u32) -> String {
    format!(
        "layer {{ name: 'data' type: 'Data' top: 'data' top: 'label' transform_param {{ scale: 0.004 }}
                  data_param {{ source: 'lmdb' backend: LMDB batch_size: {batch} }} }}\n"
    )
}

fn layer(name: &str, kind: &str, bottoms: &str, settings: &str) -> String {
    let bottoms: String = bottoms
        .split(' ')
        .map(|bottom| format!("bottom: '{bottom}' "))
        .collect();
    format!("layer {{ name: '{name}' type: '{kind}' {bottoms} top: '{name}' {settings} }}\n")
}

fn window(name: &str, kind: &str, bottom: &str, window: &str) -> String {
    let filler = if window.contains("weight_filler") {
        ""
    } else {
        "weight_filler { type: 'msra' }"
    };
    layer(
        name,
        kind,
        bottom,
        &format!("convolution_param {{ num_output: 16 {window} {filler} }}"),
    )
}

fn conv(name: &str, bottom: &str, settings: &str) -> String {
    window(name, "Convolution", bottom, settings)
}

fn classifier(bottom: &str) -> String {
    layer(
        "score",
        "InnerProduct",
        bottom,
        "inner_product_param { num_output: 10 weight_filler { type: 'xavier' } }",
    ) + &layer("loss", "SoftmaxWithLoss", "score label", "")
}

/// It shrinks the image by `factor`, enlarges it again, and joins it with the original.
fn hourglass(factor: u32) -> String {
    let resizing = format!("kernel_size: {factor} stride: {factor}");
    conv("down", "data", &resizing)
        + &window("up", "Deconvolution", "down", &resizing)
        + &layer("join", "Concat", "data up", "")
}

fn shape_findings(layers: String) -> Vec<String> {
    net(layers).findings("--select shape")
}

fn memory(folder: &Folder, flags: &str) -> Value {
    folder
        .run(&format!("memory net.prototxt --format json {flags}"))
        .json()
}

#[test]
fn branches_that_never_agree_are_an_error_under_any_source() {
    let body = conv("a", "data", "kernel_size: 3 pad: 1")
        + &conv("b", "data", "kernel_size: 3")
        + &layer("sum", "Eltwise", "a b", "");
    let hdf5 = "layer { name: 'data' type: 'HDF5Data' top: 'data' hdf5_data_param { source: 'list' batch_size: 4 } }";
    for source in [&database(8), PYTHON, hdf5] {
        let folder = net(source.to_owned() + &body);
        assert_eq!(folder.findings("--select shape"), ["error shape-mismatch"]);
        let found = &folder.diagnostics("--select shape")[0];
        assert_eq!(found["layer"], "sum");
        assert_has(
            text(&found["help"]),
            "for 256×256 images. The net fails at every other size too",
        );
    }
}

#[test]
fn the_fault_that_is_shown_is_the_one_that_no_size_avoids() {
    let slip = conv("b", "join", "kernel_size: 3") + &layer("late", "Concat", "join b", "");
    let found = net(database(8) + &hourglass(48) + &slip).diagnostics("--select shape");
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["layer"], "late");
    assert_has(text(&found[0]["help"]), "for 288×288 images");
}

#[test]
fn a_fault_that_some_size_avoids_is_not_reported() {
    let same = conv("a", "data", "kernel_size: 3 pad: 1");
    let reshape = |dims: &str| {
        same.clone()
            + &layer(
                "r",
                "Reshape",
                "a",
                &format!("reshape_param {{ shape {{ dim: [{dims}] }} }}"),
            )
    };
    let sum_with = |dims: &str| {
        format!(
            "layer {{ name: 'map' type: 'DummyData' top: 'map' dummy_data_param {{ shape {{ dim: [8, 16, {dims}] }} }} }}"
        ) + &same
            + &layer("sum", "Eltwise", "a map", "")
    };
    for body in [
        hourglass(48),
        reshape("0, 16, 30, 30"),
        reshape("0, 16, 7, 11"),
        sum_with("32, 100"),
        sum_with("8, 8"),
        sum_with("1080, 1920"),
        conv("wide", "data", "kernel_h: 1 kernel_w: 5000"),
        conv("patch", "data", "kernel_size: 12")
            + &layer("loss", "SoftmaxWithLoss", "patch label", ""),
    ] {
        assert_eq!(shape_findings(database(8) + &body), [""; 0], "{body}");
    }
}

#[test]
fn an_input_that_is_no_image_is_not_taken_for_one() {
    let dense = layer(
        "fc",
        "InnerProduct",
        "data",
        "inner_product_param { num_output: 4 }",
    );
    let volume = conv("c", "data", "kernel_size: [3, 3, 3] engine: CAFFE");
    for body in [dense + &layer("join", "Concat", "fc data", ""), volume] {
        assert_eq!(shape_findings(PYTHON.to_owned() + &body), [""; 0], "{body}");
    }
}

#[test]
fn what_is_not_proved_for_every_size_is_a_warning() {
    let strides = conv("a", "data", "kernel_size: 1 stride: 4")
        + &conv("b", "data", "kernel_size: 1 stride: 8")
        + &layer("sum", "Eltwise", "a b", "");
    let padded = conv("a", "data", "kernel_size: 1 pad: 1")
        + &layer("loss", "SoftmaxWithLoss", "a label", "");
    for (body, said) in [
        (strides, "every size above 16×16"),
        (padded, "that caffelint tried"),
    ] {
        let found = net(database(8) + &body).diagnostics("--select shape");
        assert_eq!(found[0]["severity"], "warning");
        assert_has(text(&found[0]["help"]), said);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn two_branches_are_an_error_exactly_if_no_side_makes_them_agree(windows in [(1..8_i64, 1..3_i64, 0..4_i64), (1..8_i64, 1..3_i64, 0..4_i64)]) {
        let [a, b] = windows.map(|(kernel, stride, pad)| format!("kernel_size: {kernel} stride: {stride} pad: {pad} engine: CAFFE"));
        let agrees = (1..2000).any(|side| {
            let [a, b] = windows.map(|(kernel, stride, pad)| (side + 2 * pad - kernel) / stride + 1);
            a == b && a > 0
        });
        let found = shape_findings(database(2) + &conv("a", "data", &a) + &conv("b", "data", &b) + &layer("sum", "Eltwise", "a b", ""));
        prop_assert_eq!(found == ["error shape-mismatch"], !agrees, "{:?}", found);
    }
}

#[test]
fn summary_says_which_sizes_work() {
    let folder = net(database(8)
        + &window("down", "Convolution", "data", "kernel_size: 32 stride: 32")
        + &window("up", "Deconvolution", "down", "kernel_size: 32 stride: 32")
        + &layer("join", "Concat", "data up", ""));
    assert_has(
        &folder.run("summary net.prototxt").stdout,
        "Square sizes that work: multiples of 32.",
    );
    let sizes = |flags: &str| {
        folder
            .run(&format!("summary net.prototxt --format json {flags}"))
            .json()["working_image_sizes"]
            .clone()
    };
    assert_eq!(sizes("")["period"], 32);
    assert!(sizes("--shape data=Nx3x64x64").is_null());
}

#[test]
fn the_largest_image_fits_and_the_next_one_that_works_does_not() {
    let head = layer(
        "pool",
        "Pooling",
        "join",
        "pooling_param { global_pooling: true }",
    ) + &classifier("pool");
    let folder = net(database(16) + &hourglass(8) + &head);
    let page = memory(&folder, "--gpu gtx1080");
    assert!(page["total_bytes"].is_null());
    let side = page["max_image_size"].as_u64().unwrap();
    assert_eq!(side % 8, 0);
    let at = |side: u64| {
        memory(
            &folder,
            &format!("--gpu gtx1080 --shape data=Nx3x{side}x{side}"),
        )
    };
    assert_eq!(at(side)["verdict"], "fits");
    assert_ne!(at(side + 8)["verdict"], "fits");
    assert!(at(side)["max_image_size"].is_null());

    let totals = page["image_sizes"]["totals"].as_array().unwrap();
    assert_eq!(totals.len(), 6);
    for total in totals {
        assert_eq!(
            total["total_bytes"],
            at(total["size"].as_u64().unwrap())["total_bytes"]
        );
    }
    let said = folder.run("memory net.prototxt --gpu gtx1080").stdout;
    assert_has(&said, &format!("fits at batch size 16 is {side}×{side}"));
    assert_has(&said, "These figures assume that \"data\" has 3 channels");
    assert!(memory(&folder, "")["max_image_size"].is_null());
}

#[test]
fn a_run_that_does_not_fit_at_the_smallest_size_is_reported() {
    let body = conv("a", "data", "kernel_size: 3 pad: 100") + &classifier("a");
    let folder = net(database(1024) + &body);
    assert_eq!(
        folder.findings("--select memory --gpu gtx960-2gb"),
        ["warning gpu-memory-budget"]
    );
    let found = &folder.diagnostics("--select memory --gpu gtx960-2gb")[0];
    assert_has(
        text(&found["message"]),
        "even for the smallest image that the net accepts (1×1)",
    );
    assert_eq!(memory(&folder, "--gpu gtx960-2gb")["max_image_size"], 0);
    assert_eq!(folder.findings("--select memory --gpu a100"), [""; 0]);

    let absurd = net(database(16384) + &body);
    assert_eq!(absurd.findings("--select shape"), ["error blob-too-large"]);
    assert_eq!(memory(&absurd, "--gpu a100")["max_image_size"], 0);
}

#[test]
fn what_a_size_answer_assumes_is_said() {
    let tail = layer(
        "fc",
        "InnerProduct",
        "a",
        "inner_product_param { num_output: 8 }",
    ) + &layer("unit", "OurNorm", "fc", "")
        + &layer("loss", "OurLoss", "unit label", "");
    let folder = net(PYTHON.to_owned() + &conv("a", "data", "kernel_size: 3") + &tail);
    let page = memory(&folder, "--gpu gtx1080");
    assert!(page["max_image_size"].as_u64() > Some(0));
    for said in ["the batch size is 1", "has 3 channels", "OurNorm"] {
        assert_has(&page["image_sizes"]["assumptions"].to_string(), said);
    }
    assert_eq!(
        memory(&folder, "--batch-size 8")["image_sizes"]["batch_size"],
        8
    );
}

#[test]
fn the_layer_that_blocks_an_answer_is_named() {
    let body = conv("a", "data", "kernel_size: 3")
        + &layer("warp", "OurWarp", "a", "")
        + &classifier("warp");
    for source in [&database(8), PYTHON] {
        let folder = net(source.to_owned() + &body);
        let page = memory(&folder, "--gpu gtx1080");
        assert!(page["max_image_size"].is_null());
        assert_has(text(&page["blocked_by"]), "the OurWarp layer \"warp\"");
        assert_has(
            &folder.run("memory net.prototxt").stdout,
            "the OurWarp layer \"warp\"",
        );
    }
}

#[test]
fn the_signal_is_carried_at_a_trial_size() {
    let stack = |filler: &str| {
        let names = ["data", "a", "b", "c", "d", "e"];
        let layers = names.windows(2).map(|pair| {
            conv(
                pair[1],
                pair[0],
                &format!("kernel_size: 3 pad: 1 weight_filler {{ {filler} }}"),
            )
        });
        layers.collect::<String>() + &classifier("e")
    };
    for source in [&database(8), PYTHON] {
        let found = |filler| {
            net(source.to_owned() + &stack(filler)).diagnostics("--from-scratch --select learning")
        };
        assert!(found("type: 'msra'").is_empty());
        assert_eq!(found("type: 'gaussian'")[0]["rule"], "exploding-signal");
        let dead = &found("type: 'gaussian' std: 0.001")[0];
        assert_eq!(dead["rule"], "dead-signal");
        let names_the_size = text(&dead["help"]).contains("for the shape 1×3×224×224");
        assert_eq!(names_the_size, source == PYTHON);
    }
}

#[test]
fn a_signal_that_fails_only_at_some_sizes_is_not_reported() {
    // The scores grow with the number of pixels: to about 600 at 224×224, and 75 at 28×28.
    let dense = layer(
        "score",
        "InnerProduct",
        "data",
        "inner_product_param { num_output: 10 weight_filler { type: 'gaussian' std: 3 } }",
    );
    let folder = net(database(8) + &dense + &layer("loss", "SoftmaxWithLoss", "score label", ""));
    let flags = "--from-scratch --select exploding-signal";
    assert_eq!(folder.findings(flags), [""; 0]);
    assert_eq!(
        folder.findings(&format!("{flags} --shape data=Nx3x224x224")),
        ["warning exploding-signal"]
    );
}

#[test]
fn a_net_that_accepts_no_square_image_is_estimated_at_its_own_size() {
    let mask = "layer { name: 'mask' type: 'Input' top: 'mask' input_param { shape { dim: [64, 3, 360, 480] } } }\n";
    let body = layer("join", "Concat", "data mask", "") + &conv("a", "join", "kernel_size: 1");
    let folder = net(database(64) + mask + &body);
    let said = folder.run("memory net.prototxt --gpu a100").stdout;
    assert_has(&said, "has height 360 and width 480");
    assert_has(&said, ", which fits.");
    assert!(!said.contains("does not fit"), "{said}");
    assert_eq!(folder.findings("--select memory --gpu a100"), [""; 0]);

    let found = &folder.diagnostics("--select memory --gpu gtx1080 --vram 1400MiB")[0];
    assert_has(text(&found["message"]), "that the net accepts (360×480)");
}

#[test]
fn a_wide_image_may_fit_where_no_square_one_does() {
    let strip = conv("a", "data", "kernel_h: 1 kernel_w: 1000");
    let folder = net(database(256) + &strip);
    assert_eq!(folder.findings("--select memory --gpu gtx960-2gb"), [""; 0]);
    let said = folder.run("memory net.prototxt --gpu gtx960-2gb").stdout;
    assert_has(&said, "has height 1 and width 1000");
    assert!(!said.contains("at any image size"), "{said}");
}

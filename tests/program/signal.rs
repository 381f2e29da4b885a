//! The size of the values from the fillers, and the rules that rest on it.

use crate::support::{Folder, text};

const SMALL: &str = "weight_filler { type: 'gaussian' std: 0.001 }";
const XAVIER: &str = "weight_filler { type: 'xavier' }";
const SCALED: &str = "transform_param { mean_value: 115 scale: 0.0078125 }";
const FLAGS: &str = "net.prototxt --shape data=Nx1x8x8";

/// Four hidden layers of 64 and a classifier, all with these settings.
fn net(transform: &str, settings: &str, activation: &str) -> String {
    let mut net = format!(
        "layer {{ name: 'data' type: 'Data' top: 'data' top: 'label' {transform} data_param {{ source: 'db' batch_size: 8 }} }}\n"
    );
    let mut bottom = "data";
    for name in ["a", "b", "c", "d", "out"] {
        net += &format!(
            "layer {{ name: '{name}' type: 'InnerProduct' bottom: '{bottom}' top: '{name}' inner_product_param {{ num_output: 64 {settings} }} }}\n"
        );
        if name != "out" {
            net += &format!(
                "layer {{ name: '{name}+' type: '{activation}' bottom: '{name}' top: '{name}' }}\n"
            );
        }
        bottom = name;
    }
    net + "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'out' bottom: 'label' top: 'loss' }\n"
}

fn folder(net: &str) -> Folder {
    Folder::new().with("net.prototxt", net)
}

/// The findings about how the weights start, each as one line.
fn found(folder: &Folder, flags: &str) -> Vec<String> {
    let all = folder.diagnostics(flags).into_iter();
    all.filter(|found| found["category"] == "learning" || found["rule"] == "zero-weights")
        .map(|found| {
            let words = ["severity", "rule", "message", "help"].map(|field| text(&found[field]));
            format!("{} {}", words.join(" "), found["related"])
        })
        .collect()
}

fn assert_cured(net: &str, rule: &str, words: &[&str]) {
    let folder = folder(net);
    let flags = format!("{FLAGS} --from-scratch");
    let before = found(&folder, &flags);
    assert_eq!(before.len(), 1, "{before:?}");
    assert!(
        before[0].starts_with(&format!("warning {rule}")),
        "{before:?}"
    );
    for word in words {
        assert!(before[0].contains(word), "{word} is not in {before:?}");
    }
    folder.run(&format!("check --fix {flags}"));
    assert_eq!(folder.read("net.prototxt"), net);
    folder.run(&format!("check --fix --unsafe-fixes {flags}"));
    assert_eq!(found(&folder, &flags), [""; 0]);
    assert_eq!(folder.run(&format!("check {flags}")).status, 0);
}

#[test]
fn summary_gives_the_size_of_each_top_only_from_scratch() {
    let folder = folder(&net(SCALED, "weight_filler { type: 'msra' }", "ReLU"));
    let rms = |flag: &str| {
        let summary = folder
            .run(&format!("summary {FLAGS} --format json {flag}"))
            .json();
        summary["layers"][9]["tops"][0]["rms"].as_f64()
    };
    let wanted = 70.0 / 128.0 * 2_f64.sqrt();
    assert!((rms("--from-scratch").unwrap() / wanted - 1.0).abs() < 0.05);
    assert_eq!(rms(""), None);
    assert!(
        folder
            .run(&format!("summary {FLAGS} --from-scratch"))
            .stdout
            .contains("From input")
    );
    assert!(
        !folder
            .run(&format!("summary {FLAGS}"))
            .stdout
            .contains("RMS")
    );
}

#[test]
fn small_gaussians_kill_the_signal() {
    assert_cured(
        &net(SCALED, SMALL, "ReLU"),
        "dead-signal",
        &["filler with std: 0.001", "msra"],
    );
}

#[test]
fn biases_do_not_hide_a_dead_signal() {
    let settings = format!("{SMALL} bias_filler {{ value: 1 }}");
    assert_cured(
        &net(SCALED, &settings, "ReLU"),
        "dead-signal",
        &["biases start at 1"],
    );
}

#[test]
fn a_gaussian_without_std_explodes() {
    let net = net("", "weight_filler { type: 'gaussian' }", "ReLU");
    assert_cured(
        &net,
        "exploding-signal",
        &["default std of 1", "unscaled pixel values"],
    );
}

#[test]
fn sigmoids_are_replaced_where_no_filler_helps() {
    assert_cured(
        &net(SCALED, SMALL, "Sigmoid"),
        "dead-signal",
        &["from Sigmoid to ReLU"],
    );
}

#[test]
fn a_new_scale_reaches_the_test_net() {
    let wrong = net("transform_param { scale: 255 }", XAVIER, "ReLU");
    let solver = "train_net: 'net.prototxt' test_net: 'test.prototxt' test_iter: 1 test_interval: 9 \
                  base_lr: 0.01 lr_policy: 'fixed' max_iter: 99";
    let folder = folder(&wrong)
        .with("test.prototxt", &wrong)
        .with("solver.prototxt", solver);
    folder.run("check . --shape data=Nx1x8x8 --from-scratch --fix --unsafe-fixes");
    for file in ["net.prototxt", "test.prototxt"] {
        assert_eq!(folder.read(file), wrong.replace("255", "0.0078125"));
    }
}

#[test]
fn it_is_one_note_if_weights_may_be_loaded_and_none_if_they_plainly_are() {
    let dead = net(SCALED, SMALL, "ReLU");
    let notes = found(&folder(&dead), FLAGS);
    assert!(
        matches!(&notes[..], [note] if note.starts_with("note dead-signal")),
        "{notes:?}"
    );
    let frozen = dead.replacen(
        "inner_product_param",
        "param { lr_mult: 0 } inner_product_param",
        1,
    );
    assert_eq!(found(&folder(&frozen), FLAGS), [""; 0]);
}

#[test]
fn only_layers_that_the_weights_lack_are_judged() {
    // A V1 file with one layer, "d", that has one blob of 2×4.
    let weights = "\x12\x0b\x22\x01d\x32\x06\x3a\x04\x0a\x02\x02\x04";
    let flags = format!("{FLAGS} --weights d.caffemodel");
    let judge = |settings| {
        found(
            &folder(&net(SCALED, settings, "ReLU")).with("d.caffemodel", weights),
            &flags,
        )
    };
    assert_eq!(judge(SMALL), [""; 0]);
    let huge = judge("weight_filler { type: 'gaussian' std: 500 }");
    assert!(
        huge[0].starts_with("warning exploding-signal") && huge[0].contains("500 in \"out\""),
        "{huge:?}"
    );
}

#[test]
fn sound_and_unknown_nets_are_left_alone() {
    let sound = net(SCALED, XAVIER, "ReLU");
    let (body, head) = sound.rsplit_once(XAVIER).unwrap();
    let zero_head = format!("{body}weight_filler {{ type: 'constant' }}{head}");
    for net in [
        &sound,
        &zero_head,
        &net(SCALED, SMALL, "BatchNorm"),
        &net(SCALED, SMALL, "Mystery"),
    ] {
        assert_eq!(
            found(&folder(net), &format!("{FLAGS} --from-scratch")),
            [""; 0]
        );
    }
}

#[test]
fn missing_fillers_are_reported_by_one_rule() {
    let found = found(
        &folder(&net(SCALED, "", "ReLU")),
        &format!("{FLAGS} --from-scratch"),
    );
    assert!(!found.is_empty());
    assert!(
        found
            .iter()
            .all(|line| line.starts_with("warning zero-weights")),
        "{found:?}"
    );
}

//! Runs that print no error: those that do not learn, and their curves.

use crate::support::{Folder, assert_has, text};
use serde_json::{Value, json};

const INFO: &str = "I0312 10:04:11.104233  4100 solver.cpp:84] ";
const XAVIER: &str = "weight_filler { type: 'xavier' }";
const SOFTMAX: &str = "SoftmaxWithLoss";
const FINE_TUNING: &str = "Finetuning from old.caffemodel";

fn said(message: impl AsRef<str>) -> String {
    format!("{INFO}{}\n", message.as_ref())
}

/// Two layers with weights and three outputs. `extra` goes into both.
fn net(filler: &str, extra: &str, loss: &str) -> String {
    let labels = if loss == SOFTMAX { "" } else { "dim: 3" };
    format!(
        "layer {{ name: 'in' type: 'Input' top: 'x' top: 'y' input_param {{ shape {{ dim: 8 dim: 64 }} shape {{ dim: 8 {labels} }} }} }}\n\
         layer {{ name: 'a' type: 'InnerProduct' bottom: 'x' top: 'a' {extra} inner_product_param {{ num_output: 16 {filler} }} }}\n\
         layer {{ name: 'b' type: 'InnerProduct' bottom: 'a' top: 'b' {extra} inner_product_param {{ num_output: 3 {filler} }} }}\n\
         layer {{ name: 'loss' type: '{loss}' bottom: 'b' bottom: 'y' top: 'loss' }}\n"
    )
}

/// What `caffe train` prints before its first iteration.
fn start(net: &str) -> String {
    said(
        "Initializing solver from parameters: \nbase_lr: 0.01\nmax_iter: 9000\nlr_policy: 'fixed'\nnet: 'absent.prototxt'",
    ) + &said(format!("Initializing net from parameters: \n{net}"))
        + &said("Starting Optimization")
}

/// Twenty-one lines of one kind, `step` iterations apart.
fn lines(step: usize, message: impl Fn(usize) -> String) -> String {
    let line = |place| said(format!("Iteration {}, {}", place * step, message(place)));
    (0..=20).map(line).collect()
}

fn losses(step: usize, first: f64, later: f64) -> String {
    lines(step, |place| {
        format!("loss = {}", if place == 0 { first } else { later })
    })
}

fn tests(accuracies: &[f64]) -> String {
    let test = |(place, accuracy)| {
        said(format!("Iteration {}, Testing net (#0)", place * 500))
            + &said(format!("    Test net output #0: accuracy = {accuracy}"))
    };
    accuracies.iter().enumerate().map(test).collect()
}

fn report(log: &str) -> Value {
    let folder = Folder::new().with("run.log", log);
    folder.run("triage run.log --format json").json()
}

fn lead(log: &str) -> Value {
    report(log)["findings"][0].clone()
}

#[test]
fn a_loss_of_equal_odds_to_five_places_needs_no_patience() {
    assert_eq!(lead(&losses(10, 50.0, 1.09861))["cause"], "never-learns");
    assert_eq!(lead(&losses(10, 50.0, 1.0981)), Value::Null);
    assert_eq!(lead(&losses(1, 1.09861, 1.09861)), Value::Null);
}

#[test]
fn a_flat_regression_is_told_from_one_that_converged() {
    let start = start(&net(XAVIER, "", "EuclideanLoss"));
    let cause = |rest: String| lead(&(start.clone() + &rest))["cause"].clone();
    assert_eq!(cause(losses(100, 0.31, 0.3)), "never-learns");
    assert_eq!(cause(losses(100, 0.3, 0.1)), "flat-loss");
    assert_eq!(cause(losses(100, 0.3, 0.001)), Value::Null);
    assert_eq!(
        cause(said(FINE_TUNING) + &losses(100, 0.31, 0.3)),
        Value::Null
    );
    let falling = lines(100, |place| format!("loss = {}", 1.0 - 0.02 * place as f64));
    assert_eq!(cause(falling), Value::Null);
    let noisy = |place: usize| {
        if place == 0 {
            1.5
        } else {
            [0.4, 0.6][place % 2]
        }
    };
    assert_eq!(
        cause(lines(100, |place| format!("loss = {}", noisy(place)))),
        Value::Null
    );
}

#[test]
fn an_accuracy_at_the_largest_class_is_a_stall() {
    let plateau = tests(&[0.57, 0.571, 0.57, 0.572, 0.571]);
    assert_eq!(lead(&(losses(100, 1.5, 1.5) + &plateau)), Value::Null);
    let stuck = tests(&[0.2, 0.9, 0.9, 0.9, 0.9]);
    let found = lead(&(losses(100, 0.69, 0.33) + &stuck));
    assert_has(text(&found["message"]), "largest class");
    assert_eq!(lead(&(losses(100, 0.69, 0.02) + &stuck)), Value::Null);
}

#[test]
fn advice_that_the_log_or_the_net_rules_out_is_not_given() {
    let steps = |log: String| lead(&log)["next_steps"].to_string();
    let stall = losses(100, 1.1, 1.0987);
    assert_has(&steps(stall.clone()), "weight_filler");
    let filled = steps(start(&net(XAVIER, "", SOFTMAX)) + &stall);
    assert!(!filled.contains("filler") && filled.contains("Divide base_lr"));
    let unfilled = start(&net("", "", SOFTMAX));
    assert!(!steps(unfilled.clone() + &stall).contains("Divide base_lr"));
    assert!(!steps(unfilled + &said(FINE_TUNING) + &stall).contains("filler"));
    let rates = lines(100, |place| {
        format!("lr = {}", if place < 2 { 0.01 } else { 0.0 })
    });
    let no_rate = steps(stall + &rates);
    assert!(no_rate.contains("stepsize") && !no_rate.contains("Divide base_lr"));
}

#[test]
fn a_finding_in_the_printed_net_leads() {
    let stall = losses(100, 1.1, 1.0987);
    let found = lead(&(start(&net("", "", SOFTMAX)) + &stall));
    assert_eq!(found["diagnostics"][0]["rule"], "zero-weights");
    assert_eq!(found["next_steps"][0], found["diagnostics"][0]["help"]);
    assert_has(
        text(&found["message"]),
        text(&found["diagnostics"][0]["message"]),
    );
}

#[test]
fn stored_statistics_explain_an_early_nan_only_from_scratch() {
    let norm = "layer { name: 'bn' type: 'BatchNorm' bottom: 'a' top: 'a' batch_norm_param { use_global_stats: true } }\nlayer { name: 'b'";
    let start = start(&net(XAVIER, "", SOFTMAX).replace("layer { name: 'b'", norm));
    let rule = |rest: String| lead(&(start.clone() + &rest))["diagnostics"][0]["rule"].clone();
    let nan = losses(10, 30.0, f64::NAN).replace("NaN", "-nan");
    assert_eq!(rule(nan.clone()), "batch-norm-mode");
    assert_eq!(rule(said(FINE_TUNING) + &nan), Value::Null);
    let late = losses(10, 1.1, 0.1) + &said("Iteration 900, loss = nan");
    assert_eq!(rule(late), Value::Null);
}

#[test]
fn a_deploy_net_may_ignore_stored_data_and_loss_layers() {
    let net = net(XAVIER, "", SOFTMAX);
    let mut log = said(format!("Initializing net from parameters: \n{net}"));
    for layer in ["data", "b_b_0_split", "c", "accuracy"] {
        log += &said(format!("Ignoring source layer {layer}"));
    }
    assert_eq!(lead(&log), Value::Null);
}

#[test]
fn waiting_for_data_in_tests_is_normal() {
    let waits = said("Data layer prefetch queue empty").repeat(9);
    let log = losses(100, 2.0, 0.01);
    assert_eq!(lead(&(log.clone() + &waits))["cause"], "slow-data");
    assert_eq!(lead(&(log + &tests(&[0.9]) + &waits)), Value::Null);
}

#[test]
fn json_has_each_point_with_its_time() {
    let log = "I0312 23:59:59.000000 1 solver.cpp:1] Iteration 0 (0 iter/s, 1s/5 iters), loss = 2.5\n\
        I0312 23:59:59.000000 1 solver.cpp:1]     Train net output #0: box = 1.25 (* 2 = 2.5 loss)\n\
        I0312 23:59:59.500000 1 solver.cpp:1] Iteration 0, lr = 1e-05\n\
        I0313 00:00:01.000000 1 solver.cpp:1] Iteration 5, Testing net (#1)\n\
        I0313 00:00:02.000000 1 solver.cpp:1]     Test net output #0: accuracy = 0.5\n\
        Iteration 5, loss = -nan\n";
    let curves = &report(log)["curves"];
    let point = |iteration, seconds: Option<f64>, value: Option<f64>| json!({ "iteration": iteration, "seconds": seconds, "value": value });
    assert_eq!(
        curves["loss"],
        json!([point(0, Some(0.0), Some(2.5)), point(5, None, None)])
    );
    assert_eq!(curves["rate"], json!([point(0, Some(0.5), Some(1e-5))]));
    assert_eq!(curves["train"][0]["points"][0]["value"], 1.25);
    assert_eq!(
        curves["test"],
        json!([{ "name": "accuracy", "net": 1, "index": 0, "points": [point(5, Some(3.0), Some(0.5))] }])
    );
}

#[test]
fn the_charts_mark_a_failure_and_keep_names_inert() {
    let healthy = losses(100, 2.0, 0.01) + &tests(&[0.1, 0.9]).replace("accuracy", "<b>\x07");
    let failed = healthy.clone() + &said("Iteration 2100, loss = nan");
    for (log, has_failed) in [(healthy, false), (failed, true)] {
        let folder = Folder::new().with("run.log", log);
        let outcome = folder.run("triage run.log --plot run.svg");
        assert_eq!(outcome.status, i32::from(has_failed));
        assert!(outcome.stdout.contains('█') && !outcome.stdout.contains('\x07'));
        assert_eq!(outcome.stdout.contains('▲'), has_failed);
        let picture = folder.read("run.svg");
        assert!(picture.contains("Training loss") && picture.contains("Test &#60;b"));
        assert!(!picture.contains('\x07'));
        assert_eq!(picture.contains("diverged at iteration"), has_failed);
    }
}

#[test]
fn a_plot_replaces_only_a_picture_unless_forced() {
    let folder = Folder::new()
        .with("run.log", losses(100, 2.0, 0.01))
        .with("empty.log", "")
        .with("notes.svg", "my notes");
    let status = |flags: &str| folder.run(&format!("triage {flags}")).status;
    assert_eq!(status("run.log --plot notes.svg"), 2);
    assert_eq!(status("run.log --plot run.log --force"), 2);
    assert_eq!(status("run.log --plot run.png"), 2);
    assert_eq!(status("empty.log --plot notes.svg --force"), 2);
    assert_eq!(folder.read("notes.svg"), "my notes");
    assert_eq!(status("run.log --plot notes.svg --force"), 0);
    assert_eq!(status("run.log --plot notes.svg"), 0);
}

#[test]
fn frozen_layers_lead_with_or_without_loaded_weights() {
    let start = start(&net(
        XAVIER,
        "param { lr_mult: 0 } param { lr_mult: 0 }",
        SOFTMAX,
    ));
    for loading in [String::new(), said(FINE_TUNING)] {
        let found = lead(&(start.clone() + &loading + &losses(100, 1.7, 1.7)));
        assert_eq!(found["diagnostics"][0]["rule"], "frozen-net");
        assert_eq!(found["iteration"], 0);
        assert!(!found["next_steps"].to_string().contains("Divide base_lr"));
    }
}

#[test]
fn fillers_lead_only_where_no_weights_were_loaded() {
    let cases = [
        ("1e-8", losses(100, 1.0987, 1.0987), "dead-signal"),
        (
            "1000",
            said("Iteration 0, loss = 87.3365"),
            "exploding-signal",
        ),
    ];
    for (std, rest, rule) in cases {
        let net = net(
            &format!("weight_filler {{ type: 'gaussian' std: {std} }}"),
            "",
            SOFTMAX,
        );
        let start = start(&net);
        let found = lead(&(start.clone() + &rest));
        assert_eq!(found["fault"], "model");
        assert_eq!(found["diagnostics"][0]["rule"], rule);
        assert_eq!(found["diagnostics"][0]["severity"], "warning");
        let tuned = lead(&(start + &said(FINE_TUNING) + &rest));
        assert_eq!(tuned["diagnostics"], json!([]));
    }
}

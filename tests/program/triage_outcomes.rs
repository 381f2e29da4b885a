//! The three outcomes of `triage`: healthy needs evidence, and an error that it does not know is still a failure.

use serde_json::Value;

use crate::support::{Folder, assert_has, sample, text};

const INFO: &str = "I0312 10:04:11.104233  4100 solver.cpp:84] ";
const NO_MEMORY: &str = "F0312 10:04:12.000001  4100 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory\n";

fn progress(losses: &[f64]) -> String {
    let line = |(step, loss)| format!("{INFO}Iteration {}, loss = {loss}\n", 20 * step);
    losses.iter().enumerate().map(line).collect()
}

fn falling() -> String {
    progress(&[2.0, 1.2, 0.7, 0.4])
}

fn report(log: &str, flags: &str) -> Value {
    let folder = Folder::new().with("run.log", log).with(
        "net.prototxt",
        sample("faulty/in_place_deconvolution.prototxt"),
    );
    let outcome = folder.run(&format!("triage run.log --format json {flags}"));
    let report = outcome.json();
    let has_failed = report["outcome"] == "failed";
    assert_eq!(outcome.status, i32::from(has_failed));
    assert_eq!(report["findings"][0].is_object(), has_failed);
    report
}

/// The first cause, or else the outcome.
fn answer(log: &str) -> String {
    let report = report(log, "");
    let cause = report["findings"][0]["cause"].as_str();
    cause.unwrap_or(text(&report["outcome"])).to_owned()
}

#[test]
fn an_unknown_error_fails_the_run_unless_progress_follows() {
    for error in [
        "[acme] ERROR: layer 'a' has no place\n",
        "E0312 10:04:12.000001  4100 store.cpp:9] The parameter store is gone\n",
        "Exception in thread \"main\" org.acme.NetException: closed\n\tat org.acme.Net.run(Net.java:9)\n",
        "Error using acme_forward\nThe handle is stale.\n",
        "acme: conversion failed\n",
    ] {
        assert_eq!(answer(error), "unknown", "{error}");
        assert_eq!(answer(&(falling() + error)), "unknown", "{error}");
        assert_eq!(
            answer(&(error.to_owned() + &falling())),
            "healthy",
            "{error}"
        );
    }
}

#[test]
fn an_unknown_failure_quotes_its_lines_and_shows_the_models_faults() {
    let log = "starting\nError using acme_forward\nThe handle is stale.\n";
    let found = &report(log, "--model net.prototxt")["findings"][0];
    assert_eq!(found["fault"], "unclear");
    assert_eq!(found["log_excerpt"][1]["text"], "The handle is stale.");
    assert_eq!(found["diagnostics"][0]["rule"], "in-place-shape-change");
}

#[test]
fn a_text_without_progress_or_failure_is_not_called_healthy() {
    for log in [
        "",
        "acme 2.1\nloading model\n",
        &format!("{INFO}Creating Layer data\n"),
    ] {
        assert_eq!(answer(log), "cannot-tell");
        let shown = Folder::new()
            .with("run.log", log)
            .run("triage run.log")
            .stdout;
        assert_has(&shown, "2>&1");
        assert!(!shown.contains("No failure found"));
    }
}

#[test]
fn harmless_errors_and_other_kinds_of_progress_are_healthy() {
    for log in [
        falling() + "libdc1394 error: Failed to initialize libdc1394\n",
        falling()
            + "E0312 10:04:12.000001  4100 upgrade_proto.cpp:618] Attempting to upgrade input file specified using deprecated V1LayerParameter\n",
        falling() + "top-1 error: 0.21\n",
        format!(
            "Traceback (most recent call last):\nOSError: no plot\n{}{INFO}Optimization Done.\n",
            falling()
        ),
        format!("{INFO}Running for 9 iterations.\n{INFO}Loss: 0.31\n"),
        "epoch 3, loss: 0.25\n".to_owned(),
    ] {
        assert_eq!(answer(&log), "healthy", "{log}");
    }
    assert_eq!(answer("epoch 3, loss: nan\n"), "diverged");
}

#[test]
fn the_clamped_loss_is_read_as_a_number() {
    for loss in [87.3365, 87.3366, 139.738] {
        assert_eq!(
            answer(&progress(&[2.3, 9.0, loss, loss])),
            "diverged",
            "{loss}"
        );
    }
    let part = format!("{INFO}    Train net output #0: a = 87.3365 (* 0.33 = 28.8211 loss)\n");
    assert_eq!(answer(&(progress(&[2.3, 30.1]) + &part)), "diverged");
    assert_eq!(answer(&progress(&[2.3, 900.0, 4e17])), "diverged");
    assert_eq!(
        answer(&progress(&[200.0, 139.738, 87.3365, 20.0])),
        "healthy"
    );
}

#[test]
fn nvcaffes_prefixes_and_map_lines_are_read() {
    let log = progress(&[2.3, 9.0, f64::NAN]).replace("] ", "]     [0.0] ");
    assert_eq!(answer(&log), "diverged");
    let log = falling() + INFO + "(0.0)  Test net output mAP #0: detection_eval = 0.4\n";
    assert_eq!(
        report(&log, "")["curves"]["test"][0]["name"],
        "detection_eval"
    );
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let log = "loading 10%\rloading 99%\rTraceback (most recent call last):\r  File \"a.py\"\rAcmeError: full\r";
    let found = &report(log, "")["findings"][0];
    assert_eq!(
        (text(&found["log_text"]), &found["log_line"]),
        ("AcmeError: full", &5.into())
    );
}

#[test]
fn a_log_with_several_runs_says_which_one_was_judged() {
    let start = format!("{INFO}Using GPUs 0\n{INFO}Initializing solver from parameters:\n");
    let (failed, healthy) = (start.clone() + NO_MEMORY, start.clone() + &falling());
    let fixed = report(&(failed.clone() + &healthy), "");
    assert_eq!(fixed["outcome"], "healthy");
    assert_has(text(&fixed["judged_run"]), "run 2");
    assert_has(text(&fixed["judged_run"]), "failed at line 3");
    assert_eq!(answer(&(healthy.clone() + &failed)), "gpu-out-of-memory");
    let restarted = report(&(failed + &start), "");
    assert_eq!(restarted["outcome"], "failed");
    assert_has(text(&restarted["judged_run"]), "run 1");
    assert_eq!(report(&healthy, "")["judged_run"], Value::Null);
}

#[test]
fn a_resumed_run_fails_only_if_it_trained_nothing() {
    let resumed = |last: u32| {
        format!(
            "{INFO}Resuming from a_iter_200.solverstate\n{INFO}Iteration {last}, loss = 0.2\n{INFO}Optimization Done.\n"
        )
    };
    assert_eq!(answer(&resumed(200)), "nothing-to-resume");
    assert_eq!(answer(&resumed(250)), "cannot-tell");
    let trained = format!("{INFO}Iteration 220, loss = 0.3\n{INFO}Iteration 250");
    assert_eq!(
        answer(&resumed(250).replace(&format!("{INFO}Iteration 250"), &trained)),
        "healthy"
    );
}

#[test]
fn an_error_in_the_model_that_can_explain_the_symptom_leads() {
    let cublas = NO_MEMORY.replace(
        "error == cudaSuccess (2 vs. 0)  out of memory",
        "CUBLAS_STATUS_EXECUTION_FAILED",
    );
    for log in [cublas, progress(&[f64::NAN])] {
        assert_eq!(report(&log, "")["findings"][0]["fault"], "unclear");
        let found = &report(&log, "--model net.prototxt")["findings"][0];
        assert_eq!(found["fault"], "model");
        assert_eq!(found["diagnostics"][0]["rule"], "in-place-shape-change");
    }
}

#[test]
fn a_model_that_needs_little_memory_is_not_told_to_lower_its_batch() {
    let found = &report(NO_MEMORY, "--model net.prototxt --vram 24GiB")["findings"][0];
    assert_eq!(found["fault"], "unclear");
    assert!(!found["next_steps"].to_string().contains("batch"));
    let net = "layer { name: 'in' type: 'Input' top: 'x' input_param { shape { dim: 1 } } }";
    let shortened = format!("{INFO}Initializing net from parameters:\n{net}\n...\n{NO_MEMORY}");
    assert_eq!(answer(&shortened), "gpu-out-of-memory");
}

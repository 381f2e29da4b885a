//! Any file of a model leads to the same model, and gets the same verdict.

use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{Folder, Outcome, assert_has, command_in, sample, text};

const DATA: &str = "layer { name: 'data' type: 'DummyData' top: 'data' top: 'label' dummy_data_param { shape { dim: [64, 3, 512, 512] } shape { dim: 64 } } }\n";
const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 512, 512] } } }\n";
const BODY: &str = "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: 'xavier' } } }
layer { name: 'act' type: 'ReLU' bottom: 'conv' top: 'conv' }
layer { name: 'fc' type: 'InnerProduct' bottom: 'conv' top: 'fc' inner_product_param { num_output: 100 weight_filler { type: 'xavier' } } }
";
const LOSS: &str =
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }\n";

fn solver(net: &str) -> String {
    format!(
        "net: '{net}' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10 snapshot_prefix: 'm' type: 'Adam'"
    )
}

fn training(body: &str) -> String {
    format!("{DATA}{body}{LOSS}")
}

fn model() -> Folder {
    Folder::new()
        .with("nets/train.prototxt", training(BODY))
        .with("nets/deploy.prototxt", format!("{INPUT}{BODY}"))
        .with("runs/adam/solver.prototxt", solver("nets/train.prototxt"))
}

fn files_with(folder: &Folder, arguments: &str, rule: &str) -> Vec<String> {
    let found = folder.diagnostics(&format!("{arguments} --select {rule}"));
    found
        .iter()
        .map(|found| text(&found["file"]).replace('\\', "/"))
        .collect()
}

#[test]
fn a_net_alone_is_checked_with_its_solver() {
    let folder = model();
    let total = |file: &str| {
        folder.run(&format!("memory {file} --format json")).json()["total_bytes"]
            .as_u64()
            .unwrap()
    };
    let with_adam = total("runs/adam/solver.prototxt");
    assert_eq!(total("nets/train.prototxt"), with_adam);
    let budget = format!(
        "nets/train.prototxt --gpu gtx1080 --vram {}MiB",
        (with_adam >> 20) - 100
    );
    assert_eq!(
        files_with(&folder, &budget, "gpu-memory-budget"),
        ["nets/train.prototxt"]
    );
    folder.write("runs/adam/solver.prototxt", "");
    assert_eq!(files_with(&folder, &budget, "gpu-memory-budget"), [""; 0]);
}

#[test]
fn a_drift_involves_both_of_its_files_and_their_solver() {
    let folder = model().with(
        "nets/train.prototxt",
        training(&BODY.replace("ReLU", "TanH")),
    );
    for asked in ["nets/train.prototxt", "nets/deploy.prototxt", "runs", "."] {
        assert_eq!(
            files_with(&folder, asked, "drift"),
            ["nets/deploy.prototxt"],
            "{asked}"
        );
    }
}

#[test]
fn what_involves_no_asked_file_is_not_shown() {
    let folder = model()
        .with("nets/deploy.prototxt", format!("{INPUT}{BODY} // remark"))
        .with(
            "runs/other.prototxt",
            solver("nets/train.prototxt").replace("fixed", "fxied"),
        );
    for asked in ["nets/train.prototxt", "runs/adam"] {
        assert_eq!(folder.findings(asked), [""; 0], "{asked}");
    }
    assert_eq!(folder.findings("--min-severity error").len(), 2);
}

#[test]
fn a_solvers_word_outranks_likeness() {
    let wider = BODY.replace("100", "128");
    let folder = model()
        .with("nets/train.prototxt", training(&wider))
        .with("nets/train_wide.prototxt", training(BODY));
    assert_has(
        text(&folder.diagnostics("nets/deploy.prototxt --select drift")[0]["message"]),
        "128",
    );
}

#[test]
fn a_dead_path_is_looked_for_beside_the_solver() {
    let severities =
        |folder: &Folder| folder.findings("solver.prototxt --select net-not-found,in-place");
    let faulty = sample("faulty/in_place_deconvolution.prototxt");
    let folder = Folder::new().with("my_training.prototxt", faulty);
    folder.write(
        "solver.prototxt",
        solver("examples/mine/my_training.prototxt"),
    );
    assert_eq!(
        severities(&folder),
        ["error in-place-shape-change", "note net-not-found"]
    );
    folder.write("examples/mine/other", "");
    assert_eq!(
        severities(&folder),
        ["error in-place-shape-change", "warning net-not-found"]
    );
    folder.write("solver.prototxt", solver("my_trainig.prototxt"));
    assert_eq!(severities(&folder), ["warning net-not-found"]);
    folder.write("solver.prototxt", solver("my_training2.prototxt"));
    assert!(severities(&folder).is_empty());
    assert_has(
        &folder.not_checked(""),
        "\"my_training2.prototxt\" was not found",
    );
}

#[test]
fn a_folders_only_pair_stays_one_with_every_layer_renamed() {
    let renamed = BODY.replace("name: '", "name: 'new_");
    let folder = model().with("nets/deploy.prototxt", format!("{INPUT}{renamed}"));
    assert_eq!(files_with(&folder, ".", "drift").len(), 2);
    folder.write(
        "nets/deploy.prototxt",
        format!("{INPUT}layer {{ name: 'n' type: 'LRN' bottom: 'data' top: 'n' }}"),
    );
    assert!(folder.findings("nets/deploy.prototxt").is_empty());
    assert_has(
        &folder.not_checked("nets/deploy.prototxt"),
        "may belong to another model",
    );
}

#[test]
fn included_and_configured_files_are_paired_from_either_end() {
    let drifted = format!("{INPUT}{}", BODY.replace("ReLU", "TanH"));
    let included = Folder::new()
        .with("train.net", training(BODY))
        .with("deploy.net", &drifted)
        .with("caffelint.toml", "include = ['*.net']");
    assert_eq!(files_with(&included, "train.net", "drift"), ["deploy.net"]);
    let configured = model().with("ship/net.prototxt", drifted).with(
        "ship/caffelint.toml",
        "trained-by = '../nets/train.prototxt'",
    );
    assert_eq!(
        files_with(&configured, "nets/train.prototxt", "drift"),
        ["ship/net.prototxt"]
    );
}

#[test]
fn a_fix_that_is_offered_through_a_solver_is_made() {
    let faulty = sample("faulty/in_place_deconvolution.prototxt");
    let folder = Folder::new()
        .with("net.prototxt", &faulty)
        .with("solver.prototxt", solver("net.prototxt"));
    folder.run("solver.prototxt --fix");
    assert_eq!(folder.findings("--select in-place"), [""; 0]);
}

#[test]
fn a_commands_name_means_the_command_and_no_name_means_check() {
    let folder = Folder::new().with(
        "fmt/net.prototxt",
        sample("faulty/in_place_deconvolution.prototxt"),
    );
    assert_has(&folder.run("fmt").stderr, "formatted");
    for arguments in ["", "./fmt"] {
        assert_eq!(folder.run(arguments).status, 1);
    }
}

/// A file's findings, by where it really lies.
fn verdict(working_folder: &Path, asked: &Path, file: &Path) -> BTreeSet<String> {
    let mut command = command_in(working_folder, "check --format json --vram 2GiB");
    let report = Outcome::of(command.arg(asked)).json();
    let is_its = |found: &&serde_json::Value| {
        working_folder
            .join(text(&found["file"]))
            .canonicalize()
            .unwrap()
            == file.canonicalize().unwrap()
    };
    let found = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_its);
    found
        .map(|found| {
            format!(
                "{} {} {} {}",
                found["line"], found["column"], found["severity"], found["rule"]
            )
        })
        .collect()
}

#[test]
fn a_files_findings_do_not_depend_on_how_it_was_reached() {
    let body = || {
        select(
            &[
                ("", ""),
                ("ReLU", "TanH"),
                ("100", "7"),
                ("name: 'fc'", "name: 'head'"),
                ("top: 'conv' conv", "top: 'data' conv"),
                ("type: 'ReLU'", "type: 'ReLU' wobble: 1"),
            ][..],
        )
    };
    let place = || select(&["", "a/", "a/b/", "c/"][..]);
    let path_style = select(
        &[
            "{place}train.prototxt",
            "gone/train.prototxt",
            "train.prototxt",
        ][..],
    );
    let layouts = (
        body(),
        body(),
        place(),
        place(),
        place(),
        path_style,
        any::<bool>(),
    );
    let config = Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let findings_seen = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(
        &layouts,
        |(trained, deployed, nets, deploys, solvers, path_style, is_repository)| {
            let files = [
                (
                    format!("{nets}train.prototxt"),
                    training(&BODY.replace(trained.0, trained.1)),
                ),
                (
                    format!("{deploys}deploy.prototxt"),
                    format!("{INPUT}{}", BODY.replace(deployed.0, deployed.1)),
                ),
                (
                    format!("{solvers}solver.prototxt"),
                    solver(&path_style.replace("{place}", nets)),
                ),
            ];
            let folder = Folder::new().with("elsewhere/empty", "");
            if is_repository {
                folder.write(".git/HEAD", "");
            }
            for (name, text) in &files {
                folder.write(name, text);
            }
            let (root, elsewhere) = (folder.path(""), folder.path("elsewhere"));
            for (name, _) in &files {
                let file = folder.path(name);
                let in_the_folder = verdict(&root, ".".as_ref(), &file);
                findings_seen.set(findings_seen.get() + in_the_folder.len());
                let mut ways = vec![
                    (root.clone(), name.into()),
                    (elsewhere.clone(), Path::new("..").join(name)),
                    (elsewhere.clone(), file.clone()),
                ];
                ways.push((file.parent().unwrap().to_owned(), ".".into()));
                #[cfg(unix)]
                let outside = Folder::new();
                #[cfg(unix)]
                {
                    std::os::unix::fs::symlink(&file, outside.path("link.prototxt")).unwrap();
                    ways.push((outside.path(""), "link.prototxt".into()));
                }
                for (working_folder, asked) in ways {
                    prop_assert_eq!(
                        &verdict(&working_folder, &asked, &file),
                        &in_the_folder,
                        "{} from {:?}",
                        asked.display(),
                        working_folder
                    );
                }
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(findings_seen.get() > 20, "the layouts raise too little");
}

//! What launch scripts show about a solver.

use crate::support::{Folder, assert_has, root, text};

/// It has no fillers, and trains with stored statistics.
const NET: &str = "layer { name: 'in' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [8, 4] } shape { dim: 8 } } }
layer { name: 'bn' type: 'BatchNorm' bottom: 'data' top: 'bn' batch_norm_param { use_global_stats: true } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'bn' top: 'fc' inner_product_param { num_output: 3 } }
layer { name: 'act' type: 'TanH' bottom: 'fc' top: 'fc' }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }";
const SOLVER: &str = "net: 'm/net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 100\n";
const SCRATCH: &str = "caffe train -solver m/solver.prototxt";
const FINE_TUNING: &str = "caffe train -solver m/solver.prototxt -weights base.caffemodel";

const UNSURE: [&str; 2] = ["note batch-norm-mode", "note zero-weights"];

fn model() -> Folder {
    Folder::new()
        .with("m/net.prototxt", NET)
        .with("m/solver.prototxt", SOLVER)
}

#[test]
fn training_from_scratch_makes_a_warning_that_names_the_script() {
    assert_eq!(model().findings(""), UNSURE);
    for (script, line) in [
        ("train.sh", SCRATCH),
        (
            "scripts/train.sh",
            "cd ../m && caffe train --solver=solver.prototxt",
        ),
        (
            "train.bat",
            "D:\\caffe\\caffe.exe train --solver=D:\\work\\m\\solver.prototxt",
        ),
        (
            "jobs/train.slurm",
            "$CAFFE train -solver $HOME/m/solver.prototxt",
        ),
        ("m/train.py", "caffe.SGDSolver('solver.prototxt').solve()"),
    ] {
        let folder = model().with(script, line);
        for asked in ["", "m/net.prototxt", "m/solver.prototxt"] {
            let found = folder.diagnostics(&format!("{asked} --select zero-weights"));
            assert_eq!(found[0]["severity"], "warning", "{script} {asked}");
            assert_has(
                text(&found[0]["help"]),
                "starts this training without trained weights",
            );
        }
        assert!(!folder.not_checked("").contains("weights"), "{script}");
    }
}

#[test]
fn fine_tuning_drops_the_notes_about_fillers() {
    let folder = model().with("train.sh", FINE_TUNING);
    assert!(folder.findings("").is_empty());
    assert_has(
        &folder.not_checked(""),
        "The weights \"base.caffemodel\" were not found",
    );
    assert_has(
        &folder.findings("--from-scratch").join(" "),
        "warning zero-weights",
    );

    let resumed = "caffe train -solver m/solver.prototxt -snapshot a.solverstate";
    assert!(folder.with("resume.sh", resumed).findings("").is_empty());
    let python = "s = caffe.get_solver('m/solver.prototxt')\ns.net.copy_from(path)";
    assert!(model().with("train.py", python).findings("").is_empty());
}

#[test]
fn scripts_that_disagree_or_run_another_solver_show_nothing() {
    assert_eq!(
        model()
            .with("a.sh", SCRATCH)
            .with("b.sh", FINE_TUNING)
            .findings(""),
        UNSURE
    );
    assert_eq!(
        model()
            .with("a.sh", "caffe train -solver other/solver.prototxt")
            .findings(""),
        UNSURE
    );
    assert_eq!(
        model()
            .with("old/a.sh", SCRATCH)
            .with("caffelint.toml", "exclude = ['old']")
            .findings(""),
        UNSURE
    );
    assert_eq!(
        model()
            .with("tools/try.py", "caffe.get_solver('solver.prototxt')")
            .findings(""),
        UNSURE
    );
    let own_weights = format!("{SOLVER} weights: 'base.caffemodel'");
    assert!(
        model()
            .with("a.sh", SCRATCH)
            .with("m/solver.prototxt", own_weights)
            .findings("")
            .is_empty()
    );
}

#[test]
fn the_scripts_folder_leads_to_the_net_and_its_weights_are_read() {
    let weights = std::fs::read(root().join("tests/stored/trained.caffemodel")).unwrap();
    let folder = Folder::new()
        .with("work/m/net.prototxt", NET)
        .with("solvers/solver.prototxt", SOLVER);
    assert_has(
        &folder.not_checked("solvers"),
        "The net \"m/net.prototxt\" was not found",
    );
    folder.write("work/base.caffemodel", weights);
    folder.write(
        "run.sh",
        "cd work\ncaffe train -solver ../solvers/solver.prototxt -weights base.caffemodel",
    );
    for asked in ["solvers", "work/m/net.prototxt"] {
        assert_has(&folder.findings(asked).join(" "), " weights-mis");
    }
    folder.write("work/base.caffemodel", "<html>");
    assert!(folder.findings("").is_empty());
}

#[test]
fn a_pattern_or_another_solver_of_the_net_shows_fine_tuning() {
    let elsewhere = |script: &str| {
        Folder::new()
            .with("m/net.prototxt", NET)
            .with("models/vgg/end2end/solver.prototxt", SOLVER)
            .with("run.sh", script)
    };
    assert!(
        elsewhere("./train_net.py --solver models/$1/end2end/solver.prototxt --weights $2")
            .with("models/zf/end2end/solver.prototxt", SOLVER)
            .findings("")
            .is_empty()
    );
    assert_eq!(
        elsewhere("./train_net.py --solver other/$1/alt/solver.prototxt --weights $2").findings(""),
        UNSURE
    );
    assert!(
        model()
            .with("train.sh", FINE_TUNING)
            .with("m/second.prototxt", SOLVER)
            .findings("")
            .is_empty()
    );
}

#[test]
fn a_script_makes_no_warning_for_zeros_that_the_first_update_changes() {
    let last_layer = Vec::from_iter(NET.lines().filter(|line| !line.contains("TanH"))).join("\n");
    let folder = model()
        .with("m/net.prototxt", last_layer)
        .with("train.sh", SCRATCH);
    assert!(folder.findings("--select zero-weights").is_empty());
}

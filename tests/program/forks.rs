//! Which Caffe a file is taken to be for, the user's own layers, and what a run over a repository leaves out.

use std::process::Command;

use crate::support::{Folder, assert_has, net, sample};
use serde_json::{Value, json};

const INPUT: &str =
    "layer { name: 'in' type: 'Input' top: 'data' input_param { shape { dim: [2, 3, 8, 8] } } }\n";

fn last_shape(folder: &Folder, flags: &str) -> Value {
    let summary = folder
        .run(&format!("summary net.prototxt --format json {flags}"))
        .json();
    summary["layers"].as_array().unwrap().last().unwrap()["tops"][0]["shape"].clone()
}

#[test]
fn a_dialect_takes_a_sign_of_its_own() {
    let taken = |layer: &str| {
        net(format!("{INPUT}{layer}"))
            .run("summary net.prototxt --format json")
            .json()
    };
    for shared in ["BN", "Permute", "Normalize", "Interp"] {
        assert_eq!(
            taken(&format!(
                "layer {{ type: '{shared}' bottom: 'data' top: 'a' }}"
            ))["dialect"],
            "bvlc"
        );
    }
    let ssd = taken("layer { type: 'PriorBox' bottom: 'data' bottom: 'data' top: 'a' }");
    assert_eq!(ssd["caffe"], "the SSD fork, because the file has PriorBox");
}

#[test]
fn a_known_layer_is_one_note_for_the_run() {
    let turned = format!("{INPUT}layer {{ name: 'a' type: 'Permute' bottom: 'data' top: 'a' }}");
    let folder = net(&turned)
        .with("b.prototxt", &turned)
        .with("c.prototxt", &turned);
    assert_eq!(folder.findings(""), ["note needs-fork"; 3]);
    let shown = folder.run("check").stdout;
    assert_eq!(shown.matches("[needs-fork]").count(), 1);
    assert_has(&shown, "(and in 2 more files)");
}

#[test]
fn the_configuration_describes_the_users_layers_and_fields() {
    let config = "own-fields = ['convolution_param.tint', 'layer.act_param', 'net.whim']\n\
                  [own-layers]\nMyConv = 'Convolution'\nMyAct = 'keeps-shape'\n'mine.Blur' = 'keeps-shape'\nCost = 'loss'";
    let layers = "whim: 1
        layer { name: 'a' type: 'MyConv' bottom: 'data' top: 'a' convolution_param { num_output: 5 kernel_size: 3 tint: 1 } }
        layer { name: 'b' type: 'MyAct' bottom: 'a' top: 'a' act_param { slope: 1 } }
        layer { name: 'c' type: 'Python' bottom: 'a' top: 'c' python_param { module: 'mine' layer: 'Blur' } }";
    let folder = net(format!("{INPUT}{layers}")).with("caffelint.toml", config);
    assert_eq!(folder.findings(""), [""; 0]);
    assert_eq!(last_shape(&folder, ""), json!([2, 5, 6, 6]));

    let cost = "layer { name: 'd' type: 'Python' bottom: 'c' top: 'd' loss_weight: 1 python_param { module: 'any' layer: 'Cost' } }";
    folder.write("net.prototxt", format!("{INPUT}{layers}{cost}"));
    let memory = folder.run("memory net.prototxt --format json").json();
    assert_eq!(memory["mode"], "train");
    assert!(memory["total_bytes"].is_u64());
}

#[test]
fn a_description_that_means_nothing_is_refused() {
    for (config, reason) in [
        (
            "[own-layers]\nA = 'Convolutoin'",
            "caffelint.toml:2: \"Convolutoin\" is not",
        ),
        ("own-fields = ['tint']", "write a field with its block"),
    ] {
        let outcome = net(INPUT).with("caffelint.toml", config).run("check");
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, reason);
    }
}

#[test]
fn a_shape_reaches_the_top_of_an_unknown_layer_in_place() {
    let folder = net(format!(
        "{INPUT}layer {{ name: 'a' type: 'Mine' bottom: 'data' top: 'data' }}"
    ));
    assert_eq!(last_shape(&folder, ""), Value::Null);
    assert_eq!(
        last_shape(&folder, "--shape data=2x3x8x8"),
        json!([2, 3, 8, 8])
    );
}

#[test]
fn a_template_gets_one_note() {
    let solver = "net: $NET\nbase_lr: RATE\nmax_iter: ${STEPS}";
    for name in [
        "solver.tpl.prototxt",
        "template_solver.prototxt",
        "templates/solver.prototxt",
        "templates/caffe/small/solver.prototxt",
    ] {
        assert_eq!(
            Folder::new().with(name, solver).findings(""),
            ["note template-placeholder"]
        );
    }
    assert_eq!(
        Folder::new()
            .with("contemplate.prototxt", "base_lr: $RATE")
            .run("check")
            .status,
        1
    );
}

#[test]
fn ignore_rules_hide_only_what_git_does_not_track() {
    let faulty = sample("faulty/in_place_deconvolution.prototxt");
    let folder = Folder::new()
        .with(".gitignore", "models/*\n")
        .with("models/zoo/tracked.prototxt", &faulty)
        .with("models/zoo/generated.prototxt", &faulty);
    assert_has(
        &folder.run("check").stdout,
        "Not checked: files that ignore rules hide (models/zoo/generated.prototxt and 1 more). Give --no-ignore.",
    );
    for arguments in [
        &["init", "--quiet"][..],
        &["add", "--force", "models/zoo/tracked.prototxt"],
    ] {
        assert!(
            Command::new("git")
                .args(arguments)
                .current_dir(folder.path(""))
                .status()
                .unwrap()
                .success()
        );
    }
    let found = folder.diagnostics("");
    assert_eq!(
        found.iter().map(|one| &one["file"]).collect::<Vec<_>>(),
        ["models/zoo/tracked.prototxt"]
    );
    assert_has(
        &folder.run("check").stdout,
        "hide (models/zoo/generated.prototxt).",
    );
    assert_eq!(folder.findings("--no-ignore").len(), 2);
}

//! `--output` destroys nothing, and a terminal obeys nothing from a file.

use crate::support::{assert_has, net};

const TRAINING: &str = "layer { name: 'data' type: 'DummyData' top: 'data' top: 'label' dummy_data_param { shape { dim: [2, 3, 4, 4] } shape { dim: 2 } } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }
";

#[test]
fn an_existing_file_is_replaced_only_under_force() {
    for (command, name, content) in [
        ("make-deploy", "solver.prototxt", "base_lr: 0.1"),
        ("graph", "train.py", "import caffe"),
        ("graph", "index.html", "<!doctype html><p>My page"),
        (
            "graph",
            "figure.svg",
            "<svg xmlns=\"http://www.w3.org/2000/svg\"></svg>",
        ),
        ("graph", "notes.dot", "digraph net {\n  a -> b\n}"),
        ("graph", "notes.mmd", "flowchart TD\n  a --> b"),
    ] {
        let folder = net(TRAINING).with(name, content);
        let refused = folder.run(&format!("{command} net.prototxt -o {name}"));
        assert_eq!((refused.status, folder.read(name).as_str()), (2, content));
        assert_has(&refused.stderr, "--force");
        assert_eq!(
            folder
                .run(&format!("{command} net.prototxt -o {name} --force"))
                .status,
            0
        );
        assert_ne!(folder.read(name), content);
    }
}

#[test]
fn a_picture_replaces_one_that_caffelint_drew() {
    for name in ["net.svg", "net.dot", "net.mmd", "net.html"] {
        let folder = net(TRAINING);
        folder.run(&format!("graph net.prototxt -o {name}"));
        folder.write("net.prototxt", TRAINING.replace("'fc'", "'renamed'"));
        assert_eq!(
            folder.run(&format!("graph net.prototxt -o {name}")).status,
            0
        );
        assert_has(&folder.read(name), "renamed");
    }
}

#[test]
fn not_even_force_replaces_the_model() {
    let folder = net(TRAINING).with("solver.prototxt", "net: 'net.prototxt' base_lr: 0.1");
    for command in ["make-deploy", "graph"] {
        for input in ["net.prototxt", "solver.prototxt"] {
            for output in ["./net.prototxt", "solver.prototxt"] {
                let before = folder.read(output);
                let outcome = folder.run(&format!("{command} {input} -o {output} --force"));
                assert_eq!((outcome.status, folder.read(output)), (2, before));
                assert_has(&outcome.stderr, "the model's own file");
            }
        }
    }
}

#[test]
fn force_replaces_an_earlier_deploy_net() {
    let folder = net(TRAINING);
    for _ in 0..2 {
        let outcome = folder.run("make-deploy net.prototxt -o deploy.prototxt --force");
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    }
}

#[test]
fn a_dash_is_standard_output() {
    let folder = net(TRAINING);
    assert_has(&folder.run("graph net.prototxt -o -").stdout, "<svg");
    assert_has(
        &folder.run("make-deploy net.prototxt -o -").stdout,
        "Softmax",
    );
    assert!(!folder.path("-").exists());
}

#[test]
#[cfg(unix)]
fn a_dangling_link_is_not_replaced() {
    let folder = net(TRAINING);
    std::os::unix::fs::symlink("gone/net.svg", folder.path("net.svg")).unwrap();
    let outcome = folder.run("graph net.prototxt -o net.svg --force");
    assert_eq!(outcome.status, 2);
    assert_has(
        &outcome.stderr,
        "a link to gone/net.svg, which does not exist",
    );
    assert!(folder.path("net.svg").is_symlink());
}

/// util-linux's `script` lends the terminal.
#[test]
#[cfg(target_os = "linux")]
fn fmt_spells_out_escapes_on_a_terminal_only() {
    let folder = net("# \x1b]0;title\x07\nname: \"n\"\n");
    let fmt = format!("{} fmt - < net.prototxt", crate::support::BINARY);
    let run = |program: &str, arguments: &[&str]| {
        let mut command = std::process::Command::new(program);
        crate::support::Outcome::of(command.args(arguments).current_dir(folder.path(""))).stdout
    };
    assert_has(
        &run("script", &["-qc", &fmt, "/dev/null"]),
        r"# \u{1b}]0;title",
    );
    assert_eq!(run("sh", &["-c", &fmt]), folder.read("net.prototxt"));
}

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
        ("graph", "notes.dot", "<svg></svg>"),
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
fn a_picture_replaces_a_picture_of_its_format() {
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
    let folder = net(TRAINING);
    let outcome = folder.run("make-deploy net.prototxt -o ./net.prototxt --force");
    assert_eq!(
        (outcome.status, folder.read("net.prototxt").as_str()),
        (2, TRAINING)
    );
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

//! What differs on Windows: wildcards, files that are open, the stack, and where `nvidia-smi` lies.

#![cfg(windows)]

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;

use crate::support::{BINARY, Folder, Outcome, assert_has, files_under, net, sample};

/// It has a fix, and `fmt` and `set-classes` change it too.
const CLASSIFIER: &str = "layer { name: 'in' type: 'Input' top: 'data' input_param { shape { dim: [1, 3] } } } // in\r
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 10 } }\r
layer { name: 'prob' type: 'Softmax' bottom: 'fc' top: 'prob' }\r
";

/// Each command that replaces `net.prototxt`, with a folder for it.
fn writers() -> [(&'static str, Folder); 4] {
    let sound = CLASSIFIER.replace("//", "#");
    [
        ("--fix", net(CLASSIFIER)),
        ("fmt", net(&sound)),
        ("set-classes 5 .", net(&sound)),
        (
            "graph other --format dot -o net.prototxt --force",
            net(&sound).with("other", &sound),
        ),
    ]
}

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, reason: &str) {
    let state = || (folder.read("net.prototxt"), files_under(&folder.path("")));
    let before = state();
    let outcome = folder.run(arguments);
    assert_eq!((outcome.status, state()), (2, before), "{arguments}");
    assert_has(&outcome.stderr, reason);
}

#[test]
fn wildcards_are_expanded() {
    let faulty = sample("faulty/in_place_deconvolution.prototxt");
    let folder = net(&faulty)
        .with("b.prototxt", &faulty)
        .with("zoo/c.prototxt", &faulty);
    assert_has(
        &folder.run("check *.prototxt").stdout,
        "2 errors in 2 files",
    );
    assert_has(&folder.run(r"z*\?.prototxt").stdout, "zoo/c.prototxt:");
    let unmatched = folder.run("check *.pt");
    assert_eq!(unmatched.status, 2);
    assert_has(&unmatched.stderr, "no file matches *.pt");
}

#[test]
fn a_file_that_another_program_holds_is_left_alone() {
    // As C's fopen and Python open a file.
    const SHARE_READ_AND_WRITE: u32 = 3;
    for (arguments, folder) in writers() {
        let mut options = File::options();
        options.read(true).share_mode(SHARE_READ_AND_WRITE);
        let _held = options.open(folder.path("net.prototxt")).unwrap();
        assert_refused(&folder, arguments, "another program has it open");
    }
}

#[test]
fn a_read_only_file_is_left_alone() {
    for (arguments, folder) in writers() {
        let file = folder.path("net.prototxt");
        let mut permissions = fs::metadata(&file).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&file, permissions).unwrap();
        assert_refused(&folder, arguments, "it is read-only");
    }
}

#[test]
fn a_file_with_hard_links_is_left_alone() {
    for (arguments, folder) in writers() {
        fs::hard_link(folder.path("net.prototxt"), folder.path("twin.txt")).unwrap();
        assert_refused(&folder, arguments, "hard links");
    }
}

#[test]
fn a_rewritten_net_keeps_its_line_ends() {
    for (arguments, folder) in &writers()[..3] {
        let before = folder.read("net.prototxt");
        assert_eq!(folder.run(arguments).status, 0, "{arguments}");
        let after = folder.read("net.prototxt");
        assert_ne!(after, before);
        assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
        assert_eq!(files_under(&folder.path("")).len(), 1);
    }
}

#[test]
fn the_stack_suffices_to_lay_out_a_long_net() {
    let layer = |at: usize| {
        format!(
            "layer {{ name: 'l{at}' type: 'ReLU' bottom: 'b{at}' top: 'b{}' }}\n",
            at + 1
        )
    };
    let layers: String = (0..1800).map(layer).collect();
    let folder = net(format!(
        "input: 'b0' input_shape {{ dim: [1, 3, 8, 8] }}\n{layers}"
    ));
    assert_has(&folder.run("graph net.prototxt").stdout, "</svg>");
}

/// Any program stands in for it, since only starting it is tested.
#[test]
fn nvidia_smi_is_found_on_the_path() {
    let folder =
        net(CLASSIFIER.replace("//", "#")).with("bin/nvidia-smi.exe", fs::read(BINARY).unwrap());
    let mut command = folder.command("net.prototxt --vram auto");
    let outcome = Outcome::of(command.env("PATH", folder.path("bin")));
    assert_has(&outcome.stderr, "nvidia-smi lists no card");
}

#[test]
fn a_network_share_that_a_net_names_is_not_opened() {
    for source in [
        "//localhost/share/list.txt",
        r"\\\\localhost\\share\\list.txt",
    ] {
        let folder = net(format!(
            "layer {{ name: 'd' type: 'ImageData' top: 'd' top: 'l' image_data_param {{ source: '{source}' }} }}"
        ));
        let said = folder.run("check --root . --show-unchecked").stdout;
        assert_has(&said, "network share");
        assert!(!said.contains("data-not-found"), "{said}");
    }
}

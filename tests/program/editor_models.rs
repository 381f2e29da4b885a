//! The language server on models of several files.

use serde_json::{Value, json};

use crate::support::editor::{Editor, notification, uri};
use crate::support::{Folder, assert_has, text};

const INPUT: &str =
    "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [4, 3, 8, 8] } } }";
const DATA: &str = "layer { name: 'data' type: 'Data' top: 'data' top: 'label' data_param { source: 'db' batch_size: 4 } }";
const BODY: &str = "layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' \
                    inner_product_param { num_output: 10 weight_filler { type: 'xavier' } } }\n\
                    layer { name: 'act' type: 'ReLU' bottom: 'fc' top: 'act' }";
const LOSS: &str =
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'act' bottom: 'label' top: 'loss' }";
const RATE: &str = "base_lr: 0.01 lr_policy: 'fixed' max_iter: 1000";
const FILES: [&str; 4] = [
    "train.prototxt",
    "test.prototxt",
    "deploy.prototxt",
    "solvers/solver.prototxt",
];

fn training_net() -> String {
    format!("{DATA}\n{BODY}\n{LOSS}\n")
}

/// Its solver lies in another folder, and has a test net in a file and one inline.
fn model() -> Folder {
    let solver = format!(
        "train_net: 'train.prototxt' test_net: 'test.prototxt'\ntest_net_param {{\n{}}}\n\
         test_iter: 1 test_iter: 1 test_interval: 100 {RATE}\n",
        training_net()
    );
    Folder::new()
        .with("caffelint.toml", "")
        .with(".git/HEAD", "")
        .with(FILES[0], training_net())
        .with(FILES[1], training_net())
        .with(FILES[2], format!("{INPUT}\n{BODY}\n"))
        .with(FILES[3], solver)
}

fn open(editor: &mut Editor, folder: &Folder, name: &str) -> Vec<Value> {
    editor.open(&uri(&folder.path(name)), &folder.read(name))
}

/// Gives an open file a new text, and returns the files whose diagnostics are published for that.
fn retype(
    editor: &mut Editor,
    folder: &Folder,
    name: &str,
    new: &str,
) -> Vec<(String, Vec<Value>)> {
    editor.settle();
    let params = json!({ "textDocument": { "uri": uri(&folder.path(name)), "version": 1 }, "contentChanges": [{ "text": new }] });
    editor.send(&notification("textDocument/didChange", params));
    editor.settle()
}

fn rules_of<'p>(published: &'p [(String, Vec<Value>)], name: &str) -> Option<Vec<&'p str>> {
    let (_, found) = published.iter().rfind(|(uri, _)| uri.ends_with(name))?;
    Some(found.iter().map(|found| text(&found["code"])).collect())
}

/// Renames the layer `fc` from the first place where a file names it.
fn rename(folder: &Folder, name: &str, new: &str) -> Value {
    let mut editor = Editor::start("utf-16");
    open(&mut editor, folder, name);
    let line = folder
        .read(name)
        .lines()
        .position(|line| line.contains("name: 'fc'"))
        .unwrap();
    let position = json!({ "line": line, "character": 15 });
    editor.request("textDocument/rename", json!({ "textDocument": { "uri": uri(&folder.path(name)) }, "position": position, "newName": new }))
}

#[test]
fn a_file_gets_the_findings_of_check() {
    let folder = model();
    folder.write(FILES[2], folder.read(FILES[2]).replace("ReLU", "TanH"));
    folder.write(
        FILES[1],
        training_net().replace("num_output: 10", "num_output: 9"),
    );
    folder.write(FILES[3], folder.read(FILES[3]).replace("'fixed'", "'step'"));
    let mut shared_editor = Editor::start("utf-16");
    let mut count = 0;
    for name in FILES {
        let checked = folder.diagnostics(name);
        let own = checked.iter().filter(|found| found["file"] == name);
        let expected =
            Vec::from_iter(own.map(|found| (found["rule"].clone(), found["line"].as_u64())));
        let place = |found: &Value| {
            (
                found["code"].clone(),
                found["range"]["start"]["line"]
                    .as_u64()
                    .map(|line| line + 1),
            )
        };
        shared_editor.settle();
        for editor in [&mut Editor::start("utf-16"), &mut shared_editor] {
            assert_eq!(
                Vec::from_iter(open(editor, &folder, name).iter().map(place)),
                expected,
                "{name}"
            );
        }
        count += expected.len();
    }
    assert!(count >= 3, "only {count} findings");
}

#[test]
fn a_keystroke_updates_the_other_files_of_its_model() {
    let folder = model();
    let mut editor = Editor::start("utf-16");
    for name in FILES {
        open(&mut editor, &folder, name);
    }
    let drifts = |published: &[_]| {
        rules_of(published, FILES[2])
            .unwrap()
            .contains(&"deploy-drift")
    };
    assert!(drifts(&retype(
        &mut editor,
        &folder,
        FILES[0],
        &training_net().replace("ReLU", "TanH")
    )));
    assert!(!drifts(&retype(
        &mut editor,
        &folder,
        FILES[0],
        &training_net()
    )));
}

#[test]
fn a_net_follows_the_solver_that_takes_it_up_or_drops_it() {
    let solver = |net: &str| format!("net: '{net}' {RATE} train_state {{ stage: 'deep' }}");
    let staged = "layer { name: 'x' type: 'ReLU' bottom: 'act' top: 'x' include { stage: 'deep' } }\n\
                  layer { name: 'y' type: 'ReLU' bottom: 'lost' top: 'y' include { stage: 'deep' } }";
    let folder = Folder::new()
        .with("a/solver.prototxt", solver("other.prototxt"))
        .with("a/other.prototxt", training_net())
        .with("b/net.prototxt", training_net() + staged);
    let mut editor = Editor::start("utf-16");
    open(&mut editor, &folder, "a/solver.prototxt");
    let taken_up = retype(
        &mut editor,
        &folder,
        "a/solver.prototxt",
        &solver("../b/net.prototxt"),
    );
    assert!(
        rules_of(&taken_up, "b/net.prototxt")
            .unwrap()
            .contains(&"unknown-bottom")
    );
    let dropped = retype(
        &mut editor,
        &folder,
        "a/solver.prototxt",
        &solver("other.prototxt"),
    );
    assert_eq!(rules_of(&dropped, "b/net.prototxt"), Some(vec![]));
}

/// The other models' nets change on the disk unannounced, so checking them again would show.
#[test]
fn a_keystroke_checks_no_other_model() {
    let folder = Folder::new().with("a/typed.prototxt", INPUT);
    let mut editor = Editor::start("utf-16");
    open(&mut editor, &folder, "a/typed.prototxt");
    for place in ["a", "b"] {
        folder.write(&format!("{place}/net.prototxt"), training_net());
        let solver = format!("{place}/solver.prototxt");
        folder.write(&solver, format!("net: 'net.prototxt' {RATE}"));
        open(&mut editor, &folder, &solver);
    }
    editor.settle();
    let nets = ["a/net.prototxt", "b/net.prototxt"];
    for net in nets {
        folder.write(
            net,
            training_net().replace("bottom: 'fc'", "bottom: 'lost'"),
        );
    }
    let published = retype(
        &mut editor,
        &folder,
        "a/typed.prototxt",
        &format!("{INPUT}\n"),
    );
    assert_eq!(published.len(), 1, "{published:?}");
    editor.send(&notification(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [] }),
    ));
    let published = editor.settle();
    for net in nets {
        assert!(
            rules_of(&published, net)
                .unwrap()
                .contains(&"unknown-bottom")
        );
    }
}

#[test]
fn a_rename_from_any_file_reaches_every_net() {
    let folder = model();
    for from in FILES {
        let reply = rename(&folder, from, "scores");
        for name in FILES {
            let edits = &reply["result"]["changes"][uri(&folder.path(name))];
            assert_eq!(
                edits[0]["newText"], "\"scores\"",
                "{name} from {from}: {reply}"
            );
        }
    }
}

#[test]
fn a_rename_that_could_miss_a_net_is_refused() {
    let deploy = format!("{INPUT}\n{BODY}\n");
    let cases = [
        (FILES[2], format!("{deploy}layer {{"), "deploy.prototxt"),
        (
            FILES[1],
            format!("{}layer {{", training_net()),
            "test.prototxt",
        ),
        (
            FILES[1],
            DATA.replace("name: 'data'", "name: 'scores'"),
            "already has a layer",
        ),
        (
            FILES[3],
            format!("train_net: 'train.prototxt' test_net: 'gone.prototxt' {RATE}"),
            "gone.prototxt",
        ),
    ];
    for (name, content, reason) in cases {
        let reply = rename(&model().with(name, content), FILES[0], "scores");
        assert_has(text(&reply["error"]["message"]), reason);
    }
    let inline = Folder::new()
        .with(
            "solver.prototxt",
            format!("{RATE} net_param {{\n{}}}", training_net()),
        )
        .with("deploy.prototxt", deploy);
    for from in ["solver.prototxt", "deploy.prototxt"] {
        assert_has(
            text(&rename(&inline, from, "scores")["error"]["message"]),
            "may be part of the model",
        );
    }
}

#[test]
fn a_smaller_batch_comes_with_its_solvers_iter_size() {
    let input = DATA.replace(
        "batch_size: 4 }",
        "batch_size: 2048 } transform_param { crop_size: 512 }",
    );
    let folder = Folder::new()
        .with("caffelint.toml", "gpu = 'gtx960'")
        .with("net.prototxt", format!("{input}\n{BODY}\n{LOSS}\n"))
        .with("solver.prototxt", format!("net: 'net.prototxt' {RATE}\n"));
    let [net, solver] = ["net.prototxt", "solver.prototxt"].map(|name| uri(&folder.path(name)));
    let mut editor = Editor::start("utf-16");
    let before = open(&mut editor, &folder, "net.prototxt");
    let mut batch_fix = || {
        let reply = editor.request(
            "textDocument/codeAction",
            json!({ "textDocument": { "uri": net } }),
        );
        let mut actions = reply["result"].as_array().unwrap().iter();
        actions
            .find(|action| text(&action["title"]).starts_with("Use batch size"))
            .cloned()
    };
    let fix = batch_fix().unwrap_or_else(|| panic!("no fix: {before:?}"));
    let changes = &fix["edit"]["changes"];
    assert_has(&changes[&solver].to_string(), "iter_size");

    let saved = folder.read("solver.prototxt");
    folder.write(
        "solver.prototxt",
        format!("# Every offset has moved.\n{saved}"),
    );
    assert_eq!(batch_fix(), None);
    folder.write("solver.prototxt", saved);

    let writable = std::fs::metadata(folder.path("solver.prototxt"))
        .unwrap()
        .permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    std::fs::set_permissions(folder.path("solver.prototxt"), read_only).unwrap();
    assert_eq!(batch_fix(), None);
    std::fs::set_permissions(folder.path("solver.prototxt"), writable).unwrap();

    open(&mut editor, &folder, "solver.prototxt");
    editor.apply(&solver, &changes[&solver]);
    editor.settle();
    let after = editor.apply(&net, &changes[&net]);
    assert!(
        after
            .iter()
            .all(|found| found["code"] != "gpu-memory-budget"),
        "{after:?}"
    );
}

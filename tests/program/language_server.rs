//! The language server, over real standard input and output.

use crate::support::editor::{Editor, framed, notification, uri};
use crate::support::{Folder, assert_has, sample, text};
use serde_json::{Value, json};

const FAULTY: &str = "faulty/in_place_deconvolution.prototxt";

struct Session {
    editor: Editor,
    folder: Folder,
    uri: String,
    diagnostics: Vec<Value>,
    /// Where `|` stood in the text.
    cursor: Value,
}

impl Session {
    fn new(marked: &str) -> Self {
        let before = marked.split('|').next().unwrap();
        let cursor = json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() });
        let (mut editor, folder) = (Editor::start("utf-16"), Folder::new());
        let uri = uri(&folder.path("my net.prototxt"));
        let diagnostics = editor.open(&uri, &marked.replacen('|', "", 1));
        Self {
            editor,
            folder,
            uri,
            diagnostics,
            cursor,
        }
    }

    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": self.uri });
        let reply = self
            .editor
            .request(&format!("textDocument/{method}"), params);
        reply
            .get("result")
            .unwrap_or_else(|| panic!("{method} failed: {reply}"))
            .clone()
    }

    fn at_cursor(&mut self, method: &str) -> Value {
        self.ask(
            method,
            json!({ "position": self.cursor, "newName": "renamed" }),
        )
    }

    fn labels(&mut self) -> Vec<String> {
        self.at_cursor("completion")
            .as_array()
            .unwrap()
            .iter()
            .map(|item| text(&item["label"]).to_owned())
            .collect()
    }
}

fn faulty_with(old: &str, marked: &str) -> Session {
    Session::new(&sample(FAULTY).replacen(old, marked, 1))
}

#[test]
fn a_fix_fix_all_and_silencing_each_clear_the_diagnostic() {
    for title in [
        "Name the top \"up1\"",
        "Apply all of caffelint's safe fixes",
        "Silence in-place-shape-change here",
        "Silence in-place-shape-change in this file",
    ] {
        let mut session = Session::new(&sample(FAULTY).replace('\n', "\r\n"));
        let diagnostic = session.diagnostics[0].clone();
        assert_eq!(diagnostic["code"], "in-place-shape-change");
        assert_eq!(
            diagnostic["relatedInformation"][0]["message"],
            "4×8×8×8 comes in"
        );
        let actions = session.ask(
            "codeAction",
            json!({ "range": diagnostic["range"], "context": {} }),
        );
        let action = actions
            .as_array()
            .unwrap()
            .iter()
            .find(|action| action["title"] == title)
            .unwrap();
        assert_eq!(
            session
                .editor
                .apply(&session.uri, &action["edit"]["changes"][&session.uri]),
            [Value::Null; 0],
            "{title}"
        );
    }
}

#[test]
fn positions_count_in_the_agreed_encoding() {
    let line = "layer { name: \"卷积😀\" type: ";
    for (encoding, column) in [
        ("utf-16", line.encode_utf16().count()),
        ("utf-8", line.len()),
    ] {
        let (mut editor, uri) = (Editor::start(encoding), "untitled:1");
        let found = editor.open(
            uri,
            &format!("# 注释\r\n{line}\"python\" top: \"a\" }}\r\n"),
        );
        assert_eq!(
            found[0]["range"]["start"],
            json!({ "line": 1, "character": column })
        );
        assert!(
            editor
                .apply(
                    uri,
                    &json!([{ "range": found[0]["range"], "newText": "\"Python\"" }])
                )
                .is_empty()
        );
    }
}

#[test]
fn a_burst_of_edits_is_published_once() {
    let mut session = Session::new(&sample(FAULTY));
    let start = json!({ "line": 0, "character": 0 });
    let edit = |version| json!({ "textDocument": { "uri": session.uri, "version": version }, "contentChanges": [{ "range": { "start": start, "end": start }, "text": "\n" }] });
    let burst: String = (1..=10)
        .map(|version| notification("textDocument/didChange", edit(version)))
        .collect();
    session.editor.send(&burst);
    assert_eq!(
        session
            .editor
            .next(|message| message["method"] == "textDocument/publishDiagnostics")["params"]["version"],
        10
    );
}

#[test]
fn an_unsaved_net_updates_its_open_solver() {
    let mut session = Session::new(
        "net: 'net.prototxt' base_lr: 0.1 lr_policy: 'fixed' max_iter: 9 test_iter: 1 test_interval: 1",
    );
    let lenses = session.ask("codeLens", json!({}));
    assert_has(
        text(&lenses[0]["command"]["title"]),
        "Not checked: the missing net \"net.prototxt\". Set root in caffelint.toml",
    );
    assert_eq!(lenses[0]["range"]["start"]["character"], 5);
    let detector = json!({ "uri": uri(&session.folder.path("net.prototxt")), "version": 0, "text": sample("faulty/ssd_high_threshold.prototxt") });
    session.editor.send(&notification(
        "textDocument/didOpen",
        json!({ "textDocument": detector }),
    ));
    let found = session.editor.diagnostics(&session.uri);
    assert!(
        found
            .iter()
            .any(|found| found["code"] == "detection-evaluation")
    );
    let target = session.ask(
        "definition",
        json!({ "position": { "line": 0, "character": 8 } }),
    );
    assert!(text(&target[0]["uri"]).ends_with("/net.prototxt"));
}

#[test]
fn a_changed_configuration_takes_effect_by_itself() {
    let mut session = Session::new(&sample(FAULTY));
    session
        .folder
        .write("caffelint.toml", "ignore = ['in-place']");
    assert!(session.editor.diagnostics(&session.uri).is_empty());
    session.folder.write("caffelint.toml", "ignroe = []");
    assert_has(
        text(
            &session
                .editor
                .next(|message| message["method"] == "window/showMessage")["params"]["message"],
        ),
        "Did you mean \"ignore\"?",
    );
}

#[test]
fn hints_and_hovers() {
    let hints = Session::new(&sample(FAULTY)).ask("inlayHint", json!({}));
    assert_eq!(hints[3]["label"], "4×16×16×16");
    let hover = |old, marked| {
        text(&faulty_with(old, marked).at_cursor("hover")["contents"]["value"]).to_owned()
    };
    assert_has(
        &hover("bottom: \"data\"", "bottom: \"da|ta\""),
        "4×3×16×16, 3,072 values, 12.0 KiB",
    );
    assert_has(
        &hover("\"up1\"\n", "\"u|p1\"\n"),
        "Weights: 2,064 (8×16×4×4 and 16)\n- Multiply-adds: 524,288 per batch\n- GPU memory",
    );
    assert_has(
        &hover("stride: 2", "gro|up: 1"),
        "**group**: uint32\n\nSplits the channels into this many independent sets\\.\n\nDefault: 1",
    );
    assert_has(&hover("\"up1\"\n", "\"|[a](b)<i>\"\n"), r"\[a\]\(b\)\<i\>");
}

#[test]
fn completion_in_half_typed_text() {
    let has = |old, marked, label: &str| {
        faulty_with(old, marked)
            .labels()
            .iter()
            .any(|offered| offered == label)
    };
    assert!(has("stride: 2", "dil|", "dilation") && !has("stride: 2", "|", "num_output"));
    assert!(has("stride: 2", "engine: |", "CUDNN"));
    assert!(has("type: \"ReLU\"", "type: \"Sig|", "Sigmoid"));
    assert_eq!(
        faulty_with("bottom: \"conv1\"", "bottom: \"|\"").labels(),
        ["conv1", "data"]
    );
    assert!(
        Session::new("layer {\n  type: 'Pooling'\n  pooling_param {\n    |")
            .labels()
            .contains(&"global_pooling".to_owned())
    );
    assert!(Session::new("# la|").labels().is_empty());
}

#[test]
fn definition_references_rename_and_outline() {
    let mut session = faulty_with("bottom: \"data\"", "bottom: \"da|ta\"");
    assert_eq!(
        session.at_cursor("definition")[0]["range"]["start"]["line"],
        5
    );
    assert_eq!(session.at_cursor("references").as_array().unwrap().len(), 2);
    assert_eq!(session.ask("documentSymbol", json!({}))[3]["name"], "up1");
    let taken = session.editor.request(
        "textDocument/rename",
        json!({ "textDocument": { "uri": session.uri }, "position": session.cursor, "newName": "conv1" }),
    );
    assert_has(text(&taken["error"]["message"]), "already has");
    let edit = session.at_cursor("rename");
    assert_eq!(
        session
            .editor
            .apply(&session.uri, &edit["changes"][&session.uri])
            .len(),
        1
    );
    assert_has(
        text(&session.at_cursor("hover")["contents"]["value"]),
        "renamed",
    );
}

#[test]
fn formatting_edits_the_lines_that_change_and_leaves_a_broken_text_alone() {
    let mut session = Session::new("# 😀\r\nname:'a'|\r\n# end\r\n");
    let range =
        json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 2, "character": 0 } });
    assert_eq!(
        session.at_cursor("formatting"),
        json!([{ "range": range, "newText": "name: \"a\"\r\n" }])
    );
    assert_eq!(
        Session::new("layer {|").at_cursor("formatting"),
        Value::Null
    );
}

#[test]
fn the_editor_obeys_a_baseline() {
    let folder = crate::support::net(sample(FAULTY));
    folder.run("check --write-baseline accepted.json");
    let uri = uri(&folder.path("net.prototxt"));
    assert!(
        !Editor::start("utf-16")
            .open(&uri, &sample(FAULTY))
            .is_empty()
    );
    folder.write("caffelint.toml", "baseline = 'accepted.json'");
    assert!(
        Editor::start("utf-16")
            .open(&uri, &sample(FAULTY))
            .is_empty()
    );
}

#[test]
fn bad_requests_get_errors_and_the_server_lives_on() {
    let mut session = Session::new(&sample(FAULTY));
    assert_eq!(
        session.editor.request("no/such", json!({}))["error"]["code"],
        -32601
    );
    assert_eq!(
        session
            .editor
            .request("textDocument/hover", json!({ "textDocument": 1 }))["error"]["code"],
        -32602
    );
    session.editor.send(&framed("{ not json"));
    assert_eq!(
        session.editor.next(|message| message["id"].is_null())["error"]["code"],
        -32700
    );
    assert!(
        session
            .ask(
                "hover",
                json!({ "position": { "line": 9999, "character": 9999 } })
            )
            .is_null()
    );
    let reply = session.editor.request("shutdown", Value::Null);
    assert_eq!(reply.get("result"), Some(&Value::Null), "{reply}");
    session.editor.send(&notification("exit", Value::Null));
    assert!(session.editor.server.wait().unwrap().success());
}

#[test]
#[cfg(unix)]
fn a_file_and_a_link_to_it_each_get_the_findings_of_their_own_text() {
    let folder = Folder::new().with("net.prototxt", sample(FAULTY));
    std::os::unix::fs::symlink("net.prototxt", folder.path("link.prototxt")).unwrap();
    let [file, link] = ["net.prototxt", "link.prototxt"].map(|name| uri(&folder.path(name)));
    let mut editor = Editor::start("utf-16");
    editor.open(&file, &sample(FAULTY));
    assert_eq!(editor.open(&link, &sample(FAULTY)).len(), 1);
    let whole =
        json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 999, "character": 0 } });
    let edited = editor.apply(
        &link,
        &json!([{ "range": whole, "newText": "name: 'empty'" }]),
    );
    assert_eq!(
        edited
            .iter()
            .map(|found| &found["code"])
            .collect::<Vec<_>>(),
        ["empty-net"]
    );
    let published = editor.settle();
    assert!(published.is_empty(), "{published:?}");
    let other = editor.apply(&file, &json!([]));
    assert_eq!(
        other.iter().map(|found| &found["code"]).collect::<Vec<_>>(),
        ["in-place-shape-change"]
    );
}

#[test]
fn two_solvers_follow_their_net_when_it_changes_on_disk() {
    let solver = "net: 'net.prototxt' lr_policy: 'fixed'";
    let folder = Folder::new().with("net.prototxt", sample(FAULTY));
    let [first, second, net] =
        ["a.prototxt", "b.prototxt", "net.prototxt"].map(|name| uri(&folder.path(name)));
    let mut editor = Editor::start("utf-16");
    editor.open(&first, solver);
    assert_eq!(editor.diagnostics(&net).len(), 1);
    editor.open(&second, solver);
    folder.write("net.prototxt", "name: 'empty'");
    let start = json!({ "line": 0, "character": 0 });
    editor.apply(
        &first,
        &json!([{ "range": { "start": start, "end": start }, "newText": " " }]),
    );
    let found = editor.diagnostics(&net);
    assert_eq!(
        found.iter().map(|found| &found["code"]).collect::<Vec<_>>(),
        ["empty-net"]
    );
}

#[test]
fn an_excluded_file_says_that_it_is_not_checked() {
    let mut session = Session::new(&sample(FAULTY));
    session.folder.write("caffelint.toml", "exclude = ['my*']");
    let lenses = session.ask("codeLens", json!({}));
    assert_has(
        text(&lenses[0]["command"]["title"]),
        "files that caffelint.toml excludes",
    );
}

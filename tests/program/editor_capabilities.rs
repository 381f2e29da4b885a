//! The server sends a client only what that has offered to take.

use crate::support::editor::{Editor, notification, uri};
use crate::support::{Folder, assert_has, sample, text};
use serde_json::{Value, json};

struct Client {
    editor: Editor,
    folder: Folder,
    uri: String,
    diagnostics: Vec<Value>,
}

impl Client {
    fn offering(capabilities: Value) -> Self {
        let mut editor = Editor::offering(capabilities, "utf-16");
        let folder = Folder::new();
        let uri = uri(&folder.path("net.prototxt"));
        let diagnostics = editor.open(&uri, &sample("faulty/in_place_deconvolution.prototxt"));
        Self {
            editor,
            folder,
            uri,
            diagnostics,
        }
    }

    /// Asks about the place of the first diagnostic.
    fn ask(&mut self, method: &str) -> Value {
        let range = &self.diagnostics[0]["range"];
        let params = json!({
            "textDocument": { "uri": self.uri },
            "position": range["start"],
            "range": range,
            "newName": "renamed",
            "context": { "diagnostics": self.diagnostics },
        });
        self.editor
            .request(&format!("textDocument/{method}"), params)["result"]
            .clone()
    }
}

#[test]
fn a_bare_client_gets_flat_symbols_plain_text_and_no_action() {
    let mut client = Client::offering(json!({}));
    let symbols = client.ask("documentSymbol");
    assert_eq!(symbols[0]["location"]["uri"], client.uri);
    assert!(symbols[0].get("selectionRange").is_none());

    let hover = client.ask("hover");
    assert_eq!(hover["contents"]["kind"], "plaintext");
    assert_has(text(&hover["contents"]["value"]), "4×16×16×16");
    assert!(!text(&hover["contents"]["value"]).contains("**"));

    assert_eq!(client.ask("codeAction"), json!([]));
}

#[test]
fn a_rename_names_the_documents_version_if_the_client_takes_that() {
    let mut client =
        Client::offering(json!({ "workspace": { "workspaceEdit": { "documentChanges": true } } }));
    let change =
        json!({ "textDocument": { "uri": client.uri, "version": 41 }, "contentChanges": [] });
    client
        .editor
        .send(&notification("textDocument/didChange", change));
    let edit = client.ask("rename");
    assert_eq!(
        edit["documentChanges"][0]["textDocument"],
        json!({ "uri": client.uri, "version": 41 })
    );
    assert_eq!(
        edit["documentChanges"][0]["edits"][0]["newText"],
        "\"renamed\""
    );
    assert!(edit.get("changes").is_none());

    let mut bare = Client::offering(json!({}));
    assert!(bare.ask("rename")["changes"][&bare.uri].is_array());
}

#[test]
fn without_action_literals_a_fix_is_a_command() {
    let mut client = Client::offering(json!({ "workspace": { "applyEdit": true } }));
    let command = client.ask("codeAction")[0].clone();
    assert_has(text(&command["title"]), "Name the top");

    let request = json!({ "jsonrpc": "2.0", "id": "run", "method": "workspace/executeCommand", "params": command });
    client
        .editor
        .send(&crate::support::editor::framed(&request.to_string()));
    let asked = client
        .editor
        .next(|message| message["method"] == "workspace/applyEdit");
    let edits = &asked["params"]["edit"]["changes"][&client.uri];
    let left = client.editor.apply(&client.uri, edits);
    assert!(left.iter().all(|found| found["severity"] != 1), "{left:?}");
}

#[test]
fn a_changed_configuration_refreshes_the_hints() {
    let mut client =
        Client::offering(json!({ "workspace": { "inlayHint": { "refreshSupport": true } } }));
    client
        .folder
        .write("caffelint.toml", "shape = ['data=7x3x16x16']");
    let change =
        json!({ "changes": [{ "uri": uri(&client.folder.path("caffelint.toml")), "type": 1 }] });
    client
        .editor
        .send(&notification("workspace/didChangeWatchedFiles", change));
    client
        .editor
        .next(|message| message["method"] == "workspace/inlayHint/refresh");
    let whole = json!({ "textDocument": { "uri": client.uri } });
    let hints = client.editor.request("textDocument/inlayHint", whole);
    assert_has(&hints.to_string(), "7×16×16×16");
}

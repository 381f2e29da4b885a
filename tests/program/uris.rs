//! The language server takes a file's URI as any editor writes it.

use serde_json::json;

use crate::support::editor::{Editor, uri};
use crate::support::{Folder, sample, text};

const SOLVER: &str = "net: 'my nets/训练#1.prototxt' base_lr: 0.1 lr_policy: 'fixed' max_iter: 1";
const NET: &str = "my nets/训练#1.prototxt";

/// VS Code writes `file:///C:/` as `file:///c%3A/`.
fn spellings(folder: &Folder, name: &str) -> Vec<String> {
    let plain = uri(&folder.path(name));
    let mut spellings = vec![plain.replace("file://", "file:"), plain.clone()];
    if let Some((drive, rest)) = plain["file:///".len()..].split_once(':') {
        spellings.push(format!("file:///{}%3A{rest}", drive.to_lowercase()));
    }
    spellings
}

#[test]
fn every_spelling_finds_the_configuration() {
    let config =
        "[[overrides]]\nfiles = ['my nets/*']\nseverity = { in-place-shape-change = 'warning' }";
    let folder = Folder::new().with(NET, "").with("caffelint.toml", config);
    for uri in spellings(&folder, NET) {
        let found =
            Editor::start("utf-16").open(&uri, &sample("faulty/in_place_deconvolution.prototxt"));
        assert_eq!(found[0]["code"], "in-place-shape-change");
        assert_eq!(found[0]["severity"], 2, "{uri}");
    }
}

#[test]
fn a_solver_leads_to_its_net_in_the_same_spelling() {
    let folder = Folder::new()
        .with(NET, sample("classifier/train_val.prototxt"))
        .with("solver.prototxt", SOLVER);
    let solvers = spellings(&folder, "solver.prototxt");
    for (solver, net) in solvers.into_iter().zip(spellings(&folder, NET)) {
        let mut editor = Editor::start("utf-16");
        editor.open(&solver, SOLVER);
        let place =
            json!({ "textDocument": { "uri": solver }, "position": { "line": 0, "character": 8 } });
        let reply = editor.request("textDocument/definition", place);
        let found = reply["result"].get(0).unwrap_or(&reply["result"]);
        assert_eq!(text(&found["uri"]), net);
    }
}

//! Cases in which the time once grew with the size of the repository, each against its quick counterpart.

use std::fs;
use std::time::Instant;

use serde_json::json;

use crate::process::{Process, percentile, side_by_side};
use crate::support::editor::{Editor, uri};
use crate::support::{BINARY, Folder};
use crate::{nets, repository, row};

const MANY_MODELS: usize = 2000;
const FIXED_MODELS: usize = 200;
const CHAINED_FAULTS: usize = 100;
const EDITS: usize = 100;

pub fn measure() {
    let [one, many] = [1, MANY_MODELS].map(repository::of_small_models);
    let [alone, among_many] = [&one, &many].map(edit_and_hover);
    row(
        &format!("Editor: an edit and a hover among {MANY_MODELS} models, against one"),
        &format!("{among_many:.2} ms; {alone:.2} ms"),
        among_many / alone,
    );
    chained_fixes();
    init(&many);
}

/// The median milliseconds from an edit to the answer to the next hover.
fn edit_and_hover(repository: &Folder) -> f64 {
    let name = "models/m0/train.prototxt";
    let (text, uri) = (repository.read(name), uri(&repository.path(name)));
    let line = text.lines().position(|line| line.contains("top:")).unwrap();
    let column = text.lines().nth(line).unwrap().find("top:").unwrap() + "top: 'd".len();
    let hover = json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": column } });
    let start_of_file = json!({ "line": 0, "character": 0 });
    let edit =
        json!([{ "range": { "start": start_of_file, "end": start_of_file }, "newText": " " }]);
    let mut editor = Editor::start("utf-16");
    editor.open(&uri, &text);
    let time_one = |_| {
        std::thread::sleep(crate::BETWEEN_KEYS);
        let start = Instant::now();
        editor.apply(&uri, &edit);
        assert!(
            !editor
                .request("textDocument/hover", hover.clone())
                .is_null()
        );
        start.elapsed()
    };
    percentile((0..EDITS).map(time_one).collect(), 50)
}

fn chained_fixes() {
    let folders = [1, CHAINED_FAULTS].map(|faults| {
        let folder = repository::of_small_models(FIXED_MODELS);
        folder.write("faulty/original", nets::chained_faults(faults));
        folder
    });
    let [one, chain] = folders.each_ref().map(|folder| {
        let [original, net] =
            ["faulty/original", "faulty/net.prototxt"].map(|name| folder.path(name));
        Process::new(&[BINARY, "check", "--fix", &folder.path("").to_string_lossy()])
            .after(move || _ = fs::copy(&original, &net).unwrap())
    });
    let [one, chain] = side_by_side([&one, &chain]);
    row(
        &format!(
            "`--fix` on {FIXED_MODELS} models: {CHAINED_FAULTS} chained faults in one net, against one fault"
        ),
        &format!("{chain:.0} ms; {one:.0} ms"),
        chain / one,
    );
}

fn init(repository: &Folder) {
    let top = repository.path("");
    let written = [
        "caffelint.toml",
        "caffelint-baseline.json",
        ".pre-commit-config.yaml",
    ]
    .map(|name| repository.path(name));
    let undo = move || written.iter().for_each(|path| drop(fs::remove_file(path)));
    let [init, check] = ["init", "check"].map(|command| {
        Process::new(&[BINARY, command, "--vram", "8GiB"])
            .within(&top)
            .after(undo.clone())
    });
    let [init, check] = side_by_side([&init, &check]);
    row(
        &format!(
            "`init` on {} files, against `check`",
            MANY_MODELS * repository::FILES_OF_A_MODEL
        ),
        &format!("{init:.0} ms; {check:.0} ms"),
        init / check,
    );
}

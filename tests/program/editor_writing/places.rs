//! Lines and URIs as the editor knows them.

use super::*;

#[test]
fn a_lone_cr_ends_a_line() {
    let layer = "layer {\rname: 'a'\r\ntype: 'ReLU'\rbottom: 'dat|'\rtop: 'a' }";
    let mut buffer = Buffer::of(&format!("{INPUT}{layer}"));
    assert_eq!(
        buffer.diagnostics[0]["range"]["start"],
        json!({ "line": 4, "character": 8 })
    );
    buffer.folder.write("net.prototxt", &buffer.text);
    assert_has(
        &buffer.folder.run("check --format concise").stdout,
        "net.prototxt:3:",
    );
    buffer.complete("data").assert_clean();
    assert_has(&buffer.text, "\rbottom: \"data\"\r");
}

/// Opens the solver by `solver_uri`, and expects its net's finding and location at `net_uri`.
fn assert_net_is_known_as(folder: &Folder, solver_uri: &str, net_uri: &str) {
    folder.write("real/nets/net.prototxt", "name: 'empty'");
    let mut editor = Editor::start("utf-16");
    let solver =
        json!({ "uri": solver_uri, "text": "net: 'nets/net.prototxt' lr_policy: 'fixed'" });
    editor.send(&notification(
        "textDocument/didOpen",
        json!({ "textDocument": solver }),
    ));
    let uris = Vec::from_iter(editor.settle().into_iter().map(|(uri, _)| uri));
    assert_eq!(uris, [net_uri, solver_uri]);
    let place =
        json!({ "textDocument": { "uri": solver_uri }, "position": { "line": 0, "character": 8 } });
    assert_eq!(
        editor.request("textDocument/definition", place)["result"][0]["uri"],
        net_uri
    );

    // The old spelling is cleared first, since the editor may take both for one file.
    let respelled = net_uri.replace("net.prototxt", "%6Eet.prototxt");
    let net = json!({ "uri": respelled, "text": "name: 'empty'" });
    editor.send(&notification(
        "textDocument/didOpen",
        json!({ "textDocument": net }),
    ));
    let published = editor.settle();
    assert_eq!(published[0], (net_uri.to_owned(), Vec::new()));
    assert_eq!((&published[1].0, published[1].1.len()), (&respelled, 1));
}

#[test]
fn a_solvers_net_is_spelled_as_the_editor_spells_the_solver() {
    let folder = Folder::new();
    let real = uri(&folder.path("real")).replace("/real", "/%72eal");
    assert_net_is_known_as(
        &folder,
        &format!("{real}/solver.prototxt"),
        &format!("{real}/nets/net.prototxt"),
    );
}

#[test]
#[cfg(unix)]
fn a_solvers_net_is_reached_through_the_same_link() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    let [solver, net] =
        ["link/solver.prototxt", "link/nets/net.prototxt"].map(|name| uri(&folder.path(name)));
    assert_net_is_known_as(&folder, &solver, &net);
}

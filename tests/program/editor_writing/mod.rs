//! Writing a net in the editor.

mod actions;
mod places;
mod snippets;
mod values;

use serde_json::{Value, json};

use crate::support::editor::{Editor, notification, uri};
use crate::support::{Folder, assert_has, text};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [4, 8, 8, 8] } } }\n";

/// One open file, whose text the test keeps as an editor would.
struct Buffer {
    editor: Editor,
    folder: Folder,
    name: &'static str,
    text: String,
    cursor: usize,
    diagnostics: Vec<Value>,
}

impl Buffer {
    /// For a client without snippet syntax.
    fn new(folder: Folder, name: &'static str) -> Self {
        Self {
            editor: Editor::start("utf-8"),
            folder,
            name,
            text: String::new(),
            cursor: 0,
            diagnostics: Vec::new(),
        }
    }

    fn of(marked: &str) -> Self {
        let mut buffer = Self::new(Folder::new(), "net.prototxt");
        buffer.set(marked);
        buffer
    }

    fn uri(&self) -> String {
        uri(&self.folder.path(self.name))
    }

    /// The cursor is at `|`, or else at the end.
    fn set(&mut self, marked: &str) -> &mut Self {
        self.text = marked.replacen('|', "", 1);
        self.cursor = marked.find('|').unwrap_or(marked.len());
        self.editor.settle();
        self.diagnostics = self.editor.open(&self.uri(), &self.text);
        self
    }

    fn line_starts(&self) -> Vec<usize> {
        let breaks = self.text.match_indices(['\r', '\n']);
        let ends = breaks.filter(|(at, _)| !self.text[*at..].starts_with("\r\n"));
        [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
    }

    fn offset(&self, position: &Value) -> usize {
        let [line, column] = ["line", "character"].map(|part| position[part].as_u64().unwrap());
        self.line_starts()[line as usize] + column as usize
    }

    fn ask(&mut self, method: &str) -> Value {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= self.cursor) - 1;
        let position = json!({ "line": line, "character": self.cursor - starts[line] });
        let params = json!({ "textDocument": { "uri": self.uri() }, "position": position });
        let reply = self
            .editor
            .request(&format!("textDocument/{method}"), params);
        reply.get("result").expect("a result").clone()
    }

    /// The entries of a list that a request gives, by one of their members.
    fn listed(&mut self, method: &str, member: &str) -> Vec<String> {
        let all = self.ask(method);
        let all = all.as_array().unwrap().iter();
        all.map(|one| text(&one[member]).to_owned()).collect()
    }

    fn pick(&mut self, method: &str, member: &str, wanted: &str) -> Value {
        let all = self.ask(method);
        let found = all
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one[member] == wanted);
        found
            .unwrap_or_else(|| panic!("no {wanted} in {all}"))
            .clone()
    }

    fn labels(&mut self) -> Vec<String> {
        self.listed("completion", "label")
    }

    fn offers(&mut self, label: &str) -> bool {
        self.labels().iter().any(|offered| offered == label)
    }

    fn edit(&mut self, edit: &Value) -> &mut Self {
        let [start, end] = ["start", "end"].map(|side| self.offset(&edit["range"][side]));
        self.text.replace_range(start..end, text(&edit["newText"]));
        self.diagnostics = self.editor.apply(&self.uri(), &json!([edit]));
        self
    }

    fn complete(&mut self, label: &str) -> &mut Self {
        let item = self.pick("completion", "label", label);
        self.edit(&item["textEdit"])
    }

    fn act(&mut self, title: &str) -> &mut Self {
        let action = self.pick("codeAction", "title", title);
        self.edit(&action["edit"]["changes"][self.uri()][0])
    }

    /// Appends snippets, one after the other.
    fn write(&mut self, labels: &str) -> &mut Self {
        for label in labels.split(' ') {
            self.set(&self.text.clone()).complete(label);
            self.text.push('\n');
        }
        self
    }

    fn rules(&self) -> Vec<&str> {
        self.diagnostics
            .iter()
            .map(|found| text(&found["code"]))
            .collect()
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert!(
            self.diagnostics.is_empty(),
            "{}\n{:#?}",
            self.text,
            self.diagnostics
        );
    }
}

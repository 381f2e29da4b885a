//! A language client that talks to the real server over its standard input and output.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Editor {
    pub server: Child,
    inbox: Receiver<Value>,
    last_id: i64,
}

pub fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

pub fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

pub fn notification(method: &str, params: Value) -> String {
    framed(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
}

impl Editor {
    /// One that takes all that a current editor does.
    pub fn start(encoding: &str) -> Self {
        let capabilities = json!({
            "general": { "positionEncodings": [encoding] },
            "textDocument": {
                "hover": { "contentFormat": ["markdown"] },
                "completion": { "completionItem": { "documentationFormat": ["markdown"] } },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
                "codeAction": { "codeActionLiteralSupport": {} },
            },
        });
        Self::offering(capabilities, encoding)
    }

    /// `encoding` is the one that the server must choose.
    pub fn offering(capabilities: Value, encoding: &str) -> Self {
        let mut server = Command::new(env!("CARGO_BIN_EXE_caffelint"))
            // As some editors start it.
            .args(["lsp", "--stdio", "--clientProcessId=1"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, inbox)) =
            (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0
                && output.read_line(&mut header).is_ok()
            {
                let mut body = vec![
                    0;
                    header
                        .trim()
                        .strip_prefix("Content-Length: ")
                        .unwrap()
                        .parse()
                        .unwrap()
                ];
                output.read_exact(&mut body).unwrap();
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let mut editor = Self {
            server,
            inbox,
            last_id: 0,
        };
        let reply = editor.request("initialize", json!({ "capabilities": capabilities }));
        assert_eq!(
            reply["result"]["capabilities"]["positionEncoding"],
            encoding
        );
        editor
    }

    pub fn send(&mut self, text: &str) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn next(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| {
            self.inbox
                .recv_timeout(Duration::from_secs(60))
                .expect("the server answers")
        })
        .find(is_it)
        .unwrap()
    }

    /// The whole reply, with its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&framed(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        ));
        self.next(|message| message["id"] == id && message["method"].is_null())
    }

    /// The next diagnostics that are published for a file.
    pub fn diagnostics(&mut self, uri: &str) -> Vec<Value> {
        self.next(|message| message["params"]["uri"] == uri)["params"]["diagnostics"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Waits until the server has dealt with all that was sent. Returns what it has published meanwhile, with each URI.
    pub fn settle(&mut self) -> Vec<(String, Vec<Value>)> {
        // The server publishes before it responds, even to a method that it lacks.
        let request = json!({ "jsonrpc": "2.0", "id": "settle", "method": "settle" });
        self.send(&framed(&request.to_string()));
        let mut published = Vec::new();
        loop {
            let message = self.next(|_| true);
            if message["id"] == "settle" {
                return published;
            }
            let params = &message["params"];
            if let (Some(uri), Some(found)) =
                (params["uri"].as_str(), params["diagnostics"].as_array())
            {
                published.push((uri.to_owned(), found.clone()));
            }
        }
    }

    pub fn open(&mut self, uri: &str, text: &str) -> Vec<Value> {
        self.send(&notification(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "languageId": "anything", "version": 0, "text": text } }),
        ));
        self.diagnostics(uri)
    }

    /// `edits` are the protocol's text edits, of which none overlaps another.
    pub fn apply(&mut self, uri: &str, edits: &Value) -> Vec<Value> {
        let mut edits = edits.as_array().unwrap().clone();
        edits.sort_by_key(|edit| {
            std::cmp::Reverse(
                ["line", "character"].map(|part| edit["range"]["start"][part].as_u64()),
            )
        });
        let changes: Vec<Value> = edits
            .iter()
            .map(|edit| json!({ "range": edit["range"], "text": edit["newText"] }))
            .collect();
        self.send(&notification(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": uri, "version": 1 }, "contentChanges": changes }),
        ));
        self.diagnostics(uri)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

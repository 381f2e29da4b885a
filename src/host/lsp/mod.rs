//! The language server: a shell around the same analysis and configuration as the command line.

mod actions;
mod client;
mod completion;
mod formatting;
mod hover;
mod navigation;
mod positions;
mod protocol;
mod rename_layer;
mod requests;
mod transport;
mod workspace;

use std::io::{self, Write};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use client::Client;
use positions::Encoding;
use transport::Incoming;
use workspace::Workspace;

/// Once edits come faster than they are analysed, the next analysis waits for a pause this long.
const PAUSE: Duration = Duration::from_millis(30);
/// Not every editor watches files for us.
const CONFIG_POLL: Duration = Duration::from_secs(1);

type Refusal = (ErrorCode, String);

#[derive(Default)]
struct Server {
    /// `None` before `initialize`.
    workspace: Option<Workspace>,

    is_shut_down: bool,
}

/// Returns whether the client asked for a shutdown before it left.
pub fn serve(mut out: &mut dyn Write) -> io::Result<bool> {
    let mut server = Server::default();
    let inbox = transport::listen();
    let mut is_bursting = false;
    let mut waiting = None;
    loop {
        let is_stale = server.workspace.as_ref().is_some_and(Workspace::is_stale);
        let patience = match (is_stale, is_bursting) {
            (false, _) => CONFIG_POLL,
            (true, true) => PAUSE,
            (true, false) => Duration::ZERO,
        };
        let Incoming { message, has_more } = match waiting
            .take()
            .map_or_else(|| inbox.recv_timeout(patience), Ok)
        {
            Ok(incoming) => incoming,
            Err(RecvTimeoutError::Disconnected) => return Ok(server.is_shut_down),
            Err(RecvTimeoutError::Timeout) => {
                let Some(workspace) = &mut server.workspace else {
                    continue;
                };
                workspace.notice_configs();
                workspace.analyse();
                waiting = inbox.try_recv().ok();
                is_bursting = waiting.is_some();
                if !waiting.as_ref().is_some_and(Incoming::is_edit) {
                    workspace.publish(out)?;
                }
                continue;
            }
        };
        is_bursting |= has_more;
        match message {
            Ok(Message::Request(request)) => server.answer(request, out)?,
            Ok(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(server.is_shut_down);
            }
            Ok(Message::Notification(notification)) => server.take_note(notification, out)?,
            Ok(Message::Response(_)) => {}
            Err(reason) => transport::refuse_unreadable(&mut out, &reason)?,
        }
    }
}

fn send(mut out: &mut dyn Write, message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut out)
}

/// Sends the editor a request. No answer of its is needed.
fn ask(out: &mut dyn Write, method: &str, params: Value) -> io::Result<()> {
    static LAST_ID: AtomicI32 = AtomicI32::new(0);
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    send(out, Request::new(id.into(), method.to_owned(), params))
}

fn execute(params: &Value, out: &mut dyn Write) -> io::Result<Result<Value, Refusal>> {
    let edit = &params["arguments"][0];
    if params["command"] != actions::APPLY || !edit.is_object() {
        let reason = format!("the only command is {}, with an edit", actions::APPLY);
        return Ok(Err((ErrorCode::InvalidParams, reason)));
    }
    ask(out, "workspace/applyEdit", json!({ "edit": edit }))?;
    Ok(Ok(Value::Null))
}

impl Server {
    fn answer(
        &mut self,
        Request { id, method, params }: Request,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let result = match (method.as_str(), &mut self.workspace) {
            _ if self.is_shut_down => Err((
                ErrorCode::InvalidRequest,
                "the server has been shut down".to_owned(),
            )),
            ("initialize", None) => Ok(self.initialize(&params)),
            (_, None) => Err((
                ErrorCode::ServerNotInitialized,
                "initialize must come first".to_owned(),
            )),
            (_, Some(workspace)) => {
                workspace.analyse();
                workspace.publish(out)?;
                self.is_shut_down = method == "shutdown";
                if self.is_shut_down {
                    Ok(Value::Null)
                } else if method == "workspace/executeCommand" {
                    execute(&params, out)?
                } else {
                    requests::answer(workspace, &method, params)
                }
            }
        };
        send(
            out,
            result.map_or_else(
                |(code, reason)| Response::new_err(id.clone(), code as i32, reason),
                |value| Response::new_ok(id.clone(), value),
            ),
        )
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let client = Client::new(&params["capabilities"]);
        let mut workspace = Workspace::new(client);
        workspace.take_folders(params);
        self.workspace = Some(workspace);
        let mut capabilities = json!({
            "positionEncoding": if client.encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL] },
            "completionProvider": { "triggerCharacters": ["\"", ":"] },
            "hoverProvider": true,
            "inlayHintProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
        });
        if !client.takes_action_literals {
            capabilities["codeActionProvider"] = true.into();
            capabilities["executeCommandProvider"] = json!({ "commands": [actions::APPLY] });
        }
        json!({
            "serverInfo": { "name": "caffelint", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": capabilities,
        })
    }

    fn take_note(
        &mut self,
        Notification { method, params }: Notification,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let Some(workspace) = &mut self.workspace else {
            return Ok(());
        };
        if method == "initialized" && workspace.client.watches_files {
            let watchers =
                json!([{ "globPattern": "**/caffelint.toml" }, { "globPattern": "**/*.prototxt" }]);
            let registration = json!({
                "id": "files",
                "method": "workspace/didChangeWatchedFiles",
                "registerOptions": { "watchers": watchers },
            });
            return ask(
                out,
                "client/registerCapability",
                json!({ "registrations": [registration] }),
            );
        }
        match workspace.take_note(&method, params) {
            Ok(()) => Ok(()),
            Err(error) => send(
                out,
                Notification::new(
                    "window/logMessage".into(),
                    json!({ "type": 1, "message": format!("{method}: {error}") }),
                ),
            ),
        }
    }
}

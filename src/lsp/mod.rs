//! The language server: a shell around the same analysis and configuration as the command line.

mod actions;
mod completion;
mod hover;
mod navigation;
mod positions;
mod protocol;
mod rename_layer;
mod requests;
mod transport;
mod workspace;

use std::io::{self, Write};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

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
    can_watch_files: bool,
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
        let client = &params["capabilities"];
        let takes_utf8 = client["general"]["positionEncodings"]
            .as_array()
            .is_some_and(|offered| offered.contains(&json!("utf-8")));
        let mut workspace = Workspace::new(if takes_utf8 {
            Encoding::Utf8
        } else {
            Encoding::Utf16
        });
        workspace.take_folders(params);
        self.workspace = Some(workspace);
        self.can_watch_files =
            client["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
        json!({
            "serverInfo": { "name": "caffelint", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": if takes_utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": { "openClose": true, "change": 2, "save": true },
                "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL] },
                "completionProvider": { "triggerCharacters": ["\"", ":"] },
                "hoverProvider": true,
                "inlayHintProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": { "prepareProvider": true },
                "documentSymbolProvider": true,
            },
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
        if method == "initialized" && self.can_watch_files {
            let watchers =
                json!([{ "globPattern": "**/caffelint.toml" }, { "globPattern": "**/*.prototxt" }]);
            let registration = json!({
                "id": "files",
                "method": "workspace/didChangeWatchedFiles",
                "registerOptions": { "watchers": watchers },
            });
            return send(
                out,
                Request::new(
                    1.into(),
                    "client/registerCapability".into(),
                    json!({ "registrations": [registration] }),
                ),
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

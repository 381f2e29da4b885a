//! The language server. It uses the same analysis and configuration as the command line.

mod actions;
mod capabilities;
mod checks;
mod client;
mod complete_comments;
mod complete_paths;
mod completion;
mod diagnostics;
mod documents;
mod formatting;
mod hover;
mod navigation;
mod not_checked;
mod params;
mod positions;
mod protocol;
mod query;
mod rename_layer;
mod requests;
mod snippet_table;
mod snippets;
mod transport;
mod typing;
mod values;
mod watch;
mod wiring;
mod workspace;

use std::io::{self, Write};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::Value;

use client::Client;
use params::{ExecuteCommandParams, InitializeParams};
use protocol::{ApplyWorkspaceEditParams, MessageParams, MessageType, RequestError};
use transport::Incoming;
use workspace::Workspace;

/// When edits arrive faster than they are analysed, the next analysis waits until no edit has
/// arrived for this long.
const PAUSE: Duration = Duration::from_millis(30);
/// How often to poll the configuration files, since not every editor sends file events.
const CONFIG_POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Server {
    /// `None` before `initialize`.
    workspace: Option<Workspace>,

    is_shut_down: bool,
}

/// Runs the server. Returns true if the client sent `shutdown` before it exited.
pub fn serve(out: &mut dyn Write) -> io::Result<bool> {
    let mut server = Server::default();
    let inbox = transport::listen();
    let mut is_bursting = false;
    let mut waiting = None;
    loop {
        let is_stale = server.workspace.as_ref().is_some_and(Workspace::is_stale);
        let timeout = match (is_stale, is_bursting) {
            (false, _) => CONFIG_POLL,
            (true, true) => PAUSE,
            (true, false) => Duration::ZERO,
        };
        let Incoming { message, has_more } = match waiting
            .take()
            .map_or_else(|| inbox.recv_timeout(timeout), Ok)
        {
            Ok(incoming) => incoming,
            Err(RecvTimeoutError::Disconnected) => return Ok(server.is_shut_down),
            Err(RecvTimeoutError::Timeout) => {
                let Some(workspace) = &mut server.workspace else {
                    continue;
                };
                workspace.poll_files();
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
            Ok(Message::Request(request)) => server.handle_request(request, out)?,
            Ok(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(server.is_shut_down);
            }
            Ok(Message::Notification(notification)) => {
                server.handle_notification(notification, out)?
            }
            Ok(Message::Response(_)) => {}
            Err(reason) => transport::send_parse_error(out, reason)?,
        }
    }
}

fn edit_to_apply(params: Value) -> Result<ApplyWorkspaceEditParams, RequestError> {
    match params::decode(params) {
        Ok(ExecuteCommandParams {
            command,
            arguments: [edit],
        }) if command == actions::APPLY => Ok(ApplyWorkspaceEditParams { edit }),
        _ => Err(RequestError::invalid_params(format!(
            "the only command is {}, with an edit",
            actions::APPLY
        ))),
    }
}

impl Server {
    fn handle_request(
        &mut self,
        Request { id, method, params }: Request,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let result = match (method.as_str(), &mut self.workspace) {
            _ if self.is_shut_down => Err(RequestError::new(
                ErrorCode::InvalidRequest,
                "the server has been shut down",
            )),
            ("initialize", None) => self.initialize(params),
            (_, None) => Err(RequestError::new(
                ErrorCode::ServerNotInitialized,
                "initialize must come first",
            )),
            (_, Some(workspace)) => {
                workspace.analyse();
                workspace.publish(out)?;
                match method.as_str() {
                    "shutdown" => {
                        self.is_shut_down = true;
                        Ok(Value::Null)
                    }
                    "workspace/executeCommand" => match edit_to_apply(params) {
                        Ok(edit) => {
                            transport::request(out, "workspace/applyEdit", edit)?;
                            Ok(Value::Null)
                        }
                        Err(error) => Err(error),
                    },
                    _ => requests::handle(workspace, &method, params),
                }
            }
        };
        let response = match result {
            Ok(value) => Response::new_ok(id, value),
            Err(error) => Response::new_err(id, error.code as i32, error.message),
        };
        transport::send(out, response)
    }

    fn initialize(&mut self, params: Value) -> Result<Value, RequestError> {
        let params: Option<InitializeParams> =
            params::decode(params).map_err(RequestError::invalid_params)?;
        let client = Client::new(&params.unwrap_or_default().capabilities);
        self.workspace = Some(Workspace::new(client));
        requests::encode(capabilities::initialize_result(client))
    }

    fn handle_notification(
        &mut self,
        Notification { method, params }: Notification,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let Some(workspace) = &mut self.workspace else {
            return Ok(());
        };
        if method == "initialized" && workspace.client.watches_files {
            return transport::request(
                out,
                "client/registerCapability",
                capabilities::file_watchers(),
            );
        }
        let Err(error) = workspace.handle_notification(&method, params) else {
            return Ok(());
        };
        let message = MessageParams {
            level: MessageType::Error,
            message: format!("{method}: {error}"),
        };
        transport::notify(out, "window/logMessage", message)
    }
}

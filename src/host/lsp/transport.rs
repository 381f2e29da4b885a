//! Writes LSP messages, and reads them on a separate thread. Unlike `lsp_server::Connection`, it
//! keeps running after a message that is not valid JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{self, Receiver};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, ResponseError};
use serde::Serialize;

/// The size limit for a message. It fits the largest allowed file, even if every byte is escaped.
const MOST_BYTES: u64 = 8 * crate::base::files::MAX_TEXT_BYTES;

pub struct Incoming {
    pub message: Result<Message, String>,
    /// True if the next message had already started to arrive when this one was read.
    pub has_more: bool,
}

impl Incoming {
    pub fn is_edit(&self) -> bool {
        matches!(&self.message, Ok(Message::Notification(notification)) if notification.method == "textDocument/didChange")
    }
}

pub fn listen() -> Receiver<Incoming> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = BufReader::with_capacity(1 << 16, io::stdin());
        while let Some(body) = next_body(&mut input) {
            let message = serde_json::from_slice(&body).map_err(|error| error.to_string());
            if sender
                .send(Incoming {
                    message,
                    has_more: !input.buffer().is_empty(),
                })
                .is_err()
            {
                break;
            }
        }
    });
    receiver
}

fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    let mut line = Vec::new();
    while length.is_none() || !line.trim_ascii().is_empty() {
        line.clear();
        input
            .take(1024)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|read| *read > 0)?;
        let header = String::from_utf8_lossy(&line).to_ascii_lowercase();
        length = header
            .split_once("content-length:")
            .and_then(|(_, value)| value.trim().parse::<u64>().ok())
            .or(length);
    }
    let mut body = Vec::new();
    input
        .take(length?.min(MOST_BYTES))
        .read_to_end(&mut body)
        .ok()?;
    Some(body)
}

pub fn send(mut out: &mut dyn Write, message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut out)
}

pub fn notify(out: &mut dyn Write, method: &str, params: impl Serialize) -> io::Result<()> {
    send(out, Notification::new(method.to_owned(), params))
}

/// Sends a request to the editor. The response is ignored.
pub fn request(out: &mut dyn Write, method: &str, params: impl Serialize) -> io::Result<()> {
    static LAST_ID: AtomicI32 = AtomicI32::new(0);
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    send(out, Request::new(id.into(), method.to_owned(), params))
}

/// An error response whose id may be null, which `lsp_server::Response` does not allow.
#[derive(Serialize)]
struct ErrorResponse {
    jsonrpc: &'static str,
    id: Option<RequestId>,
    error: ResponseError,
}

/// Sends the error response for a message that could not be parsed, and so has no known id.
pub fn send_parse_error(out: &mut dyn Write, message: String) -> io::Result<()> {
    let error = ResponseError {
        code: ErrorCode::ParseError as i32,
        message,
        data: None,
    };
    let reply = serde_json::to_string(&ErrorResponse {
        jsonrpc: "2.0",
        id: None,
        error,
    })?;
    write!(out, "Content-Length: {}\r\n\r\n{reply}", reply.len())?;
    out.flush()
}

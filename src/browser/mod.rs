//! The library as the page in `web/` calls it: a request in JSON, and its answer in JSON.
//!
//! `web/src/engine/api.ts` describes the answers.

mod check;
mod choices;
#[cfg(target_arch = "wasm32")]
mod exports;
mod findings;
mod memory;
mod rewrite;
#[cfg(test)]
mod tests;
mod triage;
mod workspace;

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::files::InMemory;
use workspace::{Given, Workspace};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Command {
    Choices,
    Check {
        active: PathBuf,
    },
    Format {
        active: PathBuf,
    },
    FixAll {
        active: Option<PathBuf>,
        allows_unsafe: bool,
    },
    Triage {
        log: String,
        model: Option<PathBuf>,
    },
}

#[derive(Deserialize)]
struct Request {
    command: Command,
    #[serde(default)]
    project: Given,
}

/// Keeps the binary files, which are too large to send with each request.
#[derive(Default)]
pub struct Engine {
    binaries: InMemory,
}

impl Engine {
    pub fn keep_binary(&mut self, path: &str, bytes: Vec<u8>) {
        self.binaries.set(path.as_ref(), bytes);
    }

    /// `{"value": ...}`, or `{"error": "..."}` with a message for the user.
    pub fn answer(&self, request: &[u8]) -> String {
        let (key, content) = match self.run(request) {
            Ok(value) => ("value", value),
            Err(message) => ("error", json!(message)),
        };
        Value::from_iter([(key, content)]).to_string()
    }

    fn run(&self, request: &[u8]) -> Result<Value, String> {
        let Request { command, project } = serde_json::from_slice(request)
            .map_err(|error| format!("the page sent a faulty request: {error}"))?;
        let workspace = Workspace::new(project, &self.binaries)?;
        match command {
            Command::Choices => Ok(choices::all()),
            Command::Check { active } => check::run(&workspace, &active),
            Command::Format { active } => rewrite::format(&workspace, &active),
            Command::FixAll {
                active,
                allows_unsafe,
            } => rewrite::fix_all(&workspace, active.as_deref(), allows_unsafe),
            Command::Triage { log, model } => triage::run(&workspace, &log, model.as_deref()),
        }
    }
}

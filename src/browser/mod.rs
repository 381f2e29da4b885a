//! The interface that caffelint's web page (in `web/`) calls. Requests and answers are JSON.
//!
//! `web/src/engine/api.ts` describes the answers.

mod check;
mod choices;
mod contents;
mod export;
#[cfg(target_arch = "wasm32")]
mod exports;
mod findings;
mod memory;
mod not_checked;
mod rewrite;
#[cfg(test)]
mod tests;
mod triage;
mod views;
mod workspace;

use std::cell::RefCell;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use workspace::{Binaries, Given, Workspace};

#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "camelCase")]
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
        #[serde(rename = "unsafe")]
        allows_unsafe: bool,
    },
    Export {
        active: PathBuf,
        dynamic: bool,
    },
    Triage {
        log: PathBuf,
        model: Option<PathBuf>,
    },
}

#[derive(Deserialize)]
struct Request {
    command: Command,
    #[serde(default)]
    project: Given,
}

#[derive(Serialize)]
struct Reply<T> {
    value: T,
}

/// Why a request failed.
#[derive(Serialize)]
struct Refusal {
    /// A message for the user.
    error: String,
    /// The command-line name of the setting that caused the error, if any.
    flag: Option<String>,
}

impl From<String> for Refusal {
    fn from(error: String) -> Self {
        Self { error, flag: None }
    }
}

/// Answers requests from caffelint's web page. It keeps binary files, such as weights, between requests, because they
/// are too large to send each time.
#[derive(Default)]
pub struct Engine {
    binaries: Binaries,
    /// The file that the last request produced, such as an ONNX export. It is too large to go into the JSON answer.
    made_file: RefCell<Vec<u8>>,
}

impl Engine {
    pub fn keep_binary(&mut self, path: &str, bytes: Vec<u8>) {
        self.binaries.add(path.into(), bytes);
    }

    /// Returns the file that the last request made, or an empty vector if it made none.
    pub fn take_made_file(&self) -> Vec<u8> {
        self.made_file.take()
    }

    pub fn answer(&self, request: &[u8]) -> String {
        self.run(request)
            .unwrap_or_else(|refusal| to_json(&refusal))
    }

    fn run(&self, request: &[u8]) -> Result<String, Refusal> {
        let Request { command, project } = serde_json::from_slice(request)
            .map_err(|error| format!("the page sent a faulty request: {error}"))?;
        let workspace = Workspace::new(project, &self.binaries)?;
        Ok(match command {
            Command::Choices => reply(choices::all()),
            Command::Check { active } => reply(check::run(&workspace, &active)?),
            Command::Format { active } => reply(rewrite::format(&workspace, &active)?),
            Command::FixAll {
                active,
                allows_unsafe,
            } => reply(rewrite::fix_all(
                &workspace,
                active.as_deref(),
                allows_unsafe,
            )?),
            Command::Export { active, dynamic } => {
                let (exported, file) = export::run(&workspace, &active, dynamic)?;
                self.made_file.replace(file);
                reply(exported)
            }
            Command::Triage { log, model } => {
                reply(triage::run(&workspace, &log, model.as_deref())?)
            }
        })
    }
}

fn reply(value: impl Serialize) -> String {
    to_json(&Reply { value })
}

fn to_json(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("a reply's keys are strings, and its paths came as UTF-8")
}

//! The capabilities that the server announces to the editor, and the files that it asks the editor
//! to watch.

use serde::Serialize;

use super::actions::{APPLY, FIX_ALL, QUICK_FIX};
use super::client::Client;
use super::positions::Encoding;
use super::protocol::TextDocumentSyncKind;

pub fn initialize_result(client: Client) -> impl Serialize {
    let has_literals = client.takes_action_literals;
    InitializeResult {
        server_info: ServerInfo {
            name: "caffelint",
            version: env!("CARGO_PKG_VERSION"),
        },
        capabilities: ServerCapabilities {
            position_encoding: client.encoding,
            text_document_sync: SyncOptions {
                open_close: true,
                change: TextDocumentSyncKind::Incremental,
                save: true,
            },
            code_action_provider: if has_literals {
                CodeActionProvider::Literals(CodeActionOptions {
                    code_action_kinds: [QUICK_FIX, FIX_ALL],
                })
            } else {
                CodeActionProvider::Commands(true)
            },
            execute_command_provider: (!has_literals)
                .then_some(CommandOptions { commands: [APPLY] }),
            completion_provider: CompletionOptions {
                trigger_characters: ['"', ':', '/', '['],
            },
            rename_provider: RenameOptions {
                prepare_provider: true,
            },
            code_lens_provider: CodeLensOptions {
                resolve_provider: false,
            },
            hover_provider: true,
            inlay_hint_provider: true,
            definition_provider: true,
            references_provider: true,
            document_symbol_provider: true,
            document_formatting_provider: true,
        },
    }
}

pub fn file_watchers() -> impl Serialize {
    // Watch everything, because an editor reports a moved folder only by the folder's name, which
    // no suffix pattern matches.
    let watchers = [Watcher {
        glob_pattern: "**/*",
    }];
    RegistrationParams {
        registrations: [Registration {
            id: "files",
            method: "workspace/didChangeWatchedFiles",
            register_options: WatchOptions { watchers },
        }],
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InitializeResult {
    server_info: ServerInfo,
    capabilities: ServerCapabilities,
}

#[derive(Serialize)]
struct ServerInfo {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ServerCapabilities {
    position_encoding: Encoding,
    text_document_sync: SyncOptions,
    code_action_provider: CodeActionProvider,
    #[serde(skip_serializing_if = "Option::is_none")]
    execute_command_provider: Option<CommandOptions>,
    completion_provider: CompletionOptions,
    rename_provider: RenameOptions,
    code_lens_provider: CodeLensOptions,
    hover_provider: bool,
    inlay_hint_provider: bool,
    definition_provider: bool,
    references_provider: bool,
    document_symbol_provider: bool,
    document_formatting_provider: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SyncOptions {
    open_close: bool,
    change: TextDocumentSyncKind,
    save: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum CodeActionProvider {
    Literals(CodeActionOptions),
    Commands(bool),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CodeActionOptions {
    code_action_kinds: [&'static str; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CodeLensOptions {
    resolve_provider: bool,
}

#[derive(Serialize)]
struct CommandOptions {
    commands: [&'static str; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CompletionOptions {
    trigger_characters: [char; 4],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RenameOptions {
    prepare_provider: bool,
}

#[derive(Serialize)]
struct RegistrationParams {
    registrations: [Registration; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Registration {
    id: &'static str,
    method: &'static str,
    register_options: WatchOptions,
}

#[derive(Serialize)]
struct WatchOptions {
    watchers: [Watcher; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Watcher {
    glob_pattern: &'static str,
}

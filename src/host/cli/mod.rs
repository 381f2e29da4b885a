//! The command line: parses the arguments, runs a command, and returns its exit status.

mod baseline;
mod check;
mod diff;
mod explain;
mod export;
mod fixes;
mod flags;
mod fmt;
mod init;
mod inputs;
mod make_deploy;
mod output;
mod pages;
mod repository;
mod set_classes;
mod stdout;
mod triage;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::project::Project;
use crate::report::inert;

const EXAMPLES: &str = "\
Examples:
  caffelint models/                        Lint every prototxt in a folder
  caffelint solver.prototxt --vram 8GiB    Follow a solver to its nets, and check that training \
                        fits
  caffelint deploy.prototxt --fix          Fix what can be fixed safely
  caffelint init --gpu gtx1080ti           Set up this repository, so that each commit is checked
  caffelint summary train.prototxt --shape data=Nx3x224x224
  caffelint export deploy.prototxt --weights model.caffemodel -o model.onnx
  caffelint triage train.log --model solver.prototxt
  caffelint explain in-place-shape-change

Exit status: 0 no error found, 1 an error found, 2 caffelint could not do its job.";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Lint files and folders. This is the default command, so `caffelint PATH` does the same
    #[command(after_help = EXAMPLES)]
    Check(check::Arguments),
    /// Set up this repository: write caffelint.toml, a pre-commit hook, and a baseline of the
    /// existing findings
    Init(init::Arguments),
    /// Format prototxt files in the style of Caffe's examples
    Fmt(fmt::Arguments),
    /// Print a net's layers with their shapes, weights and multiply-adds
    Summary(pages::Arguments),
    /// Show the GPU memory that a net or a solver needs, and the largest batch that fits
    Memory(pages::Arguments),
    /// Draw a net's layers as SVG, DOT, Mermaid or an interactive HTML page
    Graph(pages::GraphArguments),
    /// Create a deploy net from a training net
    MakeDeploy(make_deploy::Arguments),
    /// Check a net and its weights, and write them as an ONNX model
    Export(export::Arguments),
    /// Change the number of classes in all of a model's nets
    SetClasses(set_classes::Arguments),
    /// Compare what two nets compute, or compare a net with the one stored in a weights file
    Diff(diff::Arguments),
    /// Find out from a log why a run failed
    Triage(triage::Arguments),
    /// Explain a rule, or list the rules
    Explain(explain::Arguments),
    /// Run the language server on standard input and output
    Lsp {
        /// Has no effect. It is accepted because some editors always pass it
        #[arg(long, hide = true)]
        stdio: bool,
        /// Has no effect, since the server exits when its input closes. Some editors always pass it
        #[arg(long = "clientProcessId", hide = true)]
        client_process_id: Option<String>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean = 0,
    Found = 1,
    /// caffelint could not do all of its work, for example because a file was unreadable.
    Failed = 2,
}

/// An error message that ends a command.
struct Failure(String);

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(format!("cannot write the output: {error}"))
    }
}

/// Runs caffelint with these arguments, of which the first is the program's name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let cli = match Cli::try_parse_from(with_default_command(
        arguments.into_iter().map(Into::into).collect(),
    )) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() {
                Status::Failed
            } else {
                Status::Clean
            } as u8);
        }
    };
    let mut out = stdout::buffered();
    let result = match cli.command {
        Command::Check(arguments) => check::run(arguments, &mut out),
        Command::Init(arguments) => init::run(arguments, &mut out),
        Command::Fmt(arguments) => fmt::run(arguments, &mut out),
        Command::Summary(arguments) => pages::summary(arguments, &mut out),
        Command::Lsp { .. } => crate::host::lsp::serve(&mut out)
            .map(|was_shut_down| {
                if was_shut_down {
                    Status::Clean
                } else {
                    Status::Found
                }
            })
            .map_err(Failure::from),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "caffelint", &mut out);
            Ok(Status::Clean)
        }
        Command::MakeDeploy(arguments) => make_deploy::run(arguments, &mut out),
        Command::Export(arguments) => export::run(arguments, &mut out),
        Command::SetClasses(arguments) => set_classes::run(arguments, &mut out),
        Command::Diff(arguments) => diff::run(arguments, &mut out),
        Command::Triage(arguments) => triage::run(arguments, &mut out),
        Command::Graph(arguments) => pages::graph(arguments, &mut out),
        Command::Explain(arguments) => explain::run(arguments, &mut out),
        Command::Memory(arguments) => pages::memory(arguments, &mut out),
    };
    let result = result.and_then(|status| Ok(out.flush().map(|()| status)?));
    ExitCode::from(result.unwrap_or_else(|failure| complain(&failure.0)) as u8)
}

fn with_default_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_command = |word: &OsString| {
        ["help", "-h", "--help", "-V", "--version"]
            .iter()
            .any(|own| word == own)
            || word.to_str().is_some_and(Command::has_subcommand)
    };
    if arguments.get(1).is_none_or(|first| !is_command(first)) {
        arguments.insert(arguments.len().min(1), "check".into());
    }
    arguments
}

fn remark(message: &str) {
    let _ = writeln!(io::stderr(), "caffelint: {}", inert(message));
}

/// Tells the user about each `--shape` that matched no blob. This is not an error, because a Git hook passes the same
/// flags for every file.
fn remark_on_unused_flags(project: &Project) {
    for message in project.unused_shapes("--shape") {
        remark(&message);
    }
}

fn complain(message: &str) -> Status {
    remark(message);
    Status::Failed
}

/// Prints the collected messages and errors, and returns the exit status. If caffelint itself failed, that decides the
/// status, even if there are also findings.
fn conclude(project: &Project, has_found: bool) -> Status {
    for message in project.take_remarks() {
        remark(&message);
    }
    let errors = project
        .take_errors()
        .iter()
        .map(|error| complain(error))
        .max();
    errors.unwrap_or(if has_found {
        Status::Found
    } else {
        Status::Clean
    })
}

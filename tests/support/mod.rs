//! Runs the real binary in a scratch folder.

#![allow(dead_code, reason = "each test crate uses its own part")]

pub mod caffemodel;
pub mod editor;
pub mod layer_table;

use std::fs;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_caffelint");

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn sample(name: &str) -> String {
    fs::read_to_string(root().join("samples").join(name)).unwrap()
}

/// At any depth, in order.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let outcome = Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(outcome.status <= 2, "crashed: {}", outcome.stderr);
        outcome
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }
}

pub struct Folder {
    /// Its real path. On macOS, the temporary folder is behind a link, and on Windows it may have a short name.
    root: PathBuf,
    _remover: tempfile::TempDir,
}

impl Folder {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let real = fs::canonicalize(folder.path()).unwrap();
        Self {
            root: real.to_str().unwrap().trim_start_matches(r"\\?\").into(),
            _remover: folder,
        }
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name.replace('/', MAIN_SEPARATOR_STR))
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        command_in(&self.root, arguments)
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Runs the real Git here. `arguments` are split at spaces.
    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ])
        .args(arguments.split_whitespace())
        .current_dir(&self.root);
        let output = git.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// Makes this a repository, with all of its files committed.
    pub fn committed(self) -> Self {
        for step in [
            "init --quiet",
            "add --all",
            "commit --quiet --message first",
        ] {
            self.git(step);
        }
        self
    }

    /// Runs caffelint in a subfolder.
    pub fn run_in(&self, subfolder: &str, arguments: &str) -> Outcome {
        Outcome::of(&mut command_in(&self.path(subfolder), arguments))
    }

    pub fn diagnostics(&self, arguments: &str) -> Vec<Value> {
        let report = self.run(&format!("check --format json {arguments}")).json();
        let diagnostics = report["diagnostics"].as_array().unwrap().clone();
        for found in &diagnostics {
            assert_is_short(text(&found["help"]));
        }
        diagnostics
    }

    /// A line for each file and category that was not fully checked: `file category: reason remedy`.
    pub fn not_checked(&self, arguments: &str) -> String {
        let report = self.run(&format!("check --format json {arguments}")).json();
        let line = |gap: &Value| {
            let [file, category, reason, remedy] =
                ["file", "category", "reason", "remedy"].map(|field| text(&gap[field]));
            format!("{file} {category}: {reason} {remedy}\n")
        };
        report["not_checked"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }

    /// Each finding as `severity rule`.
    pub fn findings(&self, arguments: &str) -> Vec<String> {
        self.diagnostics(arguments)
            .iter()
            .map(|found| format!("{} {}", text(&found["severity"]), text(&found["rule"])))
            .collect()
    }
}

pub fn command_in(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .stdin(Stdio::null())
        .env_remove("CUDA_VISIBLE_DEVICES")
        .env_remove("GITHUB_WORKSPACE");
    command
}

/// Runs in the repository, where the samples are.
pub fn run(arguments: &str) -> Outcome {
    Outcome::of(&mut command_in(root(), arguments))
}

pub fn net(text: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("net.prototxt", text)
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Before its notes, a help has at most three sentences or is a numbered list.
fn assert_is_short(help: &str) {
    let advice = help.split(" Note: ").next().unwrap();
    let sentences = advice.matches(". ").count() + advice.matches("? ").count() + 1;
    assert!(
        sentences <= 3 || advice.contains(" changes: 1. "),
        "this help is too long: {help}"
    );
}

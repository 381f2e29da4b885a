//! The modules of `src/` depend on each other in one direction.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{files_under, root};

/// A module may import only those before it.
const ORDER: [&str; 28] = [
    "keyword", "wording", "source", "finding", "fault", "disk", "syntax", "schema", "forks",
    "model", "graph", "layers", "analysis", "compare", "targets", "memory", "files", "settings",
    "project", "rules", "lint", "format", "classes", "deploy", "triage", "report", "lsp", "cli",
];
/// These drive the whole program.
const DRIVERS: [&str; 3] = ["lib", "main", "fuzzing"];

struct File {
    /// From `src/`.
    path: String,
    module: String,
    code: String,
}

fn files() -> Vec<File> {
    let src = root().join("src");
    let mut paths = files_under(&src);
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let test_modules: Vec<PathBuf> = paths
        .iter()
        .flat_map(|path| test_modules_of(path))
        .collect();
    let mut files = Vec::new();
    for path in paths {
        let module_path = path.with_extension("");
        if test_modules
            .iter()
            .any(|module| module_path.starts_with(module))
        {
            continue;
        }
        let relative = path.strip_prefix(&src).unwrap();
        let first = relative.iter().next().unwrap().to_string_lossy();
        files.push(File {
            path: relative.display().to_string(),
            module: first.trim_end_matches(".rs").to_owned(),
            code: product_code(&fs::read_to_string(&path).unwrap()),
        });
    }
    files
}

/// The test modules that a file declares and keeps in other files, as paths without `.rs`.
fn test_modules_of(path: &Path) -> Vec<PathBuf> {
    let folder = if path.ends_with("mod.rs") || path.ends_with("lib.rs") {
        path.with_file_name("")
    } else {
        path.with_extension("")
    };
    let text = fs::read_to_string(path).unwrap();
    let mut modules = Vec::new();
    for item in text.split("#[cfg(test)]").skip(1) {
        let line = item.trim_start().lines().next().unwrap_or("");
        if let Some((_, rest)) = line.split_once("mod ")
            && let Some(name) = rest.strip_suffix(';')
        {
            modules.push(folder.join(name));
        }
    }
    modules
}

/// Without comment lines and test modules, which rustfmt ends with a `}` in the first column.
fn product_code(text: &str) -> String {
    let mut code = String::new();
    let mut previous = "";
    let mut is_in_tests = false;
    for line in text.lines() {
        if previous == "#[cfg(test)]" && line.starts_with("mod ") && line.ends_with('{') {
            is_in_tests = true;
        }
        if is_in_tests {
            is_in_tests = line != "}";
        } else if !line.trim_start().starts_with("//") {
            code.extend([line, "\n"]);
        }
        previous = line;
    }
    code
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(is_separator).next().unwrap()
}

/// The first word of every `crate::` path, and of each path in `crate::{..}`.
fn imports(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        if !path.starts_with('{') {
            names.push(first_word(path));
            continue;
        }
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            match character {
                '{' => depth += 1,
                '}' if depth == 1 => break,
                '}' => depth -= 1,
                _ => {}
            }
            if depth == 1 && matches!(character, '{' | ',') {
                names.push(first_word(&path[at + 1..]));
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn imports_are_found_in_groups_and_not_in_tests_or_comments() {
    let code = product_code(
        "use crate::{a::{x, y}, b,};\n// crate::c\n#[cfg(test)]\nmod tests {\n    use crate::d;\n}\n\
         fn f() { crate::e::g() }",
    );
    assert_eq!(imports(&code), ["a", "b", "e"]);
}

#[test]
fn no_module_imports_a_later_one() {
    let mut faults = Vec::new();
    for file in files() {
        if DRIVERS.contains(&file.module.as_str()) {
            continue;
        }
        let Some(rank) = ORDER.iter().position(|module| *module == file.module) else {
            faults.push(format!("{} is in no listed module", file.path));
            continue;
        };
        for name in imports(&file.code) {
            if !ORDER[..=rank].contains(&name) {
                faults.push(format!("{} imports {name}", file.path));
            }
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn only_the_command_line_names_clap() {
    let mut faults = Vec::new();
    for file in files() {
        let mut words = file.code.split(is_separator);
        if file.module != "cli" && words.any(|word| word == "clap" || word.starts_with("clap_")) {
            faults.push(file.path);
        }
    }
    assert!(faults.is_empty(), "clap is named in {faults:?}");
}

//! The modules of `src/` depend on each other in one direction.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{files_under, root};

/// A module may import only those before it. One that is not listed goes by its room.
const ORDER: [&str; 28] = [
    "base",
    "text::syntax",
    "text::comments",
    "text::schema",
    "text::format",
    "caffe::forks",
    "caffe::model",
    "caffe::layers",
    "caffe::graph",
    "artifacts",
    "analysis::shapes",
    "analysis::signal",
    "analysis::compare",
    "analysis::onnx",
    "analysis::targets",
    "analysis::memory",
    "project::settings",
    "project",
    "lint::rules",
    "lint",
    "rewrite::classes",
    "rewrite::deploy",
    "export",
    "triage",
    "report",
    "browser",
    "host::lsp",
    "host",
];
/// What only `host/` may name.
const OF_THE_MACHINE: [&str; 12] = [
    "std::fs",
    "std::env",
    "std::thread",
    "std::time",
    "std::process",
    "std::net",
    "stdout(",
    "stderr(",
    "println!",
    "rayon",
    ".metadata()",
    "canonicalize",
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
        let steps: Vec<_> = relative.iter().map(|step| step.to_string_lossy()).collect();
        files.push(File {
            path: steps.join("/"),
            module: steps.join("::").trim_end_matches(".rs").to_owned(),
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

/// What follows each `crate::`, up to any braces.
fn imports(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1);
    paths
        .map(|path| {
            path.split(|character| character != ':' && is_separator(character))
                .next()
                .unwrap()
        })
        .collect()
}

fn rank(module: &str) -> Option<usize> {
    // These are the two halves of `Analysis`: roles need shapes, and a shape's fault is explained by roles.
    let module = module.replace("analysis::roles", "analysis::shapes");
    let is_in = |listed: &&str| {
        module
            .strip_prefix(listed)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    };
    ORDER.iter().position(is_in)
}

#[test]
fn imports_are_found_but_not_in_tests_or_comments() {
    let code = product_code(
        "use crate::a::b::{x, y};\n// crate::c\n#[cfg(test)]\nmod tests {\n    use crate::d;\n}\n\
         fn f() { crate::e::g() }",
    );
    assert_eq!(imports(&code), ["a::b::", "e::g"]);
}

#[test]
fn no_module_imports_a_later_one() {
    let mut faults = Vec::new();
    for file in files() {
        if DRIVERS.contains(&file.module.split("::").next().unwrap()) {
            continue;
        }
        let is_in_host = file.module.starts_with("host::");
        for name in imports(&file.code) {
            let is_allowed = match (rank(name), rank(&file.module)) {
                // The front ends share the host's disk and threads.
                _ if is_in_host && name.starts_with("host") => {
                    !name.starts_with("host::cli") || file.module.starts_with("host::cli")
                }
                (Some(theirs), Some(own)) => theirs <= own,
                _ => false,
            };
            if !is_allowed {
                faults.push(format!("{} imports crate::{name}", file.path));
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn only_the_host_touches_the_machine() {
    let mut faults = Vec::new();
    for file in files()
        .iter()
        .filter(|file| !file.module.starts_with("host::") && file.module != "main")
    {
        let named = OF_THE_MACHINE
            .iter()
            .filter(|name| file.code.contains(**name));
        faults.extend(named.map(|name| format!("{} names {name}", file.path)));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn only_the_command_line_names_clap() {
    let mut faults = Vec::new();
    for file in files() {
        let mut words = file.code.split(is_separator);
        if !file.module.starts_with("host::cli")
            && words.any(|word| word == "clap" || word.starts_with("clap_"))
        {
            faults.push(file.path);
        }
    }
    assert!(faults.is_empty(), "clap is named in {faults:?}");
}

#[test]
fn the_language_servers_files_import_each_other_in_one_direction() {
    let mut left = files();
    left.retain(|file| file.module.starts_with("host::lsp::"));
    let name = |file: &File| file.module.trim_start_matches("host::lsp::").to_owned();
    let names: Vec<String> = left.iter().map(name).collect();
    let imported = |file: &File| {
        let code = file.code.split("mod tests {").next().unwrap();
        let paths = ["super::", "lsp::"]
            .into_iter()
            .flat_map(|start| code.split(start).skip(1));
        let heads = paths.flat_map(|path| match path.strip_prefix('{') {
            Some(group) => group.split('}').next().unwrap().split(',').collect(),
            None => vec![path],
        });
        let first_words =
            heads.filter_map(|head| head.split(is_separator).find(|word| !word.is_empty()));
        Vec::from_iter(first_words.map(str::to_owned))
    };
    assert!(left.iter().any(|file| !imported(file).is_empty()));
    for file in &left {
        // `mod.rs` imports the others, so nothing may come from it.
        for word in imported(file) {
            assert!(
                names.contains(&word),
                "{} imports {word} from mod.rs",
                file.path
            );
        }
    }
    // Taking away each file that imports none of the rest leaves only circles, and what leads into them.
    while let Some(leaf) = left.iter().position(|file| {
        left.iter()
            .all(|other| !imported(file).contains(&name(other)))
    }) {
        left.remove(leaf);
    }
    let circle = Vec::from_iter(left.iter().map(name));
    assert!(circle.is_empty(), "there is a circle among {circle:?}");
}

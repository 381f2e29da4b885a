//! The manual's examples and lists are the program's real output. `UPDATE_DOCS=1 cargo test --test program manual` rewrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;

use serde_json::Value;

use crate::support::{Folder, files_under, root};

const SOLVER: &str =
    r#"net: "batch_too_large.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 1000"#;

/// The samples, and the small trained model, as the guide lays them out.
fn tour() -> Folder {
    let folder = Folder::new()
        .with(".git/HEAD", "")
        .with("faulty/solver.prototxt", SOLVER);
    for (from, to) in [("samples", "."), ("tests/stored", "trained")] {
        let from = root().join(from);
        for file in files_under(&from) {
            let name = Path::new(to).join(file.strip_prefix(&from).unwrap());
            folder.write(name.to_str().unwrap(), fs::read(&file).unwrap());
        }
    }
    folder
}

fn assert_current(page: &str, update: impl FnOnce(&str) -> String) {
    let path = root().join(page);
    let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let current = update(&text);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(
            text == current,
            "run `UPDATE_DOCS=1 cargo test --test program manual`. {page} should be:\n{current}"
        );
    }
}

/// Runs the command of each `console` block, and puts what it prints below it.
#[cfg(unix)]
fn with_real_output(page: &str, folder: &Folder) -> String {
    const START: &str = "```console\n$ caffelint ";
    let mut parts = page.split(START);
    let mut current = parts.next().unwrap().to_owned();
    let terminal = Folder::new();
    for part in parts {
        let (block, rest) = part.split_once("```").unwrap();
        let arguments = block.lines().next().unwrap();
        // One file takes both streams, in the order in which a terminal shows them.
        let screen = File::create(terminal.path("screen")).unwrap();
        let mut command = folder.command(arguments);
        command.stdout(screen.try_clone().unwrap()).stderr(screen);
        let status = command.status().unwrap();
        let printed = terminal.read("screen");
        assert!(
            matches!(status.code(), Some(0 | 1)),
            "{arguments}: {printed}"
        );
        current += &format!("{START}{arguments}\n{printed}```{rest}");
    }
    assert!(current.contains(START));
    current
}

#[test]
#[cfg(unix)]
fn the_guide_and_the_readme_show_real_output() {
    assert_current("docs/guide.md", |page| {
        assert!(page.contains(SOLVER));
        with_real_output(page, &tour())
    });
    let clone = Folder::new();
    let name = "faulty/in_place_deconvolution.prototxt";
    clone.write(&format!("samples/{name}"), crate::support::sample(name));
    assert_current("README.md", |page| with_real_output(page, &clone));
}

/// For the path of each object, the names of its fields.
type Fields = BTreeMap<String, BTreeSet<String>>;

fn add_fields(fields: &mut Fields, path: &str, value: &Value, expands_diagnostics: bool) {
    match value {
        Value::Array(items) => {
            for item in items {
                add_fields(fields, &format!("{path}[]"), item, expands_diagnostics);
            }
        }
        Value::Object(object) => {
            for (name, inner) in object {
                let is_folded = name == "diagnostics" && !expands_diagnostics;
                let shown = if is_folded {
                    "diagnostics[DIAGNOSTIC]"
                } else {
                    name
                };
                fields
                    .entry(path.to_owned())
                    .or_default()
                    .insert(shown.to_owned());
                if !is_folded {
                    add_fields(
                        fields,
                        &format!("{path}.{name}"),
                        inner,
                        expands_diagnostics,
                    );
                }
            }
        }
        _ => {}
    }
}

const OPEN_SIZE: &str = "
layer { name: 'data' type: 'Data' top: 'data' data_param { source: 'train_lmdb' batch_size: 8 backend: LMDB } }
layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 3 kernel_size: 3 } }
";
const SHORTCUT: &str =
    "layer { name: 'sum' type: 'Eltwise' bottom: 'data' bottom: 'conv' top: 'sum' }";
const FAILED_LOG: &str = "\
I0101 10:00:00.000000 1 solver.cpp:397]     Test net output #0: accuracy = 0.1
I0101 10:00:00.000000 1 solver.cpp:218] Iteration 0, loss = 2.3
I0101 10:00:00.000000 1 solver.cpp:237]     Train net output #0: loss = 2.3 (* 1 = 2.3 loss)
I0101 10:00:00.000000 1 sgd_solver.cpp:105] Iteration 0, lr = 0.01
I0101 10:00:01.000000 1 solver.cpp:330] Iteration 10, Testing net (#0)
I0101 10:00:01.000000 1 solver.cpp:397]     Test net output #0: accuracy = 0.2
F0101 10:00:02.000000 1 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory
";

/// Runs that between them fill every list and object.
const JSON_RUNS: [(&str, &[&str]); 6] = [
    ("check", &["faulty", "faulty --gpu gtx960-2gb", "drifted"]),
    (
        "summary",
        &["classifier/solver.prototxt --from-scratch", "open.prototxt"],
    ),
    (
        "memory",
        &[
            "faulty/solver.prototxt --gpu gtx960-2gb",
            "faulty/solver.prototxt",
            "classifier/solver.prototxt --gpu h100",
            "open.prototxt --gpu gtx1080",
            "blocked.prototxt --gpu gtx1080",
        ],
    ),
    ("diff", &["drifted/train.prototxt drifted/deploy.prototxt"]),
    ("triage", &["failed.log"]),
    (
        "export",
        &["trained/net.prototxt --weights trained/trained.caffemodel -o model.onnx"],
    ),
];

/// The files of the guide, and those that the reference pages use.
fn examples() -> Folder {
    let input = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 3, 8, 8] } } }";
    let conv = |settings| {
        format!(
            "layer {{ name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param {{ num_output: 2 {settings} }} }}"
        )
    };
    let loss =
        "layer { name: 'loss' type: 'EuclideanLoss' bottom: 'conv' bottom: 'conv' top: 'loss' }";
    tour()
        .with("open.prototxt", OPEN_SIZE)
        .with(
            "blocked.prototxt",
            OPEN_SIZE.replace("'Convolution'", "'MyOwnLayer'"),
        )
        .with("branches.prototxt", [OPEN_SIZE, SHORTCUT].concat())
        .with("failed.log", FAILED_LOG)
        .with(
            "drifted/train.prototxt",
            [
                input,
                &conv("kernel_size: 3 pad: 1 weight_filler { type: 'msra' }"),
                loss,
            ]
            .join("\n"),
        )
        .with(
            "drifted/deploy.prototxt",
            [input, &conv("kernel_size: 3")].join("\n"),
        )
}

#[test]
#[cfg(unix)]
fn the_reference_pages_show_real_output() {
    let folder = examples();
    for page in ["any-size", "drift", "memory", "not-checked"] {
        assert_current(&format!("docs/{page}.md"), |text| {
            with_real_output(text, &folder)
        });
    }
}

#[test]
fn the_json_fields_are_listed() {
    let folder = examples();
    let mut lists = String::new();
    for (command, runs) in JSON_RUNS {
        let mut fields = Fields::new();
        for arguments in runs {
            let output = folder
                .run(&format!("{command} {arguments} --format json"))
                .json();
            add_fields(&mut fields, "", &output, command == "check");
        }
        lists += &format!("\n### `{command}`\n\n| Object | Fields |\n|---|---|\n");
        for (path, names) in fields {
            let object = path
                .strip_prefix('.')
                .map_or("The top level".to_owned(), |path| format!("`{path}`"));
            lists += &format!("| {object} | `{}` |\n", Vec::from_iter(names).join("`, `"));
        }
    }
    assert_current("docs/json.md", |page| {
        let (prose, _) = page.split_once("\n### `check`").unwrap();
        [prose, &lists].concat()
    });
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let mut pages = files_under(&root().join("docs"));
    pages.retain(|path| path.extension().is_some_and(|suffix| suffix == "md"));
    pages.extend(
        [
            "README.md",
            "CONTRIBUTING.md",
            "CHANGELOG.md",
            "grammar/README.md",
        ]
        .map(|name| root().join(name)),
    );
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in &pages {
        let text = fs::read_to_string(page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_heading = |text: String| {
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists()
                || !wanted.is_empty() && !fs::read_to_string(target).is_ok_and(has_heading)
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

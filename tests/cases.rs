//! Small files with the findings that each must get, and no others, from `cases/*.txt`.
//!
//! A case starts with `== title [flags]`. `-- name` starts another file, and the first is `main.prototxt`. A line that
//! ends in `#! severity rule` must get that finding, and `#~ text` says that some finding's message or help has the text.
//! Notes count only in a case that expects one. `$NAME` stands for a common layer.

mod support;

use support::{Folder, text};

const COMMON: [(&str, &str); 6] = [
    (
        "$IMAGES",
        "layer { name: 'data' type: 'Input' top: 'data' top: 'label' input_param { shape { dim: [4, 3, 8, 8] } shape { dim: 4 } } }",
    ),
    (
        "$CONV",
        "layer { name: 'conv' type: 'Convolution' bottom: 'data' top: 'conv' convolution_param { num_output: 4 kernel_size: 3 pad: 1 weight_filler { type: 'xavier' } } }",
    ),
    (
        "$DATABASE",
        "layer { name: 'data' type: 'Data' top: 'data' top: 'label' data_param { batch_size: 4 } }",
    ),
    (
        "$BOXES",
        "layer { name: 'in' type: 'Input' top: 'loc' top: 'conf' top: 'priors' top: 'truth' input_param { shape { dim: [1, 40] } shape { dim: [1, 30] } shape { dim: [1, 2, 40] } shape { dim: [1, 1, 2, 8] } } }",
    ),
    (
        "$DETECT",
        "layer { name: 'out' type: 'DetectionOutput' bottom: 'loc' bottom: 'conf' bottom: 'priors' top: 'out' detection_output_param { num_classes: 3",
    ),
    ("$RATE", "base_lr: 0.01 max_iter: 1000"),
];

fn check_case(case: &str) -> Result<(), String> {
    let (head, body) = case.split_once('\n').unwrap();
    let flags = head
        .split_once('[')
        .map_or("", |(_, flags)| flags.trim_end_matches(']'));
    let (folder, mut expected, mut phrases) = (Folder::new(), Vec::new(), Vec::new());
    for file in format!("main.prototxt\n{body}").split("\n-- ") {
        let (name, content) = file.split_once('\n').unwrap();
        let mut written = String::new();
        for (index, line) in content.lines().enumerate() {
            phrases.extend(line.strip_prefix("#~ ").map(str::to_owned));
            let mut parts = line.split("#! ");
            written += &COMMON
                .iter()
                .fold(parts.next().unwrap().to_owned(), |line, (name, layer)| {
                    line.replace(name, layer)
                });
            written.push('\n');
            expected
                .extend(parts.map(|finding| format!("{name}:{} {}", index + 1, finding.trim())));
        }
        folder.write(name, written);
    }
    let diagnostics = folder.diagnostics(&format!("main.prototxt {flags}"));
    let counts_notes = expected.iter().any(|finding| finding.contains(" note "));
    let counted = diagnostics
        .iter()
        .filter(|found| counts_notes || found["severity"] != "note");
    let mut found: Vec<_> = counted
        .map(|found| {
            format!(
                "{}:{} {} {}",
                text(&found["file"]),
                found["line"],
                text(&found["severity"]),
                text(&found["rule"])
            )
        })
        .collect();
    found.sort();
    expected.sort();
    let said: String = diagnostics
        .iter()
        .map(|found| {
            format!(
                "  {} {} {}\n",
                text(&found["message"]),
                text(&found["help"]),
                found["related"]
            )
        })
        .collect();
    match phrases.iter().find(|phrase| !said.contains(*phrase)) {
        _ if found != expected => Err(format!(
            "{head}\n  expected {expected:?}\n  found {found:?}\n{said}"
        )),
        Some(phrase) => Err(format!("{head}\n  nothing says {phrase:?}\n{said}")),
        None => Ok(()),
    }
}

macro_rules! case_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let cases = include_str!(concat!("cases/", stringify!($name), ".txt")).strip_prefix("== ").unwrap().split("\n== ");
            let failures: Vec<String> = cases.filter_map(|case| check_case(case).err()).collect();
            assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        }
    )*};
}

case_files!(
    text_format,
    dialects,
    graph,
    in_place,
    training,
    solvers,
    detection
);

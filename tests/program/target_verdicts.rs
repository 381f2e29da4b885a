//! The nets of `cases/targets.tsv` get each target's answer, and between them raise every verdict.

use std::fs;

use crate::support::{Folder, files_under, root, text};

const TARGETS: [&str; 5] = ["opencv", "ncnn", "mnn", "openvino", "tensorrt"];
const INPUT: &str = r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: 1 dim: 4 dim: 7 dim: 9 } } }"#;
/// The calls that give a verdict on a layer, and the answer of each.
const VERDICT_CALLS: [(&str, &str); 6] = [
    (".refuses(", "refuses"),
    (".lacks(", "refuses"),
    (".refuses_field(", "refuses"),
    (".differs(", "differs"),
    (".ignores(", "differs"),
    ("::misreads_list(", "differs"),
];

struct Case {
    answer: &'static str,
    name: &'static str,
    phrase: &'static str,
    net: &'static str,
}

struct Raised {
    target: &'static str,
    /// Its place among the target's cases.
    case: usize,
    answer: String,
    wording: String,
}

fn cases(wanted: &str) -> Vec<Case> {
    let rows = include_str!("../cases/targets.tsv")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let case = |row: &'static str| {
        let [target, answer, _, name, phrase, net] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("not six columns: {row}");
        };
        assert!(TARGETS.contains(&target), "no such target: {row}");
        (target == wanted).then_some(Case {
            answer,
            name,
            phrase,
            net,
        })
    };
    rows.filter_map(case).collect()
}

/// Checks all of a target's cases in one run.
fn raised(target: &'static str) -> Vec<Raised> {
    let folder = Folder::new();
    let mut arguments = format!("--select target --target {target}");
    for (index, case) in cases(target).iter().enumerate() {
        let path = format!("{index}/net.prototxt");
        folder.write(&path, case.net.replace("$INPUT", INPUT));
        arguments += &format!(" {path}");
    }
    let found = folder.diagnostics(&arguments);
    found
        .iter()
        .map(|found| Raised {
            target,
            case: text(&found["file"])
                .split(['/', '\\'])
                .next()
                .unwrap()
                .parse()
                .unwrap(),
            answer: text(&found["rule"])
                .trim_start_matches("target-")
                .to_owned(),
            wording: format!("{} {}", text(&found["message"]), text(&found["help"])),
        })
        .collect()
}

#[test]
fn each_net_gets_the_targets_answer() {
    let mut failures = Vec::new();
    for target in TARGETS {
        let (cases, raised) = (cases(target), raised(target));
        assert!(
            cases.iter().any(|case| case.answer == "same"),
            "{target} has no net that it runs as Caffe does"
        );
        for (index, case) in cases.iter().enumerate() {
            let own: Vec<&Raised> = raised.iter().filter(|found| found.case == index).collect();
            let is_expected = |found: &&Raised| {
                found.answer == case.answer && found.wording.contains(case.phrase)
            };
            let is_right = match case.answer {
                "same" => own.is_empty(),
                "differs" => {
                    own.iter().any(is_expected) && own.iter().all(|found| found.answer == "differs")
                }
                _ => own.iter().any(is_expected),
            };
            if !is_right {
                let said = Vec::from_iter(own.iter().map(|found| (&found.answer, &found.wording)));
                failures.push(format!(
                    "{target} {}: expected {} {:?}, found {said:?}",
                    case.name, case.answer, case.phrase
                ));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// The string literals that are a call's own arguments. `code` starts after its `(`.
fn literal_arguments(code: &str) -> Vec<String> {
    let mut literals = Vec::new();
    let mut depth = 1;
    let mut characters = code.chars();
    while depth > 0 {
        match characters.next().unwrap() {
            '(' => depth += 1,
            ')' => depth -= 1,
            '"' => {
                let mut literal = String::new();
                while let Some(next) = characters.next().filter(|next| *next != '"') {
                    if next != '\\' {
                        literal.push(next);
                    } else if characters.as_str().starts_with(['\r', '\n']) {
                        // The literal continues on the next line.
                        characters = characters.as_str().trim_start().chars();
                    } else {
                        literal.extend(characters.next());
                    }
                }
                literals.extend((depth == 1).then_some(literal));
            }
            _ => {}
        }
    }
    literals
}

/// A verdict has no name, so it is known by the words in its call.
#[test]
fn every_verdict_on_a_layer_has_a_case() {
    let raised: Vec<Raised> = TARGETS.into_iter().flat_map(raised).collect();
    let mut count = 0;
    let mut missing = Vec::new();
    for path in files_under(&root().join("src/analysis/targets")) {
        let file = path.file_stem().unwrap().to_str().unwrap();
        let code = fs::read_to_string(&path).unwrap();
        for (call, answer) in VERDICT_CALLS {
            for words in code
                .split(call)
                .skip(1)
                .map(literal_arguments)
                .filter(|words| !words.is_empty())
            {
                count += 1;
                let is_it = |found: &Raised| {
                    (found.target == file || !TARGETS.contains(&file))
                        && found.answer == answer
                        && words.iter().all(|part| found.wording.contains(part))
                };
                if !raised.iter().any(is_it) {
                    missing.push(format!("{file}: {words:?}"));
                }
            }
        }
    }
    assert!(
        count > 100,
        "only {count} verdicts were found in the source"
    );
    assert!(missing.is_empty(), "no case raises\n{}", missing.join("\n"));
}

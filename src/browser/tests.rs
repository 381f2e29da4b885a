use serde_json::{Value, json};

use super::Engine;

const NET: &str = include_str!("../../samples/classifier/train_val.prototxt");
const SOLVER: &str = include_str!("../../samples/classifier/solver.prototxt");
const FAULTY: &str = include_str!("../../samples/faulty/in_place_deconvolution.prototxt");
const CRASH: &str = "F0102 10:00:00.000000  17 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory\n";

fn ask(engine: &Engine, command: Value, project: Value) -> Result<Value, String> {
    let request = json!({ "command": command, "project": project }).to_string();
    let mut reply: Value = serde_json::from_str(&engine.answer(request.as_bytes())).unwrap();
    match reply["error"].as_str() {
        Some(message) => Err(message.to_owned()),
        None => Ok(reply["value"].take()),
    }
}

fn check(active: &str, texts: Value, flags: Value) -> Result<Value, String> {
    let command = json!({ "name": "check", "active": active });
    ask(
        &Engine::default(),
        command,
        json!({ "texts": texts, "flags": flags }),
    )
}

fn check_alone(path: &str, text: &str) -> Value {
    check(path, json!({ path: text }), json!([])).unwrap()
}

fn each<'v>(list: &'v Value, field: &str) -> Vec<&'v Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| &item[field])
        .collect()
}

/// Returns the part of `text` in a UTF-16 range, like JavaScript's `slice`.
fn slice(text: &str, range: &Value) -> String {
    let units = Vec::from_iter(text.encode_utf16());
    let offset = |end: &str| range[end].as_u64().unwrap() as usize;
    String::from_utf16(&units[offset("from")..offset("to")]).unwrap()
}

#[test]
fn places_index_a_javascript_string() {
    let text = format!("# é卷😀\n{FAULTY}").replace('\n', "\r\n");
    let checked = check_alone("net.prototxt", &text);
    assert_eq!(
        each(&checked["findings"], "rule"),
        ["in-place-shape-change"]
    );
    assert_eq!(slice(&text, &checked["findings"][0]), "\"conv1\"");
    let layer = slice(&text, &checked["layers"][1]);
    assert!(
        layer.starts_with("layer {\r\n  name: \"conv1\"") && layer.ends_with('}'),
        "{layer}"
    );
    let shape = &checked["shapes"][0];
    assert!(slice(&text, &json!({ "from": 0, "to": shape["at"] })).ends_with("top: \"data\""));
    assert_eq!(shape["label"], "4×3×16×16");
}

#[test]
fn the_active_file_is_known_by_what_it_holds() {
    for (text, kind) in [
        (NET, "net"),
        (SOLVER, "solver"),
        (CRASH, "log"),
        ("a.jpg 3\n", "other"),
    ] {
        assert_eq!(check_alone("pasted.txt", text)["kind"], kind);
    }
    assert_eq!(
        each(&check_alone("pasted.txt", FAULTY)["findings"], "rule"),
        ["in-place-shape-change"]
    );
    assert_eq!(check_alone("list.txt", "a.jpg 3\n")["findings"], json!([]));
    assert_eq!(check_alone("net.prototxt", CRASH)["findings"], json!([]));
}

#[test]
fn a_log_without_prefixes_is_a_log_under_a_nets_name_too() {
    let (_, bare) = CRASH.split_once("] ").unwrap();
    for log in [bare, "Segmentation fault (core dumped)\n"] {
        assert_eq!(check_alone("net.prototxt", log)["kind"], "log", "{log}");
    }
}

#[test]
fn a_prototxt_that_is_no_model_is_not_passed_in_silence() {
    let empty = check_alone("net.prototxt", "");
    assert_eq!(each(&empty["findings"], "rule"), ["empty-net"]);
    assert_eq!(
        check_alone("net.prototxt", "item { id: 1 }")["kind"],
        "other"
    );
    let texts = json!({ "net.prototxt": FAULTY, "caffelint.toml": "exclude = ['net.*']" });
    let checked = check("net.prototxt", texts, json!([])).unwrap();
    assert_eq!(
        checked["problems"],
        json!(["net.prototxt is excluded by caffelint.toml"])
    );
}

#[test]
fn every_prototxt_is_checked_but_the_hidden() {
    let texts = json!({ "a/net.prototxt": FAULTY, ".old/net.prototxt": FAULTY, "notes.txt": "" });
    let checked = check("notes.txt", texts, json!([])).unwrap();
    assert_eq!(each(&checked["findings"], "path"), ["a/net.prototxt"]);
    assert!(checked["memory"].is_null() && checked["picture"].is_null());
}

#[test]
fn the_picture_has_only_its_own_models_findings() {
    let texts = json!({ "a/net.prototxt": FAULTY, "b/net.prototxt": FAULTY });
    let checked = check("b/net.prototxt", texts, json!([])).unwrap();
    assert_eq!(each(&checked["findings"], "path").len(), 2);
    assert_eq!(checked["picture"]["findingCount"], 1);
}

#[test]
fn memory_adds_up_and_its_largest_batch_fits() {
    let memory = |batch: u64| {
        let texts = json!({ "train_val.prototxt": NET, "solver.prototxt": SOLVER });
        let flags = json!([["gpu", "gtx1080"], ["batch-size", batch.to_string()]]);
        check("train_val.prototxt", texts, flags).unwrap()["memory"].take()
    };
    let fits = |memory: Value| memory["verdict"] == "fits";
    let small = memory(8);
    assert_eq!(small["batchSize"], 8);
    assert_eq!(small["card"], "GTX 1080");
    let parts = each(&small["parts"], "bytes").into_iter();
    assert_eq!(
        small["totalBytes"],
        parts.filter_map(Value::as_u64).sum::<u64>()
    );
    let largest = small["largestBatch"].as_u64().unwrap();
    assert!(fits(memory(largest)) && !fits(memory(largest + 1)));
}

#[test]
fn each_choice_is_a_valid_setting() {
    let choices = ask(&Engine::default(), json!({ "name": "choices" }), json!({})).unwrap();
    let with = |flag: &str, value: &Value| {
        check("net", json!({ "net": FAULTY }), json!([[flag, value]])).unwrap()
    };
    for card in choices["cards"].as_array().unwrap() {
        assert_eq!(with("gpu", &card["id"])["memory"]["card"], card["name"]);
    }
    for cuda in choices["cudas"].as_array().unwrap() {
        assert_eq!(with("cuda", cuda)["memory"]["cuda"], *cuda);
    }
    assert!(
        choices["targets"]
            .as_array()
            .unwrap()
            .contains(&json!("ncnn"))
    );
}

#[test]
fn bad_input_names_its_cause() {
    let with = |flag, value| check("net", json!({ "net": FAULTY }), json!([[flag, value]]));
    assert!(
        with("vram", "lots")
            .unwrap_err()
            .starts_with("the setting \"lots\" is not valid")
    );
    let problem = |flag, value| with(flag, value).unwrap()["problems"][0].to_string();
    assert!(problem("vram", "auto").contains("cannot query a GPU"));
    let unused = with("shape", "dota=1x3x8x8").unwrap()["shapeProblems"].to_string();
    assert!(unused.contains("Did you mean"));
    assert!(
        check("lost", json!({}), json!([]))
            .unwrap_err()
            .starts_with("cannot read lost")
    );
    assert!(Engine::default().answer(b"{").contains("faulty request"));
}

#[test]
fn formatting_refuses_a_syntax_error() {
    let format = |text: &str| {
        let command = json!({ "name": "format", "active": "net" });
        ask(
            &Engine::default(),
            command,
            json!({ "texts": { "net": text } }),
        )
    };
    assert_eq!(format("name:\"a\"\r\n").unwrap(), "name: \"a\"\r\n");
    assert!(
        format("layer {")
            .unwrap_err()
            .starts_with("cannot format net")
    );
}

#[test]
fn fixes_go_to_texts_and_never_to_binaries() {
    let mut engine = Engine::default();
    engine.keep_binary(
        "latin/net.prototxt",
        [b"# \xE9\n", FAULTY.as_bytes()].concat(),
    );
    let project = json!({ "texts": { "pasted": FAULTY } });
    let checked = ask(
        &engine,
        json!({ "name": "check", "active": "pasted" }),
        project.clone(),
    )
    .unwrap();
    assert_eq!(
        each(&checked["findings"], "path"),
        ["latin/net.prototxt", "pasted"]
    );
    let command = json!({ "name": "fixAll", "active": "pasted", "unsafe": false });
    let fixed = ask(&engine, command, project).unwrap();
    assert_eq!(fixed["count"], 1);
    assert_eq!(each(&fixed["files"], "path"), ["pasted"]);
    let content = fixed["files"][0]["content"].as_str().unwrap();
    assert_eq!(check_alone("pasted", content)["findings"], json!([]));
}

#[test]
fn triage_gives_the_cause_and_the_curves() {
    let triage = |log: &str| {
        let command = json!({ "name": "triage", "log": "run.log" });
        ask(
            &Engine::default(),
            command,
            json!({ "texts": { "run.log": log } }),
        )
        .unwrap()
    };
    let crashed = triage(CRASH);
    assert_eq!(each(&crashed["failures"], "cause"), ["gpu-out-of-memory"]);
    assert!(crashed["curves"].is_null());
    let step =
        |at| format!("I0102 10:00:00.000000  17 solver.cpp:218] Iteration {at}, loss = 2.{at}\n");
    let running = triage(&(step(3) + &step(4)));
    assert!(running["curves"].as_str().unwrap().contains("<svg"));
}

#[test]
fn a_script_is_no_solver_whatever_its_lines() {
    for name in [
        "run.py",
        "run.sh",
        "caffelint.toml",
        "Makefile",
        "notes.txt",
    ] {
        let checked = check_alone(name, "weights = \"a.caffemodel\"\n");
        assert_eq!(
            (&checked["kind"], &checked["findings"]),
            (&json!("other"), &json!([])),
            "{name}"
        );
    }
}

#[test]
fn weights_are_checked_against_the_active_model_only() {
    let mut engine = Engine::default();
    let weights = include_bytes!("../../tests/stored/trained.caffemodel");
    engine.keep_binary("a/trained.caffemodel", weights.to_vec());
    let net = include_str!("../../tests/stored/net.prototxt").replace("output: 3", "output: 5");
    let project = json!({ "texts": { "a/net.prototxt": net, "b/net.prototxt": net } });
    let mismatches = |active: &str| {
        let command = json!({ "name": "check", "active": active });
        let mut checked = ask(&engine, command, project.clone()).unwrap();
        let findings = checked["findings"].as_array_mut().unwrap();
        findings.retain(|found| found["rule"] == "weights-mismatch");
        Vec::from_iter(findings.iter().map(|found| found["path"].clone()))
    };
    assert_eq!(mismatches("a/net.prototxt"), ["a/net.prototxt"]);
    assert!(mismatches("b/net.prototxt").is_empty());
}

#[test]
fn no_rules_example_gets_advice_that_names_a_flag() {
    for rule in crate::lint::rules::all() {
        let example = &rule.example;
        let mut texts =
            json!({ "net.prototxt": format!("{}\n{}\n", example.context, example.bad) });
        for (name, content) in example.files {
            texts[name] = json!(content);
        }
        let words = Vec::from_iter(example.flags.split_whitespace());
        let flags = words
            .chunks(2)
            .map(|pair| json!([pair[0].trim_start_matches('-'), pair[1]]));
        let checked = check("net.prototxt", texts, flags.collect()).unwrap();
        for found in checked["findings"].as_array().unwrap() {
            // These two rules may mention command-line flags in their help, because the flags belong to Caffe and not
            // to caffelint.
            let is_caffes = ["train-level", "sorted-data"]
                .map(Value::from)
                .contains(&found["rule"]);
            assert!(
                is_caffes || !found["help"].as_str().unwrap().contains("--"),
                "{found}"
            );
        }
    }
}

#[test]
fn a_suggested_net_keeps_its_folder() {
    let solver = SOLVER.replace("train_val", "nets/train_vak");
    let texts = json!({ "solver.prototxt": solver, "nets/train_val.prototxt": NET });
    let checked = check("solver.prototxt", texts, json!([])).unwrap();
    let mut guesses = each(&checked["findings"], "guess").into_iter();
    let guess = guesses.find(|guess| !guess.is_null()).unwrap();
    assert_eq!(guess["edits"][0]["text"], "\"nets/train_val.prototxt\"");
}

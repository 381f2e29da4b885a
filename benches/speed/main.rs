//! `cargo bench [-- FOLDER [EARLIER]]` prints the table of `docs/performance.md`. It needs `protoc`, GNU `time` and `taskset`.
//!
//! `cargo bench -- --export` prints only the rows of the export.
//!
//! FOLDER replaces the generated folder of models. EARLIER is another build of caffelint, to compare with on that folder.

mod export;
mod nets;
mod process;
mod repository;
mod slow_cases;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use protobuf::Message;
use protobuf::descriptor::{FileDescriptorProto, FileDescriptorSet};
use serde_json::json;

use process::{Process, percentile, side_by_side};
use support::editor::{Editor, uri};
use support::{BINARY, Folder};

const RESNET_152: [usize; 4] = [3, 8, 36, 3];
const RESNET_50: [usize; 4] = [3, 4, 6, 3];
const TEN_MEGABYTES: [usize; 4] = [3, 8, 5000, 3];
const FEW_LAYERS: usize = 10_000;
const EDITS: usize = 400;
const FOLDER_FILES: usize = 800;
const BETWEEN_KEYS: Duration = Duration::from_millis(20);
/// Ten times as many are still within the number of files that are paired in one folder.
const FEW_MODELS: usize = 16;

fn main() {
    let scratch = Folder::new().with(
        "editor/caffelint.toml",
        "vram = \"8GiB\"\ndialect = \"bvlc\"\n",
    );
    println!("| Work | Measured | Ratio |\n|---|---|---|");
    export::measure("ResNet-50", &nets::resnet(RESNET_50));
    export::measure("VGG-16", &nets::vgg_16());
    if std::env::args().any(|word| word == "--export") {
        return;
    }
    let one_run = against_protoc(&scratch, "ResNet-152", RESNET_152, 0);
    against_protoc(&scratch, "A deeper ResNet, over budget", TEN_MEGABYTES, 1);
    for (name, generate) in nets::EXTREMES {
        growth(&scratch, name, generate);
    }
    for (name, layout) in repository::LAYOUTS {
        let files = FEW_MODELS * repository::FILES_OF_A_MODEL;
        let work = format!("Ten times {files} files beside a Caffe tree: {name}");
        folder_growth(
            &work,
            [FEW_MODELS, 10 * FEW_MODELS].map(|models| repository::generate(models, layout)),
        );
    }
    folder_growth(
        "Ten times 10 solvers and 10 deploy nets of one training net",
        [10, 100].map(repository::variants),
    );
    let mut given = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with("--"));
    whole_folder(&scratch, given.next(), given.next());
    slow_cases::measure();
    editor(
        &scratch,
        "Editor: from a change to its diagnostics",
        one_run,
    );
    for model in 0..FEW_MODELS {
        repository::add_model(&scratch, &format!("editor/m{model}_"), model);
    }
    let neighbours = FEW_MODELS * repository::FILES_OF_A_MODEL;
    editor(
        &scratch,
        &format!("The same, in a folder with {neighbours} more files"),
        one_run,
    );
    first_build(&scratch);
}

fn row(work: &str, measured: &str, ratio: f64) {
    println!("| {work} | {measured} | {ratio:.2} |");
}

fn check(path: &Path) -> Process {
    Process::new(&[
        BINARY,
        "check",
        "--vram",
        "8GiB",
        "--dialect",
        "bvlc",
        &path.to_string_lossy(),
    ])
}

/// Returns our run's milliseconds.
fn against_protoc(scratch: &Folder, name: &str, blocks: [usize; 4], status: i32) -> f64 {
    let schema = FileDescriptorProto::parse_from_bytes(include_bytes!(concat!(
        env!("OUT_DIR"),
        "/bvlc.descriptor"
    )));
    let set = FileDescriptorSet {
        file: vec![schema.unwrap()],
        ..Default::default()
    };
    scratch.write("caffe.descriptors", set.write_to_bytes().unwrap());
    let text = nets::resnet(blocks);
    // Alone in a folder, since a check reads a net's neighbours too.
    let file = format!("{name}/resnet.prototxt");
    scratch.write(&file, &text);
    let path = scratch.path(&file);
    let descriptors = format!(
        "--descriptor_set_in={}",
        scratch.path("caffe.descriptors").display()
    );
    let protoc =
        Process::new(&["protoc", &descriptors, "--encode=caffe.NetParameter"]).reading(&path);
    let caffelint = check(&path).ending_with(status);
    let [ours, theirs] = side_by_side([&caffelint, &protoc]);
    let work = format!(
        "{name}: {} layers, {} KB",
        text.matches("layer {").count(),
        text.len() / 1000
    );
    let megabytes = caffelint.megabytes();
    row(
        &work,
        &format!("{ours:.1} ms in {megabytes:.0} MB; protoc {theirs:.1} ms"),
        ours / theirs,
    );
    ours
}

fn growth(scratch: &Folder, name: &str, generate: nets::Generator) {
    let [small, large] = [FEW_LAYERS, 10 * FEW_LAYERS].map(|layers| {
        let file = format!("{layers}/net.prototxt");
        scratch.write(&file, generate(layers));
        check(&scratch.path(&file)).ending_with(name.contains("fault").into())
    });
    let [few, many] = side_by_side([&small, &large]);
    let work = format!("Ten times {FEW_LAYERS} layers: {name}");
    row(&work, &format!("{few:.1} ms to {many:.1} ms"), many / few);
    let few = small.megabytes();
    let many = large.megabytes();
    row("", &format!("{few:.0} MB to {many:.0} MB"), many / few);
}

fn folder_growth(work: &str, repositories: [Folder; 2]) {
    let [small, large] = repositories.each_ref().map(|repository| {
        Process::new(&[
            BINARY,
            "check",
            "--vram",
            "8GiB",
            &repository.path("").to_string_lossy(),
        ])
    });
    let [few, many] = side_by_side([&small, &large]);
    row(work, &format!("{few:.0} ms to {many:.0} ms"), many / few);
}

fn whole_folder(scratch: &Folder, given: Option<String>, earlier: Option<String>) {
    for index in 0..FOLDER_FILES {
        let net = nets::resnet([2, 2, 1 + index % 9, 2]);
        scratch.write(&format!("many/{index}.prototxt"), net);
    }
    let folder = given.unwrap_or(scratch.path("many").display().to_string());
    let process = |words: &[&str]| {
        let outcome = std::process::Command::new(words[0])
            .args(&words[1..])
            .output()
            .unwrap();
        Process::new(words).ending_with(outcome.status.code().unwrap())
    };
    let check = |program: &str| process(&[program, "check", "--vram", "8GiB", &folder]);
    for (name, command) in [
        ("check", check(BINARY)),
        ("fmt --check", process(&[BINARY, "fmt", "--check", &folder])),
    ] {
        let [one, two] = ["0", "0,1"].map(|cores| command.under(&["taskset", "--cpu-list", cores]));
        let [one, two] = side_by_side([&one, &two]);
        row(
            &format!("`{name}` on a folder: one core against two"),
            &format!("{one:.0} ms; {two:.0} ms"),
            one / two,
        );
    }
    if let Some(earlier) = earlier {
        let [now, before] = side_by_side([&check(BINARY), &check(&earlier)]);
        row(
            "`check` on that folder, against the earlier build",
            &format!("{now:.0} ms; {before:.0} ms"),
            now / before,
        );
    }
}

/// The README's first command, with nothing built yet.
fn first_build(scratch: &Folder) {
    let target = scratch.path("target").display().to_string();
    let words = [
        "cargo",
        "run",
        "--target-dir",
        &target,
        "--",
        "check",
        "samples",
        "--vram",
        "2GiB",
    ];
    let seconds = Process::new(&words)
        .within(support::root())
        .ending_with(1)
        .usage()
        .cpu_seconds;
    println!("| The README's first command in a fresh clone | {seconds:.0} CPU seconds | |");
}

/// Breaks and mends the input's channel count in turn, at a typist's pace.
fn editor(scratch: &Folder, work: &str, one_run: f64) {
    let text = nets::resnet(RESNET_152);
    scratch.write("editor/resnet.prototxt", &text);
    let uri = uri(&scratch.path("editor/resnet.prototxt"));
    let (line, column) = text
        .lines()
        .enumerate()
        .find_map(|(line, text)| Some((line, text.find("3, 224")?)))
        .unwrap();
    let range = json!({ "start": { "line": line, "character": column }, "end": { "line": line, "character": column + 1 } });
    let mut editor = Editor::start("utf-16");
    editor.open(&uri, &text);
    let mut times = Vec::new();
    for channels in ["0", "3"].into_iter().cycle().take(EDITS) {
        std::thread::sleep(BETWEEN_KEYS);
        let start = Instant::now();
        let diagnostics = editor.apply(&uri, &json!([{ "range": range, "newText": channels }]));
        times.push(start.elapsed());
        assert_eq!(
            diagnostics.iter().any(|found| found["severity"] == 1),
            channels == "0"
        );
    }
    let slow = percentile(times, 95);
    let measured = format!("95% within {slow:.1} ms; one run {one_run:.1} ms");
    row(work, &measured, slow / one_run);
}

//! The checks that the fuzz targets and property tests run. Each function panics if its input
//! breaks an invariant.
//!
//! This module is not a stable API.

mod meaning;

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use crate::artifacts::datum::Datum;
use crate::artifacts::image::Decoding;
use crate::artifacts::image_list::{ImageList, Splitting};
use crate::artifacts::wire::Wire;
use crate::artifacts::{self, label_map, lmdb};
use crate::base::files::{InMemory, Overlay};
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::export;
use crate::lint::{self, FileReport};
use crate::project::settings::{Config, Settings};
use crate::project::{Model, ModelSet, Project};
use crate::report::{self, Terminal, graph};
use crate::triage::{Evidence, Verdict};

pub use meaning::safe_fixes_keep_the_meaning;

const PATH: &str = "/nowhere/net.prototxt";
const TERMINAL: Terminal = Terminal {
    has_colour: false,
    width: 100,
};

fn with_budget() -> Settings {
    let mut settings = Settings::default();
    settings.model.vram = "200MiB".parse().ok();
    settings
}

fn holding(bytes: &[u8]) -> Overlay {
    let mut files = InMemory::default();
    files.set(Path::new(PATH), bytes.to_owned());
    Overlay::on(files)
}

/// Loads a prototxt, or returns `None` if loading fails. Panics unless the failure has an expected cause: a size limit,
/// or an invalid `caffelint.toml` or `caffe.proto`.
fn load<'p>(project: &'p Project, source: Source) -> Option<ModelSet<'p>> {
    match ModelSet::alone(project, Arc::new(source)) {
        Ok(loaded) => Some(loaded),
        Err(reason) => {
            let causes = [", the limit", Config::NAME, "caffe.proto"];
            let is_right = causes.iter().any(|cause| reason.contains(cause));
            assert!(is_right, "the text was not loaded: {reason}");
            None
        }
    }
}

fn held_text(project: &Project) -> Source {
    project
        .read(Path::new(PATH))
        .expect("the text is in memory")
}

/// Lints a text. Unlike `lint::lint`, this does not catch panics.
fn reports_on(project: &Project, source: Source) -> Vec<FileReport> {
    let Some(set) = load(project, source) else {
        return Vec::new();
    };
    let nets = set.nets();
    lint::run_rules(&Model::new(&set, &nets))
}

fn lint_held(files: &Overlay) -> Vec<FileReport> {
    let project = lint::project(files, with_budget());
    reports_on(&project, held_text(&project))
}

fn assert_inert(output: &[u8]) {
    let text = str::from_utf8(output).expect("output is UTF-8");
    assert!(
        !text.contains(|character| character != '\n' && report::acts(character)),
        "a control character in {text:?}"
    );
}

fn assert_spans_lie_inside(report: &FileReport) {
    for finding in report
        .diagnostics
        .iter()
        .map(|diagnostic| &diagnostic.finding)
    {
        let parts = finding
            .fix
            .iter()
            .flat_map(|fix| fix.by_file(&report.source));
        let own = parts
            .flat_map(|part| {
                part.edits
                    .into_iter()
                    .map(move |edit| (part.source, edit.span))
            })
            .chain([(&report.source, finding.span)]);
        let related = finding
            .related
            .iter()
            .map(|label| (label.file.as_ref().unwrap_or(&report.source), label.span));
        for (source, span) in own.chain(related) {
            assert!(
                span.start() <= span.end() && span.end() <= source.bytes.len(),
                "{finding:?}"
            );
        }
    }
}

/// Picks one output format from the input's length. Trying every format would leave the fuzzer
/// little time for the parsers.
fn format_for<F: Keyword>(bytes: &[u8]) -> F {
    F::ALL[bytes.len() % F::ALL.len()]
}

/// Lints the bytes as a prototxt, and renders the findings and the other reports, such as the graph, into memory.
pub fn prototxt(bytes: &[u8]) {
    let files = holding(bytes);
    let project = lint::project(&files, with_budget());
    let Some(set) = load(&project, held_text(&project)) else {
        return;
    };
    let nets = set.nets();
    let model = Model::new(&set, &nets);
    let reports = lint::run_rules(&model);
    for report in &reports {
        assert_spans_lie_inside(report);
    }
    let mut out = Vec::new();
    write_all(&mut out, &model, &reports, bytes).expect("memory takes any output");
    assert_inert(&out);
}

fn write_all(
    out: &mut Vec<u8>,
    model: &Model,
    reports: &[FileReport],
    bytes: &[u8],
) -> std::io::Result<()> {
    report::diagnostics(
        out,
        reports,
        format_for(bytes),
        TERMINAL,
        &std::path::Path::to_owned,
    )?;
    let Some(analysis) = model.analyses.first() else {
        return Ok(());
    };
    out.extend(
        graph::draw(model, analysis, reports, format_for(bytes))
            .unwrap_or_default()
            .bytes(),
    );
    report::summary::write(out, analysis, true, format_for(bytes))?;
    // The export may stop early because there are no weights, but the translation to ONNX runs before that and is
    // tested.
    let request = export::Request {
        is_dynamic: true,
        ends: &[],
        how_to_give_weights: "",
    };
    if let Ok(outcome) = export::run(model, &request) {
        outcome.reports.iter().for_each(assert_spans_lie_inside);
        report::export::text(out, &outcome, "net.onnx", TERMINAL)?;
    }
    if let Some(page) = report::memory::Page::of(model) {
        page.write(out, format_for(bytes), TERMINAL)?;
    }
    Ok(())
}

/// Returns the text after `--fix`.
fn fixed(bytes: &[u8], allows_unsafe: bool) -> Vec<u8> {
    let files = holding(bytes);
    let settled = lint::fix::settle(
        &files,
        &lint_held(&files),
        allows_unsafe,
        |path| path == Path::new(PATH),
        |files, _| lint_held(files),
    );
    (settled.transactions.into_iter())
        .flat_map(|transaction| transaction.changes.into_values())
        .next()
        .map_or(bytes.to_owned(), |change| change.after)
}

pub fn fixes_settle(bytes: &[u8]) {
    for allows_unsafe in [false, true] {
        let once = fixed(bytes, allows_unsafe);
        assert!(
            once == bytes || fixed(&once, allows_unsafe) == once,
            "a second --fix changes {:?}",
            String::from_utf8_lossy(&once)
        );
    }
}

/// Asserts that a second `fmt` changes nothing. Returns the formatted text, or `None` if the input
/// cannot be formatted.
pub fn formatting_settles(bytes: &[u8]) -> Option<Vec<u8>> {
    let path = Path::new(PATH);
    match crate::text::format::formatted(path, bytes) {
        Ok(once) => {
            let twice = crate::text::format::formatted(path, &once);
            assert!(
                twice.as_ref() == Ok(&once),
                "a second fmt changes {:?}",
                String::from_utf8_lossy(&once)
            );
            Some(once)
        }
        Err(reason) => {
            assert!(
                !reason.contains("which is a bug"),
                "{reason}: {:?}",
                String::from_utf8_lossy(bytes)
            );
            None
        }
    }
}

/// Returns the text's findings as sorted strings, without their positions.
pub fn findings(bytes: &[u8]) -> Vec<String> {
    let diagnostics = lint_held(&holding(bytes))
        .into_iter()
        .flat_map(|report| report.diagnostics);
    let mut findings: Vec<String> = diagnostics
        .map(|found| {
            format!(
                "{:?} {}: {}",
                found.severity, found.rule.name, found.finding.message
            )
        })
        .collect();
    findings.sort();
    findings
}

pub fn log(bytes: &[u8]) {
    let evidence = Evidence::gather(bytes).expect("memory can be read");
    let mut settings = with_budget();
    evidence.complete(&mut settings.model);
    let files = InMemory::default();
    let project = lint::project(&files, settings.clone());
    let verdict = Verdict::of(&evidence, PATH.as_ref(), None, &project, &settings.model)
        .expect("a printed text can be checked");
    if let Some(picture) = report::chart::svg::draw(&evidence.curves, &verdict.findings) {
        assert!(picture.ends_with("</svg>\n"));
    }
    let mut out = Vec::new();
    report::triage::write(
        &mut out,
        &verdict,
        &evidence.curves,
        format_for(bytes),
        TERMINAL,
    )
    .expect("memory takes any output");
    assert_inert(&out);
}

/// Reads the bytes as weights, a mean file, an image, an image list and an LMDB. Each reader may
/// return an error, but must not panic.
pub fn stored(bytes: &[u8]) {
    read_weights(bytes);
    let wire = &mut wire_of(bytes);
    let _ = artifacts::weights::mean(wire);
    for decoding in [Decoding::Unchanged, Decoding::To(3)] {
        let _ = artifacts::image::size(wire, 0..wire.length, decoding);
    }
    let mut records = lmdb::first_values(wire, 8).unwrap_or_default();
    records.extend(lmdb::values_at(wire, 0.7, 4).unwrap_or_default());
    for record in records {
        assert!(record.end <= wire.length);
        for datum in [
            Datum::read(wire, record.clone()),
            Datum::read_annotated(wire, record),
        ]
        .into_iter()
        .flatten()
        {
            let _ = (
                datum.size(wire, Decoding::Unchanged),
                datum.mask_values(wire, Decoding::Unchanged),
            );
        }
    }
    let lines = bytes.split(|byte| *byte == b'\n').count();
    let read = |splitting| ImageList::read(&mut wire_of(bytes), splitting).unwrap_or_default();
    let list = read(Splitting::Lines);
    assert!(list.count as usize <= lines && list.slip.is_none_or(|(line, _)| line <= lines));
    assert!(read(Splitting::Words).count as usize <= bytes.len());
}

/// Reads the bytes as HDF5 data and as HDF5 weights. Each reader may return an error, but must not
/// panic.
pub fn hdf5(bytes: &[u8]) {
    read_weights(bytes);
    if let Ok(file) = artifacts::hdf5::File::open(wire_of(bytes)) {
        let (_, datasets) = file.members("/").unwrap_or_default();
        for name in datasets.iter().map(String::as_str).chain(["data"]) {
            let _ = file.array(name);
        }
    }
}

/// Reads the bytes as weights, and asserts that copying a blob gives as many values as `count`
/// reports.
fn read_weights(bytes: &[u8]) {
    let layers = artifacts::weights::layers(wire_of(bytes)).unwrap_or_default();
    let Ok(mut reader) = artifacts::values::Reader::new(wire_of(bytes)) else {
        return;
    };
    for blob in layers.iter().flat_map(|layer| &layer.blobs) {
        let mut values = Vec::new();
        if let Ok(count) = reader.count(&blob.place)
            && count <= bytes.len() as u64
            && reader.copy(&blob.place, &mut values).is_ok()
        {
            assert_eq!(values.len() as u64, 4 * count);
        }
    }
}

fn wire_of(bytes: &[u8]) -> Wire {
    Wire::new((Box::new(Cursor::new(bytes.to_owned())), bytes.len() as u64))
}

/// Reads the bytes as `caffelint.toml` and as a label map. Each reader may return an error, but
/// must not panic.
pub fn settings(bytes: &[u8]) {
    let source = Source::new(PATH, bytes.to_owned());
    let _ = label_map::class_count(&source);
    let _ = Config::parse(bytes, Path::new("/nowhere"), crate::lint::rules::ids())
        .map(|config| config.settings_for(&source.path));
}

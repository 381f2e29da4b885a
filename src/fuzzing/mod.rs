//! What the fuzz targets and property tests run. Each function panics if its input breaks an invariant.
//!
//! This module promises nothing to other programs.

mod meaning;

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;

use crate::files::datum::{self, Datum};
use crate::files::wire::Wire;
use crate::files::{self, Overlay, label_map, lmdb};
use crate::lint::{self, FileReport, Model, Project};
use crate::report::{self, Terminal, graph};
use crate::settings::{Config, Settings};
use crate::source::Source;
use crate::triage::{Evidence, diagnose};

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
    let mut files = Overlay::default();
    files.set(Path::new(PATH), bytes.to_owned());
    files
}

/// Nothing if the text names a file that cannot be used.
fn load<T: Default>(files: &Overlay, visit: impl FnOnce(&Model) -> T) -> T {
    let project = Project::new(files, with_budget());
    project
        .read(Path::new(PATH))
        .and_then(|source| Model::load(&project, Arc::new(source), true, visit))
        .unwrap_or_default()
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
        let edits = finding
            .fix
            .iter()
            .flat_map(|fix| &fix.edits)
            .map(|edit| edit.span);
        for span in finding
            .related
            .iter()
            .map(|label| label.span)
            .chain(edits)
            .chain([finding.span])
        {
            assert!(
                span.start() <= span.end() && span.end() <= report.source.bytes.len(),
                "{finding:?}"
            );
        }
    }
}

/// Trying every format on every input would leave a fuzzer little time for the readers.
fn format_for<F: ValueEnum + Copy>(bytes: &[u8]) -> F {
    F::value_variants()[bytes.len() % F::value_variants().len()]
}

/// Lints a text, and writes its findings and pages.
pub fn prototxt(bytes: &[u8]) {
    let mut out = Vec::new();
    load(&holding(bytes), |model| {
        let reports = lint::run_rules(model);
        reports.iter().for_each(assert_spans_lie_inside);
        report::diagnostics(&mut out, &reports, format_for(bytes), TERMINAL)
            .expect("memory takes any output");
        let Some(analysis) = model.analyses.first() else {
            return;
        };
        out.extend(
            graph::draw(analysis, &reports, format_for(bytes))
                .unwrap_or_default()
                .bytes(),
        );
        report::summary::write(&mut out, analysis, format_for(bytes))
            .expect("memory takes any output");
        if let Some(job) = model.job().map(|job| job.with_usual_data()) {
            report::memory::write(&mut out, &job, model.budget(), format_for(bytes), TERMINAL)
                .expect("memory takes any output");
        }
    });
    assert_inert(&out);
}

/// The text after `--fix`.
fn fixed(bytes: &[u8], allows_unsafe: bool) -> Vec<u8> {
    let (files, lint) = (holding(bytes), |files: &Overlay| {
        load(files, lint::run_rules)
    });
    let changes = lint::fix::settle(
        &files,
        &lint(&files),
        allows_unsafe,
        |path| path == Path::new(PATH),
        lint,
    );
    changes
        .into_values()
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

/// Each finding without its place, sorted.
pub fn findings(bytes: &[u8]) -> Vec<String> {
    let diagnostics = load(&holding(bytes), lint::run_rules)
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
    let (evidence, mut settings) = (
        Evidence::gather(bytes).expect("memory can be read"),
        with_budget(),
    );
    evidence.complete(&mut settings.model);
    let lint = |text: String| {
        let source = Arc::new(Source::new(PATH, text.into()));
        lint::lint(&Project::new(&files::Disk, settings.clone()), source, true).unwrap_or_default()
    };
    let reports: Vec<FileReport> = evidence
        .printed
        .prototxts()
        .into_iter()
        .flat_map(lint)
        .collect();
    let (found, mut out) = (diagnose(&evidence, &settings.model, &reports), Vec::new());
    report::triage::write(&mut out, &found, format_for(bytes), TERMINAL)
        .expect("memory takes any output");
    assert_inert(&out);
}

/// Reads the bytes as weights, a mean, an image and an LMDB. Any of them may refuse.
pub fn stored(bytes: &[u8]) {
    let wire = &mut Wire::new((Box::new(Cursor::new(bytes.to_owned())), bytes.len() as u64));
    let _ = (
        files::weights::layers(wire),
        files::weights::mean(wire),
        datum::image_size(wire, 0..wire.length),
    );
    for record in lmdb::first_values(wire, 8).unwrap_or_default() {
        assert!(record.end <= wire.length);
        for datum in [
            Datum::read(wire, record.clone()),
            Datum::read_annotated(wire, record),
        ]
        .into_iter()
        .flatten()
        {
            let _ = datum.size(wire);
        }
    }
}

/// Reads the bytes as `caffelint.toml` and as a label map. Either may refuse.
pub fn settings(bytes: &[u8]) {
    let source = Source::new(PATH, bytes.to_owned());
    let _ = label_map::class_count(&source);
    let _ = Config::parse(&source, Path::new("/nowhere"))
        .map(|config| config.settings_for(&source.path));
}

//! Tests how each format shows a related location that is in another file.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{Format, Terminal};
use crate::base::finding::{Finding, Severity};
use crate::base::source::{Source, Span};
use crate::lint::{Diagnostic, FileReport};

pub fn across_two_files() -> FileReport {
    let source = Arc::new(Source::new("deploy.prototxt", "own: 1\nnear: 2\n".into()));
    let other = Arc::new(Source::new("/nets/train.prototxt", "\n\nfar: 3\n".into()));
    let finding = Finding::new(Span::new(0, 3), "they differ")
        .related(Span::new(7, 11), "close by")
        .related_in(&other, Span::new(2, 5), "over there")
        .help("Make them agree.");
    let diagnostic = Diagnostic {
        rule: crate::lint::rules::all().next().unwrap(),
        severity: Severity::Warning,
        finding,
    };
    FileReport {
        identity: source.path.clone(),
        source,
        diagnostics: vec![diagnostic],
        is_model: true,
        is_whole: true,
        not_checked: Vec::new(),
        targets: Vec::new(),
    }
}

fn written(format: Format) -> String {
    let terminal = Terminal {
        has_colour: false,
        width: 100,
    };
    let mut out = Vec::new();
    super::diagnostics(
        &mut out,
        &[across_two_files()],
        format,
        terminal,
        &Path::to_owned,
    )
    .unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn pretty_draws_a_second_excerpt_before_the_help() {
    let text = written(Format::Pretty);
    let parts = [
        "deploy.prototxt:1:1",
        "close by",
        "/nets/train.prototxt:3:1",
        "far: 3",
        "over there",
        "Make them agree.",
    ];
    let places = parts.map(|part| text.find(part).expect(&text));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn json_names_only_the_other_file() {
    let json: Value = serde_json::from_str(&written(Format::Json)).unwrap();
    let related = &json["diagnostics"][0]["related"];
    assert_eq!(related[0]["line"], 2);
    assert_eq!(related[0].get("file"), None);
    assert_eq!(related[1]["file"], "/nets/train.prototxt");
    assert_eq!(related[1]["line"], 3);
}

#[test]
fn sarif_locates_each_place_in_its_file() {
    let json: Value = serde_json::from_str(&written(Format::Sarif)).unwrap();
    let related = &json["runs"][0]["results"][0]["relatedLocations"];
    let near = &related[0]["physicalLocation"];
    let far = &related[1]["physicalLocation"];
    assert_eq!(near["artifactLocation"]["uri"], "deploy.prototxt");
    assert_eq!(
        far["artifactLocation"]["uri"],
        "file:///nets/train.prototxt"
    );
    assert_eq!(far["region"]["startLine"], 3);
}

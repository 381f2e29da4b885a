//! The findings for the interactive graph, most severe first. Each finding identifies its layer for every phase and
//! stage that it applies to.

use std::cmp::Reverse;
use std::rc::Rc;

use serde_json::{Value, json};

use super::layers::{numbers, range_in_settings};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::caffe::model::Layer;
use crate::lint::{FileReport, located};
use crate::report::graph::marks;
use crate::report::spelled_out;

const MOST_FINDINGS: usize = 2000;

pub fn entries(states: &[Rc<Analysis>], reports: &[FileReport]) -> Value {
    let marked = Vec::from_iter(
        states
            .iter()
            .map(|net| (net, numbers(net), marks(net, reports))),
    );
    let mut findings = Vec::from_iter(located(reports).enumerate());
    findings.sort_by_key(|(_, (_, diagnostic))| Reverse(diagnostic.severity));
    findings.truncate(MOST_FINDINGS);
    let entries = findings.into_iter().map(|(index, (source, diagnostic))| {
        let finding = &diagnostic.finding;
        let plain_help = || spelled_out(&finding.help.without_flags().paragraph()).into_owned();
        let line = source.position(finding.span.start()).line;
        let layers = marked
            .iter()
            .map(|(_, numbers, marks)| numbers.get(&marks[index].layer?));
        let layer = marked
            .iter()
            .find_map(|(net, _, marks)| net.graph.node(marks[index].layer?).layer);
        json!({
            "severity": diagnostic.severity,
            "rule": diagnostic.rule.name,
            "message": spelled_out(&finding.message),
            "help": spelled_out(&finding.help.paragraph()),
            "plainHelp": finding.help.flag_note.is_some().then(plain_help),
            "place": spelled_out(&format!("{}:{line}", source.path.display())),
            "layers": Vec::from_iter(layers),
            "fields": layer.map(|layer| fields(layer, finding)).unwrap_or_default(),
        })
    });
    entries.collect()
}

/// Returns the ranges of the layer's text that the finding points at.
fn fields(layer: &Layer, finding: &Finding) -> Vec<[usize; 2]> {
    let related = finding.related.iter().filter(|label| label.file.is_none());
    let spans = [finding.span].into_iter();
    spans
        .chain(related.map(|label| label.span))
        .filter_map(|span| range_in_settings(layer, span))
        .collect()
}

//! The report of `diff`, which lists the differences between two nets.

use std::collections::BTreeSet;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::json;

use super::summary::{macs, own_weights, total};
use super::{PageFormat, inert, table, write_json};
use crate::analysis::compare::{
    Difference, Origin, Pair, Scope, SettingChange, describe_origins, describe_overwrites,
    layer_at, preprocessing_changes,
};
use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::base::wording::{counted, grouped, listed, quoted};
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Operation;
use crate::caffe::model::State;

/// The most shape changes to list. One change usually affects all later layers.
const MOST_SHAPES: usize = 10;
/// Shown instead of a layer's name for a change to the whole net.
const WHOLE_NET: &str = "(net)";

/// A layer's name, and a description of what changed in it.
type Row = [String; 2];

/// The rows of one section of the report, in the order found. Each row has the indices of the net states (phase and
/// stages) in which the difference exists.
#[derive(Default)]
struct Section {
    rows: Vec<(Row, BTreeSet<usize>)>,
    places: FxHashMap<Row, usize>,
}

impl Section {
    fn add(&mut self, row: Row, state: usize) {
        let place = *self.places.entry(row.clone()).or_insert(self.rows.len());
        if place == self.rows.len() {
            self.rows.push((row, BTreeSet::new()));
        }
        self.rows[place].1.insert(state);
    }
}

#[derive(Default)]
pub struct Page {
    states: Vec<State>,
    differences: Section,
    training: Section,
    shapes: Section,
    /// The layers that were not compared. `None` unless one side is a weights file.
    left_out: Option<BTreeSet<String>>,
    weights: [Option<i64>; 2],
    macs: [Option<i64>; 2],
}

impl Page {
    /// Creates an empty report with the weight and multiply-add totals of these two nets.
    pub fn new(nets: [&Analysis; 2]) -> Self {
        let totals = |of: fn(&Analysis, NodeId) -> Dim| {
            nets.map(|net| total(net, of))
                .map(|(sum, is_whole)| is_whole.then_some(sum))
        };
        Self {
            weights: totals(own_weights),
            macs: totals(macs),
            ..Self::default()
        }
    }

    /// Compares two nets for one combination of phase and stages, and adds their differences to the report.
    pub fn compare(&mut self, pair: Pair) {
        let known = self
            .states
            .iter()
            .position(|state| *state == pair.other.state);
        let state = known.unwrap_or(self.states.len());
        if known.is_none() {
            self.states.push(pair.other.state.clone());
        }
        let comparison = pair.compare();
        if pair.scope == Scope::Drift {
            for (other, change) in preprocessing_changes(pair) {
                self.differences
                    .add([name(pair.other, other), changed(&change)], state);
            }
            let (theirs, own): (BTreeSet<_>, BTreeSet<_>) =
                comparison.twins.iter().copied().unzip();
            self.left_out = Some(
                names_outside(pair.trained, &theirs)
                    .chain(names_outside(pair.other, &own))
                    .collect(),
            );
        }
        for difference in &comparison.differences {
            let section = if difference.only_affects_training() {
                &mut self.training
            } else {
                &mut self.differences
            };
            section.add(row(pair, difference), state);
        }
        for &(trained, other) in &comparison.twins {
            let before = pair.trained.top_shape(trained, 0).tail(1);
            let after = pair.other.top_shape(other, 0).tail(1);
            if before.differs(&after) {
                let shapes = format!(
                    "{} → {}",
                    pair.trained.top_shape(trained, 0),
                    pair.other.top_shape(other, 0)
                );
                self.shapes.add([name(pair.other, other), shapes], state);
            }
        }
    }

    /// Adds a difference if the two solvers run different numbers of nets.
    pub fn count_nets(&mut self, [before, after]: [usize; 2]) {
        if before != after {
            for state in 0..self.states.len() {
                let change = format!("nets that the solver runs: {before} → {after}");
                self.differences.add([WHOLE_NET.to_owned(), change], state);
            }
        }
    }

    pub fn has_differences(&self) -> bool {
        !self.differences.rows.is_empty()
    }

    pub fn write(&self, out: &mut dyn Write, format: PageFormat) -> io::Result<()> {
        if format == PageFormat::Json {
            return self.write_json(out);
        }
        let states = listed(&self.states, "and");
        if self.has_differences() {
            writeln!(
                out,
                "{}:",
                counted(self.differences.rows.len(), "difference")
            )?;
            self.write_section(out, &self.differences, usize::MAX)?;
        } else if self.left_out.is_some() {
            writeln!(out, "No difference in the layers that were compared.")?;
        } else {
            writeln!(
                out,
                "The nets compute the same results from the same weights, in {}.",
                inert(&states)
            )?;
        }
        if let Some(left_out) = self.left_out.as_ref().filter(|names| !names.is_empty()) {
            let names: Vec<String> = left_out.iter().map(|name| quoted(name)).collect();
            writeln!(out, "\nNot compared: {}", inert(&names.join(", ")))?;
        }
        if !self.training.rows.is_empty() {
            writeln!(
                out,
                "\n{} with an effect only on training:",
                counted(self.training.rows.len(), "change")
            )?;
            self.write_section(out, &self.training, usize::MAX)?;
        }
        if !self.shapes.rows.is_empty() {
            let layers: BTreeSet<&String> = self
                .shapes
                .rows
                .iter()
                .map(|([layer, _], _)| layer)
                .collect();
            writeln!(
                out,
                "\nThe output shape differs in {}:",
                counted(layers.len(), "layer")
            )?;
            self.write_section(out, &self.shapes, MOST_SHAPES)?;
        }
        writeln!(
            out,
            "\nWeights: {}\nMultiply-adds per batch: {}",
            from_to(self.weights),
            from_to(self.macs)
        )
    }

    fn write_section(&self, out: &mut dyn Write, section: &Section, most: usize) -> io::Result<()> {
        let rows = section.rows.iter().take(most);
        let rows: Vec<Row> = rows
            .map(|([layer, change], states)| {
                [layer.clone(), format!("{change}{}", self.only_in(states))]
            })
            .collect();
        table::write(out, "  ", &rows, 2)
    }

    /// Returns a suffix such as " (in the TEST phase)", or an empty string if the difference exists in every phase and stage.
    fn only_in(&self, states: &BTreeSet<usize>) -> String {
        if states.len() == self.states.len() {
            return String::new();
        }
        let states = states
            .iter()
            .map(|&index| format!("in {}", self.states[index].describe()));
        format!(" ({})", listed(states, "and"))
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let states: Vec<String> = self.states.iter().map(State::to_string).collect();
        let rows = |section: &Section| -> Vec<_> {
            let row = |([layer, change], indices): &(Row, BTreeSet<usize>)| {
                let states: Vec<_> = indices.iter().map(|&index| &states[index]).collect();
                json!({ "layer": layer, "change": change, "states": states })
            };
            section.rows.iter().map(row).collect()
        };
        let page = json!({
            "differences": rows(&self.differences),
            "training": rows(&self.training),
            "shapes": rows(&self.shapes),
            "states": states,
            "not_compared": self.left_out.clone().unwrap_or_default(),
            "total_params": self.weights,
            "total_macs": self.macs,
        });
        write_json(out, &page)
    }
}

fn name(net: &Analysis, id: NodeId) -> String {
    layer_at(net, id).name.value.to_string()
}

/// Returns the names of the layers that were not compared. Split layers are skipped, because Caffe
/// inserts them into the net that a weights file stores.
fn names_outside(net: &Analysis, compared: &BTreeSet<NodeId>) -> impl Iterator<Item = String> {
    let others = net
        .layers()
        .filter(|(id, _)| !compared.contains(id) && !net.computes(*id, Operation::Split));
    others.map(|(id, _)| name(net, id))
}

fn changed(change: &SettingChange) -> String {
    let [before, after] = change.shown();
    format!("{}: {before} → {after}", change.name)
}

fn row(pair: Pair, difference: &Difference) -> Row {
    let Pair {
        trained: before,
        other: after,
        ..
    } = pair;
    let kind = |net: &Analysis, id| inert(&layer_at(net, id).kind.value).into_owned();
    let (other, change) = match *difference {
        Difference::Dropped { trained, .. } => {
            return [
                name(before, trained),
                format!("removed ({})", kind(before, trained)),
            ];
        }
        Difference::Input { trained, other } => return input_row(pair, trained, other),
        Difference::Net(ref change) => return [WHOLE_NET.to_owned(), changed(change)],
        Difference::Setting {
            other, ref change, ..
        }
        | Difference::Weights {
            other, ref change, ..
        } => (other, changed(change)),
        Difference::Retyped { trained, other } => (
            other,
            format!("type: {} → {}", kind(before, trained), kind(after, other)),
        ),
        Difference::Unnamed {
            trained: Some(trained),
            other,
        } => {
            let old = quoted(&name(before, trained));
            let loss = if after.plans[other].weights.is_empty() {
                "any weights that it had"
            } else {
                "those weights"
            };
            (
                other,
                format!("renamed from {old}, so it does not load {loss}"),
            )
        }
        Difference::Unnamed { other, .. } | Difference::Added { other } => {
            (other, format!("added ({})", kind(after, other)))
        }
        Difference::Rewired {
            other, ref reads, ..
        } => (
            other,
            format!(
                "reads {} → {}",
                describe_origins(before, &reads[0]),
                describe_origins(after, &reads[1])
            ),
        ),
        Difference::Overwritten {
            other,
            ref overwrites,
            ..
        } => (
            other,
            format!(
                "{} → {}",
                describe_overwrites(before, &overwrites[0]),
                describe_overwrites(after, &overwrites[1])
            ),
        ),
        Difference::Tied { other, owner, .. } => (
            other,
            format!("now shares weights with {}", quoted(&name(after, owner))),
        ),
        Difference::Untied { other, owner } => (
            other,
            format!(
                "no longer shares weights with {}",
                quoted(&name(before, owner))
            ),
        ),
    };
    [name(after, other), change]
}

/// Returns the row for a changed input. The row uses the blob's name, because callers refer to
/// inputs by that name.
fn input_row(pair: Pair, trained: Option<Origin>, other: Option<Origin>) -> Row {
    let describe = |net: &Analysis, input: Option<Origin>| {
        input.map(|input| {
            (
                input.blob_name(net).to_owned(),
                net.top_shape(input.node, input.slot),
            )
        })
    };
    match (describe(pair.trained, trained), describe(pair.other, other)) {
        (Some((_, before)), Some((name, after))) => {
            [name, format!("input shape: {before} → {after}")]
        }
        (Some((name, shape)), None) => [name, format!("removed (input of {shape})")],
        (None, added) => {
            let (name, shape) = added.unwrap_or_default();
            [name, format!("added (input of {shape})")]
        }
    }
}

fn from_to(counts: [Option<i64>; 2]) -> String {
    let [before, after] = counts.map(|count| count.map_or("unknown".to_owned(), grouped));
    if before == after {
        before
    } else {
        format!("{before} → {after}")
    }
}

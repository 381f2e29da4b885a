//! Collects the solver and nets that Caffe prints in its log, and the blob shapes that it logs while it builds each
//! net.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::records::{Glog, Record};
use crate::base::source::Source;
use crate::base::wording::clipped;

const MOST_TEXT: usize = 8 << 20;
const MOST_NETS: usize = 4;
const MOST_BLOBS: usize = 50_000;
const MOST_TOPS: usize = 1000;
const MOST_SOURCES: usize = 64;
const LONGEST_NAME: usize = 200;
/// A prototxt from the log is padded with at most this many blank lines, so that its line numbers
/// match the log's.
const MOST_PADDING: usize = 1 << 20;

struct Text {
    line: usize,
    body: String,
}

pub struct Reshaped {
    pub layer: String,
    pub from: String,
    pub to: String,
}

#[derive(Default)]
pub struct Printed {
    solver: Option<Text>,
    nets: Vec<Text>,
    is_printing: bool,
    /// True if the log has more nets, or a longer net, than the limits allow.
    pub is_cut_short: bool,
    /// True if a prototxt ends at a line that Caffe did not print, such as "..." in a shortened
    /// log.
    pub may_be_partial: bool,
    /// The layer that was created last.
    layer: Option<String>,
    /// The thread that is setting up that layer, or `None` once the set-up is done.
    setting_up: Option<u64>,
    has_bottoms: bool,
    /// The tops of the most recent layer whose shapes have not been logged yet. The flag is true for an in-place top.
    tops: std::collections::VecDeque<(String, bool)>,
    shapes: FxHashMap<String, String>,
    /// The top shapes of layers without bottoms, in the format of `--shape`.
    pub source_shapes: Vec<String>,
    /// The first in-place layer that changed a shape.
    pub reshaped: Option<Reshaped>,
}

impl Printed {
    /// Reads one record. Returns true if it is a line of a printed solver or net.
    pub fn read(&mut self, record: &Record) -> bool {
        let Some(Glog {
            message, thread, ..
        }) = record.glog
        else {
            self.continue_text(record.whole);
            return self.is_printing;
        };
        self.is_printing = false;
        let text = |body: &str| Text {
            line: record.line,
            body: body.to_owned(),
        };
        if let Some(body) = message.strip_prefix("Initializing solver from parameters:") {
            *self = Self {
                solver: Some(text(body)),
                is_printing: true,
                ..Self::default()
            };
        } else if let Some(body) = message.strip_prefix("Initializing net from parameters:") {
            self.is_cut_short |= self.nets.len() == MOST_NETS;
            self.nets.truncate(MOST_NETS - 1);
            self.nets.push(text(body));
            self.is_printing = true;
            self.shapes.clear();
        } else {
            self.follow_set_up(message, thread);
        }
        false
    }

    fn continue_text(&mut self, line: &str) {
        let first_word = line.trim_start().split([' ', ':']).next().unwrap_or("");
        let was_printing = self.is_printing;
        self.is_printing &= first_word
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'}'));
        self.may_be_partial |= was_printing && !self.is_printing;
        if self.is_printing
            && let Some(text) = self.nets.last_mut().or(self.solver.as_mut())
        {
            if text.body.len() < MOST_TEXT {
                text.body.extend(["\n", line]);
            } else {
                self.is_cut_short = true;
            }
        }
    }

    /// Returns the layer that `thread` is setting up. The thread matters, because a data layer's
    /// thread may fail while another layer is set up. Pass 0 if the thread is unknown.
    pub fn layer_in_set_up(&self, thread: u64) -> Option<String> {
        let own = self.setting_up?;
        if thread == own || thread == 0 {
            self.layer.clone()
        } else {
            None
        }
    }

    pub fn has_solver(&self) -> bool {
        self.solver.is_some()
    }

    pub fn max_iter(&self) -> Option<u64> {
        super::number_after(&self.solver.as_ref()?.body, "\nmax_iter:")
    }

    pub fn has_net(&self) -> bool {
        !self.nets.is_empty()
    }

    pub fn net_count(&self) -> usize {
        self.nets.len()
    }

    fn follow_set_up(&mut self, message: &str, thread: u64) {
        let name = |text: &str| clipped(text, LONGEST_NAME);
        if let Some(layer) = message
            .strip_prefix("Creating Layer ")
            .or(message.strip_prefix("Creating layer "))
        {
            self.setting_up = Some(thread);
            self.layer = Some(name(layer));
            self.has_bottoms = false;
            self.tops.clear();
        } else if [
            "Network initialization done",
            "Iteration ",
            "Solving ",
            "Memory required for data",
        ]
        .iter()
        .any(|end| message.starts_with(end))
        {
            self.setting_up = None;
        } else if let Some(shape) = message.strip_prefix("Top shape: ") {
            self.setting_up = None;
            self.set_shape(&name(shape.split('(').next().unwrap_or("").trim()));
        } else if let Some((_, top)) = message.split_once(" -> ")
            && self.tops.len() < MOST_TOPS
        {
            let in_place = top.strip_suffix(" (in-place)");
            self.tops
                .push_back((name(in_place.unwrap_or(top)), in_place.is_some()));
        } else {
            self.has_bottoms |= message.contains(" <- ");
        }
    }

    fn set_shape(&mut self, shape: &str) {
        let Some((top, is_in_place)) = self.tops.pop_front() else {
            return;
        };
        if self.shapes.len() >= MOST_BLOBS {
            return;
        }
        if !self.has_bottoms
            && self.source_shapes.len() < MOST_SOURCES
            && let Some((_, rest)) = shape.split_once(' ')
        {
            self.source_shapes
                .push(format!("{top}=Nx{}", rest.replace(' ', "x")));
        }
        let to = shape.replace(' ', "×");
        let Some(from) = self.shapes.insert(top, to.clone()) else {
            return;
        };
        if is_in_place
            && from != to
            && self.reshaped.is_none()
            && let Some(layer) = self.layer.clone()
        {
            self.reshaped = Some(Reshaped { layer, from, to });
        }
    }

    /// Returns the printed prototxts as source files, named after the log.
    pub fn sources(&self, log: &Path) -> Vec<Arc<Source>> {
        let source = |text: String| Arc::new(Source::new(log, text.into()));
        self.prototxts().into_iter().map(source).collect()
    }

    /// Returns the solver with its nets inlined, or each net if there is no solver. Line numbers
    /// match those of the log.
    fn prototxts(&self) -> Vec<String> {
        let Some(solver) = &self.solver else {
            return self
                .nets
                .iter()
                .map(|net| placed(String::new(), net.line, &net.body))
                .collect();
        };
        let names_a_net = |line: &str| {
            ["net:", "train_net:", "test_net:"]
                .iter()
                .any(|field| line.starts_with(field))
        };
        let lines = solver.body.split('\n').map(|line| {
            if !self.nets.is_empty() && names_a_net(line) {
                ""
            } else {
                line
            }
        });
        let mut whole = placed(
            String::new(),
            solver.line,
            &lines.collect::<Vec<_>>().join("\n"),
        );
        for (index, net) in self.nets.iter().enumerate() {
            // Skip copies of the training net, which each rank of an MPI run prints again.
            if index == 0 || net.body != self.nets[0].body {
                let field = if index == 0 {
                    "train_net_param"
                } else {
                    "test_net_param"
                };
                whole = placed(whole, net.line, &format!(" {field} {{{} }}", net.body));
            }
        }
        vec![whole]
    }
}

fn placed(before: String, line: usize, text: &str) -> String {
    let padding = line
        .min(MOST_PADDING)
        .saturating_sub(before.matches('\n').count() + 1);
    before + &"\n".repeat(padding) + text
}

//! Offers snippets: whole layers that are connected to the net at the cursor, and a solver for an
//! empty file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::protocol::{CompletionItem, CompletionItemKind, InsertTextFormat};
use super::query::Query;
use super::snippet_table::{self, Snippet, Style};
use super::wiring::Wiring;
use crate::base::files::{folder_of, relative};
use crate::base::source::{Source, Span, decode};
use crate::caffe::model::{Block, Choice, Document, Kind, Layer, Net, Phase, State};
use crate::project::Model;

/// The most files to read in a folder when looking for a net for a new solver.
const MOST_NEIGHBOURS: usize = 50;

/// Returns the snippet completions. `typed` is the word at the cursor, at the top level of `net`.
pub fn items(query: &Query, model: &Model, net: Block, typed: Span) -> Vec<CompletionItem> {
    let source = &query.source;
    let line = source.editor_lines().around(typed.start());
    let is_last = matches!(
        source.bytes[typed.end()..line.end()].trim_ascii(),
        [] | [b'#', ..]
    );
    // Caffe refuses a net that mixes `layer` with V1's `layers`.
    let Some(margin) =
        margin_before(source, typed.start()).filter(|_| is_last && !net.has("layers"))
    else {
        return Vec::new();
    };
    let has_tab_stops = query.workspace.client.takes_snippets;
    let style = Style {
        indent: indent_of(model.document()).unwrap_or("  ".to_owned()),
        // In a snippet, the editor itself converts the line endings and repeats the first line's
        // indentation.
        line_break: if has_tab_stops {
            "\n".to_owned()
        } else {
            format!("{}{margin}", source.newline())
        },
        has_tab_stops,
    };
    // Some editors filter case-sensitively, so a typed `conv` needs a lower-case filter text.
    let is_lowercase = source.bytes[typed.range()]
        .first()
        .is_some_and(u8::is_ascii_lowercase);
    let item = |label: &str, snippet: &Snippet, values: &[(&str, &str)]| CompletionItem {
        filter_text: if is_lowercase {
            label.to_lowercase()
        } else {
            label.to_owned()
        },
        insert_text_format: has_tab_stops.then_some(InsertTextFormat::Snippet),
        ..query.completion(
            label,
            CompletionItemKind::Snippet,
            typed,
            &snippet.text(&style, values),
            snippet.summary,
        )
    };

    let document = model.document();
    let wiring = Wiring::at(model, typed.start());
    let taken = names_taken(model, net);
    let new_label = free_name("label", &taken);
    let is_known = |name| document.fork.dialect.layer_types.contains(&name);
    let mut items = Vec::new();
    for snippet in snippet_table::all() {
        match snippet.stem {
            Some(stem) if snippet.layer_types().all(is_known) => {
                let name = free_name(stem, &taken);
                let values = [
                    ("name", &*name),
                    ("new_label", &new_label),
                    ("bottom", wiring.bottom()),
                    ("scores", wiring.scores()),
                    ("addend", wiring.addend()),
                    ("branch", wiring.branch()),
                    ("label", wiring.label),
                ];
                items.push(item(snippet.label, &snippet, &values));
            }
            None if document.tree.fields.is_empty() => {
                for net in nets_to_train(model) {
                    let prefix = Path::new(&net.path)
                        .file_stem()
                        .unwrap_or_default()
                        .to_string_lossy();
                    let mut values = vec![("net", &*net.path), ("prefix", &prefix)];
                    if net.is_tested {
                        values.extend([("test_iter", "100"), ("test_interval", "1000")]);
                    }
                    items.push(item(
                        &format!("{} for {}", snippet.label, net.path),
                        &snippet,
                        &values,
                    ));
                }
            }
            _ => {}
        }
    }
    // Sort the snippets in the order of `snippets.txt`, and before the field completions.
    for (rank, item) in items.iter_mut().enumerate() {
        item.sort_text = Some(format!("{rank:03}"));
    }
    items
}

/// Returns the indentation before offset `at`, or `None` if other text precedes it on the line.
fn margin_before(source: &Source, at: usize) -> Option<String> {
    let margin = &source.bytes[source.editor_lines().around(at).start()..at];
    margin
        .trim_ascii()
        .is_empty()
        .then(|| decode(margin).into_owned())
}

/// Returns one level of the file's indentation, taken from its first indented block.
fn indent_of(document: &Document) -> Option<String> {
    let tree = &document.tree;
    let margin = |id| margin_before(&document.source, tree.field(id).name.start());
    tree.children(None).find_map(|outer| {
        let inner = margin(tree.children(Some(outer)).next()?)?;
        let indent = inner.strip_prefix(&margin(outer)?)?;
        (!indent.is_empty()).then(|| indent.to_owned())
    })
}

/// Returns all layer and blob names in the net, including those below the cursor.
fn names_taken<'a>(model: &Model<'a>, net: Block) -> Vec<&'a str> {
    let own = model
        .nets_in(model.document())
        .filter(|own| own.block.span() == net.span());
    let layers = own.flat_map(|net| &net.layers);
    let names = layers.flat_map(|layer| layer.tops.iter().chain([&layer.name]));
    names.map(|name| &*name.value).collect()
}

/// Returns an unused name: `conv2` if `conv1` is taken, or `loss2` if `loss` is. A name also counts as taken if it is
/// the prefix of another name, so `conv2_bn` rules out `conv2`.
fn free_name(first: &str, taken: &[&str]) -> String {
    let stem = first.trim_end_matches('1');
    let heads = FxHashSet::from_iter(taken.iter().filter_map(|name| name.split('_').next()));
    let mut name = first.to_owned();
    let mut number = 1;
    while heads.contains(&*name) {
        number += 1;
        name = format!("{stem}{number}");
    }
    name
}

struct TrainingNet {
    /// The path as it must be written in the solver.
    path: String,
    /// True if the net has a data layer that is only in the TEST phase.
    is_tested: bool,
}

/// Returns the nets with a loss in the same folder. If there are none, it suggests
/// `train_val.prototxt`.
fn nets_to_train(model: &Model) -> Vec<TrainingNet> {
    let project = model.project;
    let folder = folder_of(model.file().identity());
    let start = match &model.settings.model.root {
        Some(root) if model.locator.is_rooted => project.files.identity(root),
        _ => folder.clone(),
    };
    let read = |path: PathBuf| {
        let document = Document::new(Arc::new(project.read(&path).ok()?), Choice::default());
        let document = document
            .within_limits()
            .ok()
            .filter(|document| document.kind == Kind::Net)?;
        let layers = Net::from_file(document.root()).layers;
        let [training, test] = [Phase::Train, Phase::Test].map(State::new);
        layers.iter().any(Layer::is_loss).then(|| TrainingNet {
            path: relative(&start, &path),
            is_tested: layers.iter().any(|layer| {
                layer.bottoms.is_empty() && layer.is_in(&test) && !layer.is_in(&training)
            }),
        })
    };
    let paths = project.prototxts_in(&project.identity(&folder));
    let beside = paths
        .iter()
        .filter_map(|path| Some(folder.join(path.file_name()?)));
    let mut nets = Vec::from_iter(beside.take(MOST_NEIGHBOURS).filter_map(read));
    if nets.is_empty() {
        nets.push(TrainingNet {
            path: relative(&start, &folder.join("train_val.prototxt")),
            is_tested: true,
        });
    }
    nets
}

//! SSD's PriorBox and DetectionOutput.

use super::{Size, Step, Value};
use crate::analysis::onnx::size::{ONE, REST};
use crate::base::finding::Finding;
use crate::caffe::layers::formula::{BoxCoding, Detections, Priors};

const CORNERS: Size = Size::Fixed(4);
/// The columns of a detection: image index, class, score and four coordinates.
const COLUMNS: Size = Size::Fixed(7);
/// The score that marks a discarded box.
const DROPPED: f32 = f32::MIN;
/// The most classes to support, because the list of labels is held in memory.
const MOST_CLASSES: i64 = 1 << 20;

/// The best-scoring boxes for each class of each image. The axes are image, class and candidate. `boxes` has a fourth
/// axis for the coordinates.
struct Candidates<'g> {
    sizes: [Size<'g>; 3],
    scores: Value<'g>,
    boxes: Value<'g>,
    labels: Value<'g>,
}

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn priors(&self, priors: &Priors) -> Value<'g> {
        if priors.drops_fractions {
            self.note("PriorBox rounds min_size and max_size down to whole numbers, as SSD's Caffe does. OpenCV 4 \
                does not round them, so its boxes differ a little.".to_owned());
        }
        let graph = self.graph;
        // Sizes are written as (width, height, width, height), to match a box's four coordinates.
        let twice = |pair: [f32; 2]| graph.floats(&[4], pair.repeat(2));
        let size_of =
            |slot: usize| graph.float_list(&[3, 2, 3, 2].map(|axis| self.bottoms[slot].size(axis)));
        let image = priors.image.map_or_else(|| size_of(1), twice);
        let step = priors.step.map_or_else(|| image / size_of(0), twice);
        let rows = (graph.count_up(self.input().size(2), 4) + priors.offset) * twice([0.0, 1.0]);
        let columns = (graph.count_up(self.input().size(3), 3) + priors.offset) * twice([1.0, 0.0]);
        let reaches = priors
            .sizes
            .iter()
            .flat_map(|&[width, height]| [-width, -height, width, height].map(|side| side / 2.0));
        let reaches = graph.floats(&[priors.sizes.len() as i64, 4], Vec::from_iter(reaches));
        let mut boxes = ((rows + columns) * step + reaches) / image;
        if priors.clips {
            boxes = boxes.clip(0.0, 1.0);
        }
        let variances = boxes * 0.0 + graph.floats(&[4], priors.variances);
        graph.concat(
            1,
            [boxes, variances].map(|half| half.reshape(&[ONE, ONE, REST])),
        )
    }

    /// Translates DetectionOutput. Caffe gives one row for each box, but here the row count is fixed and unused rows
    /// are zero.
    pub(super) fn detections(&mut self, settings: &Detections) -> Result<Value<'g>, Box<Finding>> {
        let labels = Vec::from_iter(
            (0..settings.classes.min(MOST_CLASSES)).filter(|&label| label != settings.background),
        );
        if labels.is_empty() || [settings.top_k, settings.keep_top_k].contains(&Some(0)) {
            return Err(self.refusal(
                "can never keep a box",
                "Give it a class other than the background, and a top_k and keep_top_k above 0.",
            ));
        }
        if settings.classes > MOST_CLASSES {
            return Err(self.refusal(
                "has too many classes",
                &format!("Use at most {MOST_CLASSES} classes."),
            ));
        }
        let graph = self.graph;
        let candidates = self.candidates(settings, labels);
        let [images, classes, each] = candidates.sizes;
        let kept = suppress(&candidates, settings);

        let of_image = classes * each;
        let most = settings
            .keep_top_k
            .map_or(of_image, |most| of_image.min(most));
        let [scores, places] = kept.reshape(&[images, of_image]).largest(1, most);
        let places = places + graph.count_up(images, 2).as_ints() * graph.list(&[of_image]);
        let [scores, places] = [scores, places].map(|list| list.reshape(&[REST]));
        // Sorting by index gives Caffe's order: by image, then by class, then by decreasing score.
        let key = scores
            .is_above(DROPPED)
            .choose(places.as_floats() * -1.0, graph.scalar(DROPPED));
        let [key, order] = key.largest(0, images * most);

        let zeros = graph.filled(&candidates.sizes, 0.0);
        let columns = [
            zeros + graph.count_up(images, 3),
            zeros + candidates.labels,
            candidates.scores,
        ];
        let columns = columns.map(|column| column.reshape(&[REST, ONE]));
        let table = graph.concat(
            1,
            columns
                .into_iter()
                .chain([candidates.boxes.reshape(&[REST, CORNERS])]),
        );
        let rows = table.gather(0, places.gather(0, order));
        let rows = key
            .reshape(&[REST, ONE])
            .is_above(DROPPED)
            .choose(rows, graph.scalar(0.0));

        self.tops[0] = self.tops[0].with(2, (images * most).fixed());
        self.note(format!(
            "Each row of {} is one box: the image index, class, score, left, top, right and bottom. Coordinates run \
             from 0 to 1, and unused rows are zero.",
            crate::base::wording::quoted(&self.layer.tops[0].value)
        ));
        Ok(rows.reshape(&[ONE, ONE, REST, COLUMNS]))
    }

    fn candidates(&self, settings: &Detections, labels: Vec<i64>) -> Candidates<'g> {
        let graph = self.graph;
        let images = self.input().size(0);
        let priors = self.bottoms[2].size(2) / 4;
        let each = settings.top_k.map_or(priors, |most| priors.min(most));
        let classes = labels.len() as i64;
        let scores = self.bottoms[1].reshape(&[images, priors, settings.classes.into()]);
        let scores = scores
            .transpose([0, 2, 1])
            .gather(1, graph.ints(labels.iter().copied()));
        let [scores, best] = scores.largest(2, each);
        let labels = graph.computed(&[classes, 1], move |at| labels[at as usize] as f32);

        let per_prior = if settings.shares_boxes {
            1
        } else {
            settings.classes
        };
        let offsets = self
            .input()
            .reshape(&[images, priors, per_prior.into(), CORNERS]);
        let halves = self.bottoms[2].value.part(0, 0, 1);
        let [corners, variances] = [0, 1].map(|half| {
            halves
                .part(1, half, 1)
                .reshape(&[ONE, priors, ONE, CORNERS])
        });
        let boxes = decode(settings, offsets, corners, variances);
        let mut places = best + graph.count_up(images, 3).as_ints() * graph.list(&[priors]);
        if !settings.shares_boxes {
            places = places * graph.ints([per_prior]) + labels.as_ints();
        }
        Candidates {
            sizes: [images, classes.into(), each],
            scores,
            boxes: boxes.reshape(&[REST, CORNERS]).gather(0, places),
            labels,
        }
    }
}

/// Splits boxes into their top-left and bottom-right corners. `axis` holds the four coordinates.
fn corners_of(boxes: Value, axis: usize) -> [Value; 2] {
    [0, 2].map(|start| boxes.part(axis, start, 2))
}

fn decode<'g>(
    settings: &Detections,
    offsets: Value<'g>,
    priors: Value<'g>,
    variances: Value<'g>,
) -> Value<'g> {
    const LAST: usize = 3;
    let graph = offsets.graph;
    let offsets = if settings.applies_variances {
        offsets * variances
    } else {
        offsets
    };
    let [low, high] = corners_of(priors, LAST);
    let size = high - low;
    let boxes = match settings.coding {
        BoxCoding::Corner => offsets + priors,
        BoxCoding::CornerSize => offsets * graph.concat(LAST, [size, size]) + priors,
        BoxCoding::CenterSize => {
            let [shift, growth] = corners_of(offsets, LAST);
            let centre = shift * size + (low + high) * 0.5;
            let reach = growth.apply("Exp") * size * 0.5;
            graph.concat(LAST, [centre - reach, centre + reach])
        }
    };
    if settings.clips {
        boxes.clip(0.0, 1.0)
    } else {
        boxes
    }
}

/// Applies non-maximum suppression. Returns a flat list of the candidates' scores, with `DROPPED` for each suppressed
/// box.
fn suppress<'g>(candidates: &Candidates<'g>, settings: &Detections) -> Value<'g> {
    let graph = candidates.scores.graph;
    let [images, classes, each] = candidates.sizes;
    let lists = images * classes;
    let boxes = candidates.boxes.reshape(&[lists, each, CORNERS]);
    // In Caffe, an empty or inverted box overlaps nothing. So move each such box to its own position far from the
    // image.
    let [low, high] = corners_of(boxes, 2);
    let has_area = (high - low)
        .node("ReduceMin")
        .ints("axes", [2])
        .output()
        .is_above(0.0);
    let apart =
        graph.count_up(each, 2) * 2.0 + graph.floats(&[4], [1e6, 1e6, 1e6 + 1.0, 1e6 + 1.0]);
    let selected = (has_area.choose(boxes, apart).node("NonMaxSuppression"))
        .input(candidates.scores.reshape(&[lists, ONE, each]))
        .input(graph.list(&[each]))
        .input(graph.floats(&[1], [settings.most_overlap.min(1.0)]))
        .input(
            settings
                .least_score
                .map(|least| graph.floats(&[1], [least])),
        )
        .output();
    let [list, place] = [0, 2].map(|column| selected.part(1, column, 1));
    let places = (list * graph.list(&[each]) + place).reshape(&[REST]);
    let scores = candidates.scores.reshape(&[REST]).gather(0, places);
    graph
        .node(
            "ScatterElements",
            &[graph.filled(&[lists * each], DROPPED), places, scores],
        )
        .output()
}

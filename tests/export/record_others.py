"""Records answers for the layers that Caffe 1.0 lacks: record_others.py FOLDER COUNT. Needs OpenCV 4.

The cases named opencv4-* come from its Caffe importer. Those named numpy-* come from the formulas here, which follow
the layers' sources, and cover what OpenCV lacks or does otherwise.
"""

import random
import sys
from pathlib import Path

import cv2
import numpy as np
from cases import input_layers, layer, repeated, save_run

pick = lambda *choices: random.choice(choices)  # noqa: E731
uniform = lambda *shape: np.random.uniform(-2, 2, shape).astype(np.float32)  # noqa: E731


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def caffemodel(blobs):
    """The weights of the layer "y"."""
    blobs = [field(7, field(1, b"".join(map(varint, blob.shape)))) + field(5, blob.tobytes()) for blob in blobs]
    return field(100, field(1, b"y") + b"".join(field(7, blob) for blob in blobs))


def one_layer(kind, settings):
    return layer(kind, ["x"], ["y"], settings)


# Each function gives the layers, their weights, a function from an image's shape to the inputs, and a formula or None.


def image(shape):
    return {"x": uniform(*shape)}


def permute():
    order = random.sample(range(4), 4)
    return one_layer("Permute", f"permute_param {{ {repeated('order', order)} }}"), [], image, None


def normalize():
    is_shared, is_across, eps = pick(0, 1), pick(0, 1), pick(1e-10, 0.5)
    settings = f"norm_param {{ across_spatial: {is_across} channel_shared: {is_shared} eps: {eps} }}"
    scale = uniform(1).reshape(()) if is_shared else uniform(6)
    # OpenCV fails on one norm with a scale for each channel.
    formula = lambda x: x / np.sqrt((x * x).sum((1, 2, 3), keepdims=True) + eps) * scale[:, None, None]  # noqa: E731
    return one_layer("Normalize", settings), [scale], image, formula if is_across and not is_shared else None


def depthwise():
    kernel = pick(1, 3)
    settings = f"num_output: 6 group: 6 kernel_size: {kernel} stride: {pick(1, 2)} pad: {pick(0, 1)}"
    kind = pick("ConvolutionDepthwise", "DepthwiseConvolution")
    return (
        one_layer(kind, f"convolution_param {{ {settings} }}"),
        [uniform(6, 1, kernel, kernel), uniform(6)],
        image,
        None,
    )


def relu6():
    return one_layer("ReLU6", ""), [], lambda shape: {"x": uniform(*shape) * 5}, None


def shuffle():
    return one_layer("ShuffleChannel", f"shuffle_channel_param {{ group: {pick(1, 2, 3)} }}"), [], image, None


def axpy():
    """OpenCV 4 swaps the last two bottoms."""
    inputs = lambda shape: {"a": uniform(*shape[:2], 1, 1), "x": uniform(*shape), "b": uniform(*shape)}  # noqa: E731
    return layer("Axpy", ["a", "x", "b"], ["y"]), [], inputs, lambda a, x, b: a * x + b


def interp():
    settings = pick(f"zoom_factor: {pick(2, 3)}", f"height: {pick(5, 23)} width: {pick(4, 17)}")
    return one_layer("Interp", f"interp_param {{ {settings} }}"), [], image, None


def upsample():
    return one_layer("Upsample", f"upsample_param {{ scale: {pick(1, 2, 3, 7)} }}"), [], image, None


def shrink():
    """Where the corners fit, shrinking takes every second pixel."""
    text = one_layer("Interp", "interp_param { shrink_factor: 2 pad_beg: -1 pad_end: -2 }")
    even = lambda shape: image([*shape[:2], shape[2] * 2, shape[3] * 2])  # noqa: E731
    return text, [], even, lambda x: x[:, :, 1:-2:2, 1:-2:2]


def simple_formula():
    text, formula = pick(
        (one_layer("Clip", "clip_param { min: -0.5 max: 1 }"), lambda x: x.clip(-0.5, 1)),
        (one_layer("Swish", "swish_param { beta: 1.5 }"), lambda x: x / (1 + np.exp(-1.5 * x))),
        (one_layer("ReLU6", "relu6_param { negative_slope: 0.1 }"), lambda x: np.where(x > 0, x, x / 10).clip(None, 6)),
        (one_layer("Dropout", "dropout_param { dropout_ratio: 0.2 scale_train: false }"), lambda x: x * 0.8),
    )
    return text, [], lambda shape: {"x": uniform(*shape) * 5}, formula


def pool(x, kernel, stride, counts, reduce):
    window = lambda row, column: x[:, :, row * stride :, column * stride :][:, :, :kernel, :kernel]  # noqa: E731
    rows = [[reduce(window(row, column)) for column in range(counts[1])] for row in range(counts[0])]
    return np.array(rows).transpose(2, 3, 0, 1)


def other_pooling():
    floor = lambda x: [(size - 3) // 2 + 1 for size in x.shape[2:]]  # noqa: E731
    ceil = lambda x: [(size - 2) // 2 + 1 for size in x.shape[2:]]  # noqa: E731
    settings, counts, reduce = pick(
        ("pool: MAX round_mode: FLOOR", floor, lambda window: window.max((2, 3))),
        ("pool: AVE ceil_mode: false", floor, lambda window: window.mean((2, 3))),
        ("pool: STOCHASTIC", ceil, lambda window: (window**2).sum((2, 3)) / window.sum((2, 3))),
    )
    text = one_layer("Pooling", f"pooling_param {{ kernel_size: 3 stride: 2 {settings} }}")
    return text, [], lambda shape: {"x": abs(uniform(*shape))}, lambda x: pool(x, 3, 2, counts(x), reduce)


def filter_rows():
    inputs = lambda shape: {"x": uniform(*shape), "keep": np.float32([[1], [0], [-2], [0]])[: shape[0]]}  # noqa: E731
    return layer("Filter", ["x", "keep"], ["y"]), [], inputs, lambda x, keep: x[keep[:, 0] != 0]


def prior_box():
    settings = f"min_size: 3 {pick('', 'max_size: 7')} {pick('', 'aspect_ratio: 2 aspect_ratio: 3')} flip: {pick(0, 1)}"
    settings += f" clip: {pick(0, 1)} {pick('variance: 0.3', repeated('variance', [0.1, 0.15, 0.2, 0.25]))}"
    settings += pick("", " step: 2.5", " step_h: 2 step_w: 3 offset: 0.2", " img_h: 20 img_w: 30")
    text = layer("Pooling", ["x"], ["map"], "pooling_param { kernel_size: 2 stride: 2 }")
    return text + layer("PriorBox", ["map", "x"], ["y"], f"prior_box_param {{ {settings} }}"), [], image, None


def overlap(one, other):
    sides = np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])
    if sides.min() <= 0:
        return 0
    return sides.prod() / ((one[2:] - one[:2]).prod() + (other[2:] - other[:2]).prod() - sides.prod())


def detect(s, loc, conf, priors):
    corners, variances = priors.reshape(2, -1, 1, 4)
    size = corners[..., 2:] - corners[..., :2]
    rows = []
    for number, (offsets, scores) in enumerate(zip(loc, conf.reshape(len(conf), len(corners), -1))):
        offsets = offsets.reshape(len(corners), -1, 4) * (1 if s["variance_encoded_in_target"] else variances)
        centre, reach = corners[..., :2] + size * (0.5 + offsets[..., :2]), np.exp(offsets[..., 2:]) * size / 2
        boxes = {
            "CORNER": corners + offsets,
            "CORNER_SIZE": corners + offsets * np.tile(size, 2),
            "CENTER_SIZE": np.concatenate([centre - reach, centre + reach], axis=2),
        }[s["code_type"]]
        found = []
        for label in set(range(s["num_classes"])) - {s["background_label_id"]}:
            kept = []
            for prior in np.argsort(-scores[:, label], kind="stable")[: s["top_k"] if s["top_k"] > 0 else None]:
                box, score = boxes[prior, 0 if s["share_location"] else label], scores[prior, label]
                if score > s["confidence_threshold"] and all(
                    overlap(box, row[3:]) <= s["nms_threshold"] for row in kept
                ):
                    kept.append(np.array([number, label, score, *box]))
            found += kept
        found = sorted(found, key=lambda row: -row[2])[: s["keep_top_k"] if s["keep_top_k"] > 0 else None]
        rows += sorted(found, key=lambda row: row[1])
    return np.reshape(rows, (1, 1, -1, 7))


def detection_output(uses_formula=False):
    s = {"num_classes": pick(2, 3, 5), "confidence_threshold": pick(0.01, 0.5, 0.9, 2), "keep_top_k": pick(5, 200)}
    s |= {"share_location": 1, "background_label_id": 0, "variance_encoded_in_target": 0, "code_type": "CENTER_SIZE"}
    nms = {"nms_threshold": pick(0.1, 0.45, 0.7), "top_k": pick(4, 100)}
    if uses_formula:
        s |= {"share_location": pick(0, 1), "background_label_id": pick(0, 1, -1), "keep_top_k": pick(5, 200, -1)}
        s |= {"variance_encoded_in_target": pick(0, 1), "code_type": pick("CORNER", "CENTER_SIZE", "CORNER_SIZE")}
        nms["top_k"] = pick(4, 100, -1)
    else:
        s["clip"] = pick(0, 1)
    spell = lambda fields: " ".join(f"{name}: {value}" for name, value in fields.items())  # noqa: E731
    settings = f"detection_output_param {{ {spell(s)} nms_param {{ {spell(nms)} }} }}"

    def inputs(shape):
        count = 30
        low = np.random.uniform(0, 0.7, (count, 2))
        corners = np.hstack([low, low + np.random.uniform(0.2, 0.5, (count, 2))]).ravel()
        return {
            "loc": uniform(shape[0], count * 4 * (1 if s["share_location"] else s["num_classes"])),
            "conf": abs(uniform(shape[0], count * s["num_classes"])) / 2,
            "priors": np.float32([[corners, np.tile([0.1, 0.1, 0.2, 0.2], count)]]),
        }

    formula = (lambda **blobs: detect(s | nms, **blobs)) if uses_formula else None
    return layer("DetectionOutput", ["loc", "conf", "priors"], ["boxes"], settings), [], inputs, formula


def detection_formula():
    return detection_output(uses_formula=True)


def in_opencv(folder, body, weights, inputs):
    # OpenCV has these two layers under other names.
    body = body.replace("DepthwiseConvolution", "Convolution")
    body = body.replace('"Upsample"', '"Resize"').replace(
        "upsample_param { scale", "resize { interpolation: nearest zoom_factor"
    )
    # It ignores img_h and img_w, so it gets an image of that size.
    if "img_h: 20 img_w: 30" in body:
        frame = layer("Resize", ["x"], ["frame"], "resize { interpolation: nearest height: 20 width: 30 }")
        body = frame + body.replace('bottom: "map" bottom: "x"', 'bottom: "map" bottom: "frame"')
    text = "".join(
        f'input: "{name}" input_shape {{ {repeated("dim", blob.shape)} }}\n' for name, blob in inputs.items()
    )
    (folder / "scratch.prototxt").write_text(text + body)
    (folder / "scratch.caffemodel").write_bytes(caffemodel(map(np.atleast_1d, weights)))
    net = cv2.dnn.readNetFromCaffe(str(folder / "scratch.prototxt"), str(folder / "scratch.caffemodel"))
    for name, blob in inputs.items():
        net.setInput(blob, name)
    output = net.forward()
    if "DetectionOutput" not in body:
        return output
    # OpenCV does not always keep Caffe's order.
    rows = sorted(output[0, 0], key=lambda row: (row[2] <= 0, row[0], row[1], -row[2]))
    return np.reshape(rows, output.shape)


def record(root, make, seed):
    random.seed(seed)
    np.random.seed(seed)
    body, weights, inputs_for, formula = make()
    folder = root / f"{'numpy' if formula else 'opencv4'}-{make.__name__}-{seed}"
    folder.mkdir(parents=True)
    (folder / "weights.caffemodel").write_bytes(caffemodel(weights))
    for number, shape in enumerate([[pick(2, 3), 6, pick(7, 8), pick(9, 12)], [4, 6, 11, 14]]):
        inputs = inputs_for(shape)
        if number == 0:
            (folder / "net.prototxt").write_text(input_layers({name: inputs[name].shape for name in inputs}) + body)
        output = formula(**inputs) if formula else in_opencv(folder, body, weights, inputs)
        save_run(folder, number, inputs, {"boxes" if "DetectionOutput" in body else "y": output})


KINDS = [permute, normalize, depthwise, relu6, shuffle, axpy, interp, upsample, shrink, simple_formula, other_pooling]
KINDS += [filter_rows, prior_box] + [detection_output, detection_formula] * 3

if __name__ == "__main__":
    for seed in range(int(sys.argv[2])):
        record(Path(sys.argv[1]), KINDS[seed % len(KINDS)], seed)

"""Random nets of stock layers. Each function adds a layer that suits the blob `x`, or returns None if none does."""

import numpy as np
from cases import input_layers, layer, repeated


class Draft:
    """`shapes_of` asks Caffe for the blobs' shapes, so this file has no shape rules that could share our mistakes."""

    def __init__(self, random, shapes_of):
        self.random, self.shapes_of = random, shapes_of
        self.inputs, self.body, self.count = {}, "", 0
        # For the inputs that hold whole numbers, the first number that is too large.
        self.limits = {}

    def text(self, inputs=None):
        return input_layers(inputs or self.inputs) + self.body

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, low, high):
        return round(self.random.uniform(low, high), 2)

    def maybe(self, text):
        return self.pick(text, "")

    def axis(self, shape, least=0):
        """An axis, and how the file spells it."""
        axis = self.random.randrange(least, len(shape))
        return axis, self.pick(axis, axis, axis - len(shape))

    def input(self, shape, limit=None):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = list(shape)
        if limit:
            self.limits[name] = limit
        return name

    def add(self, kind, bottoms, block="", settings="", tops=1, in_place=False, extra=""):
        self.count += 1
        names = bottoms[:1] if in_place else [f"{kind.lower()}{self.count}_{top}" for top in range(tops)]
        settings = f"{block}_param {{ {settings} }}" if block else ""
        self.body += layer(kind, bottoms, names, f"{settings} {extra}", f"layer{self.count}")
        return names[0] if tops == 1 else names

    def shape(self, blob):
        return self.shapes_of(self.text())[blob]


def activation(d, x, shape):
    kind, block, settings = d.pick(
        ("ReLU", "relu", d.maybe(f"negative_slope: {d.number(-1, 1)}")),
        ("ELU", "elu", d.maybe(f"alpha: {d.number(0, 2)}")),
        ("Sigmoid", "", ""),
        ("TanH", "", ""),
        ("BNLL", "", ""),
        ("Dropout", "dropout", "dropout_ratio: 0.3"),
        ("Power", "power", f"power: {d.pick(0, 1, 2, 3)} scale: {d.pick(0, 1, -0.5)} shift: {d.number(-1, 1)}"),
    )
    return d.add(kind, [x], block, settings, in_place=d.pick(True, False))


def positive_only(d, x, shape):
    x = d.add("AbsVal", [d.add("TanH", [x])])
    linear = f"scale: {d.number(0.2, 2)} shift: {d.number(0.2, 1)}"
    kind = d.pick("Exp", "Log", "Power")
    own = f"power: {d.number(-2, 2)}" if kind == "Power" else d.maybe(f"base: {d.pick(0.5, 2, 10)}")
    return d.add(kind, [x], kind.lower(), f"{linear} {own}")


def learned_rectifier(d, x, shape):
    if 2 <= len(shape) <= 4:
        return d.add("PReLU", [x], "prelu", d.maybe("channel_shared: true"), in_place=d.pick(True, False))


def convolution(d, x, shape):
    kind = d.pick("Convolution", "Convolution", "Convolution", "Deconvolution", "Im2col")
    axis = d.pick(1, 1, 1, 1, 0, 2)
    sizes = shape[axis + 1 :]
    if axis >= len(shape) or not sizes and kind == "Im2col":
        return None
    if np.prod(shape) > (20000 if kind == "Convolution" else 2000) // max(1, len(sizes) - 1) ** 2:
        return None
    kernels, strides, dilations = ([d.random.randint(1, most) for _ in sizes] for most in (4, 3, 2))
    pads = [d.random.randint(0, 2) for _ in sizes]
    for size, kernel, stride, dilation, pad in zip(sizes, kernels, strides, dilations, pads):
        extent = (kernel - 1) * dilation + 1
        # A convolution still gives one output if its kernel is less than a stride too large.
        room = (size - 1) * stride + extent - 2 * pad if kind == "Deconvolution" else size + 2 * pad - extent + stride
        if room < 1:
            return None
    lists = {"kernel_size": kernels, "stride": strides, "pad": pads, "dilation": dilations}
    settings = " ".join(repeated(field, values) for field, values in lists.items()) + f" axis: {axis}"
    if kind != "Im2col":
        groups = d.pick(1, *(count for count in range(1, 7) if shape[axis] % count == 0))
        settings += f" num_output: {groups * d.pick(1, 2, 3)} group: {groups} {d.maybe('bias_term: false')}"
    return d.add(kind, [x], "convolution", settings)


def pooling(d, x, shape):
    if len(shape) != 4:
        return None
    method = d.pick("MAX", "AVE")
    if d.random.random() < 0.15:
        return d.add("Pooling", [x], "pooling", f"pool: {method} global_pooling: true")
    settings = f"pool: {method}"
    for side, size in zip("hw", shape[2:]):
        kernel = d.random.randint(1, min(5, size + 1))
        stride = d.random.randint(1 + (kernel > size), kernel)
        settings += (
            f" kernel_{side}: {kernel} stride_{side}: {stride} pad_{side}: {d.pick(0, d.random.randrange(kernel))}"
        )
    return d.add("Pooling", [x], "pooling", settings)


def sparse_pooling(d, x, shape):
    """The last window may lie outside the input, and then holds the lowest float."""
    if len(shape) == 4:
        return d.add("ReLU", [d.add("Pooling", [x], "pooling", f"kernel_size: 1 stride: {d.pick(2, 3)}")])


def pyramid(d, x, shape):
    if len(shape) == 4 and min(shape[2:]) >= 4:
        return d.add("SPP", [x], "spp", f"pyramid_height: {d.pick(1, 2)} pool: {d.pick('MAX', 'AVE')}")


def inner_product(d, x, shape):
    settings = f"num_output: {d.pick(1, 4, 6)} axis: {d.axis(shape)[1]} {d.maybe('transpose: true')}"
    return d.add("InnerProduct", [x], "inner_product", f"{settings} {d.maybe('bias_term: false')}")


def batch_norm(d, x, shape):
    if len(shape) >= 2:
        settings = d.pick("", "eps: 0.01", "use_global_stats: false eps: 0.1")
        x = d.add("BatchNorm", [x], "batch_norm", settings, in_place=d.pick(True, False))
        return d.add("Scale", [x], "scale", d.maybe("bias_term: true"), in_place=True)


def local_response(d, x, shape):
    if len(shape) == 4:
        settings = f"local_size: {d.pick(1, 3, 5)} alpha: {d.pick(0, 0.1, 2)} beta: {d.pick(-0.5, 0.75, 1)}"
        return d.add("LRN", [x], "lrn", f"{settings} {d.maybe('k: 2')} {d.maybe('norm_region: WITHIN_CHANNEL')}")


def mean_variance(d, x, shape):
    if len(shape) <= 4:
        settings = f"eps: 0.1 {d.maybe('across_channels: true')} {d.maybe('normalize_variance: false')}"
        return d.add("MVN", [x], "mvn", settings)


def softmax(d, x, shape):
    return d.add("Softmax", [x], "softmax", f"axis: {d.axis(shape)[1]}")


def scale_or_bias(d, x, shape):
    kind = d.pick("Scale", "Bias")
    axis, spelled = d.axis(shape)
    axes = d.random.randint(1, len(shape) - axis)
    settings = f"axis: {spelled} {d.maybe('bias_term: true') if kind == 'Scale' else ''}"
    if d.pick(True, False):
        return d.add(kind, [x, d.input(shape[axis : axis + axes])], kind.lower(), settings)
    return d.add(kind, [x], kind.lower(), f"{settings} num_axes: {d.pick(axes, 0, -1)}")


def eltwise(d, x, shape):
    bottoms = [x] + [d.add(d.pick("TanH", "Sigmoid"), [x]) for _ in range(d.pick(1, 2))]
    factors = repeated("coeff", [d.number(-2, 2) for _ in bottoms])
    return d.add("Eltwise", bottoms, "eltwise", d.pick("", factors, "operation: PROD", "operation: MAX"))


def reduction(d, x, shape):
    settings = f"operation: {d.pick('SUM', 'ASUM', 'SUMSQ', 'MEAN')} axis: {d.axis(shape)[1]} {d.maybe('coeff: -0.3')}"
    return d.add("Reduction", [x], "reduction", settings)


def slice_and_join(d, x, shape):
    axis, spelled = d.axis(shape)
    if shape[axis] < 2:
        return d.add("Concat", [x, x], "concat", f"axis: {spelled}")
    point = f"slice_point: {d.random.randrange(1, shape[axis])}"
    settings = f"axis: {spelled} {point if shape[axis] % 2 else d.maybe(point)}"
    first, second = d.add("Slice", [x], "slice", settings, tops=2)
    return d.pick(lambda: second, lambda: d.add("Concat", [second, first], "concat", f"axis: {spelled}"))()


def tile(d, x, shape):
    if np.prod(shape) < 2000:
        return d.add("Tile", [x], "tile", f"axis: {d.axis(shape)[1]} tiles: {d.pick(1, 2, 3)}")


def reshape(d, x, shape):
    start, end = sorted(d.axis(shape)[0] for _ in range(2))
    if d.pick(True, False):
        return d.add("Flatten", [x], "flatten", f"axis: {start} end_axis: {d.pick(end, end - len(shape))}")
    dims = d.pick([-1], [0, -1], [-1, 1], [1, -1], [shape[end], -1])
    if len(shape) < 5:
        settings = f"shape {{ {repeated('dim', dims)} }} axis: {start} num_axes: {d.pick(-1, end - start + 1)}"
        return d.add("Reshape", [x], "reshape", settings)


def crop(d, x, shape):
    if len(shape) != 4:
        return None
    axis = d.pick(1, 2, 3)
    if min(shape[2:]) >= 3 and d.pick(True, False):
        smaller = d.add("Pooling", [x], "pooling", "kernel_size: 3")
        return d.add("Crop", [x, smaller], "crop", d.pick("", "offset: 1", "offset: 2 offset: 0"))
    model = [d.random.randint(1, size) for size in shape]
    offsets = [d.random.randint(0, size - part) for size, part in zip(shape, model)]
    return d.add("Crop", [x, d.input(model)], "crop", f"axis: {axis} {repeated('offset', offsets[axis:])}")


def select(d, x, shape):
    return d.add("BatchReindex", [x, d.input([d.pick(1, 4)], limit=shape[0])])


def shared_weights(d, x, shape):
    settings = f"num_output: 3 axis: {len(shape) - 1}"
    names = f'param {{ name: "w{d.count}" }} {d.maybe("param {}")}'
    twins = [d.add("InnerProduct", [blob], "inner_product", settings, extra=names) for blob in (x, d.add("TanH", [x]))]
    return d.add("Eltwise", twins)


def shared_memory(d, x, shape):
    """Both tops of the Split change, and the first is an output."""
    _, second = d.add("Split", [x], tops=2)
    return d.add("Sigmoid", [second], in_place=True)


def constants(d, x, shape):
    dims = f"shape {{ {repeated('dim', shape)} }}"
    kind, block, settings = d.pick(
        ("Parameter", "parameter", ""), ("DummyData", "dummy_data", "data_filler { value: 2 }")
    )
    return d.add("Eltwise", [x, d.add(kind, [], block, f"{dims} {settings}")])


def recurrent(d, x, shape):
    if len(shape) < 3 or shape[0] > 6:
        return None
    kind, hidden, is_exposed = d.pick("LSTM", "RNN"), d.pick(1, 3, 5), d.pick(True, False)
    bottoms = [x, d.input(shape[:2], limit=2)] + [d.input([shape[1], 2]) for _ in range(d.pick(0, 1))]
    states = (1 + (kind == "LSTM")) * is_exposed
    bottoms += [d.input([1, shape[1], hidden]) for _ in range(states)]
    tops = d.add(kind, bottoms, "recurrent", f"num_output: {hidden} expose_hidden: {int(is_exposed)}", tops=1 + states)
    return tops[0] if states else tops


def start(d):
    """The first blob. Layers that jump at a small change of their input come here, where the input is exact."""
    side = lambda most: d.random.randint(1, most)  # noqa: E731
    image = [side(3), side(6), 3 + side(14), 3 + side(14)]
    shape = d.pick(image, image, image, image, [side(5) + 1 for _ in range(d.pick(1, 2, 3, 5))])
    chance = d.random.randrange(20)
    if chance == 0:
        settings = f"num_output: 4 input_dim: 7 {d.maybe('bias_term: false')}"
        return d.add("Embed", [d.input(shape[:3], limit=7)], "embed", settings)
    if chance == 1:
        return d.add("Threshold", [d.input(shape)], "threshold", d.maybe("threshold: 0.3"))
    if chance in (2, 3):
        # Whole numbers tie.
        axis, spelled = d.axis(image, least=1)
        settings = f"top_k: {min(side(3), image[axis])} {d.maybe(f'axis: {spelled}')} {d.maybe('out_max_val: true')}"
        return d.add("ArgMax", [d.input(image, limit=d.pick(None, 5))], "argmax", settings)
    if chance == 4:
        settings = d.pick("kernel_size: 2 stride: 2", "kernel_size: 3 stride: 2 pad: 1", "global_pooling: true")
        return d.add("Pooling", [d.input(image, limit=d.pick(None, 5))], "pooling", settings, tops=2)[0]
    if chance == 5:
        bottoms = [d.input([1, 2, 3]), d.input([1, 2, 12]), d.input([1, 2], limit=2)]
        return d.add("LSTMUnit", bottoms, tops=2)[1]
    return d.input(shape)


STEPS = [convolution] * 6 + [pooling] * 6 + [activation] * 3 + [positive_only, learned_rectifier, pyramid]
STEPS += [inner_product, batch_norm, local_response, mean_variance, softmax, scale_or_bias, eltwise, reduction, tile]
STEPS += [slice_and_join, reshape, crop, select, shared_weights, shared_memory, constants, recurrent, sparse_pooling]


def random_net(random, shapes_of):
    d = Draft(random, shapes_of)
    x = start(d)
    steps = random.randint(1, 6)
    shape = d.shape(x)
    while steps and shape:
        top = random.choice(STEPS)(d, x, shape)
        if top:
            x, steps, shape = top, steps - 1, d.shape(top)
    return d

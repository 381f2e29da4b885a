"""Records what real Caffe computes for random nets: record_caffe.py FOLDER FIRST_SEED COUNT. Runs in Python 3.6."""

import os
import random
import sys
from pathlib import Path

import numpy as np
from cases import save_run
from random_nets import random_net

import caffe


def load(path, text):
    path.write_text(text)
    return caffe.Net(str(path), caffe.TEST)


def fill(net, numbers):
    for kind, layer in zip((layer.type for layer in net.layers), net.layers):
        for index, blob in enumerate(layer.blobs):
            values = numbers.uniform(-1, 1, blob.data.shape) / np.sqrt(np.prod(blob.data.shape[1:]))
            # A variance and its divisor are positive.
            blob.data[...] = abs(values) + 0.5 if kind == "BatchNorm" and index > 0 else values


def run(folder, number, draft, shapes, numbers):
    net = load(folder / "scratch.prototxt", draft.text(shapes))
    net.copy_from(str(next(folder.glob("weights.*"))))
    inputs = {}
    for name, shape in shapes.items():
        values = (
            numbers.randint(draft.limits[name], size=shape) if name in draft.limits else numbers.uniform(-2, 2, shape)
        )
        inputs[name] = net.blobs[name].data[...] = values.astype(np.float32)
    save_run(folder, number, inputs, net.forward())


def other_sizes(shapes):
    batch = next(iter(shapes.values()))[0]
    larger_batch = {name: [shape[0] + (shape[0] == batch), *shape[1:]] for name, shape in shapes.items()}
    yield larger_batch
    for down, across in [(1, 4), (6, 3)]:
        grow = lambda shape: [*shape[:2], shape[2] + down, shape[3] + across]  # noqa: B023, E731
        if any(len(shape) == 4 for shape in shapes.values()):
            yield {name: grow(shape) if len(shape) == 4 else shape for name, shape in shapes.items()}


def record(folder, seed):
    def shapes_of(text):
        blobs = load(folder / "scratch.prototxt", text).blobs
        return {name: list(blob.data.shape) for name, blob in blobs.items()}

    folder.mkdir(parents=True)
    numbers = np.random.RandomState(seed)
    draft = random_net(random.Random(seed), shapes_of)
    net = load(folder / "net.prototxt", draft.text())
    fill(net, numbers)
    if seed % 10 == 0:
        net.save_hdf5(str(folder / "weights.h5"))
    else:
        net.save(str(folder / "weights.caffemodel"))
    run(folder, 0, draft, draft.inputs, numbers)
    # Caffe aborts at a size that the net does not take, so a child process tries them.
    if os.fork() == 0:
        os.close(sys.stderr.fileno())
        for number, shapes in enumerate(other_sizes(draft.inputs), 1):
            run(folder, number, draft, shapes, numbers)
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    for seed in range(first, first + count):
        record(Path(sys.argv[1]) / f"caffe-{seed}", seed)

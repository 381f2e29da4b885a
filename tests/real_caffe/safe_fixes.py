"""Runs `--fix` on random nets, and checks in real Caffe that whatever loaded before computes the same afterwards.

    python safe_fixes.py CAFFELINT [COUNT] [SEED]

COUNT nets get a safe fix and load in Caffe. An in-place layer that changed a shape computed wrong values before, so its
net is compared with a twin in which that layer has a top of its own.
"""

import itertools
import os
import pickle
import random
import re
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

import caffe

KEEPS_SHAPE = [
    ("ReLU", ""), ("ReLU", "relu_param { negative_slope: 0.1 }"), ("Sigmoid", ""), ("TanH", ""), ("ELU", ""),
    ("BNLL", ""), ("Exp", "exp_param { scale: 0.1 }"), ("Power", "power_param { power: 2 }"), ("Dropout", ""),
    ("Power", "power_param { scale: 0.5 shift: 1 }"), ("Scale", "scale_param { bias_term: true }"), ("Bias", ""),
    ("PReLU", ""), ("Softmax", ""), ("AbsVal", ""), ("MVN", ""), ("LRN", "lrn_param { local_size: 3 }"),
    ("Convolution", "convolution_param { num_output: 4 kernel_size: 1 }"),
    ("Convolution", "convolution_param { num_output: 4 kernel_size: [3, 1] pad: [1, 0] }"),
]  # fmt: skip
VIEWS = [
    ("Split", ""),
    ("Reshape", "reshape_param { shape { dim: [0, 0, 0, 0] } }"),
    ("Flatten", "flatten_param { axis: 3 }"),
    ("Concat", ""),
    ("Concat", "concat_param { concat_dim: 1 }"),
    ("Slice", ""),
]
CHANGES_SHAPE = [
    ("Pooling", "pooling_param { kernel_size: 2 stride: 2 }"),
    ("Convolution", "convolution_param { num_output: 4 kernel_size: 1 stride: 2 }"),
]
RULES = [""] * 10 + ["include { phase: TRAIN }", "include { phase: TEST }"]
FLAGS = [[], ["--target=opencv", "--target=mnn"], ["--target=ncnn", "--target=openvino", "--target=tensorrt"]]


def random_layers(rng):
    """Each layer is (name, type, settings, bottoms, top, whether it changes a shape in place)."""
    layers = [("first", "Convolution", KEEPS_SHAPE[-2][1], ["data"], "first", False)]
    sides = {"first": 16}
    latest = "first"
    for number in range(rng.randint(3, 9)):
        name = f"layer{number}"
        bottom = latest if rng.random() < 0.75 else rng.choice(sorted(sides))
        family = rng.choices([KEEPS_SHAPE, VIEWS, CHANGES_SHAPE, None], [12, 5, sides[bottom] > 2, 1])[0]
        bottoms = [bottom]
        if family is None:
            kind, settings = "Eltwise", "eltwise_param {{ operation: {} }}".format(rng.choice(["SUM", "PROD", "MAX"]))
            bottoms.append(rng.choice([blob for blob in sorted(sides) if sides[blob] == sides[bottom]]))
        else:
            kind, settings = rng.choice(family)
        in_place = family is not VIEWS and kind != "AbsVal" and bottom == latest and rng.random() < 0.65
        if in_place:
            settings += " " + rng.choice(RULES)
        if rng.random() < 0.04:
            settings += " loss_weight: 0.5"
        latest = bottom if in_place else name
        sides[latest] = sides[bottom] // 2 if family is CHANGES_SHAPE else sides[bottom]
        layers.append((name, kind, settings, bottoms, latest, in_place and family is CHANGES_SHAPE))
    for number, blob in enumerate(sorted({latest, rng.choice(sorted(sides))})):
        name = f"loss{number}"
        layers.append((name, "Reduction", "loss_weight: 1 " + rng.choice(RULES), [blob], name, False))
    return layers


def text_of(layers, with_own_tops=()):
    lines = ['layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [2, 4, 16, 16] } } }']
    renamed = {}
    for name, kind, settings, bottoms, top, _ in layers:
        read = " ".join(f'bottom: "{renamed.get(bottom, bottom)}"' for bottom in bottoms)
        if name in with_own_tops:
            renamed[top] = name + "_own"
        lines.append(f'layer {{ name: "{name}" type: "{kind}" {read} top: "{renamed.get(top, top)}" {settings} }}')
    return "\n".join(lines) + "\n"


def forward(path, phase):
    caffe.set_random_seed(1)
    net = caffe.Net(str(path), phase)
    for name, blobs in net.params.items():
        numbers = np.random.RandomState(zlib.crc32(name.encode()))
        for blob in blobs:
            blob.data[...] = numbers.uniform(-1, 1, blob.data.shape)
    net.blobs["data"].data[...] = np.random.RandomState(0).uniform(-1, 1, (2, 4, 16, 16))
    return {name: np.array(values) for name, values in net.forward().items()}


def outputs(path, phase):
    """None if Caffe aborts, which is why it runs in a child process."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(forward(path, phase), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(data) if data else None


def compare(folder, layers, rules):
    """Returns whether the net loaded before. Exits if it now computes something else."""
    fixed = (folder / "net.prototxt").read_text()
    still_in_place = re.findall(r'name: "(\w+)" type: "\w+" bottom: "(\w+)" top: "\2"', fixed)
    cured = {layer[0] for layer in layers if layer[5]} - {name for name, _ in still_in_place}
    (folder / "before").write_text(text_of(layers, cured))
    has_loaded = False
    for phase in caffe.TRAIN, caffe.TEST:
        before = outputs(folder / "before", phase)
        if before is None:
            continue
        has_loaded = True
        after = outputs(folder / "net.prototxt", phase)
        is_same = after is not None and sorted(after) == sorted(before)
        if not (is_same and all(np.allclose(after[name], before[name], 1e-4, 1e-5, True) for name in before)):
            sys.exit(f"{sorted(rules)} changed what this net computes in phase {phase}:\n{text_of(layers)}\n{fixed}")
    return has_loaded


def main(caffelint, count="1000", seed="1"):
    rng = random.Random(int(seed))
    proven, by_rule = 0, Counter()
    flags = itertools.cycle(FLAGS)
    while proven < int(count):
        with tempfile.TemporaryDirectory() as scratch:
            nets = {str(number): random_layers(rng) for number in range(250)}
            for name, layers in nets.items():
                (Path(scratch) / name).mkdir()
                (Path(scratch) / name / "net.prototxt").write_text(text_of(layers))
            command = [os.path.abspath(caffelint), "check", "--fix", "--format", "json", *next(flags)]
            done = subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            said = done.stderr.decode()
            changes = re.findall(r"changed (\d+)/net.prototxt: .* \[([\w-]+)\]", said)
            assert done.returncode < 2 and changes, said
            for name in sorted(dict(changes)):
                rules = {rule for net, rule in changes if net == name}
                if compare(Path(scratch) / name, nets[name], rules):
                    proven += 1
                    by_rule.update(rules)
    print(f"{proven} fixed nets compute the same in Caffe: {dict(by_rule)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Shows in real Caffe that each rule on the label path finds a harmful slip, and that its fix cures the net.

    python label_fixes.py CAFFELINT

A small net learns to mark the red and the green square in an image. Its score is the mean recall of the three classes
on new images, so a net that answers "background" everywhere scores 1/3. A crash scores 0.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import caffe

SIDE = 24
STEPS = 400
SOLVER = 'net: "net.prototxt" type: "Adam" base_lr: 0.02 momentum: 0.9 lr_policy: "fixed" random_seed: 1'
NET = """
layer {{ name: "image" type: "ImageData" top: "data" top: "a" transform_param {{ scale: 0.0039 {both} }}
        image_data_param {{ source: "images.txt" batch_size: 4 {order} }} }}
layer {{ name: "mask" type: "ImageData" top: "label" top: "b" transform_param {{ {both} {mask} }}
        image_data_param {{ source: "masks.txt" batch_size: 4 is_color: false {order} }} }}
layer {{ name: "hush" type: "Silence" bottom: "a" bottom: "b" }}
layer {{ name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param {{ num_output: 3 kernel_size: 2 stride: 2 pad: 8 weight_filler {{ type: "xavier" }} }} }}
layer {{ name: "up" type: "Deconvolution" bottom: "conv" top: "up" param {{ lr_mult: 0 }}
        convolution_param {{ num_output: 3 {group} kernel_size: 4 stride: 2 bias_term: false
                             weight_filler {{ type: "bilinear" }} }} }}
layer {{ name: "score" type: "Crop" bottom: "up" bottom: "data" top: "score" {offset} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }}
"""
SOUND = {"both": "", "mask": "", "order": "", "group": "group: 3", "offset": "crop_param { offset: 9 }"}
SLIPS = [
    ("unpaired-labels", {"order": "shuffle: true"}),
    ("unpaired-labels", {"both": "mirror: true crop_size: 12"}),
    ("scaled-labels", {"mask": "scale: 0.0039"}),
    ("scaled-labels", {"mask": "mean_value: 104"}),
    ("bilinear-without-group", {"group": ""}),
    ("crop-offset", {"offset": ""}),
]


def sample(rng):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for label in (1, 2):
        top, left = rng.randint(0, SIDE - 8, 2)
        mask[top : top + 8, left : left + 8] = label
    image = rng.randint(0, 60, (SIDE, SIDE, 3)) + 190 * np.eye(3, dtype=int)[[2, 0, 1]][mask] * (mask > 0)[..., None]
    return image.astype(np.uint8), mask


def write_data(rng):
    for number in range(64):
        for kind, pixels in zip(("images", "masks"), sample(rng)):
            Image.fromarray(pixels).save(f"{kind}{number}.png")
            with open(f"{kind}.txt", "a") as listing:
                listing.write(f"{kind}{number}.png 0\n")


def trained_recall(rng):
    solver = caffe.get_solver("solver.prototxt")
    solver.step(STEPS)
    images, masks = (np.array(part) for part in zip(*(sample(rng) for _ in range(32))))
    solver.net.blobs["data"].reshape(len(images), 3, SIDE, SIDE)
    solver.net.blobs["data"].data[...] = images[..., ::-1].transpose(0, 3, 1, 2) * 0.0039
    solver.net.forward(start="data_image_0_split", end="score")
    answers = solver.net.blobs["score"].data.argmax(axis=1)
    return np.mean([(answers[masks == label] == label).mean() for label in range(3)])


def recall_unless_crashed(rng):
    """Negative labels make Caffe write outside its buffers, so each net trains in a process of its own."""
    with ProcessPoolExecutor(1) as pool:
        try:
            return pool.submit(trained_recall, rng).result()
        except BrokenProcessPool:
            return 0


def main():
    program = os.path.abspath(sys.argv[1])
    rng = np.random.RandomState(0)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data(rng)
        Path("solver.prototxt").write_text(SOLVER)
        for rule, slip in SLIPS:
            Path("net.prototxt").write_text(NET.format(**{**SOUND, **slip}))
            check = [program, "check", "net.prototxt", "--select", rule]
            found = json.loads(subprocess.run([*check, "--format=json"], stdout=subprocess.PIPE).stdout)["diagnostics"]
            before = recall_unless_crashed(rng)
            subprocess.run([*check, "--fix", "--unsafe-fixes"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            after = recall_unless_crashed(rng)
            is_cured = len(found) == 1 and before < 0.6 and after > 0.85
            failures += not is_cured
            print(f"{'ok    ' if is_cured else 'FAILED'} {rule:24} {before:.2f} before the fix, {after:.2f} after it")
    return failures


if __name__ == "__main__":
    sys.exit(main())

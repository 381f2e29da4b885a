"""How a case is stored: a folder with net.prototxt, weights.* and one run-N.npz for each recorded run.

Run 0 has the input sizes that the net states. The other runs have other sizes, and test `--dynamic`.
"""

import numpy as np


def layer(kind, bottoms, tops, settings="", name=None):
    blobs = [f'bottom: "{blob}"' for blob in bottoms] + [f'top: "{blob}"' for blob in tops]
    return f'layer {{ name: "{name or tops[0]}" type: "{kind}" {" ".join(blobs)} {settings} }}\n'


def repeated(field, values):
    return " ".join(f"{field}: {value}" for value in values)


def input_layers(shapes):
    return "".join(
        layer("Input", [], [name], f"input_param {{ shape {{ {repeated('dim', shape)} }} }}")
        for name, shape in shapes.items()
    )


def save_run(folder, number, inputs, outputs):
    arrays = {f"{side} {name}": blobs[name] for side, blobs in [("in", inputs), ("out", outputs)] for name in blobs}
    np.savez(str(folder / f"run-{number}.npz"), **arrays)


def load_run(path):
    with np.load(path) as arrays:
        return [{key[len(side) :]: arrays[key] for key in arrays if key.startswith(side)} for side in ("in ", "out ")]

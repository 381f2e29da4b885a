"""Exports each recorded case, and compares what the file computes: compare.py CAFFELINT FOLDER [PREFIX].

Every case must export and be right in onnxruntime. OpenCV 5 may refuse a few files, and may get none wrong.
"""

import multiprocessing
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from cases import load_run

MOST_REFUSED_BY_OPENCV = 0.03
LEAST_RESIZED = 0.9


def in_onnxruntime(model, inputs, names):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options).run(names, inputs)


def in_opencv(model, inputs, names):
    net = cv2.dnn.readNetFromONNX(str(model))
    for name, values in inputs.items():
        net.setInput(values, name)
    return net.forward(names)


def difference(name, got, expected):
    if name == "boxes":
        # Both sides may end in rows of zeros.
        got, expected = (rows[0, 0, : np.count_nonzero(rows[0, 0, :, 2] > 0)] for rows in (got, expected))
    if got.shape != expected.shape:
        return f"{name} has shape {got.shape}, not {expected.shape}"
    error = abs(got - expected).max(initial=0)
    if not error <= 2e-4 * max(abs(expected).max(initial=0), 0.1):
        return f"{name} is off by {error}"


def verdict(engine, model, inputs, outputs):
    try:
        results = engine(model, inputs, list(outputs))
    except Exception as error:
        return "refused", " ".join(str(error).split())
    differences = [difference(name, got, outputs[name]) for name, got in zip(outputs, results)]
    return next((("wrong", text) for text in differences if text), ("right", ""))


def sizes(port):
    return [axis.dim_param or axis.dim_value for axis in port.type.tensor_type.shape.dim]


def fits(ports, blobs):
    pairs = (pair for port in ports for pair in zip(sizes(port), blobs[port.name].shape, strict=True))
    return all(isinstance(declared, str) or declared == size for declared, size in pairs)


def judge(binary, folder):
    """Yields a measure, a verdict and a reason."""
    runs = [load_run(path) for path in sorted(folder.glob("run-*.npz"))]
    # An output cannot have an input's name in ONNX.
    runs = [(ins, {name + "_out" * (name in ins): outs[name] for name in outs}) for ins, outs in runs]
    weights = next(folder.glob("weights.*"))
    for mode, flags in [("fixed", []), ("dynamic", ["--dynamic"])][: len(runs)]:
        model = folder / f"{mode}.onnx"
        command = [binary, "export", "net.prototxt", "--weights", weights, "-o", model, "--force", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        yield f"{mode} export", "right" if done.returncode == 0 else "refused", done.stdout + done.stderr
        if done.returncode != 0:
            return
        onnx.checker.check_model(model, full_check=True)
        graph = onnx.load(model).graph
        assert {port.name for port in graph.output} == set(runs[0][1]), f"{folder} has other outputs"
        for inputs, outputs in runs if flags else runs[:1]:
            if not fits(graph.input, inputs):
                yield "dynamic onnxruntime", "kept fixed", ""
                continue
            assert "boxes" in outputs or fits(graph.output, outputs), f"{folder} declares a wrong shape"
            yield (f"{mode} onnxruntime", *verdict(in_onnxruntime, model, inputs, outputs))
            yield (f"{mode} opencv", *verdict(in_opencv, model, inputs, outputs))


def judge_all(arguments):
    cv2.setNumThreads(1)
    return [(arguments[1].name, *result) for result in judge(*arguments)]


def main():
    binary, root = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    folders = sorted(root.glob(f"{''.join(sys.argv[3:])}*"))
    counts = Counter()
    # An engine that crashes then fails the run, and does not hang it.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        for results in pool.map(judge_all, [(binary, folder) for folder in folders]):
            for case, measure, result, reason in results:
                counts[measure, result] += 1
                if result == "wrong" or result == "refused" and measure != "dynamic export":
                    print(f"{case}: {measure}: {result}: {' '.join(reason.split())[:400]}")
    print(f"{len(folders)} cases, with onnxruntime {onnxruntime.__version__} and OpenCV {cv2.__version__}")
    has_failed = not folders
    for measure in sorted({measure for measure, _ in counts}):
        results = Counter({result: count for (own, result), count in counts.items() if own == measure})
        print(f"{measure}: " + ", ".join(f"{count} {result}" for result, count in results.most_common()))
        allowed = (
            MOST_REFUSED_BY_OPENCV if "opencv" in measure else 1 - LEAST_RESIZED if measure == "dynamic export" else 0
        )
        has_failed |= results["wrong"] > 0 or results["refused"] > allowed * results.total()
        has_failed |= results["kept fixed"] > (1 - LEAST_RESIZED) * results.total()
    return has_failed


if __name__ == "__main__":
    sys.exit(main())

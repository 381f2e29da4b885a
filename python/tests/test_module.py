"""Runs against the installed wheel and real pycaffe: see scripts/test-python.sh."""

import ast
import pathlib
import subprocess
import sys
import tempfile
import unittest
import warnings

import caffelint
from caffe.proto import caffe_pb2

import caffe
from caffe import layers as L

SAMPLES = pathlib.Path(__file__).resolve().parents[2] / "samples"


def small_net(kernel_size=3):
    net = caffe.NetSpec()
    net.data = L.Input(shape=[dict(dim=[2, 3, 16, 16])])
    net.conv = L.Convolution(net.data, num_output=4, kernel_size=kernel_size, stride=2)
    net.relu = L.ReLU(net.conv, in_place=True)
    net.pool = L.Pooling(net.relu, kernel_size=2, stride=2, pool=caffe.params.Pooling.MAX)
    net.score = L.InnerProduct(net.pool, num_output=5)
    return net


def declared_keys(name):
    stub = pathlib.Path(caffelint.__file__).with_name("results.pyi")
    classes = {node.name: node for node in ast.parse(stub.read_text()).body if isinstance(node, ast.ClassDef)}
    if name not in classes:
        return set()
    own = {node.target.id for node in classes[name].body}
    return own.union(*(declared_keys(base.id) for base in classes[name].bases))


class Module(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = pathlib.Path(folder.name) / "net {1}.prototxt"
        self.path.write_text(str(small_net().to_proto()))

    def test_every_form_of_a_net_has_the_shapes_that_caffe_gives_it(self):
        real = caffe.Net(str(self.path), caffe.TEST)
        expected = {name: list(blob.shape) for name, blob in real.blobs.items()}
        message = small_net().to_proto()
        for form in [small_net(), message, str(message), str(message).encode(), self.path, str(self.path)]:
            layers = caffelint.summary(form)["layers"]
            self.assertEqual({top["name"]: top["shape"] for layer in layers for top in layer["tops"]}, expected)

    def test_errors_are_returned_or_raised(self):
        faulty = small_net(kernel_size=31)
        found = caffelint.check(faulty)["diagnostics"]
        self.assertEqual([(one["severity"], one["layer"]) for one in found], [("error", "conv")])
        clean = caffelint.check(small_net(), raise_on_error=True)
        self.assertEqual((clean["checked"], clean["diagnostics"]), (1, []))
        for function in [caffelint.check, caffelint.summary, caffelint.memory]:
            with self.assertRaisesRegex(caffelint.ModelError, 'Convolution "conv"') as caught:
                function(faulty, raise_on_error=True)
            self.assertEqual(caught.exception.diagnostics, found)

    def test_a_faulty_model_gives_no_python_warning(self):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for function in [caffelint.check, caffelint.summary, caffelint.memory]:
                function(SAMPLES / "faulty/in_place_deconvolution.prototxt")

    def test_a_warning_raises_only_if_denied(self):
        path = SAMPLES / "faulty/ssd_high_threshold.prototxt"
        caffelint.check(path, raise_on_error=True)
        with self.assertRaisesRegex(caffelint.ModelError, "confidence-threshold"):
            caffelint.check(path, raise_on_error=True, deny_warnings=True)

    def test_options_become_flags(self):
        result = caffelint.memory(small_net(), vram="2GiB", batch_size=7, gpu=None)
        self.assertEqual((result["batch_size"], result["budget_bytes"]), (7, 2 << 30))
        text = "layer { name: 'd' type: 'Data' top: 'd' data_param { source: 'db' batch_size: 4 } }"
        layer = caffelint.summary(text, shape={"d": (None, 3, 8, 8)})["layers"][0]
        self.assertEqual(layer["tops"][0]["shape"], [4, 3, 8, 8])
        self.assertEqual(caffelint.check(small_net(31), ignore=["shape", "memory"])["diagnostics"], [])

    def saved_weights(self, name, net):
        prototxt, weights = self.path.with_name("saved.prototxt"), self.path.with_name(name)
        prototxt.write_text(str(net.to_proto()))
        caffe.Net(str(prototxt), caffe.TEST).save(str(weights))
        return weights

    def test_weights_are_one_path_or_several(self):
        fitting = self.saved_weights("fitting.caffemodel", small_net())
        wider = self.saved_weights("wider.caffemodel", small_net(kernel_size=4))
        with_comma = self.saved_weights("a,b.caffemodel", small_net(kernel_size=4))
        for weights in [fitting, str(fitting), [fitting], (fitting, str(fitting)), []]:
            caffelint.check(small_net(), weights=weights, raise_on_error=True)
        for weights in [wider, [fitting, wider], [str(wider), fitting], [with_comma]]:
            with self.assertRaisesRegex(caffelint.ModelError, '"conv"'):
                caffelint.check(small_net(), weights=weights, raise_on_error=True)
        with self.assertRaisesRegex(ValueError, "comma"):
            caffelint.check(small_net(), weights=[fitting, with_comma])

    def test_export_writes_a_file_or_raises(self):
        weights, output = self.saved_weights("net.caffemodel", small_net()), self.path.with_name("net.onnx")
        with self.assertRaisesRegex(caffelint.ModelError, '"conv"'):
            caffelint.export(small_net(kernel_size=4), output, weights=weights)
        self.assertFalse(output.exists())
        result = caffelint.export(small_net(), output, weights=weights, dynamic=True)
        self.assertEqual(result["outputs"], [{"name": "score", "shape": ["batch", 5]}])
        self.assertEqual(declared_keys("Export"), set(result))
        stored = caffe.Net(str(self.path), caffe.TEST, weights=str(weights)).params["conv"][0].data
        self.assertIn(stored.tobytes(), output.read_bytes())
        with self.assertRaisesRegex(caffelint.ToolError, "--force"):
            caffelint.export(small_net(), output, weights=weights)

    def test_a_solver_is_a_message_too(self):
        solver = caffe_pb2.SolverParameter(net=str(self.path), base_lr=0.1, max_iter=10, lr_policy="stepp")
        with self.assertRaisesRegex(caffelint.ModelError, "stepp"):
            caffelint.check(solver, raise_on_error=True, dialect="bvlc")

    def test_bad_input_names_its_cause(self):
        with self.assertRaisesRegex(caffelint.ToolError, "cannot read absent.prototxt"):
            caffelint.check("absent.prototxt")
        with self.assertRaisesRegex(caffelint.ToolError, "--vram"):
            caffelint.check(small_net(), vram="much")
        with self.assertRaisesRegex(TypeError, "not int"):
            caffelint.check(3)
        with self.assertWarnsRegex(UserWarning, '--shape names "absent"'):
            caffelint.check(small_net(), shape={"absent": "1x3"})

    def test_the_types_have_the_keys_of_the_json(self):
        summary = caffelint.summary(small_net())
        memory = caffelint.memory(SAMPLES / "faulty/batch_too_large.prototxt")
        found = caffelint.check(SAMPLES / "faulty/in_place_deconvolution.prototxt")["diagnostics"][0]
        values = {
            "Summary": summary,
            "Layer": summary["layers"][0],
            "Memory": memory,
            "LayerMemory": memory["layers"][0],
            "Saving": memory["savings"][0],
            "Diagnostic": found,
            "Fix": found["fix"],
            "Edit": found["fix"]["edits"][0],
        }
        for name, value in values.items():
            self.assertEqual(declared_keys(name), set(value), name)

    def test_the_module_is_the_program_even_without_a_path(self):
        sample = str(SAMPLES / "faulty/in_place_deconvolution.prototxt")
        done = subprocess.run([sys.executable, "-m", "caffelint", sample], stdout=subprocess.PIPE, env={"PATH": ""})
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"in-place-shape-change", done.stdout)

#!/usr/bin/env bash
# Installs the wheel beside conda-forge's pycaffe, whose Python is 3.6, and tests the module. Needs maturin and micromamba.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
caffe=$root/target/tools/caffe
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$root/target/installs

"$root/scripts/install-caffe.sh"
(cd "$root" && maturin build --quiet --profile quick --out "$scratch")
"$caffe/bin/python" -m pip install --quiet --no-index --force-reinstall "$scratch"/*.whl
cd "$scratch"
GLOG_minloglevel=2 "$caffe/bin/python" -B -m unittest discover --start-directory "$root/python/tests"

#!/usr/bin/env bash
# Compares exported models with real Caffe, OpenCV 4 and NumPy, in onnxruntime and in OpenCV 5.0 and 5.1.
# Usage: test-export.sh [CAFFELINT [FIRST_SEED [NETS]]]. Needs Python 3.10 or later, and micromamba.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
binary=$(realpath "${1:-$root/target/release/caffelint}")
tools=$root/target/tools
python=$tools/onnx/bin/python
cases=$(mktemp -d)
trap 'rm -rf "$cases"' EXIT
export PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1 GLOG_minloglevel=2 OPENCV_LOG_LEVEL=OFF

"$root/scripts/install-caffe.sh"
[[ -x $python ]] || python3 -m venv "$tools/onnx"
install() {
  "$python" -m pip install --quiet --disable-pip-version-check "$@"
}
install onnx onnxruntime opencv-python-headless==5.1.0.95
for version in 4.14.0.94 5.0.0.93; do
  [[ -d $tools/opencv-$version ]] || install --no-deps --target "$tools/opencv-$version" "opencv-python-headless==$version"
done

cd "$root/tests/export"
"$tools/caffe/bin/python" record_caffe.py "$cases" "${2:-0}" "${3:-600}"
PYTHONPATH=$tools/opencv-4.14.0.94 "$python" record_others.py "$cases" 190
"$python" compare.py "$binary" "$cases"
PYTHONPATH=$tools/opencv-5.0.0.93 "$python" compare.py "$binary" "$cases"

#!/usr/bin/env bash
# Installs conda-forge's CPU Caffe, with its Python 3.6, in target/tools/caffe. Needs micromamba.
set -euo pipefail
caffe=$(git rev-parse --show-toplevel)/target/tools/caffe

if [[ ! -x $caffe/bin/caffe ]]; then
  micromamba create --quiet --yes --prefix "$caffe" --channel conda-forge caffe pip
fi
# The package asks for OpenCV 4.2 by name, and installs 4.5.
for library in core imgcodecs imgproc; do
  ln -sf "libopencv_$library.so.4.5" "$caffe/lib/libopencv_$library.so.4.2"
done

#!/usr/bin/env bash
# Runs the committed hooks under the real pre-commit, in a scratch repository. Needs pre-commit and caffelint on the PATH.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
revision=$(git rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PRE_COMMIT_HOME=$scratch/cache CARGO_TARGET_DIR=$root/target/installs
# What is tested is the packaging, so the optimiser would only cost time.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
git init --quiet "$scratch/models"
cd "$scratch/models"
git config user.name test
git config user.email test@example.com

# use_hook ID [ARGUMENTS]
use_hook() {
  printf 'repos:\n- repo: %s\n  rev: %s\n  hooks:\n  - id: %s\n    args: [%s]\n' "$root" "$revision" "$1" "${2---vram, 2GiB}" > .pre-commit-config.yaml
}

# expect committed|refused TEXT: commits everything, and looks for the text in what the hook printed.
expect() {
  local outcome=committed
  git add --all
  git commit --quiet --message test > "$scratch/said" 2>&1 || outcome=refused
  if [[ $outcome != "$1" ]] || ! grep -q -- "$2" "$scratch/said"; then
    cat "$scratch/said"
    echo "expected $1 with \"$2\", but it was $outcome" >&2
    exit 1
  fi
  echo "ok: $1 with \"$2\""
}

use_hook caffelint
pre-commit install > /dev/null
echo 'item { name: "background" label: 0 }' > labelmap.prototxt
echo 'ir_version: 3 graph { name: "g" }' > onnx.prototxt
printf 'PK\3\4\0\0\0\0' > checkpoint.pt
cp "$root/samples/faulty/in_place_deconvolution.prototxt" net.prototxt
expect refused in-place-shape-change

use_hook caffelint-fix
expect refused "files were modified"
expect committed "No findings in 1 file"

use_hook caffelint-fmt ""
echo 'item{name:"cat" label:1}' >> labelmap.prototxt
expect refused "files were modified"
expect committed Passed
grep -qx '  name: "cat"' labelmap.prototxt

use_hook caffelint-system
cp "$root/samples/faulty/ssd_high_threshold.prototxt" .
expect committed confidence-threshold
cp "$root/samples/faulty/batch_too_large.prototxt" .
expect refused gpu-memory-budget

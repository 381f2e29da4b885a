#!/usr/bin/env bash
# Runs the committed hooks under the real pre-commit, in a scratch repository. Needs pre-commit and caffelint on the PATH.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PRE_COMMIT_HOME=$scratch/cache CARGO_TARGET_DIR=$root/target/installs
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com
git clone --quiet "$root" "$scratch/caffelint"
git init --quiet "$scratch/models"
cd "$scratch/models"

# use_hook ID [ARGUMENTS]
use_hook() {
  local revision
  revision=$(git -C "$scratch/caffelint" rev-parse HEAD)
  printf 'repos:\n- repo: %s\n  rev: %s\n  hooks:\n  - id: %s\n    args: [%s]\n' "$scratch/caffelint" "$revision" "$1" "${2---vram, 2GiB}" > .pre-commit-config.yaml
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
rm -f "$CARGO_TARGET_DIR/quick/caffelint"
expect refused in-place-shape-change
[[ -f $CARGO_TARGET_DIR/quick/caffelint ]] || { echo "the hook was not built with the quick profile" >&2; exit 1; }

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
git rm --quiet --force batch_too_large.prototxt

printf 'net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 10\n' > solver.prototxt
printf 'version https://git-lfs.github.com/spec/v1\n' > best.pt
expect committed Passed
git rm --quiet net.prototxt
expect refused "deletes or renames the net"
git reset --quiet --hard
git mv net.prototxt renamed.prototxt
expect refused "deletes or renames the net"
git reset --quiet --hard
echo 'vram = 8GiB' > caffelint.toml
expect refused caffelint.toml
git reset --quiet --hard

# The hook that init writes, with a baseline that follows a moved folder.
rm .pre-commit-config.yaml
mkdir old
cp "$root/samples/faulty/in_place_deconvolution.prototxt" old/
caffelint init --vram 8GiB > /dev/null
expect committed "The baseline hides"
git mv old attic
expect committed "prune-baseline"
git rm --quiet net.prototxt
expect refused "deletes or renames the net"
git reset --quiet --hard

# A build that did not hold to the lock file would complete it, and succeed.
sed -i '/^ "strsim",$/d' "$scratch/caffelint/Cargo.lock"
git -C "$scratch/caffelint" commit --quiet --all --message "Outdate the lock file"
for hook in caffelint caffelint-fix caffelint-fmt; do
  use_hook $hook ""
  expect refused "--locked was passed"
done

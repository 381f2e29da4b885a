#!/usr/bin/env bash
# Installs the committed tree in each documented way, and lints a sample from outside the checkout. It builds
# with the quick profile, since the packaging is what is tested. Needs micromamba and scripts/release-tools.txt.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One folder for all the builds, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=$root/target/installs
cp "$root/samples/faulty/in_place_deconvolution.prototxt" "$scratch/net.prototxt"

# finds_the_fault WAY COMMAND...
finds_the_fault() {
  local status=0
  (cd "$scratch" && "${@:2}" net.prototxt > found) || status=$?
  [[ $status == 1 ]]
  grep -q in-place-shape-change "$scratch/found"
  echo "ok: $1"
}

cargo package --quiet --locked --no-verify --manifest-path "$root/Cargo.toml"
tar -xf "$CARGO_TARGET_DIR"/package/caffelint-*.crate -C "$scratch"
cargo install --quiet --locked --profile quick --path "$scratch"/caffelint-*/ --root "$scratch/from-package"
finds_the_fault "cargo install from the package" "$scratch/from-package/bin/caffelint"

cargo install --quiet --locked --profile quick --git "file://$root" --root "$scratch/from-git" caffelint
finds_the_fault "cargo install --git" "$scratch/from-git/bin/caffelint"

if "$root/scripts/check-glibc.sh" "$scratch/from-git/bin/caffelint" 2> "$scratch/said"; then
  echo "the glibc check passed an ordinary build" >&2
  exit 1
fi
grep -q "newer than" "$scratch/said"
echo "ok: the glibc check refuses an ordinary build"

"$root/scripts/build-release.sh" quick "$scratch/release"
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-index "$scratch"/release/*.whl
finds_the_fault "pip install of the release's wheel" "$scratch/venv/bin/caffelint"

# The Python and pip of Ubuntu 16.04, and a glibc that is older than its own.
old=$root/target/tools/old-linux
if [[ ! -d $old/lib/python3.5/site-packages/pip-8.1.1.dist-info ]]; then
  micromamba create --quiet --yes --prefix "$old" --channel conda-forge python=3.5 pip sysroot_linux-64=2.17
  "$old/bin/python" -m pip install --quiet pip==8.1.1
fi
"$old/bin/python" -m pip install --quiet --no-index --prefix "$scratch/old" "$scratch"/release/*.whl
finds_the_fault "the same with pip 8.1.1" "$scratch/old/bin/caffelint"

tar -xf "$scratch"/release/*.tar.gz -C "$scratch/release"
grep -q "^======== miette " "$scratch"/release/*/THIRD-PARTY-NOTICES.txt
grep -q "Apache License" "$scratch"/venv/lib/*/site-packages/caffelint-*.dist-info/licenses/THIRD-PARTY-NOTICES.txt
echo "ok: the archive and the wheel have the licence notices"
glibc=$old/x86_64-conda-linux-gnu/sysroot/lib64
finds_the_fault "the release's archive on glibc 2.17" \
  "$glibc/ld-2.17.so" --library-path "$glibc" "$scratch"/release/*/caffelint

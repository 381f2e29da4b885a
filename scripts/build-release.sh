#!/usr/bin/env bash
# build-release.sh PROFILE FOLDER: builds this machine's wheel, and an archive of the program, into an empty folder.
# Needs the packages of scripts/release-tools.txt. Linux also needs readelf.
set -euo pipefail
profile=$1
out=$(mkdir -p "$2" && cd "$2" && pwd)
cd "$(dirname "$0")/.."
target=$(rustc --print host-tuple)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ $target == *linux* ]]; then
  # Zig links against glibc 2.17, whichever this machine has.
  maturin build --profile "$profile" --out "$scratch/built" --zig --compatibility manylinux2014
else
  maturin build --profile "$profile" --out "$scratch/built"
fi

notices=$scratch/THIRD-PARTY-NOTICES.txt
scripts/notices/rust.sh "$notices" --target "$target"
python -m wheel unpack --dest "$scratch/unpacked" "$scratch"/built/*.whl
cp "$notices" "$scratch"/unpacked/*/*.dist-info/licenses/
python -m wheel pack --dest-dir "$out" "$scratch"/unpacked/*
if [[ $target == *linux* ]]; then
  # The pip of Ubuntu 16.04 and 18.04 does not know manylinux2014.
  python -m wheel tags --remove --platform-tag "+linux_$(uname -m)" "$out"/*.whl
fi

name=caffelint-$target
mkdir "$scratch/$name"
install "$scratch"/unpacked/*/*.data/scripts/caffelint* "$scratch/$name"
cp LICENSE README.md "$notices" "$scratch/$name"
if [[ $target == *linux* ]]; then
  scripts/check-glibc.sh "$scratch/$name/caffelint"
fi
"$scratch/$name/caffelint" check samples/classifier

cd "$scratch"
if [[ $target == *windows* ]]; then
  python -m zipfile --create "$out/$name.zip" "$name"
else
  tar -czf "$out/$name.tar.gz" "$name"
fi

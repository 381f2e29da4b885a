#!/usr/bin/env bash
# Holds caffelint.schema.json to the program's own verdicts. Needs check-jsonschema and caffelint on the PATH.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
schema=$root/caffelint.schema.json
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir good bad written

# The examples in the docs, and what `init` writes.
awk '/^```/ { file = /^```toml/ ? "good/docs-" ++count ".toml" : ""; next } file { print > file }' \
  "$root/README.md" "$root"/docs/*.md
test -s good/docs-1.toml
cp "$root"/samples/faulty/* written
(cd written && caffelint init --gpu 'GTX 960 4GB' --vram '3.5 GB' > /dev/null)
mv written/caffelint.toml good/init.toml

count=0
while read -r verdict text; do
  count=$((count + 1))
  printf '%b\n' "$text" > "$verdict/$count.toml"
done << 'EOF'
good dialect = "SSD"\nphase = "Train"\nengine = "CUDNN"\nmode = "train"\nvram = "AUTO"
good gpu = "GeForce GTX 1080 Ti"\ncuda = "11.8"\nreserved = "0"\nlevel = -1\nbatch-size = 4
good target = "opencv"\nfrom-scratch = true\nstage = ["a"]\nshape = ["a=b=N x 3,?", "c=1"]
good target = ["NCNN", "onnx"]\nselect = ["ALL", "memory"]\nvram = ".5g"\ntrained-by = "a.prototxt"
good [confidence-threshold]\ntoo-high = 1
bad vrma = "8GiB"
bad version = 2
bad vram = 8
bad vram = "8"
bad vram = "0GiB"
bad reserved = "-1MiB"
bad gpu = 1080
bad cuda = 9.1
bad cuda = "4.0"
bad dialect = "sdd"
bad target = ["opencv", "tflite"]
bad batch-size = 0
bad level = "1"
bad from-scratch = "yes"
bad shape = ["Nx3"]
bad shape = ["data=0x3"]
bad exclude = "a/"
bad ignore = ["unused-tops"]
bad min-severity = "fatal"
bad own-fields = ["quantize"]
bad files = ["a/"]
bad [severity]\nunused-top = "off"
bad [severity]\nno-such-rule = "note"
bad [confidence-threshold]\nhigh = 0.5
bad [own-layers]\nMine = true
bad [[overrides]]\nvram = "8GiB"
bad [[overrides]]\nfiles = []
bad [[overrides]]\nfiles = ["a/"]\nexclude = ["b/"]
EOF

check-jsonschema --check-metaschema "$schema"
check-jsonschema --schemafile "$schema" good/*
refused=$(check-jsonschema --schemafile "$schema" bad/*) || true
for file in good/* bad/*; do
  cp "$file" written/caffelint.toml
  if said=$(caffelint check written 2>&1) || [[ $said != *caffelint.toml:[0-9]* ]]; then verdict=good; else verdict=bad; fi
  [[ $file == $verdict/* ]] || { echo "caffelint finds this $verdict: $(< "$file")"; exit 1; }
  [[ $verdict == good || $refused == *"$file::"* ]] || { echo "The schema accepts: $(< "$file")"; exit 1; }
done

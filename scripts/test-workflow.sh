#!/usr/bin/env bash
# Lints the project's GitHub workflows, and the one that the docs give. Needs actionlint on the PATH.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
workflow=$(sed -n '/^name: caffelint$/,/^```/p' "$root/docs/set-up.md" | sed '$d')
grep -q upload-sarif <<< "$workflow"
actionlint - <<< "$workflow"
(cd "$root" && actionlint)
echo "ok: the workflows pass actionlint"

#!/usr/bin/env bash
# rust.sh FILE [FLAG]...: writes the licence files of the crates in the program. The flags go to `cargo tree`, as in --target.
set -euo pipefail
output=$1
manifest=$(dirname "$0")/../../Cargo.toml
# A crate under any other licence stops the build, so that someone reads its terms first.
accepted='MIT|Apache-2\.0|LLVM-exception|0BSD|BSD-[23]-Clause|BSL-1\.0|Unicode-3\.0|Unlicense|Zlib'

crates=$(cargo tree --locked --manifest-path "$manifest" --edges normal,no-proc-macro --prefix none --format '{p} {l}' "${@:2}" |
  tail -n +2 | sed 's/ (\*)$//' | sort -u)
manifests=$(cargo metadata --locked --manifest-path "$manifest" --format-version 1 |
  grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4 | sed 's|\\\\|/|g')

{
  echo "caffelint is built with the Rust standard library, which is under the MIT and Apache-2.0 licences. Its notices are at"
  echo "https://github.com/rust-lang/rust/blob/main/COPYRIGHT. The licences of the crates in caffelint follow."
  while read -r name version licence; do
    if [[ -z $licence ]] || grep -Eo '[^ ()/]+' <<< "$licence" | grep -Evxq "$accepted|OR|AND|WITH"; then
      echo "$name $version has the licence \"$licence\", which $0 does not accept." >&2
      exit 1
    fi
    folder=$(dirname "$(grep -F "/$name-${version#v}/Cargo.toml" <<< "$manifests")")
    printf '\n======== %s %s (%s) ========\n' "$name" "$version" "$licence"
    files=$(find "$folder" -maxdepth 4 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' \) | sort)
    if [[ -z $files ]]; then
      echo "This crate is published without a licence file. See https://crates.io/crates/$name."
      continue
    fi
    while read -r file; do
      printf '\n-------- %s\n\n' "${file#"$folder"/}"
      cat "$file"
    done <<< "$files"
  done <<< "$crates"
} > "$output"

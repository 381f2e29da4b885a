#!/usr/bin/env bash
# check-glibc.sh PROGRAM: fails if it needs a newer glibc than CentOS 7's, or another library. Ubuntu 16.04 has 2.23.
set -euo pipefail
export LC_ALL=C
oldest=GLIBC_2.17

# A name without a number, such as GLIBC_ABI_DT_RELR, sorts last.
needed=$(readelf --version-info "$1" | grep -o 'GLIBC_[A-Z0-9_.]*' | sort --version-sort | tail -n 1)
if ! printf '%s\n' "$needed" $oldest | sort --version-sort --check=quiet; then
  echo "$1 needs $needed, which is newer than $oldest" >&2
  exit 1
fi
if readelf --dynamic "$1" | grep NEEDED | grep -Ev '\[(lib(c|m|dl|pthread|rt|util)|ld-linux.*)\.so' >&2; then
  echo "$1 needs a library that is no part of glibc" >&2
  exit 1
fi
echo "ok: the program needs only glibc, at $needed"

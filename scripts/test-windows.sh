#!/usr/bin/env bash
# Builds for Windows, and runs the tests of paths, writing and URIs under Wine. Arguments replace that choice of tests.
# Needs wine, x86_64-w64-mingw32-gcc, and conda-forge's rust and rust-src in target/tools/cross.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/target/tools/cross/bin:$PATH
export CARGO_TARGET_DIR=$PWD/target/windows
export WINEPREFIX=$CARGO_TARGET_DIR/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8

# Rust's standard library gets random bytes from a DLL that Wine 8 lacks.
shim=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -f $shim ]]; then
  mkdir -p "$WINEPREFIX"
  wine wineboot --init
  x86_64-w64-mingw32-gcc -shared -o "$shim" -x c - -ladvapi32 << 'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
C
fi

tests=("$@")
((${#tests[@]})) || tests=(base::files host:: report:: baseline:: configuration:: fixes:: fmt:: github:: init:: output:: paths:: saved:: uris:: windows:: writing::)
# Wine has no Git.
tests+=(--skip a_moved_or_renamed_file)

# conda-forge has no standard library for this target, so cargo builds one.
# The stack is as small as Microsoft's linker makes it.
# With random addresses, Debian's Wine now and then fails to start a process.
target=x86_64-pc-windows-gnu
RUSTC_BOOTSTRAP=1 cargo test --locked --no-fail-fast -Zbuild-std --target $target --lib --test program \
  --config "target.$target.runner='setarch --addr-no-randomize wine'" \
  --config "target.$target.rustflags=['-Clink-arg=-Wl,--stack,1048576']" \
  -- "${tests[@]}"

# Old drivers keep nvidia-smi off the PATH. A test cannot move Program Files, but this one is ours to write in.
program=$CARGO_TARGET_DIR/$target/debug/caffelint.exe
nvidia="$WINEPREFIX/drive_c/Program Files/NVIDIA Corporation"
trap 'rm -rf "$nvidia"' EXIT
install -D "$program" "$nvidia/NVSMI/nvidia-smi.exe"
said=$(setarch --addr-no-randomize wine "$program" samples/classifier --vram auto 2>&1) || true
grep -q 'nvidia-smi lists no card' <<< "$said" || { echo "nvidia-smi was not started: $said"; exit 1; }
echo "ok: nvidia-smi is found in Program Files"

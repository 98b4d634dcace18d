# Sourced by the other scripts: moves to the checkout's root and finds the tools there.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

python=$PWD/build/env/bin/python
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# Builds in different folders then share their objects.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$jobs

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output"
    return 1
  }
}

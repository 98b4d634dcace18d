#!/bin/sh
# Usage: check.sh PREFIX
# Builds and runs the example against the reaxis installed there, in each way that is supported.
set -eu

prefix=$(cd "${1:?usage: check.sh PREFIX}" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
package=$(find "$prefix" -name reaxis-acl.pc | head -n 1)
PKG_CONFIG_PATH=$(dirname "${package:?no reaxis-acl.pc is installed there}")
export PKG_CONFIG_PATH
strict="-Wall -Wextra -Wpedantic -Werror"

echo "CMake"
cmake -S "$here" -B "$work/build" -DCMAKE_PREFIX_PATH="$prefix" --log-level=ERROR >/dev/null
cmake --build "$work/build" >/dev/null
"$work/build/permute"

echo "pkg-config, as C99"
# shellcheck disable=SC2046,SC2086
${CC:-cc} -std=c99 $strict "$here/permute.c" $(pkg-config --cflags --libs reaxis-acl) -o "$work/c"
"$work/c"

echo "Each header alone, as C99 and as C++11"
for header in "$(pkg-config --variable=includedir reaxis-acl)"/reaxis-acl/acl*/*.h; do
  # shellcheck disable=SC2086
  ${CC:-cc} -std=c99 $strict -fsyntax-only -x c "$header"
  # shellcheck disable=SC2086
  ${CXX:-c++} -std=c++11 $strict -fsyntax-only -x c++ "$header"
done

# A static installation has no such folder.
toolkit=$(pkg-config --variable=libdir reaxis-acl)/reaxis-acl
if [ -d "$toolkit" ]; then
  echo "CANN's link names, as C++"
  ${CXX:-c++} -x c++ "$here/permute.c" -I"$toolkit/include" -L"$toolkit/lib64" \
    -lascendcl -lnnopbase -lopapi -o "$work/cann"
  LD_LIBRARY_PATH="$toolkit/lib64" "$work/cann"
fi

#!/bin/sh
# Each public C++ header compiles when it is a program's only include. Its argument is the folder of Eigen's headers.
# tests/install.sh compiles them all together, under each compiler's oldest and newest standard.
set -eu
cd "$(dirname "$0")/.."
eigen=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

compile() { clang++ -std=c++11 -Wall -Wextra -Wpedantic -Werror -Iinclude -Ibindings/cpp "$@"; }

# The standard headers take most of the time, so core.h, which brings them, is compiled once. It is not given to a
# header that includes none of ours.
compile -fpch-instantiate-templates -x c++-header bindings/cpp/dynet/detail/core.h -o "$work/core.pch"
for header in bindings/cpp/dynet/*.h; do
  # It needs MPI. tests/mpi/from_cpp.cc starts with it.
  [ "${header##*/}" != mpi-group.h ] || continue
  echo "#include <dynet/${header##*/}>" >"$work/alone.cc"
  set -- "$work/alone.cc"
  if grep -q '^#include <Eigen' "$header"; then set -- "$@" -isystem "$eigen"; fi
  if grep -q '^#include "dynet/' "$header"; then set -- "$@" -include-pch "$work/core.pch"; fi
  compile -fsyntax-only "$@"
done
echo "each C++ header compiles alone"

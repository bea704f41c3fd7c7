#!/bin/sh
# Installs into a temporary folder, moves it, and builds against it in each supported way.
# Its arguments are those of packaging/install.sh, less the prefix.
set -eu
soname=$3
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/moved

for name in libdynet.so libdynet_c.so; do
  mkdir -p "$work/$name/lib"
  echo theirs >"$work/$name/lib/$name"
  if "$root/packaging/install.sh" "$@" "$work/$name" 2>/dev/null; then exit 1; fi
  grep -q theirs "$work/$name/lib/$name"
done

"$root/packaging/install.sh" "$@" "$work/first place"
"$root/packaging/install.sh" "$@" "$work/first place"
mv "$work/first place" "$prefix"
cd "$work"

# Every header but Eigen's and MPI's, with neither on the path. A second file shows that globals are defined once.
for header in "$prefix"/include/dynet/*.h; do
  case ${header##*/} in tensor-eigen.h | mpi-group.h) ;; *) echo "#include <dynet/${header##*/}>" ;; esac
done >all.cc
echo 'bool is_started() { return dynet::default_device && dynet::rndeng; }' >>all.cc
cat >main.cc <<'END'
#include <dynet/expr.h>
bool is_started();
int main(int argc, char** argv) {
  dynet::initialize(argc, argv);
  dynet::ComputationGraph cg;
  return is_started() && dynet::as_scalar((dynet::input(cg, 2.f) * 3).value()) == 6 ? 0 : 1;
}
END
cat >from_c.c <<'END'
#include <dynet_c/api.h>
int main(void) {
  dynetComputationGraph_t* graph;
  dynetExpression_t* x;
  const dynetTensor_t* tensor;
  float value;
  return dynetCreateComputationGraph(&graph) || dynetApplyInputScalar(graph, 3, NULL, &x) || dynetApplySquare(x, &x) ||
         dynetGetExpressionValue(x, &tensor) || dynetEvaluateTensorAsScalar(tensor, &value) || value != 9;
}
END
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(user C CXX)
find_package(dynet_rs $2 REQUIRED)
add_executable(by-cmake main.cc all.cc)
target_link_libraries(by-cmake dynet_rs::dynet_rs)
add_executable(from-c from_c.c)
target_link_libraries(from-c dynet_rs::dynet_c)
END
cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
MAKEFLAGS='' cmake --build build >/dev/null
build/by-cmake 2>/dev/null
build/from-c

export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
for flags in "$(pkg-config --libs dynet_rs)" "-L$prefix/lib -ldynet -pthread"; do
  # shellcheck disable=SC2086 # The flags are separate words.
  ${CXX:-c++} build/CMakeFiles/by-cmake.dir/*.o -o program $flags
  readelf -d program | grep -qF "[$soname]"
  LD_LIBRARY_PATH=$prefix/lib ./program 2>/dev/null
done

# libdynet_c.so finds the engine beside itself.
# shellcheck disable=SC2046 # The flags are separate words.
${CC:-cc} from_c.c -o program $(pkg-config --cflags --libs dynet_c) -Wl,-rpath,"$prefix/lib"
readelf -d program | grep -qF "[libdynet_c.so.${soname##*.}]"
./program

# A program linked to DyNet's own library asks for libdynet_c.so, with no version.
mkdir theirs
nm -D --defined-only "$prefix/lib/libdynet_c.so" | awk '{ print "int " $3 "(void) { return -1; }" }' >theirs.c
${CC:-cc} -shared -fPIC theirs.c -Wl,-soname,libdynet_c.so -o theirs/libdynet_c.so
${CC:-cc} from_c.c -o program -I"$prefix/include" -Ltheirs -ldynet_c
LD_LIBRARY_PATH=$prefix/lib ./program

for compiler in "g++ -std=c++11" "g++ -std=c++23" "clang++ -std=c++11" "clang++ -std=c++2b"; do
  # shellcheck disable=SC2046 # The flags are separate words.
  $compiler -Wall -Wextra -Wpedantic -Werror -fsyntax-only $(pkg-config --cflags dynet_rs) all.cc
done
echo "the installed tree works with CMake, pkg-config, -ldynet and -ldynet_c"

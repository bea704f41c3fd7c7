#!/bin/sh
# Installs into a temporary folder, moves it, and builds against it in each supported way.
# Its arguments are those of packaging/install.sh, less the prefix.
set -eu
soname=$3
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/moved

mkdir -p "$work/taken/lib"
echo theirs >"$work/taken/lib/libdynet.so"
if "$root/packaging/install.sh" "$@" "$work/taken" 2>/dev/null; then exit 1; fi
grep -q theirs "$work/taken/lib/libdynet.so"

"$root/packaging/install.sh" "$@" "$work/first place"
"$root/packaging/install.sh" "$@" "$work/first place"
mv "$work/first place" "$prefix"
cd "$work"

# Every header but Eigen's, with no Eigen on the path. A second file shows that globals are defined once.
for header in "$prefix"/include/dynet/*.h; do
  [ "${header##*/}" = tensor-eigen.h ] || echo "#include <dynet/${header##*/}>"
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
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(user CXX)
find_package(dynet_rs $2 REQUIRED)
add_executable(by-cmake main.cc all.cc)
target_link_libraries(by-cmake dynet_rs::dynet_rs)
END
cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
MAKEFLAGS='' cmake --build build >/dev/null
build/by-cmake 2>/dev/null

export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
for flags in "$(pkg-config --libs dynet_rs)" "-L$prefix/lib -ldynet -pthread"; do
  # shellcheck disable=SC2086 # The flags are separate words.
  ${CXX:-c++} build/CMakeFiles/by-cmake.dir/*.o -o program $flags
  readelf -d program | grep -qF "[$soname]"
  LD_LIBRARY_PATH=$prefix/lib ./program 2>/dev/null
done

for compiler in "g++ -std=c++11" "g++ -std=c++23" "clang++ -std=c++11" "clang++ -std=c++2b"; do
  # shellcheck disable=SC2046 # The flags are separate words.
  $compiler -Wall -Wextra -Wpedantic -Werror -fsyntax-only $(pkg-config --cflags dynet_rs) all.cc
done
echo "the installed tree works with CMake, pkg-config and -ldynet"

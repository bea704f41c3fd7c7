#!/bin/sh
# Builds and runs the benchmark program from an unpacked package alone: by CMake, by pkg-config, and statically.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/unpacked"
tar -C "$work/unpacked" -xzf "$1"
cp "$root/benches/workloads.cc" "$root"/benches/*.h "$root/benches/corpora.py" "$work"
cd "$work"
mv unpacked/dynet-rs-* package
rmdir unpacked
${PYTHON:-python3} -c 'import corpora, pathlib; corpora.write(pathlib.Path("data"))'

[ -s package/LICENSE ]
grep -q '^ndarray-.*MIT' package/third-party/NOTICES.txt
[ -s "$(echo package/third-party/ndarray-*/LICENSE-MIT)" ]
fail_on_any_line() { if grep .; then echo "$1" >&2 && exit 1; fi; }
readelf -d package/lib/libdynet_rs.so | grep NEEDED | grep -vE '\[(lib(c|m|dl|pthread|gcc_s)\.so|ld-linux)' |
  fail_on_any_line "the library needs more than the C runtime"
nm --extern-only --defined-only package/lib/libdynet_rs.a | awk 'NF == 3 && $3 !~ /^dy_/' |
  fail_on_any_line "the static library exports more than the C API"

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.12)
project(user CXX)
find_package(dynet_rs REQUIRED)
add_library(models OBJECT workloads.cc)
target_link_libraries(models dynet_rs::dynet_rs)
add_executable(by-cmake $<TARGET_OBJECTS:models>)
target_link_libraries(by-cmake dynet_rs::dynet_rs)
add_executable(by-cmake-static $<TARGET_OBJECTS:models>)
target_link_libraries(by-cmake-static dynet_rs::static)
END
cmake -S . -B build -DCMAKE_PREFIX_PATH="$work/package" >/dev/null
MAKEFLAGS='' cmake --build build >/dev/null
export PKG_CONFIG_PATH="$work/package/lib/pkgconfig"
# shellcheck disable=SC2046 # The flags are separate words.
{
  ${CXX:-c++} build/CMakeFiles/models.dir/*.o -o by-pkg-config $(pkg-config --libs dynet_rs) -Wl,-rpath,"$work/package/lib"
  ${CXX:-c++} build/CMakeFiles/models.dir/*.o -o static -static $(pkg-config --static --libs dynet_rs) 2>link.log ||
    { cat link.log && exit 1; }
}

loss() { "$1" data tagger train 4 5 2>/dev/null | grep -o '"mean_loss": *[0-9][^,]*'; }
expected=$(loss build/by-cmake)
[ "$(loss ./by-pkg-config)" = "$expected" ]
rm -r package
[ "$(loss build/by-cmake-static)" = "$expected" ]
[ "$(loss ./static)" = "$expected" ]
echo "the package works with CMake, with pkg-config and statically"

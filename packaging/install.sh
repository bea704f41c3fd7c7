#!/bin/sh
# Installs the library and the libdynet_c.so beside it, their headers, and the files for pkg-config and CMake.
# `make install` runs it.
set -eu
library=$1
version=$2
soname=$3
prefix=$4
root=$(dirname "$0")/..
lib=$prefix/lib
include=$prefix/include

for taken in "$lib/libdynet.so" "$lib/libdynet_c.so" "$include/dynet" "$include/dynet_c"; do
  if [ -e "$taken" ] && [ ! -e "$include/dynet_rs.h" ]; then
    echo "$prefix holds DyNet, whose files this would replace. Choose another PREFIX, or remove DyNet first." >&2
    exit 1
  fi
done

install -d "$lib/pkgconfig" "$lib/cmake/dynet_rs" "$include/dynet/detail" "$include/dynet_c"
install -m 644 "$root"/include/*.h "$include"
install -m 644 "$root"/bindings/cpp/dynet/*.h "$include/dynet"
install -m 644 "$root"/bindings/cpp/dynet/detail/*.h "$include/dynet/detail"
install -m 644 "$root"/bindings/dynet_c/include/dynet_c/*.h "$include/dynet_c"

major=${soname##*.}
for name in libdynet_rs.so libdynet_c.so; do
  install -m 755 "$(dirname "$library")/$name" "$lib/$name.$version"
  ln -sf "$name.$version" "$lib/$name.$major"
  ln -sf "$name.$major" "$lib/$name"
done
ln -sf "$soname" "$lib/libdynet.so"

umask 022
fill_in() { sed "s/@VERSION@/$version/; s/@MAJOR@/$major/" "$root/packaging/$1.in" >"$lib/$2/$1"; }
fill_in dynet_rs.pc pkgconfig
fill_in dynet_c.pc pkgconfig
fill_in dynet_rsConfig.cmake cmake/dynet_rs
fill_in dynet_rsConfigVersion.cmake cmake/dynet_rs

# Programs include DyNet's internal headers without using their contents. Each name leads to a public header.
forward_to() {
  target=$1
  shift
  for name; do echo "#include \"dynet/$target\"" >"$include/dynet/$name.h"; done
}
forward_to dynet.h dynet-helper exec graph
forward_to functors.h simd-functors
forward_to nodes.h param-nodes
forward_to devices.h cuda cudnn-ops gpu-kernels gpu-ops virtual-cudnn
forward_to lstm.h c2w deep-lstm
for family in activations affinetransform argmax arith-const arith-cwise arith-sum arith-unary concat const contract \
  conv conv2d cumulative dropout flow hinge linalg logsumexp losses lstm matrixmultiply maxpooling2d minmax moments \
  normalization norms pickneglogsoftmax random rounding select similarities softmaxes to-device trig; do
  forward_to nodes.h "nodes-$family"
done

#!/bin/sh
# Packs what install.sh installs, with a static library and the licences. `make dist` runs it.
# The last argument is MKL's folder, if that is linked in.
set -eu
umask 022
library=$1
version=$2
soname=$3
archive=$4
mkl=${5:-}
root=$(dirname "$0")/..
name=$(basename "$archive" .tar.gz)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
package=$work/$name

"$root/packaging/install.sh" "$library" "$version" "$soname" "$package"
install -m 644 "$root/LICENSE" "$root/CHANGELOG.md" "$package"
${PYTHON:-python3} "$root/packaging/notices.py" "$package/third-party" ${mkl:+--mkl "$mkl"}

# One object with only the exports global, so that it can sit beside another Rust library or another BLAS.
nm -D --defined-only "$library" | awk '{ print $3 }' >"$work/exports"
sed 's/^/--undefined=/' "$work/exports" >"$work/roots"
ld --relocatable --gc-sections --force-group-allocation "@$work/roots" "${library%.so}.a" -o "$work/dynet_rs.o"
objcopy --keep-global-symbols="$work/exports" --strip-debug --remove-section='.llvm*' "$work/dynet_rs.o"
ar rcsD "$package/lib/libdynet_rs.a" "$work/dynet_rs.o"
ln -s libdynet_rs.a "$package/lib/libdynet.a"

tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/package.tar.gz" "$name"
mkdir -p "$(dirname "$archive")"
mv "$work/package.tar.gz" "$archive"
echo "$archive"

#!/bin/sh
# The library exports exactly the functions that the header declares, and the header is clean C99 and C++11.
set -eu
library=$1
header=$2
exported=$(mktemp)
trap 'rm -f "$exported"' EXIT
nm -D --defined-only "$library" | awk '{ print $3 }' | sort >"$exported"
grep -v '^ *//' "$header" | grep -oE '\bdy_[a-z0-9_]+\(' | tr -d '(' | sort | diff - "$exported"
${CC:-cc} -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c "$header"
${CXX:-c++} -std=c++11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ "$header"
echo "$(wc -l <"$exported") exports match the header"

#!/bin/sh
# The library exports exactly the functions that the header declares, and the header is clean C99 and C++11.
# Any further arguments are programs, which must between them call every function.
set -eu
library=$1
header=$2
shift 2
flags="-Wall -Wextra -Wpedantic -Werror -I$(dirname "$header")/.."
names='\b(dy_[a-z0-9_]+|dynet[A-Z][A-Za-z0-9]+)'
exported=$(mktemp)
trap 'rm -f "$exported"' EXIT
nm -D --defined-only "$library" | awk '{ print $3 }' | sort >"$exported"
# shellcheck disable=SC2086 # The flags are separate words.
{
  ${CC:-cc} $flags -E -P -x c "$header" | grep -oE "$names\(" | tr -d '(' | sort | diff - "$exported"
  ${CC:-cc} -std=c99 $flags -fsyntax-only -x c "$header"
  ${CXX:-c++} -std=c++11 $flags -fsyntax-only -x c++ "$header"
}
[ $# = 0 ] || nm -D --undefined-only "$@" | grep -oE " U $names" | cut -c 4- | sort -u | diff - "$exported"
echo "$(wc -l <"$exported") exports match the header"

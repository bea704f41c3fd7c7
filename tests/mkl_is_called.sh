#!/bin/sh
# MKL logs each call when asked to. A training program must reach its plain and both its transposed products,
# and must not reach it at all when told to use our own kernels.
set -eu
program=$1
log=$(DYNET_PRODUCTS=mkl MKL_VERBOSE=1 "$program")
for form in N,N T,N N,T; do
  echo "SGEMM($form) calls: $(echo "$log" | grep -c "SGEMM($form,")"
  echo "$log" | grep -q "SGEMM($form,"
done
if DYNET_PRODUCTS=builtin MKL_VERBOSE=1 "$program" | grep -q SGEMM; then
  echo "MKL was called in spite of DYNET_PRODUCTS=builtin" >&2
  exit 1
fi

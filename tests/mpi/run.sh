#!/usr/bin/env bash
# Runs real MPI jobs on this machine. Its arguments are the programs made from from_c.c, from_cpp.cc and mpi_tagger.cc.
set -euo pipefail
from_c=$1
from_cpp=$2
tagger=$3
corpus=$(cd "$(dirname "$0")/../.." && pwd)/bindings/go/examples/tagger/sample.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Ranks talk over shared memory, and to mpirun over loopback. There may be more of them than cores.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TMPDIR=$work
unset DYNET_THREADS

fail() {
  cat log >&2
  echo "test-mpi: $1" >&2
  exit 1
}
on_ranks() { timeout 300 mpirun --oversubscribe --bind-to none -n "$@" >log 2>&1 </dev/null; }
passes() { on_ranks "$@" || fail "failed: $*"; }
# 124 would be a job that hung.
ends_in_failure() {
  local status=0
  "$@" || status=$?
  if [ $status = 0 ] || [ $status = 124 ]; then fail "status $status: $*"; fi
}
says() { grep -qF "$1" log || fail "the log lacks: $1"; }
last_loss() { awk '/^epoch/ { loss = $4 } END { print loss }' log; }

passes 4 "$from_c"
passes 2 "$from_cpp"
echo "2, 3 and 4 ranks match one process"

# There are 50 sentences, so the last step of an epoch leaves one of 3 ranks without any.
passes 1 "$tagger" --dynet-seed 1 "$corpus" alone 8 12
alone=$(last_loss)
passes 3 "$tagger" --dynet-seed 1 "$corpus" three 8 4
awk -v a="$alone" -v b="$(last_loss)" 'BEGIN { exit !(a < 0.4 && (a - b) ^ 2 < (0.01 * a) ^ 2) }' ||
  fail "one rank's loss is $alone"
echo "the tagger learns the same on 1 and 3 ranks"

# Rank 0 spends most of its time saving. Each resumed job is killed in turn.
epochs_done() { if [ -e killed ]; then head -n 1 killed; else echo 0; fi; }
for victim in 0 1; do
  goal=$(($(epochs_done) + 2))
  # shellcheck disable=SC2016 # Each rank's shell expands it.
  on_ranks 2 sh -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK" && exec "$@"' - \
    "$tagger" --dynet-seed $((victim + 1)) "$corpus" killed 100000 &
  job=$!
  while [ "$(epochs_done)" -lt $goal ]; do
    kill -0 $job 2>/dev/null || fail "the job ended by itself"
    sleep 0.02
  done
  kill -KILL "$(cat pid.$victim)"
  ends_in_failure wait $job
done
goal=$(($(epochs_done) + 2))
passes 2 "$tagger" "$corpus" killed $goal
passes 2 "$tagger" --dynet-seed 1 "$corpus" straight $goal
cmp killed straight
cmp killed.$goal straight.$goal
echo "a job ends when a rank is killed, and resumes to the same bits"

head -n 40 "$corpus" >shorter
ends_in_failure on_ranks 1 "$tagger" "$corpus" unused : -n 1 "$tagger" shorter unused
says 'rank 1: join: the ranks differ: rank 0 has "table /_0 of shape {128,'
ends_in_failure on_ranks 2 "$tagger" shorter straight
says 'rank 1: sum: the ranks are out of step: rank 1 called sum, and rank 0 close'
cmp killed straight
echo "a job with different models, or a checkpoint that does not fit, ends with an error"

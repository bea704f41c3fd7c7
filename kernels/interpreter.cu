// The one kernel. It stays on the device for a whole run of primitives, so a step costs a barrier and not a launch.
//
// The host has sorted the jobs into phases. A block adds 1 to a counter for each job that it finishes, and before a
// job it waits until the counter shows that the earlier phases are done. The launch is cooperative, so every block is
// resident and the wait ends.

#include "copy.cuh"
#include "elimination.cuh"
#include "lstm.cuh"
#include "map.cuh"
#include "pooling.cuh"
#include "product.cuh"
#include "simplex.cuh"
#include "softmax.cuh"
#include "sums.cuh"
#include "update.cuh"

struct Job {
  u32 primitive, first_block, blocks, wait_for;
  u64 arguments[JOB_WORDS - 2];
};

__device__ inline void run(const Job& job, const Share& share) {
  switch (Primitive(job.primitive)) {
#define RUN(name)                                                               \
  case Primitive::name:                                                         \
    static_assert(sizeof(name) <= sizeof job.arguments, #name " is too large"); \
    return reinterpret_cast<const name*>(job.arguments)->run(share);
    PRIMITIVES(RUN)
#undef RUN
  }
}

// Shared memory holds a batch of jobs, the name of the resident rows, and then what the primitives use.
extern "C" __global__ void __launch_bounds__(THREADS, 1) interpret(const u64* words, u32 count, u32* counter) {
  constexpr u32 BATCH = THREADS / JOB_WORDS;
  static_assert(BATCH * sizeof(Job) + sizeof(Resident) <= RESERVED_BYTES, "the jobs do not fit");
  Job* const jobs = reinterpret_cast<Job*>(shared_memory);
  Resident* const resident = reinterpret_cast<Resident*>(jobs + BATCH);
  float* const shared = reinterpret_cast<float*>(shared_memory) + RESERVED_BYTES / sizeof(float);
  if (threadIdx.x == 0) *resident = Resident{};
  // The first phase follows an earlier launch, and so has nothing to wait for.
  u32 reached = 0;
  for (u32 first = 0; first < count; first += BATCH) {
    const u32 batch = lesser(BATCH, count - first);
    __syncthreads();
    if (threadIdx.x < batch * JOB_WORDS)
      reinterpret_cast<u64*>(jobs)[threadIdx.x] = words[first * JOB_WORDS + threadIdx.x];
    __syncthreads();
    if (first == 0) reached = jobs[0].wait_for;
    for (u32 i = 0; i < batch; ++i) {
      const Job& job = jobs[i];
      const u32 block = blockIdx.x - job.first_block + (blockIdx.x < job.first_block ? gridDim.x : 0);
      if (block >= job.blocks) continue;
      if (job.wait_for != reached) {
        reached = job.wait_for;
        // The counter may wrap around.
        while (threadIdx.x == 0 && int(acquire(counter) - reached) < 0) {
        }
        __syncthreads();
      }
      run(job, Share{block, job.blocks, shared, resident});
      __syncthreads();
      if (threadIdx.x == 0) release(counter);
    }
  }
}

// What CUDA C++ has no words for. The simulator of the tests has its own.
#pragma once

typedef unsigned u32;
typedef unsigned long long u64;

#ifdef __CUDA_ARCH__
extern __shared__ float4 shared_memory[];

__device__ inline u32 acquire(const u32* counter) {
  u32 count;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

__device__ inline void release(u32* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
}

__device__ inline u64 device_nanos() {
  u64 nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}
#endif

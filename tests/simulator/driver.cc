// Stands in for NVIDIA's driver, NVRTC and cuBLAS, so that the CUDA backend and its kernels can be tested with no GPU.
//
// It has one device with four multiprocessors and little memory. Every call finishes before it returns.

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace {

enum Status { SUCCESS = 0, OUT_OF_MEMORY = 2, COMPILATION_FAILED = 6, INVALID_CONTEXT = 201, LAUNCH_FAILED = 719 };

const size_t MEMORY_BYTES = size_t{2} << 30;
const int MULTIPROCESSORS = 4;

std::atomic<size_t> bytes_taken;
thread_local int contexts;

struct Program {
  std::string folder, code;
};

template <class T, class Value>
int give(T* to, Value value) {
  *to = T(value);
  return SUCCESS;
}

int copy(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return contexts ? SUCCESS : INVALID_CONTEXT;
}

}  // namespace

#define DOES_NOTHING(name) \
  int name() { return SUCCESS; }
#define GIVES(name, type, value) \
  int name(type* to) { return give(to, value); }

extern "C" {

DOES_NOTHING(cuInit)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cublasSetStream_v2)
DOES_NOTHING(cublasSetMathMode)
GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDevicePrimaryCtxRetain, size_t, 1)
GIVES(cuMemPoolCreate, size_t, 1)
GIVES(cuStreamCreate, size_t, 1)
GIVES(cuEventCreate, size_t, 1)
GIVES(cublasCreate_v2, size_t, 1)

int cuGetErrorString(int, const char** text) { return give(text, "the simulator failed"); }
int cuDeviceGetName(char* name) { return std::strcpy(name, "simulator"), SUCCESS; }
int cuCtxPushCurrent_v2() { return ++contexts, SUCCESS; }
int cuCtxPopCurrent_v2() { return --contexts, SUCCESS; }

int cuDeviceGetAttribute(int* value, int attribute) {
  const int multiprocessors = 16, major_capability = 75, shared_bytes = 97;
  if (attribute == multiprocessors) return give(value, MULTIPROCESSORS);
  // No real chip has this number, so the kernel cache keeps the two apart.
  if (attribute == major_capability) return give(value, 99);
  return give(value, attribute == shared_bytes ? 99 << 10 : 1);
}

int cuMemAllocFromPoolAsync(void** at, size_t bytes) {
  if (bytes > MEMORY_BYTES - bytes_taken || posix_memalign(at, 256, bytes)) return OUT_OF_MEMORY;
  bytes_taken += malloc_usable_size(*at);
  return contexts ? SUCCESS : INVALID_CONTEXT;
}

int cuMemFreeAsync(void* at) {
  bytes_taken -= malloc_usable_size(at);
  return std::free(at), SUCCESS;
}

int cuMemHostAlloc(void** at, size_t bytes) { return give(at, std::malloc(bytes)); }
int cuMemsetD8Async(void* at, unsigned char value, size_t bytes) { return std::memset(at, value, bytes), SUCCESS; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }

// The code is a shared library after its length.
int cuModuleLoadData(void** module, const char* code) {
  size_t bytes = 0;
  std::memcpy(&bytes, code, sizeof bytes);
  const int file = memfd_create("kernels", 0);
  if (write(file, code + sizeof bytes, bytes) != ssize_t(bytes)) return LAUNCH_FAILED;
  *module = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  return *module ? SUCCESS : LAUNCH_FAILED;
}

int cuModuleGetFunction(void** function, void* module) { return give(function, dlsym(module, "simulate")); }

int cuLaunchCooperativeKernel(bool (*simulate)(unsigned, void**), int grid, int, int, int, int, int, int, void*,
                              void** arguments) {
  return contexts && grid <= MULTIPROCESSORS && simulate(grid, arguments) ? SUCCESS : LAUNCH_FAILED;
}

int cublasSgemm_v2(void*, int is_left_turned, int is_right_turned, int m, int n, int k, const float* scale,
                   const float* a, int lda, const float* b, int ldb, const float* kept, float* c, int ldc) {
  if (lda < (is_left_turned ? k : m) || ldb < (is_right_turned ? n : k) || ldc < m) return LAUNCH_FAILED;
  for (long j = 0; j < n; ++j) {
    float* const column = c + j * ldc;
    for (long i = 0; i < m; ++i) column[i] = *kept == 0 ? 0 : *kept * column[i];
    for (long term = 0; term < k; ++term) {
      const float factor = *scale * b[is_right_turned ? term * ldb + j : j * ldb + term];
      for (long i = 0; i < m; ++i) column[i] += a[is_left_turned ? i * lda + term : term * lda + i] * factor;
    }
  }
  return SUCCESS;
}

int nvrtcCreateProgram(Program** program, const char* text, const char*, int count, const char** texts,
                       const char** names) {
  std::string folder = std::filesystem::temp_directory_path() / "kernels-XXXXXX";
  if (!mkdtemp(folder.data())) return COMPILATION_FAILED;
  std::ofstream(folder + "/main.cc") << text;
  for (int header = 0; header < count; ++header) std::ofstream(folder + "/" + names[header]) << texts[header];
  return give(program, new Program{folder, ""});
}

int nvrtcCompileProgram(Program* program) {
  const std::string command = "cd '" + program->folder + "' && " COMPILE " -I. main.cc -o kernels.so";
  if (std::system(command.c_str())) return COMPILATION_FAILED;
  std::ifstream file(program->folder + "/kernels.so", std::ios::binary);
  const std::string library(std::istreambuf_iterator<char>(file), {});
  const size_t bytes = library.size();
  program->code = std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes) + library;
  return SUCCESS;
}

int nvrtcGetCUBINSize(Program* program, size_t* bytes) { return give(bytes, program->code.size()); }
int nvrtcGetCUBIN(Program* program, char* code) { return program->code.copy(code, program->code.size()), SUCCESS; }
int nvrtcGetProgramLogSize(Program*, size_t* bytes) { return give(bytes, 1); }
int nvrtcGetProgramLog(Program*, char* log) { return give(log, 0); }

int nvrtcDestroyProgram(Program** program) {
  std::filesystem::remove_all((*program)->folder);
  return delete *program, SUCCESS;
}

}  // extern "C"

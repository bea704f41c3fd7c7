// What both fuzz targets share: owning the library's handles, and deciding which errors are faults.
#ifndef FUZZ_HANDLES_H
#define FUZZ_HANDLES_H

#include <dynet_rs.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

// Set FUZZ_VERBOSE to see what an input does.
const bool IS_VERBOSE = std::getenv("FUZZ_VERBOSE");

struct Free {
  void operator()(dy_bytes* handle) const { dy_bytes_free(handle); }
  void operator()(dy_clusters* handle) const { dy_clusters_free(handle); }
  void operator()(dy_dict* handle) const { dy_dict_free(handle); }
  void operator()(dy_embeddings* handle) const { dy_embeddings_free(handle); }
  void operator()(dy_graph* handle) const { dy_graph_free(handle); }
  void operator()(dy_loader* handle) const { dy_loader_free(handle); }
  void operator()(dy_model* handle) const { dy_model_free(handle); }
  void operator()(dy_param* handle) const { dy_param_free(handle); }
  void operator()(dy_profile* handle) const { dy_profile_free(handle); }
  void operator()(dy_saver* handle) const { dy_saver_free(handle); }
  void operator()(dy_softmax_layer* handle) const { dy_softmax_layer_free(handle); }
  void operator()(dy_trainer* handle) const { dy_trainer_free(handle); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

// Any error is fine but a caught panic.
inline bool succeeds(dy_error* error) {
  if (error && IS_VERBOSE) std::fprintf(stderr, "  %s\n", dy_error_message(error));
  require(dy_error_kind(error) != DY_INTERNAL, dy_error_message(error));
  dy_error_free(error);
  return !error;
}

// Calls a function whose last argument receives a handle. The result is null if it fails.
template <class T, class Function, class... Args>
Owned<T> make(Function function, Args... args) {
  T* handle = nullptr;
  succeeds(function(args..., &handle));
  return Owned<T>(handle);
}

#endif

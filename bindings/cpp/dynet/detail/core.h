// Errors and handles of the C API, as C++ wants them.
#ifndef DYNET_RS_CORE_H_
#define DYNET_RS_CORE_H_

// Programs written for DyNet get all of these through its headers.
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dynet/except.h"
#include "dynet_rs.h"

// One variable for the whole program, defined in a header. C++11 has no inline variables.
#define DYNET_RS_GLOBAL __attribute__((weak, visibility("default")))
#define DYNET_RS_COLD __attribute__((cold))

namespace dynet_rs {

struct Free {
  void operator()(dy_dict* dict) const { dy_dict_free(dict); }
  void operator()(dy_embeddings* embeddings) const { dy_embeddings_free(embeddings); }
  void operator()(dy_loader* loader) const { dy_loader_free(loader); }
  void operator()(dy_saver* saver) const { dy_saver_free(saver); }
  void operator()(dy_error* error) const { dy_error_free(error); }
  void operator()(dy_graph* graph) const { dy_graph_free(graph); }
  void operator()(dy_model* model) const { dy_model_free(model); }
  void operator()(dy_param* param) const { dy_param_free(param); }
};

template <class Handle>
using Owned = std::unique_ptr<Handle, Free>;

// What a user's callback threw on this thread. It cannot unwind through the library, so it waits here.
inline std::exception_ptr& pending_exception() {
  static thread_local std::exception_ptr exception;
  return exception;
}

// Frees the error, and throws the exception that DyNet uses for its kind.
[[noreturn]] DYNET_RS_COLD inline void fail(dy_error* error) {
  const Owned<dy_error> owned(error);
  std::exception_ptr thrown;
  std::swap(thrown, pending_exception());
  if (thrown && dy_error_kind(error) == DY_CALLBACK) std::rethrow_exception(thrown);
  switch (dy_error_kind(error)) {
    case DY_INVALID_ARGUMENT:
      throw std::invalid_argument(dy_error_message(error));
    case DY_OUT_OF_MEMORY:
      throw dynet::out_of_memory(dy_error_message(error));
    default:
      throw std::runtime_error(dy_error_message(error));
  }
}

inline void check(dy_error* error) {
  if (error) fail(error);
}

// The result of a C function that gives it through its last argument.
template <class Result, class Function, class... Args>
Result get(Function function, const Args&... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

inline Owned<dy_graph> new_graph() {
  Owned<dy_graph> graph(dy_graph_new());
  if (graph) return graph;
  get<const char*>(dy_build_info);
  throw dynet::out_of_memory("there is no memory for a graph");
}

}  // namespace dynet_rs

#endif

// Inputs and indices that a program passes by pointer, and that are read at each evaluation.
#ifndef DYNET_RS_SOURCES_H_
#define DYNET_RS_SOURCES_H_

#include "dynet/detail/core.h"

namespace dynet_rs {

inline dy_error* push(dy_graph* graph, dy_expr expr, const float& value) {
  return dy_set_input(graph, expr, &value, 1);
}

inline dy_error* push(dy_graph* graph, dy_expr expr, const std::vector<float>& values) {
  return dy_set_input(graph, expr, values.data(), values.size());
}

inline dy_error* push(dy_graph* graph, dy_expr expr, const unsigned& index) {
  return dy_set_indices(graph, expr, &index, 1);
}

inline dy_error* push(dy_graph* graph, dy_expr expr, const std::vector<unsigned>& indices) {
  return dy_set_indices(graph, expr, indices.data(), indices.size());
}

// Where a node's values or indices come from.
struct Source {
  using Push = dy_error* (*)(dy_graph*, dy_expr, const void*);

  // For any other kind of data, with the function that hands it to the library.
  Source(const void* data, Push function) : pointer(data), send(function) {
    if (!data) throw std::invalid_argument("the pointer to an input or index is null");
  }

  template <class Data>
  Source(const Data* data)
      : Source(data, [](dy_graph* graph, dy_expr expr, const void* from) {
          return push(graph, expr, *static_cast<const Data*>(from));
        }) {}

  const void* pointer;
  Push send;
};

// The size that a vector passed by pointer has now. A null pointer is left for Source to refuse.
template <class Item>
size_t size_of(const std::vector<Item>* list) {
  return list ? list->size() : 0;
}

// A graph's sources, in the order of their nodes.
class Sources {
 public:
  void add(dy_expr expr, const Source& source) { list_.push_back({expr, source}); }

  // Runs `evaluation` on `target`, after reading the sources of the nodes that it is the first to reach.
  // Other sources may not be initialised yet, or may be gone.
  template <class Evaluation>
  void evaluate(dy_graph* graph, dy_expr target, Evaluation evaluation) {
    size_t end = read_;
    for (; end < list_.size() && position(list_[end].expr) <= position(target); ++end)
      check(list_[end].source.send(graph, list_[end].expr, list_[end].source.pointer));
    check(evaluation(graph, target));
    read_ = end;
  }

  void read_again() { read_ = 0; }

  // Forgets the sources of the nodes from `node_count` on.
  void truncate(size_t node_count) {
    while (!list_.empty() && position(list_.back().expr) >= node_count) list_.pop_back();
    read_ = std::min(read_, list_.size());
  }

 private:
  struct Entry {
    dy_expr expr;
    Source source;
  };

  static uint32_t position(dy_expr expr) { return static_cast<uint32_t>(expr); }

  std::vector<Entry> list_;
  size_t read_ = 0;
};

}  // namespace dynet_rs

#endif

// Makes up the arguments of one call, and keeps its results.
// A list has exactly the length that the call is told, so that AddressSanitizer sees any step past it.
#ifndef FUZZ_CALL_H
#define FUZZ_CALL_H

#include <cstring>
#include <functional>
#include <string>

#include "world.h"

const size_t MAX_LENGTH = 1 << 12;

inline size_t size_of(const dy_shape& shape) {
  size_t size = shape.batch;
  for (uint32_t axis = 0; axis < std::min<uint32_t>(shape.rank, DY_MAX_RANK); ++axis) size *= shape.dims[axis];
  return size;
}

enum Depth { NOTHING, VALUE, BACKWARD, GRADIENT };

inline void evaluate(dy_graph* graph, dy_expr expr, int depth) {
  dy_shape shape;
  if (depth <= NOTHING || !succeeds(dy_expr_shape(graph, expr, &shape))) return;
  if (size_of(shape) > MAX_LENGTH) return (void)succeeds(dy_incremental_forward(graph, expr));
  std::vector<float> values(size_of(shape), 1);
  if (depth >= BACKWARD) succeeds(dy_backward_from(graph, expr, values.data(), values.size()));
  if (depth >= GRADIENT) succeeds(dy_gradient(graph, expr, values.data(), values.size()));
  succeeds(dy_value(graph, expr, values.data(), values.size()));
}

// Reads all its arguments and writes its result, and perhaps calls the library or fails.
inline const char* custom_pass(const dy_tensor* args, size_t count, float* to, size_t size) {
  float sum = 0;
  for (size_t arg = 0; arg < count; ++arg)
    std::for_each_n(args[arg].values, size_of(args[arg].shape), [&](float value) { sum += value; });
  if (world->input.one_in(2)) call_any_export();
  std::for_each_n(to, size, [&](float& value) { value += sum; });
  return world->input.one_in(8) ? "it failed" : nullptr;
}

inline ptrdiff_t read_stream(void*, char* to, size_t capacity) {
  if (world->input.one_in(2)) call_any_export();
  const size_t count = std::min(capacity, world->input.below(32));
  std::generate_n(to, count, [] { return world->input.byte(); });
  return world->input.one_in(8) ? static_cast<ptrdiff_t>(world->input.one_in(2) ? capacity + 1 : -1) : count;
}

class Call {
 public:
  bool flag() { return input_.byte() & 1; }
  float real() { return input_.real(); }
  int32_t option() { return input_.one_in(16) ? input_.number() : input_.below(10); }
  uint64_t number() { return input_.number(); }
  size_t length() { return fitting_ && !input_.one_in(4) ? fitting_ : input_.number(); }
  dy_read reader() { return input_.one_in(16) ? nullptr : read_stream; }

  const char* name() {
    const char* const names[] = {"", nullptr, "w", "/", "/_0", "/_1", "/w", "/w/", "a b", "\"\\\n", "\xff"};
    return names[input_.below(std::size(names))];
  }

  // None is a GPU's, so that an input does the same on any machine.
  const char* device() {
    const char* const names[] = {"CPU", nullptr, "CPU, CPU", "", "GPU:", "GPU:-1", "CPU,\xff"};
    return names[input_.below(std::size(names))];
  }

  // One that a call gave, on any graph, or else one of the last nodes of the graph among the arguments.
  dy_expr expr() {
    const size_t count = input_.one_in(4) ? dy_graph_node_count(graph_) : 0;
    dy_expr expr = count ? dy_graph_expr_at(graph_, count - 1 - input_.below(8) % count) : world->recent(world->exprs);
    if (input_.one_in(64)) expr += input_.number();
    dy_shape shape;
    if (succeeds(dy_expr_shape(graph_, expr, &shape))) fitting_ = flag() ? shape.batch : size_of(shape);
    return expr;
  }

  template <class T>
  T* handle() {
    T* const handle = world->recent(world->pool<T>()).get();
    note(handle);
    return handle;
  }

  // Null if it would be too long, unless no list can be that long.
  template <class T>
  T* room(size_t count) {
    if (input_.one_in(64) || (count > MAX_LENGTH && count <= PTRDIFF_MAX / sizeof(T))) return nullptr;
    const std::shared_ptr<T[]> list(new T[count > MAX_LENGTH ? 0 : count]());
    lists_.push_back(list);
    return list.get();
  }

  const float* reals(size_t count) {
    return list<float>(count, [&, first = real()](size_t at) { return at < 4 ? real() : first * (at % 5); });
  }

  const uint32_t* indices(size_t count) {
    return input_.one_in(8) ? nullptr : list<uint32_t>(count, [&](size_t at) { return at < 8 ? number() : 0; });
  }

  // Often the latest, in order, which is how the library gives weights and states.
  const dy_expr* exprs(size_t count) {
    const auto& all = world->exprs;
    const size_t start = all.size() - count - input_.below(8);
    const bool is_run = flag() && count <= all.size() && start <= all.size() - count;
    return list<dy_expr>(count, [&](size_t at) { return is_run ? all[start + at] : expr(); });
  }

  dy_param* const* params(size_t count) {
    const auto& all = world->pool<dy_param>();
    const bool is_run = !input_.one_in(4) && count <= all.size();
    return list<dy_param*>(count,
                           [&](size_t at) { return is_run ? all[all.size() - count + at].get() : handle<dy_param>(); });
  }

  // Perhaps what the library saved earlier, which then sets the length.
  const char* bytes(size_t& count) {
    const dy_bytes* const saved = flag() ? handle<dy_bytes>() : nullptr;
    if (saved) return count = dy_bytes_size(saved), dy_bytes_data(saved);
    const char* const words = "0 a 1\n1 b 2\n";
    if (flag()) return count = std::strlen(words), words;
    return list<char>(count, [&](size_t) { return input_.byte(); });
  }

  template <class T>
  const T* some() {
    return list<T>(1, [&](size_t) { return make_up(T{}); });
  }

  template <class T>
  T** new_handles(size_t count) {
    return results<T*>(count, [](T* handle) { world->pool<T>().emplace_back(handle); });
  }

  dy_expr* new_exprs(size_t count) {
    return results<dy_expr>(count, [](dy_expr expr) { world->exprs.push_back(expr); });
  }

  void end(dy_error* error) {
    if (!succeeds(error)) return;
    for (const auto& keep : results_) keep();
  }

  // Evaluating each node at once would hide the batches, so the input chooses.
  void end(dy_graph* graph, dy_expr expr) {
    end(dy_expr_error(graph, expr));
    if (!(expr & DY_EXPR_REFUSED) || input_.one_in(8)) world->exprs.push_back(expr);
    evaluate(graph, expr, static_cast<int>(input_.below(8)) - 4);
  }

 private:
  template <class T, class Entry>
  T* list(size_t count, Entry entry) {
    T* const list = room<T>(count);
    for (size_t at = 0; list && count <= MAX_LENGTH && at < count; ++at) list[at] = entry(at);
    return list;
  }

  template <class T, class Keep>
  T* results(size_t count, Keep keep) {
    T* const list = room<T>(count);
    if (list && count <= MAX_LENGTH) results_.push_back([=] { std::for_each_n(list, count, keep); });
    return list;
  }

  void note(const void*) {}
  void note(dy_graph* graph) { graph_ = graph; }
  void note(dy_param* param) {
    dy_shape shape;
    if (succeeds(dy_param_shape(param, &shape))) fitting_ = flag() ? 0 : size_of(shape);
  }

  uint64_t make_up(uint64_t) { return number(); }
  dy_trainer_progress make_up(dy_trainer_progress) { return {number(), number(), number(), number()}; }
  dy_tree_lstm make_up(dy_tree_lstm) { return {option(), input_.size(), input_.size(), input_.size(), input_.size()}; }
  dy_rnn make_up(dy_rnn) {
    return {option(), input_.size(), input_.size(), input_.size(), real(), flag() ? real() : 0};
  }

  dy_shape make_up(dy_shape shape) {
    shape.rank = input_.one_in(8) ? number() : 1 + input_.below(3);
    std::generate_n(shape.dims, std::min<uint32_t>(shape.rank, DY_MAX_RANK), [&] { return input_.size(); });
    shape.batch = flag() ? input_.size() : 1;
    fitting_ = size_of(shape);
    return shape;
  }

  dy_init make_up(dy_init) {
    const size_t count = length();
    return {option(), real(), real(), reals(count), count};
  }

  dy_rnn_dropout make_up(dy_rnn_dropout) {
    const size_t count = number();
    return {{real(), real(), real()}, room<dy_expr>(count), count, input_.size()};
  }

  dy_trainer_options make_up(dy_trainer_options) {
    return {real(), real(), real(), real(), real(), real(), real(), real(), real(), real(), flag(), flag(), flag()};
  }

  dy_custom_node make_up(dy_custom_node node) {
    node.name = name();
    node.aux_size = number();
    node.forward = [](void*, void*, const dy_tensor* args, size_t count, float* result) {
      return custom_pass(args, count, result, 1);
    };
    if (input_.one_in(8)) return node;
    node.backward = [](void*, void*, const dy_tensor* args, size_t count, const dy_tensor*, const float*, size_t arg,
                       float* to) { return custom_pass(args, count, to, size_of(args[arg].shape)); };
    if (flag()) node.destroy = [](void*) { call_any_export(); };
    return node;
  }

  Input& input_ = world->input;
  dy_graph* graph_ = nullptr;
  // A length that suits the last tensor among the arguments, or 0.
  size_t fitting_ = 0;
  std::vector<std::shared_ptr<void>> lists_;
  std::vector<std::function<void()>> results_;
};

#endif

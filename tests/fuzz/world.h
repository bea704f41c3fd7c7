// A fuzzer's input, and all that the calls which it chose have made.
#ifndef FUZZ_WORLD_H
#define FUZZ_WORLD_H

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "handles.h"

// Its choices are mostly sensible, and sometimes absurd.
class Input {
 public:
  Input(const uint8_t* data, size_t size) : data_(data), size_(size) {}

  bool is_spent() const { return position_ >= size_; }
  uint8_t byte() { return is_spent() ? 0 : data_[position_++]; }
  bool one_in(size_t count) { return below(count) == count - 1; }

  size_t below(size_t limit) {
    const size_t low = byte();
    return (limit > 256 ? low | byte() << 8 : low) % limit;
  }

  // Goes back, so that earlier calls come again and their nodes can be batched.
  void repeat() {
    const size_t distance = byte();
    if (repeats_++ < 12) position_ -= std::min(position_, distance);
  }

  uint64_t number() {
    const uint64_t edges[] = {7,          8,          9,         15,        16,         17,
                              33,         65,         INT32_MAX, 1u << 31u, UINT32_MAX, 1ull << 32,
                              1ull << 40, 1ull << 63, INT64_MAX, SIZE_MAX};
    const uint8_t choice = byte();
    return choice < 160 ? choice % 3 : choice < 224 ? choice % 7 : edges[choice % 16];
  }

  uint32_t size() { return one_in(8) ? number() : 1 + (below(4) + 1) % 4; }

  float real() {
    const float reals[] = {.5f, 1, 0, -1, .25f, 2, -3, .9f, 1e-40f, 1e30f, INFINITY, -INFINITY, NAN};
    return reals[below(std::size(reals))];
  }

 private:
  const uint8_t* data_;
  size_t size_, position_ = 0, repeats_ = 0;
};

struct World {
  template <class... T>
  using PoolsOf = std::tuple<std::vector<Owned<T>>...>;
  using Pools = PoolsOf<dy_graph, dy_model, dy_param, dy_trainer, dy_bytes, dy_clusters, dy_dict, dy_embeddings,
                        dy_loader, dy_profile, dy_saver, dy_softmax_layer>;

  template <class T>
  std::vector<Owned<T>>& pool() {
    return std::get<std::vector<Owned<T>>>(pools);
  }

  // One of the entries, most likely a late one, or else a zero.
  template <class T>
  const T& recent(const std::vector<T>& entries) {
    static const T none{};
    const size_t choice = input.byte();
    return entries.empty() || choice == 255 ? none
                                            : entries.rbegin()[(choice < 128 ? choice % 4 : choice) % entries.size()];
  }

  Input input;
  size_t calls = 0;
  std::vector<dy_expr> exprs = {};
  Pools pools = {};
};

inline World* world;

// Callbacks use it to come back into the library.
void call_any_export();

#endif

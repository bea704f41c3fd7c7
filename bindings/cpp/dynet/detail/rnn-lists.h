// Between the nested vectors that builders show, and the flat arrays that the C API takes.
#ifndef DYNET_RS_RNN_LISTS_H_
#define DYNET_RS_RNN_LISTS_H_

#include "dynet/detail/rnn-builder.h"

namespace dynet_rs {

using Expressions = std::vector<dynet::Expression>;

// An array that needs no allocation while it is short.
template <class Item>
class FlatList {
 public:
  FlatList() {}
  explicit FlatList(size_t size) { pad_to(size); }

  void add(const Expressions& xs) {
    for (const dynet::Expression& x : xs) push(x.raw());
  }

  template <class Parameter>
  void add(const std::vector<Parameter>& params) {
    for (const Parameter& param : params) push(param.handle());
  }

  void pad_to(size_t size) {
    while (size_ < size) push(Item());
  }

  Item* data() { return size_ > kShort ? long_.data() : size_ ? short_ : nullptr; }
  size_t size() const { return size_; }

 private:
  void push(Item item) {
    if (size_ == kShort) long_.assign(short_, short_ + kShort);
    if (size_++ < kShort) {
      short_[size_ - 1] = item;
    } else {
      long_.push_back(item);
    }
  }

  static constexpr size_t kShort = 64;
  size_t size_ = 0;
  std::vector<Item> long_;
  Item short_[kShort];
};

// Makes `to` the next `count` expressions of an array, and moves past them.
inline void take(Home home, const dy_expr*& from, size_t count, Expressions& to) {
  to.resize(count);
  for (dynet::Expression& x : to) {
    x = *from ? dynet::Expression(home.pg, home.handle, *from) : dynet::Expression();
    ++from;
  }
}

// The sub-collection and the parameters that a function such as `dy_rnn_add_parameter_list` adds to a model.
class NewParameters {
 public:
  template <class Function, class Layers>
  NewParameters(Function add, const Layers& layers, size_t count, dynet::ParameterCollection& model) : model_(model) {
    DYNET_ARG_CHECK(layers.layers <= DY_MAX_LAYERS,
                    "there must be 1 to " << DY_MAX_LAYERS << " layers, not " << layers.layers)
    std::vector<dy_param*> raw(count);
    params_.reserve(raw.size());
    dy_model* subcollection = nullptr;
    Seeds::follow();
    check(add(&layers, model.handle(), &subcollection, raw.data(), raw.size()));
    for (dy_param* param : raw) params_.emplace_back(param);
    collection = model.adopt_subcollection(subcollection);
  }

  template <class Parameter = dynet::Parameter, class Storage = dynet::ParameterStorage>
  std::vector<Parameter> take(size_t count) {
    std::vector<Parameter> taken;
    while (taken.size() < count) taken.push_back(model_.adopt<Storage>(params_[next_++].release()));
    return taken;
  }

  dynet::ParameterCollection collection;

 private:
  dynet::ParameterCollection& model_;
  std::vector<Owned<dy_param>> params_;
  size_t next_ = 0;
};

// The cells and outputs of a builder's states, under DyNet's names.
struct History {
  // By state, and then by layer. Builders without cells leave `c` and `c0` empty.
  std::vector<Expressions> h, c;
  bool has_initial_state = false;
  Expressions h0, c0;

 protected:
  void restart_history(const Expressions& start, size_t cells, size_t outputs) {
    const bool fits = start.size() == cells + outputs;
    // `start` may be one of the fields.
    const Expressions kept = fits ? start : Expressions();
    const size_t count = start.size();
    const auto first_output = kept.begin() + static_cast<std::ptrdiff_t>(fits ? cells : 0);
    c0.assign(kept.begin(), first_output);
    h0.assign(first_output, kept.end());
    has_initial_state = !kept.empty();
    for (std::vector<Expressions>* states : {&h, &c}) {
      std::move(states->begin(), states->end(), std::back_inserter(spare_.lists));
      states->clear();
    }
    DYNET_ARG_CHECK(fits || count == 0,
                    "start_new_sequence: it takes " << cells + outputs << " parts of a state, not " << count)
  }

  const Expressions& outputs_of(int state) const { return part_of(state, h, h0); }
  const Expressions& cells_of(int state) const { return c.empty() ? c0 : part_of(state, c, c0); }

  void list_state(int state, FlatList<dy_expr>& to) const {
    if (state == -1 && !has_initial_state) return;
    to.add(cells_of(state));
    to.add(outputs_of(state));
  }

  void store_state(size_t state, Home home, FlatList<dy_expr>& parts, size_t outputs) {
    const dy_expr* next = parts.data();
    if (parts.size() > outputs) take(home, next, outputs, entry(c, state));
    take(home, next, outputs, entry(h, state));
  }

 private:
  // The vectors of earlier sequences, so that a step allocates nothing. A copy of the builder does without them.
  struct Spare {
    Spare() {}
    Spare(const Spare&) {}
    Spare& operator=(const Spare&) { return *this; }
    std::vector<Expressions> lists;
  };

  static const Expressions& part_of(int state, const std::vector<Expressions>& states, const Expressions& start) {
    if (state == -1) return start;
    const size_t position = static_cast<size_t>(state);
    if (position >= states.size() || states[position].empty()) refuse_state(state);
    return states[position];
  }

  [[noreturn]] DYNET_RS_COLD static void refuse_state(int state) {
    throw std::invalid_argument("the builder has no state " + std::to_string(state));
  }

  Expressions& entry(std::vector<Expressions>& states, size_t position) {
    if (position >= states.size()) states.resize(position + 1);
    if (states[position].empty() && !spare_.lists.empty()) {
      states[position].swap(spare_.lists.back());
      spare_.lists.pop_back();
    }
    return states[position];
  }

  Spare spare_;
};

// The other builder in a call of `copy`.
template <class Builder>
const Builder& same_kind(const Builder& own, const dynet::RNNBuilder& other) {
  const Builder* const found = dynamic_cast<const Builder*>(&other);
  DYNET_ARG_CHECK(found && own.is_like(*found), "copy: the builders differ in kind or in number of layers")
  return *found;
}

}  // namespace dynet_rs

#endif

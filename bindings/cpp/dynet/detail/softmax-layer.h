// The library's softmax layer as a value. Copies share it, since it never changes.
#ifndef DYNET_RS_SOFTMAX_LAYER_H_
#define DYNET_RS_SOFTMAX_LAYER_H_

#include "dynet/dict.h"
#include "dynet/expr.h"

namespace dynet_rs {

class SoftmaxLayer {
 public:
  SoftmaxLayer() {}

  // The layer that `function(args..., &layer)` makes.
  template <class Function, class... Args>
  static SoftmaxLayer from(Function function, const Args&... args) {
    Seeds::follow();
    SoftmaxLayer layer;
    layer.handle_.reset(get<dy_softmax_layer*>(function, args...), dy_softmax_layer_free);
    return layer;
  }

  // The dictionary gets the file's words only once the whole file has been checked.
  static SoftmaxLayer read(const std::string& path, dy_factorings factoring, dynet::Dict& dict, unsigned input_size,
                           bool has_bias, dynet::ParameterCollection& model, dynet::ParameterCollection& own) {
    dy_clusters* raw = nullptr;
    // DyNet reports a missing or malformed cluster file as a bad argument.
    const Owned<dy_error> error(dy_clusters_read(path.c_str(), factoring, &raw));
    if (dy_error_kind(error.get()) == DY_OUT_OF_MEMORY) throw dynet::out_of_memory(dy_error_message(error.get()));
    if (error) throw std::invalid_argument(dy_error_message(error.get()));
    const std::shared_ptr<dy_clusters> clusters(raw, dy_clusters_free);

    std::vector<uint32_t> ids(dy_clusters_word_count(raw));
    for (uint32_t position = 0; position < ids.size(); ++position) {
      const char* word = nullptr;
      const size_t length = get<size_t>(dy_clusters_word, raw, position, &word);
      ids[position] = static_cast<uint32_t>(dict.convert(std::string(word, length)));
    }
    dy_model* subcollection = nullptr;
    const SoftmaxLayer layer = from(dy_softmax_layer_factored, model.handle(), input_size, raw, ids.data(), ids.size(),
                                    has_bias, &subcollection);
    own = model.adopt_subcollection(subcollection);
    return layer;
  }

  // Adds the node `function(graph, layer, learns, x, args...)`.
  template <class Function, class... Args>
  dynet::Expression apply(Function function, bool learns, const dynet::Expression& x, const Args&... args) const {
    return leaf(function, x, handle(), learns, x, args...);
  }

  // It draws on `*rndeng`, as DyNet does.
  unsigned sample(const dynet::Expression& x) const {
    // The library is about to evaluate all earlier nodes, so those with inputs by pointer must have read them.
    check(dy_expr_error(x.handle(), x.raw()));
    x.pg->incremental_forward(static_cast<dynet::VariableIndex>(dy_graph_node_count(x.handle()) - 1));
    const uint64_t seed = Seeds::draw(std::uniform_int_distribution<uint64_t>());
    return get<uint32_t>(dy_softmax_layer_sample, x.handle(), handle(), x.raw(), &seed);
  }

  const dy_softmax_layer* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<dy_softmax_layer> handle_;
};

}  // namespace dynet_rs

#endif

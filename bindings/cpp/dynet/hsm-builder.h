// The hierarchical softmax.
#ifndef DYNET_HSMBUILDER_H
#define DYNET_HSMBUILDER_H

#include "dynet/cfsm-builder.h"

namespace dynet {

// A softmax at each cluster on the way to a word. Each line of the file has a path, a tab and a word.
class HierarchicalSoftmaxBuilder : public dynet_rs::SoftmaxLayerBuilder {
 public:
  HierarchicalSoftmaxBuilder(unsigned rep_dim, const std::string& cluster_file, Dict& word_dict,
                             ParameterCollection& model) {
    layer_ = dynet_rs::SoftmaxLayer::read(cluster_file, DY_HIERARCHY, word_dict, rep_dim, true, model, collection_);
  }

  // Replaces the parameters by new ones in `model`.
  void initialize(ParameterCollection& model) {
    layer_ = dynet_rs::SoftmaxLayer::from(dy_softmax_layer_renewed, layer_.handle(), model.handle());
  }
};

// For a program that builds and walks a tree of its own. A cluster's members are other clusters, or words.
class Cluster {
 public:
  Cluster() {}

  // The child with this symbol, which is added if it is new.
  Cluster* add_child(unsigned symbol) {
    DYNET_ARG_CHECK(words_.empty(), "add_child: the cluster holds words")
    if (indices_.emplace(symbol, num_children()).second) {
      children_.push_back(std::make_shared<Cluster>());
      children_.back()->path_ = path_;
      children_.back()->path_.push_back(symbol);
    }
    return children_[get_index(symbol)].get();
  }

  void add_word(unsigned word) {
    DYNET_ARG_CHECK(children_.empty(), "add_word: the cluster holds clusters")
    indices_[word] = static_cast<unsigned>(words_.size());
    words_.push_back(word);
  }

  // These add the parameters of the whole tree to `model`.
  void initialize(ParameterCollection& model) { initialize(rep_dim_, model); }
  void initialize(unsigned rep_dim, ParameterCollection& model) {
    const size_t members = children_.size() + words_.size(), earlier = model.catch_up().params.size();
    layer_ = dynet_rs::SoftmaxLayer::from(dy_softmax_layer_cluster, model.handle(), rep_dim, members);
    rep_dim_ = rep_dim;
    if (model.catch_up().params.size() > earlier) {
      weights_ = model.catch_up().params[earlier];
      bias_ = model.catch_up().params[earlier + 1];
    }
    for (const std::shared_ptr<Cluster>& child : children_) child->initialize(rep_dim, model);
  }

  void new_graph(ComputationGraph& cg, bool update = true) {
    learns_ = update;
    for (const std::shared_ptr<Cluster>& child : children_) child->new_graph(cg, update);
  }

  // These choose among the members, by index.
  unsigned sample(Expression rep, ComputationGraph&) const { return layer_.sample(rep); }
  Expression neg_log_softmax(Expression rep, unsigned index, ComputationGraph&) const {
    return layer_.apply(dy_softmax_layer_loss, learns_, rep, &index, size_t{1});
  }

  // The index of a word, or of a child's symbol.
  unsigned get_index(unsigned member) const { return indices_.at(member); }
  unsigned get_word(unsigned index) const { return words_.at(index); }
  unsigned num_children() const { return static_cast<unsigned>(children_.size()); }
  const Cluster* get_child(unsigned index) const { return children_.at(index).get(); }
  const std::vector<unsigned>& get_path() const { return path_; }
  Expression get_weights(ComputationGraph& cg) const { return load(cg, weights_); }
  Expression get_bias(ComputationGraph& cg) const { return load(cg, bias_); }

  std::string toString() const {
    std::string text;
    for (const unsigned symbol : path_) text += (text.empty() ? "" : " ") + std::to_string(symbol);
    return text;
  }

 private:
  Expression load(ComputationGraph& cg, const Parameter& param) const {
    return learns_ ? parameter(cg, param) : const_parameter(cg, param);
  }

  std::vector<std::shared_ptr<Cluster>> children_;
  std::vector<unsigned> path_, words_;
  std::unordered_map<unsigned, unsigned> indices_;
  dynet_rs::SoftmaxLayer layer_;
  Parameter weights_, bias_;
  unsigned rep_dim_ = 0;
  bool learns_ = true;
};

}  // namespace dynet

#endif

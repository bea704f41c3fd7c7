// Output layers: the standard and the class-factored softmax.
#ifndef DYNET_CFSMBUILDER_H
#define DYNET_CFSMBUILDER_H

#include "dynet/detail/softmax-layer.h"

namespace dynet {

// Gives each word a probability, from a representation `rep`.
class SoftmaxBuilder {
 public:
  SoftmaxBuilder() {}
  SoftmaxBuilder(const SoftmaxBuilder&) = default;
  SoftmaxBuilder& operator=(const SoftmaxBuilder&) = default;
  virtual ~SoftmaxBuilder() {}

  // Without `update`, the parameters get no gradient in this graph.
  virtual void new_graph(ComputationGraph& cg, bool update = true) = 0;
  virtual Expression neg_log_softmax(const Expression& rep, unsigned word) = 0;
  // With a word for each batch element.
  virtual Expression neg_log_softmax(const Expression& rep, const std::vector<unsigned>& words) = 0;
  virtual unsigned sample(const Expression& rep) = 0;
  virtual Expression full_log_distribution(const Expression& rep) = 0;
  // Scores whose softmax is that distribution.
  virtual Expression full_logits(const Expression& rep) = 0;
  virtual ParameterCollection& get_parameter_collection() = 0;
};

}  // namespace dynet

namespace dynet_rs {

// What the library's own softmax builders share.
class SoftmaxLayerBuilder : public dynet::SoftmaxBuilder {
 public:
  void new_graph(dynet::ComputationGraph&, bool update = true) override { learns_ = update; }

  dynet::Expression neg_log_softmax(const dynet::Expression& rep, unsigned word) override {
    return layer_.apply(dy_softmax_layer_loss, learns_, rep, &word, size_t{1});
  }

  dynet::Expression neg_log_softmax(const dynet::Expression& rep, const std::vector<unsigned>& words) override {
    return layer_.apply(dy_softmax_layer_loss, learns_, rep, words.data(), words.size());
  }

  unsigned sample(const dynet::Expression& rep) override { return layer_.sample(rep); }

  dynet::Expression full_log_distribution(const dynet::Expression& rep) override {
    return layer_.apply(dy_softmax_layer_log_distribution, learns_, rep);
  }

  dynet::Expression full_logits(const dynet::Expression& rep) override {
    return layer_.apply(dy_softmax_layer_logits, learns_, rep);
  }

  dynet::ParameterCollection& get_parameter_collection() override { return collection_; }

 protected:
  SoftmaxLayer layer_;
  dynet::ParameterCollection collection_;
  bool learns_ = true;
};

}  // namespace dynet_rs

namespace dynet {

class StandardSoftmaxBuilder : public dynet_rs::SoftmaxLayerBuilder {
 public:
  StandardSoftmaxBuilder(unsigned rep_dim, unsigned num_classes, ParameterCollection& model, bool bias = true) {
    dy_model* subcollection = nullptr;
    layer_ = dynet_rs::SoftmaxLayer::from(dy_softmax_layer_standard, model.handle(), rep_dim, num_classes, bias,
                                          &subcollection);
    collection_ = model.adopt_subcollection(subcollection);
  }

  // These share parameters that exist. The builder's collection is the model that holds the weights.
  StandardSoftmaxBuilder(Parameter& weights, Parameter& bias) { share(weights, bias.handle()); }
  StandardSoftmaxBuilder(Parameter& weights) { share(weights, nullptr); }

 private:
  void share(Parameter& weights, const dy_param* bias) {
    layer_ = dynet_rs::SoftmaxLayer::from(dy_softmax_layer_from_params, weights.handle(), bias);
    if (const ParameterCollection* const owner = weights.p.unexposed().owner) collection_ = *owner;
  }
};

// A softmax over classes, and one over the words of each class. Each line of the file has a class and a word.
class ClassFactoredSoftmaxBuilder : public dynet_rs::SoftmaxLayerBuilder {
 public:
  ClassFactoredSoftmaxBuilder(unsigned rep_dim, const std::string& cluster_file, Dict& word_dict,
                              ParameterCollection& model, bool bias = true) {
    layer_ = dynet_rs::SoftmaxLayer::read(cluster_file, DY_CLASSES, word_dict, rep_dim, bias, model, collection_);
  }

  // Classes are numbered in order of first mention, and a class's words in the order of their lines.
  Expression class_logits(const Expression& rep) { return cluster_logits(rep, 0); }
  Expression class_log_distribution(const Expression& rep) { return log_softmax(class_logits(rep)); }
  Expression subclass_logits(const Expression& rep, unsigned of) { return cluster_logits(rep, size_t{of} + 1); }
  Expression subclass_log_distribution(const Expression& rep, unsigned of) {
    return log_softmax(subclass_logits(rep, of));
  }

  // DyNet needs this before a checkpoint. Here the builder keeps no expressions, so there is nothing to prepare.
  void initialize_expressions() {}

 private:
  Expression cluster_logits(const Expression& rep, size_t cluster) {
    return layer_.apply(dy_softmax_layer_cluster_logits, learns_, rep, cluster);
  }
};

}  // namespace dynet

#endif

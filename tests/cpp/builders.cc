// What the C++ builders add to the library's steps: histories, copies, public fields and subclasses.
#include <unistd.h>

#include "check.h"
#include "dynet/fast-lstm.h"
#include "dynet/gru.h"
#include "dynet/hsm-builder.h"
#include "dynet/treelstm.h"

using namespace dynet;

namespace {

std::vector<float> values(const Expression& x) { return as_vector(x.value()); }

// One unit, with the weights that the expected values assume, at the start of a sequence.
template <class Builder = LSTMBuilder>
struct Unit {
  Unit() {
    lstm.params[0][0].set_value({0.1f, 0.2f, 0.3f, 0.4f});
    lstm.params[0][1].set_value({0.5f, 0.6f, 0.7f, 0.8f});
    lstm.new_graph(cg);
    lstm.start_new_sequence();
  }

  Expression feed(float x) { return lstm.add_input(input(cg, x)); }

  ParameterCollection model;
  Builder lstm{1, 1, 1, model};
  ComputationGraph cg;
};

// A file that lasts as long as the object.
struct TemporaryFile {
  explicit TemporaryFile(const std::string& text) {
    close(mkstemp(&path[0]));
    std::ofstream(path) << text;
  }
  ~TemporaryFile() { std::remove(path.c_str()); }

  std::string path = P_tmpdir "/clusters-XXXXXX";
};

std::string describe(ParameterCollection& model) {
  std::ostringstream text;
  for (const auto& param : model.parameters_list()) text << param->name << param->dim << ' ';
  return text.str();
}

void rnn_set_h_branch() {
  Unit<> u;
  u.feed(1);
  u.feed(5);
  u.lstm.set_h(0, {input(u.cg, 0.f)});
  CHECK_NEAR(values(u.lstm.final_s()[0]), {0.1994653f});
  CHECK_EQUAL(u.lstm.get_head(u.lstm.state()), 0);

  u.lstm.start_new_sequence({input(u.cg, 3.f), input(u.cg, 4.f)});
  u.lstm.set_h(-1, {input(u.cg, 0.f)});
  CHECK_NEAR(values(concatenate(u.lstm.final_s())), {3, 0});
  u.lstm.start_new_sequence();
  CHECK(u.lstm.final_s().empty());
}

void rnn_set_h_empty() {
  Unit<> u;
  CHECK_THROWS(std::invalid_argument, "no input", u.lstm.back());
  u.feed(1);
  CHECK_THROWS(std::invalid_argument, "1 outputs, not 0", u.lstm.set_h(0, {}));
  CHECK_THROWS(std::invalid_argument, "no state 7", u.lstm.add_input(7, input(u.cg, 1.f)));
  CHECK_THROWS(std::invalid_argument, "rnn_step({2})", u.lstm.add_input(zeros(u.cg, {2})));
  CHECK_EQUAL(u.lstm.state(), 0);
  u.feed(2);
  u.feed(3);
  CHECK_NEAR(values(u.lstm.back()), {0.5881315f});
}

void rnn_masks_before_rate() {
  Unit<> u;
  u.lstm.set_dropout_masks();
  u.lstm.set_dropout(0.5f);
  const float h = values(u.feed(1))[0];
  CHECK_NEAR(h, values(u.lstm.masks[0][0])[0] / 2 * 0.2257906f);
}

void rnn_dropout_one() {
  Unit<> u;
  u.lstm.set_dropout(1);
  CHECK_NEAR(values(u.feed(1)), std::vector<float>{0});
  u.lstm.disable_dropout();
  CHECK_NEAR(values(u.lstm.add_input(-1, input(u.cg, 1.f))), {0.1130856f});
  CHECK_THROWS(std::invalid_argument, "0 to 1", u.lstm.set_dropout(0.5f, 2));
}

void rnn_mask_batch_reuse() {
  Unit<> u;
  u.lstm.set_dropout(0.5f);
  u.lstm.add_input(-1, ones(u.cg, Dim({1}, 2)));
  CHECK_EQUAL(u.lstm.add_input(-1, input(u.cg, 1.f)).dim().bd, 1u);
  u.lstm.set_dropout_masks(3);
  CHECK_EQUAL(u.lstm.add_input(-1, input(u.cg, 1.f)).dim().bd, 3u);
}

void lstm_noise_builder() {
  Unit<CompactVanillaLSTMBuilder> u;
  u.lstm.set_weightnoise(1e-7f);
  CHECK_NEAR(values(u.feed(1)), {0.1130856f});
}

void copies_have_their_own_history() {
  Unit<> u;
  u.feed(1);
  LSTMBuilder other;
  other = u.lstm;
  u.feed(9);
  for (const float x : {2.f, 3.f}) other.add_input(input(u.cg, x));
  CHECK_NEAR(values(other.back()), {0.5881315f});
  CHECK_EQUAL(u.lstm.h.size(), 2u);
  u.lstm.rewind_one_step();
  CHECK_NEAR(values(u.lstm.back()), {0.1130856f});

  LSTMBuilder fresh(1, 1, 1, u.model);
  fresh.copy(other);
  CHECK(fresh.params[0][1].p == other.params[0][1].p);
  CHECK_THROWS(std::invalid_argument, "differ in kind", fresh.copy(GRUBuilder(1, 1, 1, u.model)));
  CHECK_THROWS(std::invalid_argument, "new_graph first", fresh.start_new_sequence());
}

void public_fields_count() {
  Unit<> u;
  u.lstm.param_vars[0][0] = u.lstm.param_vars[0][0] * 2;
  CHECK_NEAR(values(u.feed(1)), {0.2257906f});
}

void parameters_have_dynets_names() {
  ParameterCollection model;
  SparseLSTMBuilder sparse(1, 2, 1, model, true);
  const std::string own = "/vanilla-lstm-builder/_";
  CHECK_EQUAL(describe(model), own + "0{4,2} " + own + "1{4,1} " + own + "2{4,2} " + own + "3{4,1} " + own +
                                   "4{4} /_0{4} /_1{4} /_2{4} /_3{4} /_4{1} /_5{1} ");
  CHECK_EQUAL(sparse.params[0][2].get_fullname(), own + "4");
  CHECK_EQUAL(FastLSTMBuilder(1, 2, 3, model).params[0][2].dim(), Dim({3, 1}));
  CHECK_EQUAL(CoupledLSTMBuilder(2, 2, 3, model).params[1][0].get_fullname(), "/lstm-builder/_11");
  CHECK_EQUAL(NaryTreeLSTMBuilder(3, 1, 2, 2, model).lparams[0][1].get_fullname(), "/nary-tree-lstm-builder/_5");
  CHECK_THROWS(std::invalid_argument, "layers", GRUBuilder(4000000000u, 1, 1, model));
}

void an_auxiliary_input_is_a_step() {
  ParameterCollection model;
  SimpleRNNBuilder rnn(1, 1, 1, model, true);
  for (Parameter& param : rnn.params[0]) param.set_value({0.25f});
  ComputationGraph cg;
  rnn.new_graph(cg);
  rnn.start_new_sequence();
  rnn.add_auxiliary_input(input(cg, 1.f), input(cg, 2.f));
  CHECK_NEAR(values(rnn.back())[0], std::tanh(1.0));
  CHECK_NEAR(values(rnn.add_input(input(cg, 1.f)))[0], std::tanh(0.5 + std::tanh(1.0) / 4));
}

// Sums its inputs.
struct Adder : RNNBuilder {
  Expression back() const override { return sums[cur]; }
  std::vector<Expression> final_h() const override { return {sums.back()}; }
  std::vector<Expression> final_s() const override { return final_h(); }
  std::vector<Expression> get_h(RNNPointer i) const override { return {sums[i]}; }
  std::vector<Expression> get_s(RNNPointer i) const override { return get_h(i); }
  unsigned num_h0_components() const override { return 1; }
  void copy(const RNNBuilder&) override {}
  ParameterCollection& get_parameter_collection() override { return model; }
  void new_graph_impl(ComputationGraph&, bool) override {}
  void start_new_sequence_impl(const std::vector<Expression>&) override { sums.clear(); }
  Expression set_h_impl(int, const std::vector<Expression>& h) override { return add_input_impl(-1, h[0]); }
  Expression set_s_impl(int prev, const std::vector<Expression>& s) override { return set_h_impl(prev, s); }

  Expression add_input_impl(int prev, const Expression& x) override {
    sums.push_back(prev < 0 ? x : sums[prev] + x);
    return back();
  }

  ParameterCollection model;
  std::vector<Expression> sums;
};

void subclasses_share_the_history() {
  Adder adder;
  ComputationGraph cg;
  adder.new_graph(cg);
  adder.start_new_sequence();
  for (const float x : {1.f, 2.f}) adder.add_input(input(cg, x));
  adder.rewind_one_step();
  CHECK_NEAR(values(adder.add_input(input(cg, 4.f))), {5});
}

void tree_ids_come_in_any_order(TreeLSTMBuilder&& tree) {
  ComputationGraph cg;
  tree.new_graph(cg);
  const auto root = [&](int left, int right, int top) {
    tree.add_input(left, {}, input(cg, {2}, {1, 2}));
    tree.add_input(right, {}, input(cg, {2}, {3, -1}));
    return values(tree.add_input(top, {left, right}, ones(cg, {2})));
  };
  tree.start_new_sequence();
  const std::vector<float> in_order = root(0, 1, 2);
  tree.start_new_sequence();
  tree.set_num_elements(4);
  CHECK_NEAR(root(3, 2, 0), in_order);
  CHECK_THROWS(std::invalid_argument, "no state 1", tree.add_input(4, {1}, ones(cg, {2})));
  CHECK_THROWS(std::runtime_error, "has no back", tree.back());
}

void cfsm_distribution() {
  ParameterCollection model;
  Dict dict;
  ClassFactoredSoftmaxBuilder softmax(1, TemporaryFile("0 a\r\n0 b\r\n1 c").path, dict, model);
  ComputationGraph cg;
  softmax.new_graph(cg);
  const Expression x = input(cg, 0.f);
  CHECK_NEAR(values(exp(softmax.full_log_distribution(x))), {0.25f, 0.25f, 0.5f});
  CHECK_NEAR(values(exp(softmax.subclass_log_distribution(x, 1))), {1});
  CHECK_NEAR(values(softmax.neg_log_softmax(x, dict.convert("b")))[0], std::log(4.0));
  CHECK_THROWS(std::invalid_argument, "line 2",
               HierarchicalSoftmaxBuilder(1, TemporaryFile("0\td\ne").path, dict, model));
  CHECK_EQUAL(dict.size(), 3u);
}

void softmax_sample_no_bias() {
  ParameterCollection model;
  Parameter weights = model.add_parameters({2, 1}, ParameterInitFromVector({1, -1}));
  StandardSoftmaxBuilder softmax(weights);
  ComputationGraph cg;
  softmax.new_graph(cg);
  float late = -50;
  const Expression x = input(cg, &late);
  late = 0;
  double share = 0;
  for (int draw = 0; draw < 300; ++draw) share += softmax.sample(x) / 300.0;
  CHECK_NEAR(share, 0.5, 0.1);
}

void a_tree_of_clusters_matches_the_builder() {
  ParameterCollection model, other;
  Dict dict;
  HierarchicalSoftmaxBuilder softmax(1, TemporaryFile("0\ta\n1\tb\n1\tc\n1\td").path, dict, model);
  softmax.initialize(other);
  Cluster root;
  root.add_child(0)->add_word(0);
  for (unsigned word = 1; word < 4; ++word) root.add_child(1)->add_word(word);
  ParameterCollection own;
  root.initialize(1, own);
  CHECK_EQUAL(describe(own), describe(other));
  for (size_t i = 0; i < 4; ++i) own.parameters_list()[i]->set_value(as_vector(other.parameters_list()[i]->values));
  ComputationGraph cg;
  const Expression x = input(cg, 1.f);
  CHECK_NEAR(values(root.neg_log_softmax(x, 1, cg) + root.get_child(1)->neg_log_softmax(x, 2, cg)),
             values(softmax.neg_log_softmax(x, 3)));
}

}  // namespace

int main() {
  DynetParams params;
  params.random_seed = 1;
  initialize(params);
  rnn_set_h_branch();
  rnn_set_h_empty();
  rnn_masks_before_rate();
  rnn_dropout_one();
  rnn_mask_batch_reuse();
  lstm_noise_builder();
  copies_have_their_own_history();
  public_fields_count();
  parameters_have_dynets_names();
  an_auxiliary_input_is_a_step();
  subclasses_share_the_history();
  ParameterCollection model;
  tree_ids_come_in_any_order(NaryTreeLSTMBuilder(2, 2, 2, 2, model));
  tree_ids_come_in_any_order(UnidirectionalTreeLSTMBuilder(2, 2, 2, model));
  tree_ids_come_in_any_order(BidirectionalTreeLSTMBuilder(2, 2, 2, model));
  cfsm_distribution();
  softmax_sample_no_bias();
  a_tree_of_clusters_matches_the_builder();
  return check::status();
}

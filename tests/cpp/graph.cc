// The graph, its inputs and its debugging aids.
#include <dynet/expr.h>
#include <dynet/grad-check.h>
#include <dynet/nodes.h>
#include <dynet/training.h>

#include <thread>

#include "check.h"

using namespace dynet;
using Floats = std::vector<float>;

static Floats values(const Expression& x) { return as_vector(x.value()); }

static void pointers_are_read_at_each_evaluation() {
  ComputationGraph cg;
  Floats xs;
  unsigned index = 99;
  const Expression picked = pick(input(cg, {3}, &xs), &index);
  // The vector's buffer moves, and a later node's pointer is not ready yet.
  xs = {1, 2, 3};
  index = 1;
  Floats unready;
  const Expression later = input(cg, {2}, &unready);
  CHECK_NEAR(values(picked), {2});
  index = 2;
  CHECK_NEAR(as_scalar(cg.incremental_forward(picked)), 2);
  CHECK_NEAR(as_scalar(cg.forward(picked)), 3);
  CHECK_THROWS(std::invalid_argument, "takes 2 values, not 0", later.value());
  unready = {4, 5};
  CHECK_NEAR(values(later), {4, 5});

  index = 3;
  CHECK_THROWS(std::invalid_argument, "index 3", cg.forward(picked));
  index = 0;
  CHECK_NEAR(values(picked), {1});
  CHECK_THROWS(std::invalid_argument, "null", pick(later, static_cast<const unsigned*>(nullptr)));
}

static void reverted_pointers_are_forgotten() {
  ComputationGraph cg;
  const Expression kept = input(cg, 1.f);
  const Tensor& first = kept.value();
  for (int step = 0; step < 100; ++step) {
    cg.checkpoint();
    const std::unique_ptr<Floats> gone(new Floats{float(step)});
    const Expression total = kept + input(cg, {1}, gone.get());
    CHECK_NEAR(as_scalar(cg.forward(total)), step + 1);
    cg.revert();
    CHECK(total.is_stale());
  }
  CHECK_NEAR(as_scalar(cg.forward(kept * 2)), 2);
  CHECK_NEAR(as_scalar(first), 1);
}

static void stale_expressions_throw() {
  Expression x;
  CHECK(x.pg == nullptr && x.is_stale());
  CHECK_THROWS(std::runtime_error, "null", tanh(x));
  {
    const std::unique_ptr<ComputationGraph> cg(new ComputationGraph);
    x = input(*cg, 1.f);
    CHECK_EQUAL(x.graph_id, cg->get_id());
    CHECK_EQUAL(get_current_graph_id(), cg->get_id());
    CHECK_EQUAL(get_number_of_active_graphs(), 1);
  }
  CHECK_EQUAL(get_number_of_active_graphs(), 0);
  CHECK_THROWS(std::runtime_error, "freed", x.value());
  CHECK_THROWS(std::runtime_error, "freed", x + x);
  ComputationGraph cg;
  const Expression y = input(cg, 2.f);
  CHECK_THROWS(std::runtime_error, "stale", x.dim());
  CHECK_THROWS(std::runtime_error, "stale", y + x);
  CHECK_THROWS(std::runtime_error, "stale", cg.forward(x));
  CHECK_THROWS(std::invalid_argument, "{2}", y * ones(cg, {2}));
  CHECK_NEAR(values(y), {2});
  cg.clear();
  CHECK_THROWS(std::runtime_error, "stale", y.value());
}

static void nodes_go_by_index() {
  ParameterCollection model;
  const Parameter p = model.add_parameters({2}, ParameterInitConst(1));
  const LookupParameter table = model.add_lookup_parameters(3, {2}, ParameterInitConst(2));
  ComputationGraph cg;
  const VariableIndex a = cg.add_parameters(p), b = cg.add_const_lookup(table, 1), c = cg.add_lookup(table, 2);
  const VariableIndex total = cg.add_function<Sum>(std::vector<VariableIndex>{a, b, c});
  CHECK_NEAR(as_vector(cg.get_value(total)), {5, 5});
  CHECK_NEAR(values(Expression(&cg, cg.add_function<Softmax>({total}, 0))), {0.5, 0.5});
  CHECK_NEAR(as_scalar(cg.forward(cg.add_function<DotProduct>({a, c}))), 4);
  CHECK_THROWS(std::invalid_argument, "takes 2 arguments", cg.add_function<DotProduct>({a}));
  CHECK_THROWS(std::invalid_argument, "no node 1000", Expression(&cg, 1000));

  CHECK_EQUAL(cg.nodes[total]->dim, Dim({2}));
  CHECK(cg.nodes[total]->args == std::vector<VariableIndex>{a, b, c});
  CHECK_EQUAL(cg.nodes[total]->as_dummy_string(), "sum(a, a, a)");
  CHECK(std::vector<VariableIndex>(cg.parameter_nodes) == std::vector<VariableIndex>{a, c});
  CHECK_EQUAL(size_t(std::distance(cg.nodes.begin(), cg.nodes.end())), cg.nodes.size());
  cg.clear();
  ones(cg, {4});
  CHECK_EQUAL(cg.nodes.back()->as_dummy_string(), "ones({4})");
  CHECK(cg.parameter_nodes.empty());
}

static void gradients_are_read_and_dumped() {
  ComputationGraph cg;
  const Expression x = input(cg, {2}, {3, 4}), loss = squared_norm(x);
  CHECK_THROWS(std::runtime_error, "no backward pass", x.gradient());
  CHECK_EQUAL(check::printed(std::cout, [&] { cg.dump("", true, true, true); }),
              "Node 0\nValue: valid\nGradient: (not computed)\nNode 1\nValue: valid\nGradient: (not computed)\n");
  cg.backward(loss, true);
  CHECK_NEAR(as_vector(x.gradient()), {6, 8});
  CHECK_EQUAL(check::printed(std::cout, [&] { cg.dump("", false, true, false); }),
              "Node 0\nGradient: \n6\n8\nNode 1\nGradient: \n1\n");
  CHECK_THROWS(std::runtime_error, "cannot write", cg.dump(".", true, false, false));
}

static void check_grad_holds_random_nodes_still() {
  ParameterCollection model;
  Parameter p = model.add_parameters({8});
  const LookupParameter table = model.add_lookup_parameters(1000, {8});
  const Floats before = as_vector(*p.values());
  ComputationGraph cg;
  const Expression w = parameter(cg, p), loss = squared_norm(dropout(w + lookup(cg, table, 7), 0.5f));
  CHECK_EQUAL(check::printed(std::cerr, [&] { check_grad(model, loss); }),
              "GRADIENT CHECK PASSED: 0 of 16 weights are wrong\n");
  CHECK(as_vector(*p.values()) == before && values(w) == before);
  CHECK(!check_grad(model, sum_elems(flip_gradient(w)), 0));
}

struct CheckedGraph : ComputationGraph {
  CheckedGraph() {
    set_immediate_compute(true);
    set_check_validity(true);
  }
};

static void check_grad_copes_with_sharp_curves() {
  ParameterCollection model;
  ComputationGraph cg;
  const Expression wave = sin(parameter(cg, model.add_parameters({1}, ParameterInitConst(0))) * 100);
  CHECK(check_grad(model, wave, 0));
  CHECK(!check_grad(model, scale_gradient(wave, 1.02f), 0));
}

static void validity_restricted() {
  CheckedGraph cg;
  const Expression x = input(cg, {3}, {1, 2, 3}), scores = log_softmax(x, {0, 1});
  CHECK_NEAR(values(scores + 1), {-0.313262f, 0.6867383f, -INFINITY});
  CHECK_NEAR(values(softmax(x + input(cg, {3}, {0, -INFINITY, -INFINITY}))), {1, 0, 0});
  CHECK_THROWS(std::runtime_error, "negate: NaN or Inf", -scores);
  CHECK_THROWS(std::runtime_error, "log: NaN or Inf", log(x - 1));
  CHECK_THROWS(std::runtime_error, "sqrt: NaN or Inf", sqrt(-x));
}

static void validity_misses_gradient() {
  ParameterCollection model;
  CheckedGraph cg;
  const Expression zero = parameter(cg, model.add_parameters({1}, ParameterInitConst(0)));
  cg.backward(zero + sqrt(input(cg, 0.f)));
  CHECK_THROWS(std::runtime_error, "NaN or Inf detected in the gradient", cg.backward(sqrt(zero)));
  const Expression row = lookup(cg, model.add_lookup_parameters(2, {1}, ParameterInitConst(0)), 1);
  CHECK_THROWS(std::runtime_error, "lookup: NaN or Inf", cg.backward(sqrt(row)));
}

static void two_threads() {
  ComputationGraph cg;
  const Expression two = input(cg, 1.f) + 1;
  float theirs = 0, ours = 0;
  std::thread([&] {
    ComputationGraph own;
    theirs = as_scalar((input(own, 5.f) + 1).value());
    ours = as_scalar(two.value());
  }).join();
  CHECK_NEAR({theirs, ours, as_scalar(cg.forward(two))}, {6, 2, 2});
}

// Runs `work` on this thread and another.
template <class Work>
static void on_two_threads(Work work) {
  std::thread other(work);
  work();
  other.join();
}

static void threads_share_a_model() {
  ParameterCollection model;
  Parameter w = model.add_parameters({1, 2}, ParameterInitConst(1));
  const LookupParameter table = model.add_lookup_parameters(3, {2}, ParameterInitConst(2));
  std::atomic<int> right{0};
  on_two_threads([&] {
    for (int round = 0; round < 100; ++round) {
      ComputationGraph cg;
      const Expression loss = parameter(cg, w) * lookup(cg, table, round % 3);
      right += as_scalar(cg.forward(loss)) == 4;
      cg.backward(loss);
    }
  });
  CHECK_EQUAL(right.load(), 200);
  CHECK_NEAR(as_vector(*w.gradients()), {400, 400});
}

static void threads_draw_each_random_number_once() {
  reset_rng(5);
  for (int draws = 0; draws < 20000; ++draws) rand01();
  const float next = rand01();
  reset_rng(5);
  on_two_threads([] {
    for (int draws = 0; draws < 10000; ++draws) rand01();
  });
  CHECK_EQUAL(rand01(), next);
}

static void threads_that_share_a_graph_get_the_value_or_an_error() {
  ComputationGraph cg;
  std::vector<Expression> values;
  for (int value = 0; value < 2000; ++value) values.push_back(input(cg, static_cast<float>(value)));
  std::atomic<size_t> next{0}, wrong{0};
  on_two_threads([&] {
    for (size_t at = next++; at < values.size(); at = next++) {
      try {
        wrong += as_scalar(values[at].value()) != at;
      } catch (const std::runtime_error& error) {
        wrong += !std::strstr(error.what(), "in use by another call");
      }
    }
  });
  CHECK_EQUAL(wrong.load(), 0u);
}

static void the_profiling_flag_times_every_graph() {
  profiling_flag = 1;
  for (int graph = 0; graph < 3; ++graph) {
    ComputationGraph cg;
    cg.forward(erf(input(cg, 1.f)));
  }
  profiling_flag = 0;
  const std::string report = check::printed(std::cerr, dynet_rs::print_profile);
  std::istringstream row(report.substr(report.find("\nerf")));
  std::string operation, pass, nodes;
  row >> operation >> pass >> nodes;
  CHECK_EQUAL(pass + ' ' + nodes, "forward 3");
}

int main() {
  pointers_are_read_at_each_evaluation();
  reverted_pointers_are_forgotten();
  stale_expressions_throw();
  nodes_go_by_index();
  gradients_are_read_and_dumped();
  check_grad_holds_random_nodes_still();
  check_grad_copes_with_sharp_curves();
  validity_restricted();
  validity_misses_gradient();
  two_threads();
  threads_share_a_model();
  threads_draw_each_random_number_once();
  threads_that_share_a_graph_get_the_value_or_an_error();
  the_profiling_flag_times_every_graph();
  return check::status();
}

// Makes a sequence of calls to the C API, which the input chooses from those that the header declares.
#include "call.h"

namespace {

const size_t MAX_CALLS = 96, MAX_GRAPHS = 3;

const struct {
  const char* name;
  void (*make)(Call&);
} EXPORTS[] = {
#include "exports.inc"
};

// `chosen` is the position of a pool. The graphs' is the first.
void free_a_handle(size_t chosen) {
  const size_t position = world->input.byte();
  size_t kind = 0;
  const auto free_one = [&](auto& pool) {
    if (kind++ != chosen || pool.empty()) return;
    // Freeing a graph runs callbacks, which must find the pool whole.
    const auto handle = std::move(pool[position % pool.size()]);
    pool.erase(pool.begin() + position % pool.size());
  };
  std::apply([&](auto&... pools) { (free_one(pools), ...); }, world->pools);
}

dy_graph* add_graph(const char* device) {
  auto graph = make<dy_graph>(dy_graph_new_on, device);
  if (!succeeds(dy_graph_set_memory_limit(graph.get(), 1 << 20))) return nullptr;
  return world->pool<dy_graph>().emplace_back(std::move(graph)).get();
}

// Takes a value to another graph, and makes it the latest there, so that later calls build on the copy.
void move_to_another_graph() {
  auto& graphs = world->pool<dy_graph>();
  if (graphs.size() < MAX_GRAPHS) add_graph(Call().device());
  if (graphs.size() < 2) return;
  std::rotate(graphs.begin(), graphs.begin() + 1, graphs.end());
  dy_graph *const from = graphs.rbegin()[1].get(), *const to = graphs.back().get();
  Call().end(to, dy_to_device(to, from, dy_graph_expr_at(from, dy_graph_node_count(from) - 1)));
}

// Enough for most calls to succeed.
void furnish() {
  const dy_shape vector = {{2}, 1, 1}, matrix = {{2, 2}, 2, 1}, batch = {{2}, 1, 3};
  dy_set_seed(1);
  succeeds(dy_set_default_device("CPU"));
  dy_graph* const graph = add_graph(nullptr);
  dy_model* const model = world->pool<dy_model>().emplace_back(make<dy_model>(dy_model_new)).get();
  auto& params = world->pool<dy_param>();
  params.push_back(make<dy_param>(dy_model_add_lookup_table, model, "", 3, &vector, nullptr));
  params.push_back(make<dy_param>(dy_model_add_parameter, model, "", &matrix, nullptr));
  world->pool<dy_trainer>().push_back(make<dy_trainer>(dy_trainer_new, model, DY_ADAM));
  world->pool<dy_dict>().push_back(make<dy_dict>(dy_dict_new));
  world->exprs = {dy_ones(graph, &batch), dy_parameter(graph, params[1].get()), dy_lookup(graph, params[0].get(), 1)};
}

}  // namespace

void call_any_export() {
  if (world->calls++ >= MAX_CALLS) return;
  // Only a graph may be freed during a call on it.
  if (world->input.one_in(256)) return free_a_handle(0);
  const auto& chosen = EXPORTS[world->input.below(std::size(EXPORTS))];
  if (IS_VERBOSE) std::fprintf(stderr, "%s\n", chosen.name);
  Call call;
  chosen.make(call);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  World fresh{{data, size}};
  world = &fresh;
  furnish();
  while (!fresh.input.is_spent() && fresh.calls < MAX_CALLS) {
    const size_t kind = fresh.input.below(32);
    if (kind == 31) move_to_another_graph(), ++fresh.calls;
    if (kind == 30) free_a_handle(fresh.input.below(std::tuple_size_v<World::Pools>));
    if (kind == 29) fresh.input.one_in(16) ? dy_release_memory() : fresh.input.repeat();
    if (kind < 29) call_any_export();
  }
  fresh.calls = MAX_CALLS;
  for (const auto& graph : fresh.pool<dy_graph>())
    evaluate(graph.get(), dy_graph_expr_at(graph.get(), dy_graph_node_count(graph.get()) - 1), BACKWARD);
  fresh.pool<dy_graph>().clear();
  return 0;
}

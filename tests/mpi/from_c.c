// Runs on 4 ranks. Groups of 2, 3 and 4 get the weights that one process gets on the joined batch.
#include <dynet_rs_mpi.h>
#include <math.h>

#include "../c/check.h"

// The matrices are large enough for MPI to choose the algorithms that it has for long messages.
enum { ROWS = 50, WIDTH = 96, HEADS = 2, PARAMS = 1 + HEADS, STEPS = 8, WEIGHTS = (ROWS + HEADS * WIDTH) * WIDTH };

typedef struct {
  dy_model* model;
  dy_param* params[PARAMS];
  dy_trainer* trainer;
} Network;

static Network new_network(uint64_t seed, int32_t method, uint32_t last_height) {
  const dy_shape row = {{WIDTH}, 1, 1}, heads[HEADS] = {{{WIDTH, WIDTH}, 2, 1}, {{last_height, WIDTH}, 2, 1}};
  Network network;
  dy_trainer_options options;
  dy_set_seed(seed);
  OK(dy_model_new(&network.model));
  OK(dy_model_add_lookup_table(network.model, "words", ROWS, &row, NULL, &network.params[0]));
  for (int i = 0; i < HEADS; ++i)
    OK(dy_model_add_parameter(network.model, "head", &heads[i], NULL, &network.params[1 + i]));
  OK(dy_model_set_weight_decay(network.model, 0.01f));
  OK(dy_trainer_new(network.model, method, &network.trainer));
  OK(dy_trainer_get_options(network.trainer, &options));
  options.epsilon = 1e-3f;
  OK(dy_trainer_set_options(network.trainer, &options));
  return network;
}

static void free_network(Network network) {
  for (int i = 0; i < PARAMS; ++i) dy_param_free(network.params[i]);
  dy_trainer_free(network.trainer);
  dy_model_free(network.model);
}

static void get_weights(Network network, float* weights) {
  for (int i = 0; i < PARAMS; ++i) {
    const size_t count = (i == 0 ? ROWS : WIDTH) * WIDTH;
    OK(dy_param_get_values(network.params[i], 0, weights, count));
    weights += count;
  }
}

// Adds the gradient of one rank's share of a step. Ranks differ in their rows, head and depth, and may have no data.
static void learn(Network network, int step, int rank) {
  dy_graph* g = dy_graph_new();
  for (int example = 0; example < (step + rank) % 3; ++example) {
    dy_expr x = dy_lookup(g, network.params[0], (7 * step + 11 * rank * example) % ROWS);
    for (int layer = 0; layer <= rank; ++layer)
      x = dy_tanh(g, dy_matmul(g, dy_parameter(g, network.params[1 + rank % HEADS]), x));
    OK(dy_backward(g, dy_squared_norm(g, x)));
  }
  dy_graph_free(g);
}

static void match_one_process(MPI_Comm comm) {
  static float expected[WEIGHTS], own[WEIGHTS], first[WEIGHTS];
  dy_group* group;
  OK(dy_group_from_mpi(comm, &group));
  const int rank = (int)dy_group_rank(group), size = (int)dy_group_size(group);
  for (int32_t method = DY_SGD; method <= DY_ADAMW; ++method) {
    const Network alone = new_network(1, method, WIDTH), joined = new_network(1 + rank, method, WIDTH);
    OK(dy_group_join(group, joined.model));
    for (int step = 0; step < STEPS; ++step) {
      double norms[2];
      for (int share = 0; share < size; ++share) learn(alone, step, share);
      learn(joined, step, rank);
      OK(dy_trainer_update(alone.trainer, &norms[0]));
      OK(dy_trainer_update(joined.trainer, &norms[1]));
      CHECK(fabs(norms[1] - norms[0]) <= 1e-4 * norms[0]);
    }
    get_weights(alone, expected);
    get_weights(joined, own);
    get_weights(joined, first);
    MPI_Bcast(first, WEIGHTS, MPI_FLOAT, 0, comm);
    for (int i = 0; i < WEIGHTS; ++i) CHECK(own[i] == first[i] && fabsf(own[i] - expected[i]) < 1e-5f);
    free_network(alone);
    free_network(joined);
  }
  dy_group_free(group);
}

// The ranks are not bound, so all four have the same processors.
static void divide_the_processors(dy_group* group) {
  const Network network = new_network(1, DY_SGD, WIDTH);
  size_t alone, joined;
  OK(dy_share_processors(1));
  OK(dy_get_threads(&alone));
  OK(dy_group_join(group, network.model));
  OK(dy_get_threads(&joined));
  CHECK(alone < 8 ? joined == 1 : joined >= 2);
  free_network(network);
}

static void refuse_on_all(dy_group* group) {
  const size_t rank = dy_group_rank(group);
  const Network other = new_network(1, DY_SGD, rank == 2 ? 5 : WIDTH), network = new_network(1, DY_SGD, WIDTH);
  FAILS(dy_group_join(group, other.model), DY_INVALID_ARGUMENT, "rank 2 has \"parameter /head_1 of shape {5,96}");

  static float before[WEIGHTS], after[WEIGHTS];
  const float gradient = rank == 3 ? INFINITY : 1;
  double norm;
  OK(dy_group_join(group, network.model));
  get_weights(network, before);
  OK(dy_param_add_to_gradient(network.params[0], 0, &gradient, 1));
  FAILS(dy_trainer_update(network.trainer, NULL), DY_NOT_FINITE, "on rank 3");
  get_weights(network, after);
  for (int i = 0; i < WEIGHTS; ++i) CHECK(after[i] == before[i]);
  OK(dy_trainer_update(network.trainer, &norm));
  CHECK(norm == 0);

  // Rank 1 goes straight on to MPI_Finalize.
  if (rank != 1) FAILS(dy_trainer_update(network.trainer, NULL), DY_INVALID_STATE, "called update, and rank 1 close");
  free_network(other);
  free_network(network);
}

int main(void) {
  dy_group *group, *refused;
  int rank, size;
  FAILS(dy_group_from_mpi(MPI_COMM_WORLD, &refused), DY_CALLBACK, "needs MPI_Init first");
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  CHECK(size == 4);
  FAILS(dy_group_from_mpi(MPI_COMM_NULL, &refused), DY_CALLBACK, "MPI_COMM_NULL");
  FAILS(dy_group_from_mpi(MPI_COMM_WORLD, NULL), DY_INVALID_ARGUMENT, "null");

  // Groups of 2 and 2, 3 and 1, and 4, whose ranks run backward.
  for (int largest = 2; largest <= size; ++largest) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank < largest, -rank, &part);
    match_one_process(part);
    MPI_Comm_free(&part);
  }

  OK(dy_group_from_mpi(MPI_COMM_WORLD, &group));
  divide_the_processors(group);
  refuse_on_all(group);
  MPI_Finalize();
  FAILS(dy_group_sum(group, NULL, 0), DY_INVALID_STATE, "the group has ended");
  FAILS(dy_group_from_mpi(MPI_COMM_WORLD, &refused), DY_CALLBACK, "after MPI_Finalize");
  dy_group_free(group);
  return 0;
}

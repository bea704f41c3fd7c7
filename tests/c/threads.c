// The rules for threads, and for callbacks that come back into the library.
#include <pthread.h>

#include "check.h"

enum { ROUNDS = 100, SIZE = 4, WIDE = 128 };
static const dy_shape VECTOR = {{SIZE}, 1, 1}, ONE = {{1}, 1, 1};
static const dy_init ONES = {DY_INIT_CONSTANT, 1, 0, NULL, 0};

static dy_model* model;
static dy_param *weights, *table;
static dy_trainer* trainer;
static dy_graph* shared;

static void at_once(void* (*first)(void*), void* (*second)(void*)) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) CHECK(!pthread_create(&threads[i], NULL, i ? first : second, NULL));
  for (int i = 0; i < 3; ++i) CHECK(!pthread_join(threads[i], NULL));
}

// Every value of the model is the same at any moment, so an evaluation that saw half an update would show it.
static void* evaluate(void* unused) {
  for (int round = 0; round < ROUNDS; ++round) {
    dy_graph* g = dy_graph_new();
    float gaps[SIZE];
    OK(dy_value(g, dy_subtract(g, dy_parameter(g, weights), dy_lookup(g, table, 0)), gaps, SIZE));
    for (int i = 0; i < SIZE; ++i) CHECK(gaps[i] == 0);
    dy_graph_free(g);
  }
  return unused;
}

static void* add_gradients(void* unused) {
  for (int round = 0; round < ROUNDS; ++round) {
    dy_graph* g = dy_graph_new();
    OK(dy_backward(g, dy_sum_elems(g, dy_add(g, dy_parameter(g, weights), dy_lookup(g, table, 0)))));
    dy_graph_free(g);
  }
  return unused;
}

static void* update(void* unused) {
  for (int round = 0; round < ROUNDS; ++round) OK(dy_trainer_update(trainer, NULL));
  return unused;
}

static void* train(void* unused) { return update(add_gradients(unused)); }

static float first_weight(void) {
  float weight;
  OK(dy_param_get_values(weights, 0, &weight, 1));
  return weight;
}

static void no_gradient_is_lost_and_no_update_is_seen_in_part(void) {
  at_once(add_gradients, update);
  OK(dy_trainer_update(trainer, NULL));
  CHECK(first_weight() == 1 - 2 * ROUNDS);
  at_once(evaluate, train);
  CHECK(first_weight() == 1 - 3 * ROUNDS);
}

static void check_done_or_busy(dy_error* error) {
  if (error) FAILS(error, DY_INVALID_STATE, "in use by another call");
}

static void* use_the_shared_graph(void* unused) {
  for (int round = 0; round < 10 * ROUNDS; ++round) {
    float square = (float)(round * round);
    check_done_or_busy(dy_value(shared, dy_square(shared, dy_scalar_input(shared, (float)round)), &square, 1));
    CHECK(square == round * round);
  }
  return unused;
}

static void one_graph_on_many_threads_gives_the_value_or_an_error(void) {
  shared = dy_graph_new();
  at_once(use_the_shared_graph, use_the_shared_graph);
  dy_graph_free(shared);
}

static dy_profile* profile;
static dy_param* matrix;

// The product is large enough for the library's own threads, and the table's rows pay their decay as they are read.
static void* serve(void* unused) {
  for (uint32_t round = 0; round < 6; ++round) {
    dy_graph *g = dy_graph_new(), *rows = dy_graph_new();
    OK(dy_graph_set_profile(g, profile));
    const dy_expr row = dy_to_device(g, rows, dy_lookup(rows, table, round % 2));
    const dy_expr product = dy_matmul(g, dy_parameter(g, matrix), dy_ones(g, &(dy_shape){{WIDE, WIDE}, 2, 1}));
    OK(dy_backward(g, dy_add(g, dy_mean_elems(g, product), dy_mean_elems(g, row))));
    dy_graph_free(rows);
    dy_graph_free(g);
  }
  return unused;
}

static void* maintain(void* unused) {
  for (int round = 0; round < 6; ++round) {
    dy_bytes *file, *trace;
    OK(dy_trainer_update(trainer, NULL));
    OK(dy_model_to_bytes(model, DY_FORMAT_SAFETENSORS, &file));
    OK(dy_model_populate_from_bytes(model, dy_bytes_data(file), dy_bytes_size(file)));
    OK(dy_profile_trace(profile, &trace));
    dy_bytes_free(file);
    dy_bytes_free(trace);
    dy_release_memory();
  }
  return unused;
}

static void a_model_is_saved_and_loaded_while_it_serves(void) {
  OK(dy_set_threads(2));
  OK(dy_profile_new(100, &profile));
  OK(dy_model_add_parameter(model, NULL, &(dy_shape){{WIDE, WIDE}, 2, 1}, &ONES, &matrix));
  OK(dy_model_set_weight_decay(model, 0.125F));
  at_once(serve, maintain);
  // Every weight has had the same gradients, so any difference is from a pass or a file that was seen in part.
  static float values[WIDE * WIDE];
  OK(dy_param_get_values(matrix, 0, values, WIDE * WIDE));
  for (int i = 0; i < WIDE * WIDE; ++i) CHECK(values[i] == values[0] && values[i] < 1);
}

// An update that holds the trainer waits for this graph. Waiting for the trainer in turn would never end.
static const char* ask_the_trainer(void* updater, void* aux, const dy_tensor* args, size_t count, float* result) {
  (void)aux, (void)args, (void)count, (void)result;
  dy_trainer_options options;
  dy_error* error = NULL;
  CHECK(!pthread_create(updater, NULL, update, NULL));
  while (!error) error = dy_trainer_get_options(trainer, &options);
  FAILS(error, DY_INVALID_STATE, "the trainer is in use");
  return NULL;
}

static ptrdiff_t read_and_update(void* context, char* to, size_t capacity) {
  (void)context, (void)to, (void)capacity;
  FAILS(dy_trainer_update(trainer, NULL), DY_INVALID_STATE, "the trainer is in use");
  return -1;
}

static void a_callback_never_waits_for_a_trainer(void) {
  pthread_t updater;
  const dy_custom_node node = {NULL, &updater, 0, ask_the_trainer, NULL, NULL};
  dy_graph* g = dy_graph_new();
  const dy_expr w = dy_parameter(g, weights);
  OK(dy_forward(g, dy_custom(g, &node, &w, 1, &ONE)));
  CHECK(!pthread_join(updater, NULL));
  dy_graph_free(g);
  FAILS(dy_trainer_load_stream(trainer, read_and_update, NULL), DY_FILE, "the stream failed");
}

int main(void) {
  dy_trainer_options options;
  OK(dy_model_new(&model));
  OK(dy_model_add_parameter(model, NULL, &VECTOR, &ONES, &weights));
  OK(dy_model_add_lookup_table(model, NULL, 2, &VECTOR, &ONES, &table));
  OK(dy_trainer_new(model, DY_SGD, &trainer));
  OK(dy_trainer_get_options(trainer, &options));
  options.learning_rate = 1;
  options.clipping = false;
  OK(dy_trainer_set_options(trainer, &options));

  no_gradient_is_lost_and_no_update_is_seen_in_part();
  one_graph_on_many_threads_gives_the_value_or_an_error();
  a_callback_never_waits_for_a_trainer();
  a_model_is_saved_and_loaded_while_it_serves();
  return 0;
}

// What a server depends on: costs that grow with the graph and no faster, flat memory, and threads that share a model.
// Usage: serving growth|flat|threads
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../tests/c/resident.h"

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static dy_param* add_parameter(dy_model* model, uint32_t rows, uint32_t cols) {
  dy_param* param;
  OK(dy_model_add_parameter(model, NULL, &(dy_shape){{rows, cols}, 2, 1}, NULL, &param));
  return param;
}

enum Family { CHAIN, WIDE_SUM, STEPWISE, FAMILIES };
enum { WIDTH = 16 };

static void grow(enum Family family, size_t count) {
  dy_model* model;
  OK(dy_model_new(&model));
  const dy_param* param = add_parameter(model, WIDTH, 1);
  const double before = resident_megabytes(), start = seconds(CLOCK_PROCESS_CPUTIME_ID);
  dy_graph* g = dy_graph_new();
  dy_expr *terms = malloc(count * sizeof *terms), first = dy_parameter(g, param), x = first;
  float values[WIDTH];
  for (size_t node = 0; node < count; ++node) {
    x = terms[node] = dy_tanh(g, family == WIDE_SUM ? first : x);
    if (family == STEPWISE) OK(dy_value(g, x, values, WIDTH));
  }
  OK(dy_backward(g, dy_sum_elems(g, family == WIDE_SUM ? dy_sum(g, terms, count) : x)));
  free(terms);
  const double time = seconds(CLOCK_PROCESS_CPUTIME_ID) - start, held = resident_megabytes() - before;
  dy_graph_free(g);
  const char* const names[] = {"chain", "wide sum", "stepwise"};
  printf("%-8s %8zu nodes: %7.1f ms, %6.1f MB, %6.1f MB once freed\n", names[family], count, time * 1e3, held,
         resident_megabytes() - before);
  exit(0);
}

// Each size has a process of its own, so that none finds memory ready.
static void growth(void) {
  for (int family = 0; family < FAMILIES; ++family) {
    for (size_t count = 10000; count <= 1000000; count *= 10) {
      int status;
      if (fork() == 0) grow(family, count);
      CHECK(wait(&status) > 0 && status == 0);
    }
  }
}

static void train(dy_trainer* trainer, const dy_param* matrix, uint32_t size, int steps) {
  dy_graph* g = dy_graph_new();
  dy_expr h = dy_ones(g, &(dy_shape){{size}, 1, 1});
  for (int step = 0; step < steps; ++step) h = dy_tanh(g, dy_matmul(g, dy_parameter(g, matrix), h));
  OK(dy_backward(g, dy_squared_norm(g, h)));
  dy_graph_free(g);
  OK(dy_trainer_update(trainer, NULL));
}

// Makes `models` models of up to `max_size` units, and trains each on `graphs` graphs.
static void churn(int models, int graphs, uint32_t max_size) {
  printf("%d models, %d graphs each, MB after each tenth:", models, graphs);
  for (int done = 0; done < models * graphs;) {
    const uint32_t size = max_size - (uint32_t)done * 37 % max_size;
    dy_model* model;
    dy_trainer* trainer;
    OK(dy_model_new(&model));
    OK(dy_trainer_new(model, DY_ADAM, &trainer));
    dy_param* matrix = add_parameter(model, size, size);
    for (int graph = 0; graph < graphs; ++graph) {
      train(trainer, matrix, size, 1 + done % 7);
      if (++done % (models * graphs / 10) == 0) printf(" %.1f", resident_megabytes());
    }
    dy_model_free(model);
    dy_trainer_free(trainer);
    dy_param_free(matrix);
  }
  printf("\n");
}

enum { REQUESTS = 1000, WORDS = 25, VOCABULARY = 5000, HIDDEN = 128, TAGS = 40 };
static dy_param *words, *lstm[3], *output;

// A request is a sentence, and its answer an LSTM tagger's loss.
static void* serve(void* answers) {
  for (uint32_t request = 0; request < REQUESTS; ++request) {
    dy_graph* g = dy_graph_new();
    const dy_expr wx = dy_parameter(g, lstm[0]), wh = dy_parameter(g, lstm[1]), b = dy_parameter(g, lstm[2]);
    dy_expr w = dy_parameter(g, output), h = dy_zeros(g, &(dy_shape){{HIDDEN}, 1, 1}), c = h, losses[WORDS];
    for (uint32_t word = 0; word < WORDS; ++word) {
      const dy_expr gates =
          dy_lstm_gates(g, dy_lookup(g, words, (request * 131 + word * 17) % VOCABULARY), h, wx, wh, b);
      c = dy_lstm_c(g, c, gates);
      h = dy_lstm_h(g, c, gates);
      losses[word] = dy_pickneglogsoftmax(g, dy_matmul(g, w, h), word);
    }
    OK(dy_value(g, dy_sum(g, losses, WORDS), (float*)answers + request, 1));
    dy_graph_free(g);
  }
  return NULL;
}

static cpu_set_t allowed;

// Keeps the calling thread on the first or the second processor that it may use.
static void pin(int skipped) {
  int processor = 0;
  while (!CPU_ISSET(processor, &allowed) || skipped-- > 0) ++processor;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(processor, &one);
  CHECK(!sched_setaffinity(0, sizeof one, &one));
}

// A process shares no lock, and so shows what the hardware allows.
enum Company { ALONE, THREAD, PROCESS };

static double throughput(enum Company company, float* ours, float* theirs) {
  pthread_t other;
  int status;
  const double start = seconds(CLOCK_MONOTONIC);
  // The other starts where this thread is.
  pin(1);
  if (company == THREAD) CHECK(!pthread_create(&other, NULL, serve, theirs));
  if (company == PROCESS && fork() == 0) serve(theirs), _exit(0);
  pin(0);
  serve(ours);
  if (company == THREAD) CHECK(!pthread_join(other, NULL));
  if (company == PROCESS) CHECK(wait(&status) > 0 && status == 0);
  return (company == ALONE ? 1 : 2) * REQUESTS / (seconds(CLOCK_MONOTONIC) - start);
}

static void threads(void) {
  dy_model* model;
  OK(dy_model_new(&model));
  OK(dy_model_add_lookup_table(model, NULL, VOCABULARY, &(dy_shape){{HIDDEN}, 1, 1}, NULL, &words));
  for (int part = 0; part < 3; ++part) lstm[part] = add_parameter(model, 4 * HIDDEN, part < 2 ? HIDDEN : 1);
  output = add_parameter(model, TAGS, HIDDEN);
  static float answers[3][REQUESTS];
  CHECK(!sched_getaffinity(0, sizeof allowed, &allowed) && CPU_COUNT(&allowed) >= 2);
  OK(dy_set_threads(1));
  double best[3] = {0};
  for (int round = 0; round < 9; ++round) {
    for (int company = ALONE; company <= PROCESS; ++company) {
      const double rate = throughput(company, answers[company != ALONE], answers[2]);
      if (rate > best[company]) best[company] = rate;
    }
    CHECK(!memcmp(answers[0], answers[1], sizeof *answers) && !memcmp(answers[0], answers[2], sizeof *answers));
  }
  printf("%.0f requests a second on one thread; two threads %.2fx, with the same bits; two processes %.2fx\n",
         best[ALONE], best[THREAD] / best[ALONE], best[PROCESS] / best[ALONE]);
}

int main(int argc, char** argv) {
  const char* const mode = argc == 2 ? argv[1] : "";
  if (!strcmp(mode, "growth")) {
    growth();
  } else if (!strcmp(mode, "flat")) {
    churn(1, 1000000, 16);
    churn(20000, 1, 200);
  } else if (!strcmp(mode, "threads")) {
    threads();
  } else {
    fprintf(stderr, "usage: serving growth|flat|threads\n");
    return 2;
  }
  return 0;
}

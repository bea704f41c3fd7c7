// Draws a small graph, profiles a larger one, and traces a NaN. It writes graph.dot and trace.json.
#include <dynet_rs.h>
#include <stdio.h>
#include <stdlib.h>

static void check(dy_error* error) {
  if (!error) return;
  (void)fprintf(stderr, "%s\n", dy_error_message(error));
  exit(1);
}

// Writes the text to a file, or to standard output if the path is null, and frees it.
static void put(dy_bytes* text, const char* path) {
  FILE* file = path ? fopen(path, "w") : stdout;
  if (!file || !fwrite(dy_bytes_data(text), dy_bytes_size(text), 1, file) || (path && fclose(file))) {
    perror(path);
    exit(1);
  }
  dy_bytes_free(text);
}

enum { SIZE = 64, MAX_SENTENCES = 32 };
static dy_param *words, *recurrent, *output;

// Sentence n has n + 2 words. Each is read by a recurrent layer and classified.
static dy_expr loss_of(dy_graph* g, uint32_t sentences) {
  const dy_expr w = dy_parameter(g, recurrent), v = dy_parameter(g, output);
  dy_expr losses[MAX_SENTENCES];
  for (uint32_t sentence = 0; sentence < sentences; ++sentence) {
    dy_expr h = dy_lookup(g, words, sentence);
    for (uint32_t word = 0; word <= sentence; ++word)
      h = dy_tanh(g, dy_add(g, dy_matmul(g, w, h), dy_lookup(g, words, word)));
    check(dy_set_label(g, h, "sentence"));
    losses[sentence] = dy_pickneglogsoftmax(g, dy_matmul(g, v, h), sentence % 2);
  }
  return dy_sum(g, losses, sentences);
}

static void draw(dy_graph* g) {
  dy_bytes* text = NULL;
  check(dy_set_label(g, loss_of(g, 2), "loss"));
  check(dy_graph_to_graphviz(g, &text));
  put(text, "graph.dot");
}

static void profile(dy_graph* g) {
  dy_profile* profile = NULL;
  dy_bytes* text = NULL;
  check(dy_profile_new(10000, &profile));
  check(dy_graph_set_profile(g, profile));
  for (int round = 0; round < 100; ++round) {
    check(dy_graph_clear(g));
    check(dy_backward(g, loss_of(g, MAX_SENTENCES)));
  }
  check(dy_profile_report(profile, &text));
  put(text, NULL);
  check(dy_profile_trace(profile, &text));
  put(text, "trace.json");
  dy_profile_free(profile);
}

// The distance from a word to itself is 0, where a square root has no slope.
static void find_a_nan(dy_graph* g) {
  check(dy_graph_clear(g));
  check(dy_graph_set_checking(g, true));
  const dy_expr gap = dy_squared_distance(g, dy_lookup(g, words, 3), dy_lookup(g, words, 3));
  check(dy_set_label(g, gap, "gap"));
  dy_error* error = dy_backward(g, dy_sqrt(g, gap));
  puts(dy_error_message(error));
  dy_error_free(error);
}

int main(void) {
  dy_model* model = NULL;
  check(dy_model_new(&model));
  check(dy_model_add_lookup_table(model, "words", MAX_SENTENCES, &(dy_shape){{SIZE}, 1, 1}, NULL, &words));
  check(dy_model_add_parameter(model, "recurrent", &(dy_shape){{SIZE, SIZE}, 2, 1}, NULL, &recurrent));
  check(dy_model_add_parameter(model, "output", &(dy_shape){{2, SIZE}, 2, 1}, NULL, &output));
  dy_model_free(model);
  dy_graph* g = dy_graph_new();
  draw(g);
  profile(g);
  find_a_nan(g);
  dy_graph_free(g);
  dy_param_free(words);
  dy_param_free(recurrent);
  dy_param_free(output);
  return 0;
}

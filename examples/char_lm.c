// Trains a character LSTM language model on a text file, then prints a sample of what it has learnt.
//
//     char_lm TEXT [STEPS]
//
// The model is written for one stretch of text at a time. The library finds the batches.
#include <dynet_rs.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BYTES = 256, EMBEDDING = 32, HIDDEN = 192, LSTM_WEIGHTS = 3, STATE = 2 };
enum { STRETCH = 48, STRETCHES = 16, DEFAULT_STEPS = 1200, REPORTS = 12, SAMPLE = 500 };

static const dy_rnn LSTM = {
    .cell = DY_VANILLA_LSTM, .layers = 1, .input_size = EMBEDDING, .hidden_size = HIDDEN, .forget_bias = 1};

typedef struct {
  dy_model *all, *lstm;
  dy_param *embeddings, *output, *bias;
} Model;

// The model's parameters within one graph, and the LSTM's state.
typedef struct {
  dy_graph* g;
  const dy_param* embeddings;
  dy_expr lstm[LSTM_WEIGHTS], output, bias, state[STATE];
  size_t state_count;
} Reader;

static void fail(const char* subject, const char* cause) {
  fprintf(stderr, "%s: %s\n", subject, cause);
  exit(1);
}

static void check(dy_error* error) {
  if (error) fail("dynet-rs", dy_error_message(error));
}

static unsigned char* read_text(const char* path, size_t* length) {
  FILE* file = fopen(path, "rb");
  unsigned char* text = NULL;
  *length = 0;
  for (size_t room = 1 << 16; file && !feof(file) && !ferror(file); room *= 2) {
    text = realloc(text, room);
    if (!text) fail(path, "it does not fit in memory");
    *length += fread(text + *length, 1, room - *length, file);
  }
  if (!file || ferror(file)) {
    perror(path);
    exit(1);
  }
  fclose(file);
  if (*length <= STRETCH) fail(path, "it is too short to learn from");
  return text;
}

static Model new_model(void) {
  const dy_shape embedding = {{EMBEDDING}, 1, 1}, output = {{BYTES, HIDDEN}, 2, 1}, bias = {{BYTES}, 1, 1};
  Model model;
  check(dy_model_new(&model.all));
  check(dy_rnn_add_parameters(&LSTM, model.all, &model.lstm));
  check(dy_model_add_lookup_table(model.all, "embeddings", BYTES, &embedding, NULL, &model.embeddings));
  check(dy_model_add_parameter(model.all, "output", &output, NULL, &model.output));
  check(dy_model_add_parameter(model.all, "bias", &bias, NULL, &model.bias));
  return model;
}

static Reader new_reader(const Model* model) {
  Reader reader = {.g = dy_graph_new(), .embeddings = model->embeddings};
  check(dy_model_load(reader.g, model->lstm, true, reader.lstm, LSTM_WEIGHTS));
  reader.output = dy_parameter(reader.g, model->output);
  reader.bias = dy_parameter(reader.g, model->bias);
  return reader;
}

// Reads one byte, and returns the scores of the next.
static dy_expr read_byte(Reader* r, unsigned char byte) {
  const dy_expr x = dy_lookup(r->g, r->embeddings, byte);
  const dy_expr h =
      dy_rnn_step(r->g, &LSTM, r->lstm, LSTM_WEIGHTS, NULL, 0, r->state, r->state_count, x, r->state, STATE);
  r->state_count = STATE;
  return dy_affine_transform(r->g, (dy_expr[]){r->bias, r->output, h}, 3);
}

// A number from 0 up to 1.
static double draw(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return ldexp((double)(state >> 11), -53);
}

// Takes one step on random stretches of the text, and returns their loss in bits a byte.
static double train_step(const Model* model, dy_trainer* trainer, const unsigned char* text, size_t length) {
  Reader reader = new_reader(model);
  dy_expr losses[STRETCHES * STRETCH];
  for (int s = 0; s < STRETCHES; ++s) {
    const unsigned char* stretch = text + (size_t)(draw() * (double)(length - STRETCH));
    reader.state_count = 0;
    for (int t = 0; t < STRETCH; ++t) {
      losses[s * STRETCH + t] = dy_pickneglogsoftmax(reader.g, read_byte(&reader, stretch[t]), stretch[t + 1]);
    }
  }
  const dy_expr loss = dy_average(reader.g, losses, sizeof losses / sizeof *losses);
  float nats;
  check(dy_value(reader.g, loss, &nats, 1));  // Also reports the first call above that was refused.
  check(dy_backward(reader.g, loss));
  dy_graph_free(reader.g);
  check(dy_trainer_update(trainer, NULL));
  return nats / log(2);
}

static void train(const Model* model, const unsigned char* text, size_t length, long steps) {
  dy_trainer* trainer;
  dy_trainer_options options;
  check(dy_trainer_new(model->all, DY_ADAM, &trainer));
  check(dy_trainer_get_options(trainer, &options));
  options.learning_rate = 0.004f;
  check(dy_trainer_set_options(trainer, &options));
  for (long done = 0, report = 1; done < steps; ++report) {
    const long count = (steps * report + REPORTS - 1) / REPORTS - done;
    const clock_t start = clock();
    double bits = 0;
    for (long step = 0; step < count; ++step) bits += train_step(model, trainer, text, length) / (double)count;
    const double speed = (double)count * STRETCHES * STRETCH * CLOCKS_PER_SEC / (double)(clock() - start + 1);
    done += count;
    if (count > 0) printf("step %5ld of %ld   loss %.3f bits a byte   %.0f bytes a second\n", done, steps, bits, speed);
    fflush(stdout);
  }
  dy_trainer_free(trainer);
}

static void print_sample(const Model* model, unsigned char byte) {
  const float sharpness = 1.5f;
  Reader reader = new_reader(model);
  for (int i = 0; i < SAMPLE; ++i) {
    float chances[BYTES];
    putchar(byte);
    const dy_expr scores = dy_scale(reader.g, read_byte(&reader, byte), sharpness);
    check(dy_value(reader.g, dy_softmax(reader.g, scores, 0), chances, BYTES));
    double left = draw();
    for (byte = 0; byte < BYTES - 1 && left >= chances[byte]; ++byte) left -= chances[byte];
  }
  putchar('\n');
  dy_graph_free(reader.g);
}

int main(int argc, char** argv) {
  const long steps = argc == 3 ? strtol(argv[2], NULL, 10) : DEFAULT_STEPS;
  if (argc < 2 || argc > 3 || steps < 1 || steps > 100000000) fail("usage", "char_lm TEXT [STEPS]");
  size_t length;
  unsigned char* text = read_text(argv[1], &length);
  const char* library;
  check(dy_build_info(&library));
  printf("%s\nTraining on %s, %zu bytes\n\n", library, argv[1], length);

  dy_set_seed(1);
  const Model model = new_model();
  train(&model, text, length, steps);
  printf("\nA sample:\n\n");
  print_sample(&model, text[0]);

  dy_param_free(model.embeddings);
  dy_param_free(model.output);
  dy_param_free(model.bias);
  dy_model_free(model.lstm);
  dy_model_free(model.all);
  free(text);
  return 0;
}

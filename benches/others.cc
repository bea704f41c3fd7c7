// Six models of other shapes and odd sizes, in DyNet's C++ API. This file compiles unchanged against either library.
#include <dynet/gru.h>
#include <dynet/lstm.h>

#include "harness.h"

// A model of sentences. Words past the first `VOCABULARY` share ids, and labels are made from the ids.
struct TextWorkload : Workload {
  enum : unsigned { VOCABULARY = 2000, LABELS = 17 };
  std::vector<Ids> corpus;
  LookupParameter words;
  std::vector<Parameter> parameters;
  Exprs w;  // `parameters` in the current graph

  TextWorkload(const std::string& dir, unsigned width) : words(model.add_lookup_parameters(VOCABULARY, {width})) {
    Dict vocabulary;
    for (const Words& sentence : read_sentences(dir + "/text/dev.txt")) {
      if (sentence.size() < 5) continue;
      corpus.emplace_back();
      for (const auto& word : sentence) corpus.back().push_back(vocabulary.convert(word) % VOCABULARY);
    }
  }

  void add(std::initializer_list<Dim> dims) {
    for (const Dim& dim : dims) parameters.push_back(model.add_parameters(dim));
  }

  virtual void start(ComputationGraph&) {}
  virtual Expression loss(ComputationGraph& cg, const Ids& sentence) = 0;

  Exprs embed(ComputationGraph& cg, const Ids& sentence) {
    Exprs embedded;
    for (unsigned word : sentence) embedded.push_back(lookup(cg, words, word));
    return embedded;
  }

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    w.clear();
    for (const Parameter& p : parameters) w.push_back(parameter(cg, p));
    start(cg);
    Exprs losses;
    unsigned items = 0;
    for (size_t s = first; s < first + count; ++s) {
      losses.push_back(loss(cg, corpus[s % corpus.size()]));
      items += corpus[s % corpus.size()].size();
    }
    return {sum(losses), items};
  }
};

// A Transformer encoder that labels each word. A sentence is a matrix.
struct Transformer : TextWorkload {
  enum : unsigned { WIDTH = 100, HEADS = 4, HEAD = WIDTH / HEADS, INNER = 300, LAYERS = 2, PER_LAYER = 12 };

  explicit Transformer(const std::string& dir) : TextWorkload(dir, WIDTH) {
    const Dim square{WIDTH, WIDTH}, vector{WIDTH};
    for (unsigned layer = 0; layer < LAYERS; ++layer)
      add({square,
           square,
           square,
           square,
           {INNER},
           {INNER, WIDTH},
           vector,
           {WIDTH, INNER},
           vector,
           vector,
           vector,
           vector});
    add({{LABELS, WIDTH}});
  }

  static Expression normalize(const Expression& x, const Expression& gain, const Expression& bias) {
    return reshape(layer_norm(reshape(x, Dim({WIDTH}, x.dim().cols())), 1.f + gain, bias), x.dim());
  }

  Expression loss(ComputationGraph& cg, const Ids& sentence) override {
    Expression x = concatenate_cols(embed(cg, sentence));
    for (unsigned layer = 0; layer < LAYERS; ++layer) {
      const Expression* p = &w[size_t(layer) * PER_LAYER];
      const Expression queries = p[0] * x, keys = p[1] * x, values = p[2] * x;
      Exprs heads;
      for (unsigned row = 0; row < WIDTH; row += HEAD) {
        const Expression scores = transpose(pick_range(keys, row, row + HEAD)) * pick_range(queries, row, row + HEAD);
        heads.push_back(pick_range(values, row, row + HEAD) * softmax(scores / std::sqrt(float(HEAD))));
      }
      x = normalize(x + p[3] * concatenate(heads), p[8], p[9]);
      x = normalize(x + affine_transform({p[6], p[7], rectify(affine_transform({p[4], p[5], x}))}), p[10], p[11]);
    }
    Ids labels;
    for (unsigned word : sentence) labels.push_back(word % LABELS);
    return sum_batches(pickneglogsoftmax(reshape(w.back() * x, Dim({LABELS}, labels.size())), labels));
  }
};

// A sentence classifier with convolutions over three, four and five words.
struct TextCnn : TextWorkload {
  enum : unsigned { WIDTH = 100, FILTERS = 100 };

  explicit TextCnn(const std::string& dir) : TextWorkload(dir, WIDTH) {
    for (unsigned window = 3; window <= 5; ++window) add({{1, window, WIDTH, FILTERS}, {FILTERS}});
    add({{LABELS}, {LABELS, 3 * FILTERS}});
  }

  Expression loss(ComputationGraph& cg, const Ids& sentence) override {
    const unsigned length = sentence.size();
    const Expression image = reshape(transpose(concatenate_cols(embed(cg, sentence))), {1, length, WIDTH});
    Exprs pooled;
    for (size_t i = 0; i < 3; ++i)
      pooled.push_back(reshape(max_dim(conv2d(image, w[2 * i], w[2 * i + 1], {1, 1}), 1), {FILTERS}));
    return pickneglogsoftmax(affine_transform({w[6], w[7], tanh(concatenate(pooled))}), sentence[0] % LABELS);
  }
};

// A transition parser with LSTMs over its stack, buffer and actions. It reads its scores before each action.
struct Parser : TextWorkload {
  enum : unsigned { WIDTH = 50, HIDDEN = 100, SHIFT = 0, LEFT = 1, ACTIONS = 3 };
  LSTMBuilder stack{1, WIDTH, HIDDEN, model}, buffer{1, WIDTH, HIDDEN, model}, history{1, WIDTH, HIDDEN, model};

  explicit Parser(const std::string& dir) : TextWorkload(dir, WIDTH) {
    add({{HIDDEN}, {HIDDEN, HIDDEN}, {HIDDEN, HIDDEN}, {HIDDEN, HIDDEN}, {ACTIONS, HIDDEN}});
    add({{WIDTH}, {WIDTH, WIDTH}, {WIDTH, WIDTH}, {WIDTH}});
  }

  void start(ComputationGraph& cg) override {
    for (LSTMBuilder* rnn : {&stack, &buffer, &history}) rnn->new_graph(cg);
  }

  Expression loss(ComputationGraph& cg, const Ids& sentence) override {
    for (LSTMBuilder* rnn : {&stack, &buffer, &history}) rnn->start_new_sequence(), rnn->add_input(w[8]);
    Exprs waiting = embed(cg, Ids(sentence.rbegin(), sentence.rend())), open, losses;
    for (const Expression& word : waiting) buffer.add_input(word);
    while (!waiting.empty() || open.size() > 1) {
      const Expression state = affine_transform({w[0], w[1], stack.back(), w[2], buffer.back(), w[3], history.back()});
      const Expression scores = log_softmax(w[4] * tanh(state));
      as_vector(cg.incremental_forward(scores));
      const unsigned wish = sentence[losses.size() % sentence.size()] % ACTIONS;
      const unsigned action = open.size() < 2                    ? unsigned(SHIFT)
                              : waiting.empty() && wish == SHIFT ? unsigned(LEFT)
                                                                 : wish;
      losses.push_back(-pick(scores, action));
      history.add_input(lookup(cg, words, action));
      if (action == SHIFT) {
        open.push_back(waiting.back()), waiting.pop_back(), buffer.rewind_one_step();
      } else {
        const Expression head = open[open.size() - action], child = open[open.size() - (ACTIONS - action)];
        open.pop_back(), stack.rewind_one_step(), stack.rewind_one_step();
        open.back() = tanh(affine_transform({w[5], w[6], head, w[7], child}));
      }
      stack.add_input(open.back());
    }
    return sum(losses);
  }
};

// A GRU encoder and decoder with attention. It learns to copy its input, or decodes with a beam.
struct Translator : TextWorkload {
  enum : unsigned { WIDTH = 50, HIDDEN = 100, BEAM = 5 };
  GRUBuilder encoder{1, WIDTH, HIDDEN, model}, decoder{1, WIDTH, HIDDEN, model};
  bool searches;
  Expression memory, keys;

  struct Hypothesis {
    float score;
    RNNPointer state;
    unsigned word;
  };

  Translator(const std::string& dir, bool searches) : TextWorkload(dir, WIDTH), searches(searches) {
    add({{HIDDEN, 2 * HIDDEN}, {VOCABULARY}, {VOCABULARY, HIDDEN}});
  }

  void start(ComputationGraph& cg) override { encoder.new_graph(cg), decoder.new_graph(cg); }

  Expression next_scores(ComputationGraph& cg, RNNPointer state, unsigned word) {
    const Expression h = decoder.add_input(state, lookup(cg, words, word));
    return affine_transform({w[1], w[2], tanh(w[0] * concatenate({h, memory * softmax(keys * h)}))});
  }

  Expression search(ComputationGraph& cg, size_t length) {
    std::vector<Hypothesis> beam{{0, decoder.state(), 0}};
    for (size_t t = 0; t < length; ++t) {
      Exprs scores;
      for (Hypothesis& h : beam)
        scores.push_back(log_softmax(next_scores(cg, h.state, h.word))), h.state = decoder.state();
      const std::vector<float> values = as_vector(cg.incremental_forward(concatenate(scores)));
      std::vector<Hypothesis> best;
      for (unsigned i = 0; i < values.size(); ++i) {
        const Hypothesis next{beam[i / VOCABULARY].score + values[i], beam[i / VOCABULARY].state, i % VOCABULARY};
        if (best.size() == BEAM && next.score <= best.back().score) continue;
        best.insert(std::find_if(best.begin(), best.end(), [&](const Hypothesis& h) { return h.score < next.score; }),
                    next);
        if (best.size() > BEAM) best.pop_back();
      }
      beam = best;
    }
    return input(cg, -beam[0].score);
  }

  Expression loss(ComputationGraph& cg, const Ids& sentence) override {
    Exprs states, losses;
    encoder.start_new_sequence();
    for (const Expression& word : embed(cg, sentence)) states.push_back(encoder.add_input(word));
    memory = concatenate_cols(states), keys = transpose(memory);
    decoder.start_new_sequence({states.back()});
    if (searches) return search(cg, sentence.size());
    for (size_t t = 0; t < sentence.size(); ++t)
      losses.push_back(pickneglogsoftmax(next_scores(cg, decoder.state(), t ? sentence[t - 1] : 0), sentence[t]));
    return sum(losses);
  }
};

// Three rounds of message passing, in which each word hears from one to six others.
struct GraphNetwork : TextWorkload {
  enum : unsigned { WIDTH = 50, ROUNDS = 3 };

  explicit GraphNetwork(const std::string& dir) : TextWorkload(dir, WIDTH) {
    for (unsigned round = 0; round < ROUNDS; ++round)
      add({{WIDTH, 2 * WIDTH}, {WIDTH}, {WIDTH, WIDTH}, {WIDTH, WIDTH}});
    add({{LABELS, WIDTH}});
  }

  Expression loss(ComputationGraph& cg, const Ids& sentence) override {
    Exprs h = embed(cg, sentence), losses;
    for (size_t round = 0; round < ROUNDS; ++round) {
      const Expression* p = &w[4 * round];
      Exprs next;
      for (size_t i = 0; i < h.size(); ++i) {
        Exprs messages;
        for (size_t k = 0; k <= sentence[i] % 6; ++k)
          messages.push_back(tanh(p[0] * concatenate({h[i], h[(i + 1 + k * sentence[i]) % h.size()]})));
        next.push_back(h[i] + tanh(affine_transform({p[1], p[2], h[i], p[3], average(messages)})));
      }
      h = next;
    }
    for (size_t i = 0; i < h.size(); ++i) losses.push_back(pickneglogsoftmax(w.back() * h[i], sentence[i] % LABELS));
    return sum(losses);
  }
};

// XOR with eight hidden units, where only the library's overhead counts.
struct TinyMlp : Workload {
  Parameter hidden = model.add_parameters({8, 2}), bias = model.add_parameters({8}),
            output = model.add_parameters({1, 8});

  explicit TinyMlp(const std::string&) {}

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    const Expression w = parameter(cg, hidden), b = parameter(cg, bias), v = parameter(cg, output);
    Exprs losses;
    for (size_t i = first; i < first + count; ++i) {
      const float left = i & 1 ? 1.f : -1.f, right = i & 2 ? 1.f : -1.f;
      const Expression x = input(cg, {2}, std::vector<float>{left, right});
      losses.push_back(squared_distance(v * tanh(w * x + b), input(cg, left * right)));
    }
    return {sum(losses), count};
  }
};

int main(int argc, char** argv) {
  return run_workload(argc, argv,
                      {
                          {"transformer", factory<Transformer>()},
                          {"cnn", factory<TextCnn>()},
                          {"parser", factory<Parser>()},
                          {"translator", factory<Translator>(false)},
                          {"beam", factory<Translator>(true)},
                          {"gnn", factory<GraphNetwork>()},
                          {"mlp", factory<TinyMlp>()},
                      });
}

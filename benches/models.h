// The benchmark models, in DyNet's C++ API.
// Sizes for rnnlm, tagger and tree are those of the DyNet paper (arXiv:1701.03980).
#pragma once

#include <dynet/lstm.h>

#include "harness.h"

// The fused gates, cell and output nodes alone: two layers over 50 dense steps.
struct Lstm : Workload {
  unsigned width;
  CompactVanillaLSTMBuilder rnn;
  std::vector<float> signal;

  Lstm(const std::string&, unsigned width) : width(width), rnn(2, width, width, model) {}

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    const unsigned length = 50, frame = width * count, frames = 64;
    if (signal.empty()) signal = fixed_noise(size_t(frame) * frames, 99, 1.f);
    rnn.new_graph(cg);
    rnn.start_new_sequence();
    Exprs losses;
    for (unsigned t = 0; t < length; ++t) {
      const auto at = signal.begin() + ((first / count + t) % frames) * frame;
      const Expression x = input(cg, Dim({width}, count), std::vector<float>(at, at + frame));
      losses.push_back(squared_distance(rnn.add_input(x), x));
    }
    return {sum_batches(sum(losses)), length * count};
  }
};

// A word-level language model, batched by hand with padding and masks.
struct Rnnlm : Workload {
  std::vector<Ids> corpus;
  LSTMBuilder rnn{1, 128, 256, model};
  LookupParameter embedding = model.add_lookup_parameters(10000, {128});
  Parameter weight = model.add_parameters({10000, 256}), bias = model.add_parameters({10000});

  explicit Rnnlm(const std::string& dir) {
    Dict vocabulary;
    vocabulary.convert("<s>");
    for (const Words& words : read_sentences(dir + "/text/test.txt")) {
      Ids ids;
      for (const auto& word : words) ids.push_back(vocabulary.convert(word));
      ids.push_back(0);
      corpus.push_back(ids);
    }
    std::stable_sort(corpus.begin(), corpus.end(), [](const Ids& a, const Ids& b) { return a.size() > b.size(); });
  }

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    const Ids* rows = &corpus[(first / count * 37 + 11) % (corpus.size() / count) * count];
    const Expression w = parameter(cg, weight), b = parameter(cg, bias);
    rnn.new_graph(cg);
    rnn.start_new_sequence();
    Ids ids(count, 0);
    Exprs losses;
    unsigned items = 0;
    for (size_t t = 0; t < rows[0].size(); ++t) {
      const Expression h = rnn.add_input(lookup(cg, embedding, ids));
      std::vector<float> mask(count);
      for (unsigned i = 0; i < count; ++i) {
        const bool live = t < rows[i].size();
        ids[i] = live ? rows[i][t] : 0, mask[i] = live, items += live;
      }
      const Expression loss = pickneglogsoftmax(affine_transform({b, w, h}), ids);
      losses.push_back(mask.back() ? loss : cmult(loss, input(cg, Dim({1}, count), mask)));
    }
    return {sum_batches(sum(losses)), items};
  }
};

// A BiLSTM tagger written one sentence at a time; rare words may go through a character BiLSTM.
struct Tagger : Workload {
  struct Token {
    std::string text;
    unsigned word, tag;
  };
  std::vector<std::vector<Token>> corpus;
  Ids frequency;
  bool with_chars;
  LSTMBuilder forward{1, 128, 50, model}, backward{1, 128, 50, model}, char_forward, char_backward;
  LookupParameter words, chars;
  Parameter hidden, output;

  Tagger(const std::string& dir, bool with_chars) : with_chars(with_chars) {
    Dict word_ids, tag_ids;
    for (const Words& tokens : read_sentences(dir + "/tags/dev.txt")) {
      corpus.emplace_back();
      for (const auto& token : tokens) {
        const size_t bar = token.rfind('|');
        const unsigned word = word_ids.convert(token.substr(0, bar));
        corpus.back().push_back({token.substr(0, bar), word, unsigned(tag_ids.convert(token.substr(bar + 1)))});
        frequency.resize(word_ids.size());
        ++frequency[word];
      }
    }
    words = model.add_lookup_parameters(word_ids.size(), {128});
    hidden = model.add_parameters({32, 100});
    output = model.add_parameters({tag_ids.size(), 32});
    if (!with_chars) return;
    chars = model.add_lookup_parameters(256, {20});
    char_forward = LSTMBuilder(1, 20, 64, model);
    char_backward = LSTMBuilder(1, 20, 64, model);
  }

  Expression embed(ComputationGraph& cg, const Token& token) {
    if (!with_chars || frequency[token.word] > 1) return lookup(cg, words, token.word);
    Exprs letters;
    for (unsigned char c : token.text) letters.push_back(lookup(cg, chars, unsigned(c)));
    char_forward.start_new_sequence();
    char_backward.start_new_sequence();
    for (size_t i = 0; i < letters.size(); ++i) {
      char_forward.add_input(letters[i]);
      char_backward.add_input(letters[letters.size() - 1 - i]);
    }
    return concatenate({char_forward.back(), char_backward.back()});
  }

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    const Expression h = parameter(cg, hidden), o = parameter(cg, output);
    forward.new_graph(cg), backward.new_graph(cg);
    if (with_chars) char_forward.new_graph(cg), char_backward.new_graph(cg);
    Exprs losses;
    for (size_t s = first; s < first + count; ++s) {
      const auto& sentence = corpus[s % corpus.size()];
      Exprs embedded, left;
      for (const Token& token : sentence) embedded.push_back(embed(cg, token));
      forward.start_new_sequence(), backward.start_new_sequence();
      for (const Expression& x : embedded) left.push_back(forward.add_input(x));
      for (size_t i = sentence.size(); i-- > 0;) {
        const Expression both = concatenate({left[i], backward.add_input(embedded[i])});
        losses.push_back(pickneglogsoftmax(o * tanh(h * both), sentence[i].tag));
      }
    }
    return {sum(losses), unsigned(losses.size())};
  }
};

// A binary Tree-LSTM from primitive operations, with a sentiment loss at every node.
struct Tree : Workload {
  struct Branch {
    unsigned label;
    int word, left, right;
  };  // children come before their parent
  std::vector<std::vector<Branch>> corpus;
  std::vector<Parameter> leaf, inner, forget, bias;
  Parameter output;
  LookupParameter words;

  explicit Tree(const std::string& dir) {
    Dict vocabulary;
    for (const Words& tokens : read_sentences(dir + "/trees/train.txt")) {
      corpus.emplace_back();
      std::vector<Branch> open;
      for (const auto& token : tokens) {
        if (token[0] == '(') {
          open.push_back({unsigned(token[1] - '0'), -1, -1, -1});
          continue;
        }
        const size_t end = std::min(token.find(')'), token.size());
        open.back().word = vocabulary.convert(token.substr(0, end));
        for (size_t closed = end; closed < token.size(); ++closed) {
          corpus.back().push_back(open.back());
          open.pop_back();
          if (!open.empty()) (open.back().left < 0 ? open.back().left : open.back().right) = corpus.back().size() - 1;
        }
      }
    }
    for (int i = 0; i < 3; ++i) leaf.push_back(model.add_parameters({128, 128}));
    for (int i = 0; i < 3; ++i) inner.push_back(model.add_parameters({128, 256}));
    for (int i = 0; i < 2; ++i) forget.push_back(model.add_parameters({128, 128}));
    for (int i = 0; i < 4; ++i) bias.push_back(model.add_parameters({128}));
    output = model.add_parameters({5, 128});
    words = model.add_lookup_parameters(vocabulary.size(), {128});
  }

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    auto load = [&](const std::vector<Parameter>& ps) {
      Exprs loaded;
      for (const Parameter& p : ps) loaded.push_back(parameter(cg, p));
      return loaded;
    };
    const Exprs wl = load(leaf), wi = load(inner), wf = load(forget), b = load(bias);
    const Expression out = parameter(cg, output);
    Exprs losses;
    for (size_t s = first; s < first + count; ++s) {
      Exprs h, c;
      for (const Branch& node : corpus[s % corpus.size()]) {
        const bool is_leaf = node.word >= 0;
        const Exprs& w = is_leaf ? wl : wi;
        const Expression x =
            is_leaf ? lookup(cg, words, unsigned(node.word)) : concatenate({h[node.left], h[node.right]});
        Expression cell = cmult(logistic(affine_transform({b[0], w[0], x})), tanh(affine_transform({b[2], w[2], x})));
        for (int side = 0; side < 2 && !is_leaf; ++side) {
          const int child = side ? node.right : node.left;
          cell = cell + cmult(logistic(affine_transform({b[3], wf[side], h[child]})), c[child]);
        }
        c.push_back(cell);
        h.push_back(cmult(logistic(affine_transform({b[1], w[1], x})), tanh(cell)));
        losses.push_back(pickneglogsoftmax(out * h.back(), node.label));
      }
    }
    return {sum(losses), unsigned(losses.size())};
  }
};

// A character model that reads its own scores after every step, as parsers and decoders do.
struct Stepwise : Workload {
  std::vector<Words> corpus;
  LSTMBuilder rnn{2, 64, 128, model};
  LookupParameter chars = model.add_lookup_parameters(128, {32});
  Parameter weight = model.add_parameters({128, 128}), bias = model.add_parameters({128});

  explicit Stepwise(const std::string& dir) : corpus(read_sentences(dir + "/text/dev.txt")) {}

  Step build(ComputationGraph& cg, size_t first, unsigned count) override {
    const Expression w = parameter(cg, weight), b = parameter(cg, bias);
    rnn.new_graph(cg);
    Exprs losses;
    for (size_t s = first; s < first + count; ++s) {
      rnn.start_new_sequence();
      unsigned previous = ' ', guess = ' ';
      for (const auto& word : corpus[s % corpus.size()])
        for (char letter : word + ' ') {
          const Expression h = rnn.add_input(concatenate({lookup(cg, chars, previous), lookup(cg, chars, guess)}));
          const Expression scores = log_softmax(affine_transform({b, w, h}));
          const std::vector<float> values = as_vector(cg.incremental_forward(scores));
          guess = std::max_element(values.begin(), values.end()) - values.begin();
          previous = letter & 127;
          losses.push_back(-pick(scores, previous));
        }
    }
    return {sum(losses), unsigned(losses.size())};
  }
};

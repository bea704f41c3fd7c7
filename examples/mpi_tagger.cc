// Trains a BiLSTM tagger on MPI ranks. Rank 0 saves after each epoch, and a later run goes on from there.
//
//     mpirun -n 4 mpi_tagger CORPUS CHECKPOINT [EPOCHS] [BATCH]
//
// CORPUS has a sentence on each line, as word|TAG. Each rank takes BATCH sentences a step.
#include <dynet/dict.h>
#include <dynet/io.h>
#include <dynet/lstm.h>
#include <dynet/mpi-group.h>

using namespace dynet;

struct Token {
  unsigned word, tag;
};
using Sentence = std::vector<Token>;

struct Corpus {
  Dict words, tags;
  std::vector<Sentence> sentences;

  explicit Corpus(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    for (std::string line; std::getline(file, line);) {
      std::istringstream tokens(line);
      Sentence sentence;
      for (std::string token; tokens >> token;) {
        const size_t bar = token.rfind('|');
        if (bar == std::string::npos) throw std::runtime_error('"' + token + "\" is not word|TAG");
        const unsigned word = words.convert(token.substr(0, bar)), tag = tags.convert(token.substr(bar + 1));
        sentence.push_back({word, tag});
      }
      if (!sentence.empty()) sentences.push_back(sentence);
    }
    if (sentences.empty()) throw std::runtime_error(path + " has no sentences");
  }
};

struct Tagger {
  ParameterCollection model;
  LSTMBuilder forward{1, 128, 50, model}, backward{1, 128, 50, model};
  LookupParameter words;
  Parameter hidden, output;

  explicit Tagger(const Corpus& corpus)
      : words(model.add_lookup_parameters(corpus.words.size(), {128})),
        hidden(model.add_parameters({32, 100})),
        output(model.add_parameters({corpus.tags.size(), 32})) {}

  // Adds the gradient of the sentences' loss to the model's, and returns the loss.
  float learn(const std::vector<const Sentence*>& batch) {
    ComputationGraph cg;
    const Expression h = parameter(cg, hidden), o = parameter(cg, output);
    forward.new_graph(cg);
    backward.new_graph(cg);
    std::vector<Expression> losses;
    for (const Sentence* sentence : batch) {
      std::vector<Expression> embedded, left;
      forward.start_new_sequence();
      backward.start_new_sequence();
      for (const Token& token : *sentence) {
        embedded.push_back(lookup(cg, words, token.word));
        left.push_back(forward.add_input(embedded.back()));
      }
      for (size_t i = sentence->size(); i-- > 0;) {
        const Expression both = concatenate({left[i], backward.add_input(embedded[i])});
        losses.push_back(pickneglogsoftmax(o * tanh(h * both), (*sentence)[i].tag));
      }
    }
    const Expression loss = sum(losses);
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    return value;
  }
};

// The file `path` holds the epoch and the trainer's state, and path.EPOCH holds the model. Renaming the first is the
// one step that makes a new checkpoint current, so a job that is killed at any point leaves a matching pair.
struct Checkpoint {
  std::string path;
  ParameterCollection& model;
  Trainer& trainer;

  std::string model_path(unsigned epoch) const { return path + '.' + std::to_string(epoch); }

  void save(unsigned epoch) const {
    TextFileSaver saver(model_path(epoch));
    saver.save(model);
    saver.close();
    const std::string draft = path + ".new";
    std::ofstream file(draft);
    trainer.save(file << epoch << '\n');
    file.close();
    if (!file || std::rename(draft.c_str(), path.c_str()) != 0) throw std::runtime_error("cannot write " + path);
    std::remove(model_path(epoch - 1).c_str());
  }

  // Returns the epochs done, which is 0 if there is no checkpoint.
  unsigned load() const {
    unsigned epoch = 0;
    std::ifstream file(path);
    if (!file) return 0;
    if (!(file >> epoch)) throw std::runtime_error(path + " is not a checkpoint");
    TextFileLoader(model_path(epoch)).populate(model);
    trainer.populate(file);
    return epoch;
  }
};

static void train(dynet_rs::Group& group, const Corpus& corpus, const std::string& path, unsigned epochs,
                  size_t batch_size) {
  Tagger tagger(corpus);
  AdamTrainer trainer(tagger.model, 0.005f);
  const Checkpoint checkpoint{path, tagger.model, trainer};
  const unsigned loaded = group.rank() == 0 ? checkpoint.load() : 0;
  const auto done = static_cast<unsigned>(group.sum(loaded));
  group.join(tagger.model, trainer);

  for (unsigned epoch = done + 1; epoch <= epochs; ++epoch) {
    // Every rank shuffles alike, and takes its own part of each step's sentences.
    std::vector<const Sentence*> order;
    order.reserve(corpus.sentences.size());
    for (const Sentence& sentence : corpus.sentences) order.push_back(&sentence);
    std::shuffle(order.begin(), order.end(), std::mt19937(epoch));
    double loss = 0, words = 0;
    for (size_t first = 0, end; first < order.size(); first = end) {
      end = std::min(order.size(), first + batch_size * group.size());
      // The slowest rank sets the pace, so each gets long and short sentences alike.
      std::stable_sort(order.begin() + first, order.begin() + end,
                       [](const Sentence* a, const Sentence* b) { return a->size() > b->size(); });
      std::vector<const Sentence*> batch;
      for (size_t next = first + group.rank(); next < end; next += group.size()) {
        batch.push_back(order[next]);
        words += order[next]->size();
      }
      if (!batch.empty()) loss += tagger.learn(batch);
      // A rank with no sentences left still takes part.
      trainer.update();
    }
    const std::vector<double> totals = group.sum({loss, words});
    if (group.rank() > 0) continue;
    checkpoint.save(epoch);
    std::cout << "epoch " << epoch << ": loss " << totals[0] / totals[1] << " a word" << std::endl;
  }
}

static unsigned read_count(const std::string& text) {
  const bool is_number = !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == std::string::npos;
  if (!is_number || std::stoul(text) == 0) throw std::runtime_error('"' + text + "\" is not a count above 0");
  return std::stoul(text);
}

int main(int argc, char** argv) {
  dynet_rs::MpiGroup group;
  try {
    initialize(argc, argv);
    if (argc < 3 || argc > 5) throw std::runtime_error("usage: mpi_tagger CORPUS CHECKPOINT [EPOCHS] [BATCH]");
    train(group, Corpus(argv[1]), argv[2], argc > 3 ? read_count(argv[3]) : 10, argc > 4 ? read_count(argv[4]) : 32);
  } catch (const std::exception& error) {
    std::cerr << "rank " + std::to_string(group.rank()) + ": " + error.what() + '\n';
    return 1;
  }
}

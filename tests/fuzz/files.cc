// Feeds bytes to every file reader; the first byte chooses which. A reader that fails must have changed nothing.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "handles.h"

namespace {

const dy_shape VECTOR = {{2}, 1, 1}, MATRIX = {{2, 3}, 2, 1};
const int METHODS = DY_ADAMW + 1;
enum Reader { POPULATE, LOAD, CLASSES, HIERARCHY, EMBEDDINGS, NUMBERS, TRAINER, READERS = TRAINER + 2 * METHODS };

struct Sample {
  Sample() {
    const dy_init ones = {DY_INIT_CONSTANT, 1, 0, nullptr, 0};
    matrix = make<dy_param>(dy_model_add_parameter, model.get(), "w", &MATRIX, &ones);
    table = make<dy_param>(dy_model_add_lookup_table, model.get(), "words", 3, &VECTOR, &ones);
  }

  void require_unchanged() const {
    for (const dy_param* param : {matrix.get(), table.get()}) {
      float values[6];
      succeeds(dy_param_get_values(param, 0, values, 6));
      require(std::count(values, values + 6, 1.f) == 6, "a failed load changed the model");
    }
  }

  Owned<dy_model> model = make<dy_model>(dy_model_new);
  Owned<dy_param> matrix, table;
};

std::string text_of(const Owned<dy_bytes>& bytes) { return {dy_bytes_data(bytes.get()), dy_bytes_size(bytes.get())}; }

void populate(const std::string& file) {
  const Sample sample;
  if (!succeeds(dy_model_populate_from_bytes(sample.model.get(), file.data(), file.size()))) sample.require_unchanged();
}

void load_each_entry(const std::string& file) {
  const auto loader = make<dy_loader>(dy_loader_from_bytes, file.data(), file.size());
  const auto model = make<dy_model>(dy_model_new);
  dy_entry entry;
  for (size_t position = 0; succeeds(dy_loader_entry_at(loader.get(), position, &entry)); ++position) {
    const auto load = entry.is_table ? dy_loader_load_lookup_table : dy_loader_load_parameter;
    make<dy_param>(load, loader.get(), model.get(), std::string(entry.name, entry.name_length).c_str());
  }
}

void read_clusters(const std::string& file, dy_factorings factoring) {
  const auto clusters = make<dy_clusters>(dy_clusters_parse, file.data(), file.size(), factoring);
  if (!clusters) return;
  std::vector<uint32_t> ids(dy_clusters_word_count(clusters.get()));
  require(succeeds(dy_clusters_ids(clusters.get(), make<dy_dict>(dy_dict_new).get(), ids.data(), ids.size())),
          "the words of a cluster file have no ids");
  dy_model* inner = nullptr;
  make<dy_softmax_layer>(dy_softmax_layer_factored, make<dy_model>(dy_model_new).get(), 1, clusters.get(), ids.data(),
                         ids.size(), true, &inner);
  dy_model_free(inner);
}

void read_embeddings(const std::string& file) {
  const auto dict = make<dy_dict>(dy_dict_new);
  const auto embeddings = make<dy_embeddings>(dy_embeddings_from_bytes, file.data(), file.size(), dict.get());
  if (embeddings) succeeds(dy_embeddings_copy_to(embeddings.get(), Sample().table.get()));
  require(embeddings || dy_dict_size(dict.get()) == 0, "a failed read changed the dictionary");
}

void read_numbers(const std::string& file) {
  const int descriptor = memfd_create("numbers", 0);
  require(write(descriptor, file.data(), file.size()) == static_cast<ssize_t>(file.size()), "cannot write");
  float values[6];
  succeeds(dy_init_fill_from_file(("/dev/fd/" + std::to_string(descriptor)).c_str(), &MATRIX, values, 6));
  close(descriptor);
}

ptrdiff_t read_some(void* rest, char* to, size_t capacity) {
  std::string& text = *static_cast<std::string*>(rest);
  const size_t count = text.copy(to, std::min<size_t>(capacity, 61));
  text.erase(0, count);
  return count;
}

void load_trainer(std::string file, int method, bool is_stream) {
  const Sample sample;
  const auto trainer = make<dy_trainer>(dy_trainer_new, sample.model.get(), method);
  // It gives the trainer a state for each parameter.
  succeeds(dy_trainer_update(trainer.get(), nullptr));
  const auto state = [&] { return text_of(make<dy_bytes>(dy_trainer_to_bytes, trainer.get())); };
  const std::string before = state();
  if (succeeds(is_stream ? dy_trainer_load_stream(trainer.get(), read_some, &file)
                         : dy_trainer_load_bytes(trainer.get(), file.data(), file.size()))) {
    succeeds(dy_trainer_swap_to_average(trainer.get(), true, true));
    succeeds(dy_trainer_update(trainer.get(), nullptr));
  } else {
    require(state() == before, "a failed load changed the trainer");
  }
}

std::string saved_trainer(int method, bool has_average) {
  const Sample sample;
  const auto trainer = make<dy_trainer>(dy_trainer_new, sample.model.get(), method);
  if (has_average) succeeds(dy_trainer_start_exponential_average(trainer.get(), 0.5, 1));
  succeeds(dy_trainer_update(trainer.get(), nullptr));
  return text_of(make<dy_bytes>(dy_trainer_to_bytes, trainer.get()));
}

void write_seeds(const std::string& folder) {
  int count = 0;
  const auto add = [&](int reader, const std::string& file) {
    std::ofstream(folder + "/seed" + std::to_string(count++)) << static_cast<char>(reader) << file;
  };
  for (const Reader reader : {POPULATE, LOAD}) {
    for (const dy_formats format : {DY_FORMAT_TEXT, DY_FORMAT_SAFETENSORS})
      add(reader, text_of(make<dy_bytes>(dy_model_to_bytes, Sample().model.get(), format)));
    add(reader,
        "#Parameter# /w {2,3} 0\r\n1 2 3 4 5 6\r\n0 0 nan 0 -inf 0\r\n#LookupParameter# /t {2,3} 9 ZERO_GRAD\n"
        "1 2 3 4 5 6\n");
  }
  add(CLASSES, "0 cat 3\n0 dog 1\n1 ran 2\n");
  add(HIERARCHY, "0 0\tcat\t3\n0 1\tdog\n1\tran\n1\tsat\n");
  add(EMBEDDINGS, "2 2\ncat 1 2\ndog -3e1 .5\n");
  add(NUMBERS, "1 2 3\n4 5 6\n");
  for (int kind = 0; kind < 2 * METHODS; ++kind) add(TRAINER + kind, saved_trainer(kind / 2, kind % 3 == 0));
}

}  // namespace

// The last argument is the folder of inputs, which starts with valid files of each kind.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  write_seeds((*argv)[*argc - 1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string file(data + 1, data + size);
  const int reader = data[0] % READERS;
  if (reader == POPULATE) populate(file);
  if (reader == LOAD) load_each_entry(file);
  if (reader == CLASSES) read_clusters(file, DY_CLASSES);
  if (reader == HIERARCHY) read_clusters(file, DY_HIERARCHY);
  if (reader == EMBEDDINGS) read_embeddings(file);
  if (reader == NUMBERS) read_numbers(file);
  if (reader >= TRAINER) load_trainer(file, (reader - TRAINER) / 2, (reader - TRAINER) % 2);
  return 0;
}

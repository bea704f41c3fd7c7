// dynet/io.h, dict.h and pretrain.h.
#include <dynet/init.h>
#include <dynet/io.h>
#include <dynet/pretrain.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "check.h"

using namespace dynet;

namespace {

const char* const path = "model";

std::string contents() {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

ParameterCollection model_of(float value) {
  ParameterCollection model;
  model.add_parameters({3}, ParameterInitConst(value), "a");
  model.add_lookup_parameters(1, {2}, ParameterInitConst(value), "b");
  return model;
}

float saved_value() {
  ParameterCollection model = model_of(0);
  TextFileLoader(path).populate(model);
  return as_vector(model.lookup_parameters_list()[0]->all_values)[1];
}

// Tells whether the child exited with no failed check.
template <class Action>
bool in_child(Action action) {
  const pid_t child = fork();
  if (child == 0) {
    action();
    std::exit(check::status());
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void keys_and_exceptions() {
  ParameterCollection model = model_of(1), other;
  TextFileLoader loader(path);
  CHECK_THROWS(std::runtime_error, "cannot read model", loader.populate(model));
  CHECK_THROWS(std::runtime_error, "cannot write", TextFileSaver("missing/model"));
  save_dynet_model(path, &model);
  CHECK(startswith(contents(), "#Parameter# /model/a {3} 49 ZERO_GRAD\n+1.00000000e+00 "));
  LookupParameter table = loader.load_lookup_param(other, "/model/b");
  CHECK_EQUAL(table.get_fullname(), "/model/b");
  CHECK(other.lookup_parameters_list()[0] == table.p);
  CHECK_THROWS(std::runtime_error, "could not find the key /a", loader.load_param(other, "/a"));
  CHECK_THROWS(std::invalid_argument, "needs a key", loader.populate(table));

  TextFileSaver saver(path, true);
  CHECK_THROWS(std::invalid_argument, "does not begin with '/'", saver.save(model, "key"));
  saver.save(model_of(2), "/more");
  loader.populate(table, "/more/b");
  CHECK_NEAR(as_vector(table.get_storage().all_values), std::vector<float>{2, 2});
  saver.close();
  ParameterCollection blank = model_of(0);
  load_dynet_model(path, &blank);
  CHECK_NEAR(as_vector(blank.parameters_list()[0]->values), std::vector<float>{1, 1, 1});
}

void io_write_failure() {
  TextFileSaver(path).save(model_of(1));
  CHECK(in_child([] {
    const rlimit limit = {50, 50};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    TextFileSaver saver(path);
    CHECK_THROWS(std::runtime_error, "File too large", saver.save(model_of(2)));
  }));
  CHECK_EQUAL(saved_value(), 1);
}

void exit_closes_a_saver_of_its_own_process() {
  CHECK(in_child([] {
    TextFileSaver saver(path);
    saver.save(model_of(3), "/model");
    std::exit(0);
  }));
  CHECK_EQUAL(saved_value(), 3);

  const std::string before = contents();
  {
    TextFileSaver saver(path);
    saver.save(model_of(4), "/model");
    CHECK(in_child([] {}));
    CHECK_EQUAL(contents(), before);
  }
  CHECK_EQUAL(saved_value(), 4);
}

void a_whole_model_outlasts_a_kill() {
  CHECK(!in_child([] {
    TextFileSaver saver(path);
    saver.save(model_of(5));
    std::raise(SIGKILL);
  }));
  CHECK_EQUAL(saved_value(), 5);
}

void dictionaries() {
  Dict source, target;
  std::vector<int> left, right;
  read_sentence_pair(" a b\ta ||| c\r", left, source, right, target);
  CHECK(left == std::vector<int>{0, 1, 0} && right == std::vector<int>{0} && target.convert(right[0]) == "c");
  CHECK_THROWS(std::invalid_argument, "no id -1", source.convert(-1));
  CHECK_THROWS(std::runtime_error, "frozen", source.set_unk("?"));
  source.freeze();
  CHECK_THROWS(std::runtime_error, "\"z\" is not in", source.convert("z"));
  source.set_unk("?");
  CHECK(read_sentence("b z", source) == std::vector<int>{1, 2} && !source.contains("z"));
}

void embeddings() {
  Dict dict;
  std::unordered_map<int, std::vector<float>> vectors;
  dict.convert("dog");
  std::ofstream(path) << "2 2\ncat 1 2\ndog 3 4\n";
  read_pretrained_embeddings(path, dict, vectors);
  CHECK(vectors == decltype(vectors){{0, {3, 4}}, {1, {1, 2}}} && dict.convert(1) == "cat");

  ParameterCollection model;
  save_pretrained_embeddings(path, dict, model.add_lookup_parameters(2, {1}, ParameterInitConst(5)));
  CHECK_EQUAL(contents(), "dog +5.00000000e+00 \ncat +5.00000000e+00 \n");
  Dict frozen;
  frozen.convert("cat");
  frozen.freeze();
  frozen.set_unk("dog");
  vectors.clear();
  read_pretrained_embeddings(path, frozen, vectors);
  CHECK(vectors == decltype(vectors){{0, {5}}});
  CHECK_THROWS(std::invalid_argument, "cannot read", read_pretrained_embeddings("missing", dict, vectors));
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  char folder[] = "/tmp/dynet-files-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
  keys_and_exceptions();
  io_write_failure();
  exit_closes_a_saver_of_its_own_process();
  a_whole_model_outlasts_a_kill();
  dictionaries();
  embeddings();
  CHECK(unlink(path) == 0 && rmdir(folder) == 0);
  return check::status();
}

// Model files, dictionaries and embeddings through the C API.
#include "check.h"

static const dy_shape pair = {{2}, 1, 1};

static dy_model* model_of(float value, dy_param** weight) {
  const dy_init init = {DY_INIT_CONSTANT, value, 0, NULL, 0};
  dy_model* model;
  OK(dy_model_new(&model));
  OK(dy_model_add_parameter(model, "w", &pair, &init, weight));
  return model;
}

static float value_at(const dy_param* param, size_t position) {
  float value;
  OK(dy_param_get_values(param, position, &value, 1));
  return value;
}

static void save_and_load(int format) {
  dy_param *weight, *blank, *loaded;
  dy_model *saved = model_of(3, &weight), *model = model_of(0, &blank);
  dy_bytes* bytes;
  OK(dy_model_to_bytes(saved, format, &bytes));
  FAILS(dy_model_populate_from_bytes(model, dy_bytes_data(bytes), dy_bytes_size(bytes) - 5), DY_FILE, "/w");
  OK(dy_model_populate_from_bytes(model, dy_bytes_data(bytes), dy_bytes_size(bytes)));
  CHECK(value_at(blank, 1) == 3);
  dy_bytes_free(bytes);

  dy_saver* saver;
  OK(dy_saver_in_memory(format, &saver));
  OK(dy_saver_save_model(saver, saved, NULL));
  OK(dy_saver_save_param(saver, weight, "copy"));
  OK(dy_saver_to_bytes(saver, &bytes));
  FAILS(dy_saver_save_param(saver, weight, NULL), DY_INVALID_STATE, "closed");
  dy_saver_free(saver);

  dy_loader* loader;
  OK(dy_loader_from_bytes(dy_bytes_data(bytes), dy_bytes_size(bytes), &loader));
  dy_bytes_free(bytes);
  size_t count;
  dy_entry entry;
  OK(dy_loader_entry_count(loader, &count));
  OK(dy_loader_entry_at(loader, 1, &entry));
  CHECK(count == 2 && entry.name_length == 4 && !memcmp(entry.name, "copy", 4));
  CHECK(!entry.is_table && entry.shape.rank == 1 && entry.shape.dims[0] == 2);
  FAILS(dy_loader_entry_at(loader, 2, &entry), DY_INVALID_ARGUMENT, "no entry 2");
  OK(dy_loader_load_parameter(loader, model, "copy", &loaded));
  CHECK(value_at(loaded, 0) == 3);
  dy_loader_free(loader);

  FAILS(dy_model_save(model, NULL, format), DY_INVALID_ARGUMENT, "null");
  FAILS(dy_model_to_bytes(model, 2, &bytes), DY_INVALID_ARGUMENT, "2 is not a file format");
  FAILS(dy_model_populate(model, ""), DY_FILE, "cannot read");
  dy_param_free(weight);
  dy_param_free(blank);
  dy_param_free(loaded);
  dy_model_free(saved);
  dy_model_free(model);
}

static void words_and_vectors(void) {
  dy_dict* dict;
  uint32_t id;
  OK(dy_dict_new(&dict));
  OK(dy_dict_convert(dict, "a\0b", 3, &id));
  CHECK(id == 0 && dy_dict_find(dict, "a\0b", 3, NULL) && !dy_dict_find(dict, "a", 1, NULL));

  const char text[] = "cat 1 2\n";
  dy_embeddings* vectors;
  OK(dy_embeddings_from_bytes(text, strlen(text), dict, &vectors));
  CHECK(dy_embeddings_count(vectors) == 1 && dy_embeddings_width(vectors) == 2);
  CHECK(dy_embeddings_ids(vectors)[0] == 1 && dy_embeddings_values(vectors)[1] == 2);
  dy_model* model;
  dy_param* table;
  OK(dy_model_new(&model));
  OK(dy_model_add_lookup_table(model, NULL, 2, &pair, NULL, &table));
  OK(dy_embeddings_copy_to(vectors, table));
  CHECK(value_at(table, 3) == 2);

  const char* word;
  size_t length;
  OK(dy_dict_word(dict, 1, &word, &length));
  CHECK(length == 3 && !memcmp(word, "cat", 3));
  OK(dy_dict_freeze(dict));
  FAILS(dy_dict_convert(dict, "dog", 3, &id), DY_INVALID_STATE, "dog");
  CHECK(dy_dict_is_frozen(dict) && !dy_dict_unknown(dict, &id));
  OK(dy_dict_set_unknown(dict, "?", 1));
  CHECK(dy_dict_unknown(dict, &id) && id == 2 && dy_dict_size(dict) == 3);
  dy_embeddings_free(vectors);
  dy_param_free(table);
  dy_model_free(model);
  dy_dict_free(dict);
}

int main(void) {
  save_and_load(DY_FORMAT_TEXT);
  save_and_load(DY_FORMAT_SAFETENSORS);
  words_and_vectors();
  return 0;
}

// Pretrained word vectors, in the text forms of word2vec and GloVe.
#ifndef DYNET_PRETRAIN_H
#define DYNET_PRETRAIN_H

#include "dynet/dict.h"
#include "dynet/model.h"

namespace dynet_rs {

// For word vectors alone, DyNet reports a bad file as a wrong argument.
inline void check_embeddings(dy_error* error) {
  if (dy_error_kind(error) != DY_FILE) return check(error);
  throw std::invalid_argument(dy_error_message(Owned<dy_error>(error).get()));
}

}  // namespace dynet_rs

namespace dynet {

// Writes each word with its row of the table.
inline void save_pretrained_embeddings(const std::string& filename, const Dict& dict, const LookupParameter& table) {
  dynet_rs::check_embeddings(dy_embeddings_save(filename.c_str(), dynet_rs::DictCopy(dict).handle(), table.handle()));
}

// The file's words are added to `dict`; if that is frozen, those it lacks and its unknown word are passed over.
inline void read_pretrained_embeddings(const std::string& filename, Dict& dict,
                                       std::unordered_map<int, std::vector<float>>& vectors) {
  const dynet_rs::DictCopy copy(dict);
  dy_embeddings* read = nullptr;
  dynet_rs::check_embeddings(dy_embeddings_read(filename.c_str(), copy.handle(), &read));
  const dynet_rs::Owned<dy_embeddings> owned(read);
  copy.update(dict);
  const size_t width = dy_embeddings_width(read);
  const float* values = dy_embeddings_values(read);
  for (size_t position = 0; position < dy_embeddings_count(read); ++position, values += width) {
    const int id = static_cast<int>(dy_embeddings_ids(read)[position]);
    if (id != dict.get_unk_id()) vectors[id].assign(values, values + width);
  }
}

}  // namespace dynet

#endif

// Numbers for words.
#ifndef DYNET_DICT_H_
#define DYNET_DICT_H_

#include "dynet/detail/core.h"

namespace dynet {

class Dict {
 public:
  unsigned size() const { return static_cast<unsigned>(words_.size()); }

  // A new word gets the next number.
  int convert(const std::string& word) {
    const auto known = d_.find(word);
    if (known != d_.end()) return known->second;
    words_.push_back(word);
    return d_[word] = static_cast<int>(size()) - 1;
  }

 protected:
  std::vector<std::string> words_;
  std::unordered_map<std::string, int> d_;
};

}  // namespace dynet

#endif

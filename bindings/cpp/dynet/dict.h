// Numbers for words.
#ifndef DYNET_DICT_H_
#define DYNET_DICT_H_

#include "dynet/detail/core.h"

namespace dynet {

// The words live here and not in the library, because programs copy dictionaries and subclass them for these fields.
class Dict {
 public:
  Dict() {}

  unsigned size() const { return static_cast<unsigned>(words_.size()); }
  bool contains(const std::string& word) const { return d_.count(word) != 0; }
  const std::vector<std::string>& get_words() const { return words_; }

  void freeze() { frozen = true; }
  bool is_frozen() const { return frozen; }

  // A new word gets the next number. Once frozen, it gets the unknown word's, or throws without one.
  int convert(const std::string& word) {
    const auto known = d_.find(word);
    if (known != d_.end()) return known->second;
    if (!frozen) return add_new_word(word);
    if (!map_unk) throw std::runtime_error("\"" + word + "\" is not in the frozen dictionary");
    return unk_id;
  }

  const std::string& convert(const int& id) const {
    const auto position = static_cast<size_t>(id);
    DYNET_ARG_CHECK(position < words_.size(), "a dictionary of " << size() << " words has no id " << id)
    return words_[position];
  }

  // Makes this word, which is added if it is new, stand for all that the frozen dictionary lacks.
  void set_unk(const std::string& word) {
    if (!frozen || map_unk) throw std::runtime_error("the unknown word is set once, after the dictionary is frozen");
    unk_id = contains(word) ? d_[word] : add_new_word(word);
    map_unk = true;
  }
  // It is -1 until set.
  int get_unk_id() const { return unk_id; }

  // Forgets the words. A frozen dictionary stays frozen.
  void clear() {
    d_.clear();
    words_.clear();
  }

 protected:
  bool frozen = false;
  bool map_unk = false;
  int unk_id = -1;
  std::vector<std::string> words_;
  std::unordered_map<std::string, int> d_;

 private:
  int add_new_word(const std::string& word) {
    const int id = static_cast<int>(size());
    words_.push_back(word);
    d_.emplace(words_.back(), id);
    return id;
  }
};

}  // namespace dynet

namespace dynet_rs {

template <class Visit>
void for_each_word(const std::string& line, Visit visit) {
  const auto is_space = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  for (auto end = line.begin();;) {
    const auto start = std::find_if_not(end, line.end(), is_space);
    if (start == line.end()) return;
    end = std::find_if(start, line.end(), is_space);
    visit(std::string(start, end));
  }
}

// A copy of a dictionary inside the library, for the calls that take one.
class DictCopy {
 public:
  explicit DictCopy(const dynet::Dict& dict) : handle_(get<dy_dict*>(dy_dict_new)) {
    for (const std::string& word : dict.get_words()) get<uint32_t>(dy_dict_convert, handle(), word.data(), word.size());
    if (!dict.is_frozen()) return;
    check(dy_dict_freeze(handle()));
    if (static_cast<unsigned>(dict.get_unk_id()) >= dict.size()) return;
    const std::string& unknown = dict.convert(dict.get_unk_id());
    check(dy_dict_set_unknown(handle(), unknown.data(), unknown.size()));
  }

  dy_dict* handle() const { return handle_.get(); }

  // Gives the original the words that the library has added.
  void update(dynet::Dict& dict) const {
    for (uint32_t id = dict.size(); id < dy_dict_size(handle()); ++id) {
      const char* word = nullptr;
      const auto length = get<size_t>(dy_dict_word, handle(), id, &word);
      dict.convert(std::string(word, length));
    }
  }

 private:
  Owned<dy_dict> handle_;
};

}  // namespace dynet_rs

namespace dynet {

inline std::vector<int> read_sentence(const std::string& line, Dict& dict) {
  std::vector<int> ids;
  dynet_rs::for_each_word(line, [&](const std::string& word) { ids.push_back(dict.convert(word)); });
  return ids;
}

// Appends the words before `|||` to `source`, and those after it to `target`.
inline void read_sentence_pair(const std::string& line, std::vector<int>& source, Dict& source_dict,
                               std::vector<int>& target, Dict& target_dict) {
  bool is_target = false;
  dynet_rs::for_each_word(line, [&](const std::string& word) {
    if (word == "|||") {
      is_target = true;
    } else {
      (is_target ? target : source).push_back((is_target ? target_dict : source_dict).convert(word));
    }
  });
}

}  // namespace dynet

#endif

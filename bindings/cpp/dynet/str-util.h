// Helpers for strings.
#ifndef DYNET_STR_UTIL_H_
#define DYNET_STR_UTIL_H_

#include "dynet/detail/core.h"

namespace dynet {

inline bool startswith(const std::string& text, const std::string& start) {
  return text.compare(0, start.size(), start) == 0;
}

inline bool endswith(const std::string& text, const std::string& end) {
  return text.size() >= end.size() && std::equal(end.rbegin(), end.rend(), text.rbegin());
}

// Empty parts are left out.
inline std::vector<std::string> str_split(const std::string& text, char separator) {
  std::istringstream in(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(in, part, separator);)
    if (!part.empty()) parts.push_back(part);
  return parts;
}

}  // namespace dynet

#endif

// What --dynet-profiling asks for: one profile of all graphs, printed when the program ends.
#ifndef DYNET_RS_PROFILE_H_
#define DYNET_RS_PROFILE_H_

#include "dynet/detail/core.h"

namespace dynet_rs {

inline const dy_profile* profile_of_program();

inline void print_profile() {
  dy_bytes* report = nullptr;
  dy_error_free(dy_profile_report(profile_of_program(), &report));
  std::cerr.write(dy_bytes_data(report), dy_bytes_size(report));
  dy_bytes_free(report);
}

inline const dy_profile* profile_of_program() {
  static const dy_profile* const profile = (std::atexit(print_profile), get<dy_profile*>(dy_profile_new, 0u));
  return profile;
}

}  // namespace dynet_rs

#endif

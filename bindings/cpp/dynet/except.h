// The exceptions, and the macros that programs use to throw them.
#ifndef DYNET_EXCEPT_H_
#define DYNET_EXCEPT_H_

#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace dynet {

class out_of_memory : public std::runtime_error {
 public:
  out_of_memory(const std::string& message) : std::runtime_error(message) {}
};

class cuda_not_implemented : public std::logic_error {
 public:
  cuda_not_implemented(const std::string& message) : std::logic_error(message) {}
};

class cuda_exception : public std::runtime_error {
 public:
  cuda_exception(const std::string& message) : std::runtime_error(message) {}
};

}  // namespace dynet

// It brings its own semicolon, because programs write these macros both with and without one.
#define DYNET_RS_THROW_IF(condition, Exception, message) \
  do {                                                   \
    if (condition) {                                     \
      std::ostringstream dynet_rs_text;                  \
      dynet_rs_text << message;                          \
      throw Exception(dynet_rs_text.str());              \
    }                                                    \
  } while (false);

#define DYNET_INVALID_ARG(message) DYNET_RS_THROW_IF(true, std::invalid_argument, message)
#define DYNET_ARG_CHECK(condition, message) DYNET_RS_THROW_IF(!(condition), std::invalid_argument, message)
#define DYNET_RUNTIME_ERR(message) DYNET_RS_THROW_IF(true, std::runtime_error, message)
#define DYNET_NO_CUDA_IMPL_ERROR(operation) DYNET_RUNTIME_ERR(operation << " does not run on a GPU")

#ifdef DYNET_DO_ASSERT
#define DYNET_ASSERT(condition, message) DYNET_RS_THROW_IF(!(condition), std::runtime_error, message)
#else
#define DYNET_ASSERT(condition, message)
#endif

#endif

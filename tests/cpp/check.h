// Assertions for the C++ tests. A failure is reported and the test goes on; `main` ends with `return check::status()`.
#ifndef DYNET_RS_TESTS_CHECK_H_
#define DYNET_RS_TESTS_CHECK_H_

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace check {

inline int& failures() {
  static int count = 0;
  return count;
}

inline int status() { return failures() == 0 ? 0 : 1; }

inline void report(const char* file, int line, const char* code, const std::string& problem) {
  if (problem.empty()) return;
  std::cerr << file << ':' << line << ": " << code << ": " << problem << '\n';
  ++failures();
}

// Each of these returns what is wrong, or nothing.

template <class Actual, class Expected>
std::string equal(const Actual& actual, const Expected& expected) {
  std::ostringstream problem;
  if (!(actual == expected)) problem << "got " << actual << ", expected " << expected;
  return problem.str();
}

// The tolerance is relative above 1, and absolute below.
inline std::string near(double actual, double expected, double tolerance = 1e-5) {
  const bool is_near =
      std::isfinite(expected) && std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
  return is_near ? "" : equal(actual, expected);
}

inline std::string near(const std::vector<float>& actual, const std::vector<float>& expected, double tolerance = 1e-5) {
  if (actual.size() != expected.size()) return "size: " + equal(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string problem = near(actual[i], expected[i], tolerance);
    if (!problem.empty()) return "at " + std::to_string(i) + ": " + problem;
  }
  return "";
}

template <class Exception, class Action>
std::string throws(Action action, const std::string& part_of_message) {
  try {
    action();
  } catch (const Exception& error) {
    const std::string message = error.what();
    return message.find(part_of_message) == std::string::npos ? "the message is: " + message : "";
  } catch (const std::exception& error) {
    return std::string("another type of exception: ") + error.what();
  }
  return "nothing was thrown";
}

// What `action` writes to `stream`.
template <class Action>
std::string printed(std::ostream& stream, Action action) {
  std::stringbuf text;
  struct Restore {
    std::ostream& stream;
    std::streambuf* original;
    ~Restore() { stream.rdbuf(original); }
  } const restore{stream, stream.rdbuf(&text)};
  action();
  return text.str();
}

}  // namespace check

#define CHECK(...) check::report(__FILE__, __LINE__, #__VA_ARGS__, (__VA_ARGS__) ? "" : "is false")
#define CHECK_EQUAL(...) check::report(__FILE__, __LINE__, #__VA_ARGS__, check::equal(__VA_ARGS__))
// Takes two numbers or two vectors, and perhaps a tolerance.
#define CHECK_NEAR(...) check::report(__FILE__, __LINE__, #__VA_ARGS__, check::near(__VA_ARGS__))
#define CHECK_THROWS(Exception, part_of_message, ...) \
  check::report(__FILE__, __LINE__, #__VA_ARGS__, check::throws<Exception>([&] { __VA_ARGS__; }, part_of_message))

#endif

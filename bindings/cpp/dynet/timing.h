// Stopwatches. Times are in milliseconds.
#ifndef DYNET_TIMING_H_
#define DYNET_TIMING_H_

#include "dynet/detail/core.h"

// DyNet has these two outside its namespace.
template <class First, class Second>
std::pair<Second, First> flip_pair(const std::pair<First, Second>& pair) {
  return {pair.second, pair.first};
}

template <class Key, class Value>
std::multimap<Value, Key> flip_map(const std::map<Key, Value>& entries) {
  std::multimap<Value, Key> flipped;
  for (const auto& entry : entries) flipped.insert(flip_pair(entry));
  return flipped;
}

namespace dynet {

struct Timing {
  void start() { _start = std::chrono::high_resolution_clock::now(); }
  // The time since it was made or started.
  double stop() {
    return std::chrono::duration<double, std::milli>(std::chrono::high_resolution_clock::now() - _start).count();
  }

  std::chrono::high_resolution_clock::time_point _start = std::chrono::high_resolution_clock::now();
};

// Prints its lifetime to std::cerr.
struct Timer {
  Timer(const std::string& message) : msg(message) {}
  ~Timer() {
    Timing timing;
    timing._start = start;
    std::cerr << '[' << msg << ' ' << timing.stop() << " ms]\n";
  }

  std::string msg;
  std::chrono::high_resolution_clock::time_point start = std::chrono::high_resolution_clock::now();
};

// Adds up times by name, and prints them to std::cout when it is destroyed.
class NamedTimer {
 public:
  ~NamedTimer() {
    if (!cumtimes.empty()) show();
  }

  void start(const std::string& name) { timers[name].start(); }
  void stop(const std::string& name) { cumtimes[name] += timers[name].stop(); }

  void show() {
    double total = 0;
    for (const auto& entry : cumtimes) total += entry.second;
    for (const auto& entry : flip_map(cumtimes))
      std::cout << entry.first << " ms\t" << 100 * entry.first / total << "%\t" << entry.second << '\n';
    std::cout << total << " ms\tin all\n";
  }

  std::map<std::string, double> cumtimes;
  std::map<std::string, Timing> timers;
};

}  // namespace dynet

namespace dynet_rs {

inline dynet::NamedTimer& shared_timer() {
  static dynet::NamedTimer timer;
  return timer;
}

}  // namespace dynet_rs

namespace dynet {

__attribute__((unused)) static NamedTimer& timer = dynet_rs::shared_timer();

}  // namespace dynet

#endif

// What `initialize` sets up for the whole program.
#ifndef DYNET_GLOBALS_H
#define DYNET_GLOBALS_H

#include <mutex>

#include "dynet/detail/core.h"
#include "dynet/device-structs.h"

namespace dynet {

// For the program's own random numbers. Programs seed it, and delete and replace it.
DYNET_RS_GLOBAL std::mt19937* rndeng = nullptr;
DYNET_RS_GLOBAL Device* default_device = nullptr;

DYNET_RS_GLOBAL float default_weight_decay_lambda = 0;
// It changes nothing: batching is always on.
DYNET_RS_GLOBAL int autobatch_flag = 0;
// While it is not 0, new graphs join the profile that is printed when the program ends.
DYNET_RS_GLOBAL int profiling_flag = 0;

}  // namespace dynet

namespace dynet_rs {

// `*rndeng`, even before `initialize`.
inline std::mt19937& random_engine() {
  if (!dynet::rndeng) dynet::rndeng = new std::mt19937(std::random_device()());
  return *dynet::rndeng;
}

// The library has a generator of its own. This ties it to `*rndeng`, which is all that many programs seed.
class Seeds {
 public:
  static void reset(unsigned seed) {
    const std::lock_guard<std::mutex> lock(state().mutex);
    random_engine().seed(seed);
    dy_set_seed(seed);
    foresee();
  }

  // Call it before drawing weights. If the program has touched `*rndeng` since, the library takes a new seed from it.
  static void follow() {
    const std::lock_guard<std::mutex> lock(state().mutex);
    if (!dynet::rndeng) return;
    const uint64_t draw = (*dynet::rndeng)();
    if (draw != state().next_draw) dy_set_seed(draw);
    foresee();
  }

  // A number from `*rndeng`, on any thread.
  template <class Distribution>
  static typename Distribution::result_type draw(Distribution distribution) {
    const std::lock_guard<std::mutex> lock(state().mutex);
    return distribution(random_engine());
  }

 private:
  struct State {
    std::mutex mutex;
    uint64_t next_draw = 0;
  };

  static State& state() {
    static State shared;
    return shared;
  }

  static void foresee() { state().next_draw = std::mt19937(*dynet::rndeng)(); }
};

}  // namespace dynet_rs

#endif

// What `initialize` sets up for the whole program.
#ifndef DYNET_GLOBALS_H
#define DYNET_GLOBALS_H

#include "dynet/detail/core.h"
#include "dynet/device-structs.h"

namespace dynet {

// For the program's own random numbers. The library's come from the same seed, but not from this generator.
DYNET_RS_GLOBAL std::mt19937* rndeng = nullptr;
DYNET_RS_GLOBAL Device* default_device = nullptr;

DYNET_RS_GLOBAL float default_weight_decay_lambda = 0;
// These two record the flags and change nothing: batching is always on.
DYNET_RS_GLOBAL int autobatch_flag = 0;
DYNET_RS_GLOBAL int profiling_flag = 0;

}  // namespace dynet

namespace dynet_rs {

// `*rndeng`, even before `initialize`.
inline std::mt19937& random_engine() {
  static std::mt19937 engine{std::random_device()()};
  if (!dynet::rndeng) dynet::rndeng = &engine;
  return *dynet::rndeng;
}

}  // namespace dynet_rs

#endif

// Start-up, and the --dynet flags.
#ifndef DYNET_EIGEN_INIT_H
#define DYNET_EIGEN_INIT_H

#include "dynet/detail/device.h"
#include "dynet/globals.h"

namespace dynet {

struct DynetParams {
  // 0 asks for a new seed on each run.
  unsigned random_seed = 0;
  // Memory grows on demand, so this limits nothing.
  std::string mem_descriptor = "512";
  float weight_decay = 0;
  int autobatch = 0;
  int profiling = 0;
  bool shared_parameters = false;
  bool ngpus_requested = false;
  bool ids_requested = false;
  bool cpu_requested = false;
  int requested_gpus = -1;
  std::vector<int> gpu_mask;
};

}  // namespace dynet

namespace dynet_rs {

template <class Number>
void read_flag(const std::string& flag, const std::string& text, Number& number) {
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  DYNET_ARG_CHECK(in >> number && in.eof(), flag << " takes a number, not \"" << text << '"')
}

// Reads a list such as "CPU,GPU:0".
inline void read_devices(const std::string& list, dynet::DynetParams& params) {
  const unsigned max_gpus = 256;
  std::istringstream names(list);
  params.ids_requested = true;
  for (std::string name; std::getline(names, name, ',');) {
    if (name == "CPU") {
      params.cpu_requested = true;
      continue;
    }
    DYNET_ARG_CHECK(name.compare(0, 4, "GPU:") == 0, "a device is CPU or GPU:N, not \"" << name << '"')
    unsigned gpu = 0;
    read_flag("GPU:", name.substr(4), gpu);
    DYNET_ARG_CHECK(gpu < max_gpus, "a GPU's number is below " << max_gpus << ", unlike " << gpu)
    params.gpu_mask.resize(max_gpus);
    params.gpu_mask[gpu] = 1;
    params.requested_gpus = std::accumulate(params.gpu_mask.begin(), params.gpu_mask.end(), 0);
  }
}

// Makes the first GPU that is asked for the default. With no flag, the library's own choice stands.
inline void start_devices(const dynet::DynetParams& params) {
  std::vector<std::string> gpus;
  for (size_t gpu = 0; gpu < params.gpu_mask.size(); ++gpu)
    if (params.gpu_mask[gpu]) gpus.push_back("GPU:" + std::to_string(gpu));
  if (gpus.empty() && params.requested_gpus > 0) {
    const size_t count = std::min(static_cast<size_t>(params.requested_gpus), dy_device_count());
    while (gpus.size() < count) gpus.push_back("GPU:" + std::to_string(gpus.size()));
  }
  if (!gpus.empty() || params.ids_requested || params.requested_gpus == 0)
    check(dy_set_default_device(gpus.empty() ? "CPU" : gpus.front().c_str()));
  const std::string chosen = get<const char*>(dy_default_device);
  if (gpus.empty() && chosen != "CPU") gpus.push_back(chosen);
  std::vector<dynet::Device*> devices;
  for (const std::string& gpu : gpus) devices.push_back(device_named(gpu.c_str()));
  devices.push_back(cpu());
  devices_in_use() = devices;
}

// Returns whether `flag` is one of ours. Only then does it call `value`.
inline bool apply_flag(const std::string& flag, const std::function<std::string()>& value, dynet::DynetParams& params) {
  if (flag == "--dynet-mem") {
    params.mem_descriptor = value();
  } else if (flag == "--dynet-seed") {
    read_flag(flag, value(), params.random_seed);
  } else if (flag == "--dynet-weight-decay") {
    read_flag(flag, value(), params.weight_decay);
  } else if (flag == "--dynet-autobatch") {
    read_flag(flag, value(), params.autobatch);
  } else if (flag == "--dynet-profiling") {
    read_flag(flag, value(), params.profiling);
  } else if (flag == "--dynet-gpus") {
    read_flag(flag, value(), params.requested_gpus);
    params.ngpus_requested = true;
  } else if (flag == "--dynet-devices") {
    read_devices(value(), params);
  } else {
    return false;
  }
  return true;
}

}  // namespace dynet_rs

namespace dynet {

// Takes the --dynet flags out of `argv`. They may be spelt with underscores, and joined to their values by "=".
inline DynetParams extract_dynet_params(int& argc, char**& argv, bool shared_parameters = false) {
  DynetParams params;
  params.shared_parameters = shared_parameters;
  std::vector<char*> others;
  for (int at = 1; at < argc; ++at) {
    const std::string word = argv[at];
    std::string flag = word.substr(0, word.find('='));
    std::replace(flag.begin(), flag.end(), '_', '-');
    const auto value = [&]() -> std::string {
      if (flag.size() + 1 < word.size()) return word.substr(flag.size() + 1);
      const bool follows = flag.size() == word.size() && at + 1 < argc && std::strncmp(argv[at + 1], "--", 2) != 0;
      DYNET_ARG_CHECK(follows, flag << " needs a value")
      return argv[++at];
    };
    if (!dynet_rs::apply_flag(flag, value, params)) others.push_back(argv[at]);
  }
  if (static_cast<int>(others.size()) + 1 < argc) {
    *std::copy(others.begin(), others.end(), argv + 1) = nullptr;
    argc = static_cast<int>(others.size()) + 1;
  }
  return params;
}

// Seeds `*rndeng`, initial weights, and the graphs made from now on.
inline void reset_rng(unsigned seed) { dynet_rs::Seeds::reset(seed); }

inline void initialize(DynetParams& params) {
  if (default_device) {
    std::cerr << "[dynet] initialize was called again; the first call's settings stay\n";
    return;
  }
  DYNET_ARG_CHECK(params.weight_decay >= 0 && params.weight_decay < 1,
                  "the weight decay must be at least 0 and below 1, unlike " << params.weight_decay)
  dynet_rs::start_devices(params);
  dynet_rs::get<const char*>(dy_build_info);

  while (params.random_seed == 0) params.random_seed = std::random_device()();
  std::cerr << "[dynet] random seed: " << params.random_seed << '\n';
  dy_set_shared_parameters(params.shared_parameters);
  reset_rng(params.random_seed);
  default_weight_decay_lambda = params.weight_decay;
  autobatch_flag = params.autobatch;
  profiling_flag = params.profiling;
  default_device = dynet_rs::devices_in_use().front();
}

inline void initialize(int& argc, char**& argv, bool shared_parameters = false) {
  DynetParams params = extract_dynet_params(argc, argv, shared_parameters);
  initialize(params);
}

// Lets `initialize` be called again. Models and graphs free their own memory.
inline void cleanup() { default_device = nullptr; }

}  // namespace dynet

#endif

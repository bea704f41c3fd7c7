// Times training on MPI ranks, and counts the bytes that a step exchanges.
//
//     mpirun -n RANKS ranks DATA_DIR NAME BATCH STEPS [SHARES]
//
// Each rank takes BATCH examples a step. With SHARES it takes that many such batches, so that one rank shows the rows
// that so many ranks would touch.
#include <dynet/mpi-group.h>

#include "models.h"

int main(int argc, char** argv) {
  initialize(argc, argv);
  const std::map<std::string, Factory> workloads = {
      {"tagger", factory<Tagger>(false)}, {"tree", factory<Tree>()}, {"rnnlm", factory<Rnnlm>()}};
  if (argc < 5 || argc > 6 || !workloads.count(argv[2])) {
    std::fprintf(stderr, "usage: %s [--dynet-flags] DATA_DIR tagger|tree|rnnlm BATCH STEPS [SHARES]\n", argv[0]);
    return 2;
  }
  const size_t batch = std::stoul(argv[3]), steps = std::stoul(argv[4]), shares = argc > 5 ? std::stoul(argv[5]) : 1;
  const size_t warm_up = shares > 1 ? 1 : 8;
  dynet_rs::MpiGroup group;
  const auto workload = workloads.at(argv[2])(argv[1]);
  AdamTrainer trainer(workload->model, 0.001f);
  group.join(workload->model);

  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Clock::time_point start;
  Milliseconds waiting{}, updating{};
  dy_traffic before{};
  double items = 0;
  for (size_t i = 0; i < warm_up + steps; ++i) {
    if (i == warm_up) start = Clock::now(), before = group.traffic(), waiting = updating = {}, items = 0;
    for (size_t share = 0; share < shares; ++share) {
      ComputationGraph cg;
      const Step step = workload->build(cg, ((i * group.size() + group.rank()) * shares + share) * batch, batch);
      cg.incremental_forward(step.loss);
      cg.backward(step.loss);
      items += step.items;
    }
    // The update would wait for the slowest rank anyway. This tells that time apart.
    const auto ready = Clock::now();
    MPI_Barrier(MPI_COMM_WORLD);
    const auto met = Clock::now();
    trainer.update();
    waiting += met - ready, updating += Clock::now() - met;
  }
  const Milliseconds elapsed = Clock::now() - start;
  const dy_traffic after = group.traffic();
  const auto sums = group.sum({items, waiting.count(), updating.count()});
  const double turns = steps * group.size();
  if (group.rank() == 0)
    std::printf(
        "{\"items_per_s\": %.0f, \"step_ms\": %.3f, \"waiting_ms\": %.3f, \"update_ms\": %.3f, \"calls\": %.1f, "
        "\"summed_bytes\": %.0f, \"gathered_bytes\": %.0f, \"model_bytes\": %zu}\n",
        1000 * sums[0] / elapsed.count(), elapsed.count() / steps, sums[1] / turns, sums[2] / turns,
        double(after.calls - before.calls) / steps, double(after.summed - before.summed) / steps,
        double(after.gathered - before.gathered) / steps, sizeof(float) * workload->model.parameter_count());
}

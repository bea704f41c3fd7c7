// Synchronous data-parallel training, which DyNet does not have. mpi-group.h makes a group from an MPI communicator.
#ifndef DYNET_RS_GROUP_H_
#define DYNET_RS_GROUP_H_

#include "dynet/training.h"

namespace dynet_rs {

// One rank's end of a group of processes that train a model together. Copies share it. All the ranks must make the
// calls that communicate in the same order, and such a call throws on all of them or on none.
class Group {
 public:
  explicit Group(const dy_collectives& collectives) : Group(get<dy_group*>(dy_group_new, &collectives)) {}
  // Takes over a handle.
  explicit Group(dy_group* handle) : handle_(handle, dy_group_free) {}

  unsigned rank() const { return static_cast<unsigned>(dy_group_rank(handle())); }
  unsigned size() const { return static_cast<unsigned>(dy_group_size(handle())); }

  // Checks that all the ranks have the same model, and gives them the weights of rank 0. From then on, `update` on any
  // trainer of the model sums the gradients of all the ranks, so all must call it.
  void join(dynet::ParameterCollection& model) { check(dy_group_join(handle(), model.handle())); }

  // Also gives all the ranks the trainer's state on rank 0, so that only rank 0 needs to read a checkpoint.
  void join(dynet::ParameterCollection& model, dynet::Trainer& trainer) {
    join(model);
    std::ostringstream own;
    together([&] {
      if (rank() == 0) trainer.save(own);
    });
    std::istringstream first(broadcast(own.str()));
    together([&] {
      if (rank() != 0) trainer.populate(first);
    });
  }

  // Makes the model's updates local again. It does not communicate.
  void leave(dynet::ParameterCollection& model) { check(dy_group_leave(handle(), model.handle())); }

  // The sums over the ranks of a few numbers, such as losses and counts.
  std::vector<double> sum(std::vector<double> values) {
    check(dy_group_sum(handle(), values.data(), values.size()));
    return values;
  }
  double sum(double value) { return sum(std::vector<double>(1, value)).front(); }

  // The bytes of rank 0. Those of the others are ignored.
  std::string broadcast(const std::string& bytes) {
    const std::unique_ptr<dy_bytes, void (*)(dy_bytes*)> copy(
        get<dy_bytes*>(dy_group_broadcast, handle(), bytes.data(), bytes.size()), dy_bytes_free);
    return std::string(dy_bytes_data(copy.get()), dy_bytes_size(copy.get()));
  }

  // Ends the group. Ranks that are still waiting in another call throw, rather than wait for ever.
  void close() { check(dy_group_close(handle())); }

  dy_traffic traffic() const { return get<dy_traffic>(dy_group_traffic, handle()); }
  dy_group* handle() const { return handle_.get(); }

 private:
  // Does this rank's own part of `join`, and throws on all the ranks if it throws on any.
  template <class Work>
  void together(Work work) {
    try {
      work();
    } catch (...) {
      sum(1);
      throw;
    }
    if (sum(0.0) > 0) throw std::runtime_error("join: another rank could not save or load the trainer's state");
  }

  std::shared_ptr<dy_group> handle_;
};

}  // namespace dynet_rs

#endif

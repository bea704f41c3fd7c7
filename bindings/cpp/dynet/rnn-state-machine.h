// The order in which a recurrent builder takes its calls.
#ifndef DYNET_RNN_STATE_MACHINE_H_
#define DYNET_RNN_STATE_MACHINE_H_

#include <stdexcept>

namespace dynet {

enum RNNState { CREATED, GRAPH_READY, READING_INPUT };
enum RNNOp { new_graph, start_new_sequence, add_input };

class RNNStateMachine {
 public:
  // Each call needs the state of its own number or a later one, and leads to the state after that.
  void transition(RNNOp op) {
    if (static_cast<int>(op) > static_cast<int>(state_)) failure(op);
    state_ = op == RNNOp::new_graph ? GRAPH_READY : READING_INPUT;
  }

  void failure(RNNOp) {
    throw std::invalid_argument(state_ == CREATED ? "call the builder's new_graph first"
                                                  : "call the builder's start_new_sequence first");
  }

 private:
  RNNState state_ = CREATED;
};

}  // namespace dynet

#endif

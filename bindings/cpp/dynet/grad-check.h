// Checks a backward pass against finite differences.
#ifndef DYNET_GRAD_CHECK_H
#define DYNET_GRAD_CHECK_H

#include "dynet/expr.h"

namespace dynet {

// Returns whether every weight's gradient is right to within 0.01 or 1%. Unless `verbosity` is 0, it reports on
// std::cerr.
inline bool check_grad(ParameterCollection& model, const Expression& loss, int verbosity = 1) {
  dynet_rs::check(dy_expr_error(loss.handle(), loss.raw()));
  // This reads the inputs that were passed by pointer.
  loss.pg->forward(loss);
  const auto report =
      dynet_rs::get<dy_gradient_report>(dy_model_check_gradient, model.handle(), loss.handle(), loss.raw());
  if (verbosity > 0) {
    std::cerr << "GRADIENT CHECK " << (report.wrong ? "FAILED" : "PASSED") << ": " << report.wrong << " of "
              << report.checked << " weights are wrong\n";
  }
  if (report.checked && verbosity > (report.wrong ? 0 : 1)) {
    const dynet_rs::Owned<dy_param> worst(
        dynet_rs::get<dy_param*>(dy_model_param_at, model.handle(), report.worst_param));
    std::cerr << "The largest error is at " << dy_param_name(worst.get()) << '[' << report.worst_index
              << "]: " << report.computed << " computed, " << report.estimated << " estimated\n";
  }
  return report.wrong == 0;
}

}  // namespace dynet

#endif

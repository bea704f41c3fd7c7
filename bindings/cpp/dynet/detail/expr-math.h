// Inputs, element-wise functions, reductions, losses and noise.
#ifndef DYNET_RS_EXPR_MATH_H_
#define DYNET_RS_EXPR_MATH_H_

#include "dynet/detail/expression.h"

namespace dynet_rs {

// How many lines of values along `axis` a batch element has.
inline size_t count_lines(const dynet::Dim& dim, unsigned axis) { return dim.batch_size() / dim[axis]; }

using IndexLists = std::vector<std::vector<unsigned>>;

// A list of indices for each batch element, as the one list that the C API takes.
inline std::vector<unsigned> join_answers(const IndexLists& lists, size_t lines, size_t batch) {
  DYNET_ARG_CHECK(lists.size() == batch, "hinge_dim: " << lists.size() << " lists do not match a batch of " << batch)
  std::vector<unsigned> joined;
  for (const std::vector<unsigned>& list : lists) {
    DYNET_ARG_CHECK(list.size() == lines, "hinge_dim: " << list.size() << " indices do not match " << lines << " lines")
    joined.insert(joined.end(), list.begin(), list.end());
  }
  return joined;
}

inline dy_error* push_answers(dy_graph* graph, dy_expr losses, const void* lists) {
  dynet::Dim dim;
  check(dy_expr_shape(graph, losses, to_c(&dim)));
  return push(graph, losses, join_answers(*static_cast<const IndexLists*>(lists), dim.batch_size(), dim.bd));
}

}  // namespace dynet_rs

namespace dynet {

// Inputs. Whatever is passed by pointer is read when its node is evaluated.

inline Expression input(ComputationGraph& g, real value, Device* = default_device) {
  return dynet_rs::leaf(dy_scalar_input, g, value);
}
inline Expression input(ComputationGraph& g, const real* value, Device* = default_device) {
  return dynet_rs::leaf_from(value, dy_scalar_input, g, 0.f);
}
inline Expression input(ComputationGraph& g, const Dim& dim, const std::vector<float>& values,
                        Device* = default_device) {
  return dynet_rs::leaf(dy_input, g, dim, values.data(), values.size());
}
inline Expression input(ComputationGraph& g, const Dim& dim, const std::vector<float>* values,
                        Device* = default_device) {
  // The vector may get its size only later.
  const std::vector<float> blank(dynet_rs::size_of(values) == dim.size() ? 0 : dim.size());
  return dynet_rs::leaf_from(values, dy_input, g, dim, blank.empty() && values ? values->data() : blank.data(),
                             dim.size());
}

inline Expression input(ComputationGraph& g, const Dim& dim, const std::vector<unsigned>& positions,
                        const std::vector<float>& values, float filler = 0, Device* = default_device) {
  DYNET_ARG_CHECK(positions.size() == values.size(),
                  "input: " << positions.size() << " positions do not match " << values.size() << " values")
  return dynet_rs::leaf(dy_sparse_input, g, dim, positions.data(), values.data(), values.size(), filler);
}

// Programs for DyNet 2.0 bring a `one_hot` of their own. As templates, these give way to it.
template <class = void>
Expression one_hot(ComputationGraph& g, unsigned size, unsigned index, Device* = default_device) {
  return dynet_rs::leaf(dy_one_hot, g, size, &index, 1u);
}
template <class = void>
Expression one_hot(ComputationGraph& g, unsigned size, const std::vector<unsigned>& indices, Device* = default_device) {
  return dynet_rs::leaf(dy_one_hot, g, size, indices.data(), indices.size());
}

inline Expression constant(ComputationGraph& g, const Dim& dim, float value, Device* = default_device) {
  return dynet_rs::leaf(dy_constant, g, dim, value);
}
inline Expression zeros(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_zeros, g, dim);
}
inline Expression zeroes(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_zeros, g, dim);
}
inline Expression ones(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_ones, g, dim);
}

// Parameters and lookups.

inline Expression parameter(ComputationGraph& g, const Parameter& p) { return dynet_rs::leaf(dy_parameter, g, p); }
inline Expression parameter(ComputationGraph& g, const LookupParameter& p) {
  return dynet_rs::leaf(dy_parameter, g, p);
}
inline Expression const_parameter(ComputationGraph& g, const Parameter& p) {
  return dynet_rs::leaf(dy_const_parameter, g, p);
}
inline Expression const_parameter(ComputationGraph& g, const LookupParameter& p) {
  return dynet_rs::leaf(dy_const_parameter, g, p);
}

inline Expression lookup(ComputationGraph& g, const LookupParameter& table, unsigned row) {
  return dynet_rs::leaf(dy_lookup, g, table, row);
}
inline Expression lookup(ComputationGraph& g, const LookupParameter& table, const unsigned* row) {
  return dynet_rs::leaf_from(row, dy_lookup_batch, g, table, nullptr, 1u);
}
inline Expression lookup(ComputationGraph& g, const LookupParameter& table, const std::vector<unsigned>& rows) {
  return dynet_rs::leaf(dy_lookup_batch, g, table, rows.data(), rows.size());
}
inline Expression lookup(ComputationGraph& g, const LookupParameter& table, const std::vector<unsigned>* rows) {
  return dynet_rs::leaf_from(rows, dy_lookup_batch, g, table, nullptr, dynet_rs::size_of(rows));
}

inline Expression const_lookup(ComputationGraph& g, const LookupParameter& table, unsigned row) {
  return dynet_rs::leaf(dy_const_lookup, g, table, &row, 1u);
}
inline Expression const_lookup(ComputationGraph& g, const LookupParameter& table, const unsigned* row) {
  return dynet_rs::leaf_from(row, dy_const_lookup, g, table, nullptr, 1u);
}
inline Expression const_lookup(ComputationGraph& g, const LookupParameter& table, const std::vector<unsigned>& rows) {
  return dynet_rs::leaf(dy_const_lookup, g, table, rows.data(), rows.size());
}
inline Expression const_lookup(ComputationGraph& g, const LookupParameter& table, const std::vector<unsigned>* rows) {
  return dynet_rs::leaf_from(rows, dy_const_lookup, g, table, nullptr, dynet_rs::size_of(rows));
}

// Arithmetic.

inline Expression operator-(const Expression& x) { return dynet_rs::node(dy_negate, x); }
inline Expression operator+(const Expression& x, const Expression& y) { return dynet_rs::node(dy_add, x, y); }
inline Expression operator-(const Expression& x, const Expression& y) { return dynet_rs::node(dy_subtract, x, y); }
inline Expression operator/(const Expression& x, const Expression& y) { return dynet_rs::node(dy_cdiv, x, y); }
inline Expression operator+(const Expression& x, real y) { return dynet_rs::node(dy_add_scalar, x, y); }
inline Expression operator+(real x, const Expression& y) { return dynet_rs::node(dy_add_scalar, y, x); }
inline Expression operator-(const Expression& x, real y) { return dynet_rs::node(dy_add_scalar, x, -y); }
inline Expression operator-(real x, const Expression& y) { return dynet_rs::leaf(dy_subtract_from_scalar, y, x, y); }
inline Expression operator*(const Expression& x, float y) { return dynet_rs::node(dy_scale, x, y); }
inline Expression operator*(float x, const Expression& y) { return dynet_rs::node(dy_scale, y, x); }
inline Expression operator/(const Expression& x, float y) { return dynet_rs::node(dy_divide_by_scalar, x, y); }
inline Expression cmult(const Expression& x, const Expression& y) { return dynet_rs::node(dy_cmult, x, y); }
inline Expression cdiv(const Expression& x, const Expression& y) { return dynet_rs::node(dy_cdiv, x, y); }
inline Expression pow(const Expression& x, const Expression& y) { return dynet_rs::node(dy_pow, x, y); }
inline Expression square(const Expression& x) { return dynet_rs::node(dy_square, x); }
inline Expression sqrt(const Expression& x) { return dynet_rs::node(dy_sqrt, x); }
inline Expression abs(const Expression& x) { return dynet_rs::node(dy_abs, x); }
inline Expression exp(const Expression& x) { return dynet_rs::node(dy_exp, x); }
inline Expression log(const Expression& x) { return dynet_rs::node(dy_log, x); }
inline Expression cube(const Expression& x) { return dynet_rs::node(dy_cube, x); }
inline Expression erf(const Expression& x) { return dynet_rs::node(dy_erf, x); }
inline Expression lgamma(const Expression& x) { return dynet_rs::node(dy_lgamma, x); }
inline Expression colwise_add(const Expression& x, const Expression& y) { return dynet_rs::node(dy_colwise_add, x, y); }
inline Expression min(const Expression& x, const Expression& y) { return dynet_rs::node(dy_min, x, y); }
inline Expression max(const Expression& x, const Expression& y) { return dynet_rs::node(dy_max, x, y); }
inline Expression max(const std::initializer_list<Expression>& xs) { return dynet_rs::list_node("max", dy_max_of, xs); }
inline Expression max(const std::vector<Expression>& xs) { return dynet_rs::list_node("max", dy_max_of, xs); }

inline Expression sin(const Expression& x) { return dynet_rs::node(dy_sin, x); }
inline Expression cos(const Expression& x) { return dynet_rs::node(dy_cos, x); }
inline Expression tan(const Expression& x) { return dynet_rs::node(dy_tan, x); }
inline Expression asin(const Expression& x) { return dynet_rs::node(dy_asin, x); }
inline Expression acos(const Expression& x) { return dynet_rs::node(dy_acos, x); }
inline Expression atan(const Expression& x) { return dynet_rs::node(dy_atan, x); }
inline Expression sinh(const Expression& x) { return dynet_rs::node(dy_sinh, x); }
inline Expression cosh(const Expression& x) { return dynet_rs::node(dy_cosh, x); }
inline Expression asinh(const Expression& x) { return dynet_rs::node(dy_asinh, x); }
inline Expression acosh(const Expression& x) { return dynet_rs::node(dy_acosh, x); }
inline Expression atanh(const Expression& x) { return dynet_rs::node(dy_atanh, x); }

inline Expression round(const Expression& x, GradientMode mode) {
  return dynet_rs::node(dy_round, x, mode == straight_through_gradient);
}
inline Expression ceil(const Expression& x, GradientMode mode) {
  return dynet_rs::node(dy_ceil, x, mode == straight_through_gradient);
}
inline Expression floor(const Expression& x, GradientMode mode) {
  return dynet_rs::node(dy_floor, x, mode == straight_through_gradient);
}

// Activations.

inline Expression tanh(const Expression& x) { return dynet_rs::node(dy_tanh, x); }
inline Expression logistic(const Expression& x) { return dynet_rs::node(dy_logistic, x); }
inline Expression log_sigmoid(const Expression& x) { return dynet_rs::node(dy_log_sigmoid, x); }
inline Expression rectify(const Expression& x) { return dynet_rs::node(dy_rectify, x); }
inline Expression selu(const Expression& x) { return dynet_rs::node(dy_selu, x); }
inline Expression softsign(const Expression& x) { return dynet_rs::node(dy_softsign, x); }
inline Expression elu(const Expression& x, float alpha = 1) { return dynet_rs::node(dy_elu, x, alpha); }
inline Expression silu(const Expression& x, float beta = 1) { return dynet_rs::node(dy_silu, x, beta); }

// Reductions.

inline Expression sum(const std::initializer_list<Expression>& xs) { return dynet_rs::list_node("sum", dy_sum, xs); }
inline Expression sum(const std::vector<Expression>& xs) { return dynet_rs::list_node("sum", dy_sum, xs); }
inline Expression average(const std::initializer_list<Expression>& xs) {
  return dynet_rs::list_node("average", dy_average, xs);
}
inline Expression average(const std::vector<Expression>& xs) { return dynet_rs::list_node("average", dy_average, xs); }
inline Expression sum_elems(const Expression& x) { return dynet_rs::node(dy_sum_elems, x); }
inline Expression sum_batches(const Expression& x) { return dynet_rs::node(dy_sum_batches, x); }
inline Expression squared_norm(const Expression& x) { return dynet_rs::node(dy_squared_norm, x); }
inline Expression squared_distance(const Expression& x, const Expression& y) {
  return dynet_rs::node(dy_squared_distance, x, y);
}
inline Expression dot_product(const Expression& x, const Expression& y) { return dynet_rs::node(dy_dot_product, x, y); }
inline Expression sum_dim(const Expression& x, const std::vector<unsigned>& axes, bool over_batch = false) {
  return dynet_rs::node(dy_sum_dim, x, axes.data(), axes.size(), over_batch);
}
inline Expression sum_rows(const Expression& x) { return dynet_rs::node(dy_sum_rows, x); }
inline Expression sum_cols(const Expression& x) { return dynet_rs::node(dy_sum_cols, x); }
inline Expression l2_norm(const Expression& x) { return dynet_rs::node(dy_l2_norm, x); }
inline Expression trace_of_product(const Expression& x, const Expression& y) {
  return dynet_rs::node(dy_trace_of_product, x, y);
}
inline Expression fold_rows(const Expression& x, unsigned group = 2) { return dynet_rs::node(dy_fold_rows, x, group); }

// Moments and normalisation. A divisor of 0 stands for the number of terms.

inline Expression mean_elems(const Expression& x) { return dynet_rs::node(dy_mean_elems, x); }
inline Expression mean_batches(const Expression& x) { return dynet_rs::node(dy_mean_batches, x); }
inline Expression average_cols(const Expression& x) { return dynet_rs::node(dy_average_cols, x); }
inline Expression std_elems(const Expression& x) { return dynet_rs::node(dy_std_elems, x); }
inline Expression std_batches(const Expression& x) { return dynet_rs::node(dy_std_batches, x); }
inline Expression moment_elems(const Expression& x, unsigned order) {
  return dynet_rs::node(dy_moment_elems, x, order);
}
inline Expression moment_batches(const Expression& x, unsigned order) {
  return dynet_rs::node(dy_moment_batches, x, order);
}
inline Expression mean_dim(const Expression& x, const std::vector<unsigned>& axes, bool over_batch = false,
                           unsigned divisor = 0) {
  return dynet_rs::node(dy_mean_dim, x, axes.data(), axes.size(), over_batch, divisor);
}
inline Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                             bool over_batch = false, unsigned divisor = 0) {
  return dynet_rs::node(dy_moment_dim, x, axes.data(), axes.size(), order, over_batch, divisor);
}
inline Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool over_batch = false,
                          unsigned divisor = 0) {
  return dynet_rs::node(dy_std_dim, x, axes.data(), axes.size(), over_batch, divisor);
}
inline Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias) {
  return dynet_rs::node(dy_layer_norm, x, gain, bias);
}
inline Expression weight_norm(const Expression& weights, const Expression& gain) {
  return dynet_rs::node(dy_weight_norm, weights, gain);
}

// Losses.

inline Expression l1_distance(const Expression& x, const Expression& y) { return dynet_rs::node(dy_l1_distance, x, y); }
inline Expression huber_distance(const Expression& x, const Expression& y, float threshold = 1.345f) {
  return dynet_rs::node(dy_huber_distance, x, y, threshold);
}
inline Expression binary_log_loss(const Expression& x, const Expression& target) {
  return dynet_rs::node(dy_binary_log_loss, x, target);
}
inline Expression pairwise_rank_loss(const Expression& x, const Expression& y, real margin = 1) {
  return dynet_rs::node(dy_pairwise_rank_loss, x, y, margin);
}
inline Expression poisson_loss(const Expression& x, unsigned count) {
  return dynet_rs::node(dy_poisson_loss, x, &count, 1u);
}
inline Expression poisson_loss(const Expression& x, const unsigned* count) {
  return dynet_rs::node_from(count, dy_poisson_loss, x, nullptr, 1u);
}

inline Expression hinge(const Expression& x, unsigned answer, float margin = 1) {
  return dynet_rs::node(dy_hinge, x, &answer, 1u, margin);
}
inline Expression hinge(const Expression& x, const unsigned* answer, float margin = 1) {
  return dynet_rs::node_from(answer, dy_hinge, x, nullptr, 1u, margin);
}
inline Expression hinge(const Expression& x, const std::vector<unsigned>& answers, float margin = 1) {
  return dynet_rs::node(dy_hinge, x, answers.data(), answers.size(), margin);
}
inline Expression hinge(const Expression& x, const std::vector<unsigned>* answers, float margin = 1) {
  return dynet_rs::node_from(answers, dy_hinge, x, nullptr, x.dim().bd, margin);
}

inline Expression hinge_dim(const Expression& x, const std::vector<unsigned>& answers, unsigned axis = 0,
                            float margin = 1) {
  return dynet_rs::node(dy_hinge_dim, x, answers.data(), answers.size(), axis, margin);
}
inline Expression hinge_dim(const Expression& x, const std::vector<unsigned>* answers, unsigned axis = 0,
                            float margin = 1) {
  return dynet_rs::node_from(answers, dy_hinge_dim, x, nullptr, dynet_rs::count_lines(x.dim(), axis), axis, margin);
}
inline Expression hinge_dim(const Expression& x, const dynet_rs::IndexLists& answers, unsigned axis = 0,
                            float margin = 1) {
  return hinge_dim(x, dynet_rs::join_answers(answers, dynet_rs::count_lines(x.dim(), axis), x.dim().bd), axis, margin);
}
inline Expression hinge_dim(const Expression& x, const dynet_rs::IndexLists* answers, unsigned axis = 0,
                            float margin = 1) {
  const size_t count = dynet_rs::count_lines(x.dim(), axis) * x.dim().bd;
  return dynet_rs::node_from({answers, dynet_rs::push_answers}, dy_hinge_dim, x, nullptr, count, axis, margin);
}

// Noise.

inline Expression random_normal(ComputationGraph& g, const Dim& dim, float mean = 0, float deviation = 1,
                                Device* = default_device) {
  return dynet_rs::leaf(dy_random_normal, g, dim, mean, deviation);
}
inline Expression random_uniform(ComputationGraph& g, const Dim& dim, real low, real high, Device* = default_device) {
  return dynet_rs::leaf(dy_random_uniform, g, dim, low, high);
}
inline Expression random_bernoulli(ComputationGraph& g, const Dim& dim, real p, real scale = 1,
                                   Device* = default_device) {
  return dynet_rs::leaf(dy_random_bernoulli, g, dim, p, scale);
}
inline Expression random_gumbel(ComputationGraph& g, const Dim& dim, real location = 0, real scale = 1,
                                Device* = default_device) {
  return dynet_rs::leaf(dy_random_gumbel, g, dim, location, scale);
}
inline Expression noise(const Expression& x, real deviation) { return dynet_rs::node(dy_noise, x, deviation); }
inline Expression dropout(const Expression& x, real rate) { return dynet_rs::node(dy_dropout, x, rate); }
inline Expression dropout_dim(const Expression& x, unsigned axis, real rate) {
  return dynet_rs::node(dy_dropout_dim, x, axis, rate);
}
inline Expression dropout_batch(const Expression& x, real rate) { return dynet_rs::node(dy_dropout_batch, x, rate); }
inline Expression block_dropout(const Expression& x, real rate) { return dynet_rs::node(dy_block_dropout, x, rate); }

// The flow of gradients.

inline Expression nobackprop(const Expression& x) { return dynet_rs::node(dy_nobackprop, x); }
inline Expression flip_gradient(const Expression& x) { return dynet_rs::node(dy_flip_gradient, x); }
inline Expression scale_gradient(const Expression& x, float factor = 1) {
  return dynet_rs::node(dy_scale_gradient, x, factor);
}

}  // namespace dynet

#endif

// Inputs, element-wise functions, reductions, losses and noise.
#ifndef DYNET_RS_EXPR_MATH_H_
#define DYNET_RS_EXPR_MATH_H_

#include "dynet/detail/expression.h"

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

inline Expression constant(ComputationGraph& g, const Dim& dim, float value, Device* = default_device) {
  return dynet_rs::leaf(dy_constant, g, dim, value);
}
inline Expression zeros(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_constant, g, dim, 0.f);
}
inline Expression zeroes(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_constant, g, dim, 0.f);
}
inline Expression ones(ComputationGraph& g, const Dim& dim, Device* = default_device) {
  return dynet_rs::leaf(dy_constant, g, dim, 1.f);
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

// Activations.

inline Expression tanh(const Expression& x) { return dynet_rs::node(dy_tanh, x); }
inline Expression logistic(const Expression& x) { return dynet_rs::node(dy_logistic, x); }
inline Expression rectify(const Expression& x) { return dynet_rs::node(dy_rectify, x); }
inline Expression selu(const Expression& x) { return dynet_rs::node(dy_selu, x); }
inline Expression softsign(const Expression& x) { return dynet_rs::node(dy_softsign, x); }
inline Expression elu(const Expression& x, float alpha = 1) { return dynet_rs::node(dy_elu, x, alpha); }
inline Expression silu(const Expression& x, float beta = 1) { return dynet_rs::node(dy_silu, x, beta); }

// Reductions and losses.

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
inline Expression noise(const Expression& x, real deviation) { return dynet_rs::node(dy_noise, x, deviation); }
inline Expression dropout(const Expression& x, real rate) { return dynet_rs::node(dy_dropout, x, rate); }

// The flow of gradients.

inline Expression nobackprop(const Expression& x) { return dynet_rs::node(dy_nobackprop, x); }

}  // namespace dynet

#endif

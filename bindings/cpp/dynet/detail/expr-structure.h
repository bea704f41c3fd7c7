// Products, softmaxes, selection, pooling, convolution and the LSTM's nodes.
#ifndef DYNET_RS_EXPR_STRUCTURE_H_
#define DYNET_RS_EXPR_STRUCTURE_H_

#include "dynet/detail/expression.h"

namespace dynet_rs {

// A window or stride, which has a size for the rows and one for the columns.
inline void check_pair(const char* what, const std::vector<unsigned>& sizes) {
  DYNET_ARG_CHECK(sizes.size() >= 2, what << " takes 2 sizes, not " << sizes.size())
}

// Selects rows or columns. DyNet promises that these report a bad index when they are evaluated, and not before.
template <class Function>
dynet::Expression select_lines(Function function, const dynet::Expression& x, const std::vector<unsigned>& indices) {
  dy_expr result = function(x.handle(), x.raw(), indices.data(), indices.size());
  if (result & DY_EXPR_REFUSED) {
    result = function(x.handle(), x.raw(), nullptr, indices.size());
    if (!(result & DY_EXPR_REFUSED)) check(push(x.handle(), result, indices));
  }
  return wrap(x, result);
}

}  // namespace dynet_rs

namespace dynet {

// Products.

inline Expression operator*(const Expression& x, const Expression& y) { return dynet_rs::node(dy_matmul, x, y); }
inline Expression affine_transform(const std::initializer_list<Expression>& xs) {
  return dynet_rs::list_node("affine_transform", dy_affine_transform, xs);
}
inline Expression affine_transform(const std::vector<Expression>& xs) {
  return dynet_rs::list_node("affine_transform", dy_affine_transform, xs);
}

inline Expression contract3d_1d(const Expression& x, const Expression& y) {
  return dynet_rs::node(dy_contract3d_1d, x, y, Expression());
}
inline Expression contract3d_1d(const Expression& x, const Expression& y, const Expression& bias) {
  return dynet_rs::node(dy_contract3d_1d, x, y, bias);
}
inline Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z) {
  return dynet_rs::node(dy_contract3d_1d_1d, x, y, z, Expression());
}
inline Expression contract3d_1d_1d(const Expression& x, const Expression& y, const Expression& z,
                                   const Expression& bias) {
  return dynet_rs::node(dy_contract3d_1d_1d, x, y, z, bias);
}

inline Expression inverse(const Expression& x) { return dynet_rs::node(dy_inverse, x); }
inline Expression logdet(const Expression& x) { return dynet_rs::node(dy_logdet, x); }

// Softmaxes. Indices passed by pointer are read when their node is evaluated.

inline Expression softmax(const Expression& x, unsigned axis = 0) { return dynet_rs::node(dy_softmax, x, axis); }
inline Expression log_softmax(const Expression& x) { return dynet_rs::node(dy_log_softmax, x); }
inline Expression log_softmax(const Expression& x, const std::vector<unsigned>& restriction) {
  return dynet_rs::node(dy_restricted_log_softmax, x, restriction.data(), restriction.size());
}
inline Expression logsumexp(const std::initializer_list<Expression>& xs) {
  return dynet_rs::list_node("logsumexp", dy_logsumexp, xs);
}
inline Expression logsumexp(const std::vector<Expression>& xs) {
  return dynet_rs::list_node("logsumexp", dy_logsumexp, xs);
}
inline Expression logsumexp_dim(const Expression& x, unsigned axis) {
  return dynet_rs::node(dy_logsumexp_dim, x, axis);
}
inline Expression constrained_softmax(const Expression& x, const Expression& bounds) {
  return dynet_rs::node(dy_constrained_softmax, x, bounds);
}

inline Expression sparsemax(const Expression& x) { return dynet_rs::node(dy_sparsemax, x); }
inline Expression sparsemax_loss(const Expression& x, const std::vector<unsigned>& support) {
  return dynet_rs::node(dy_sparsemax_loss, x, support.data(), support.size());
}
// The support may change its size between evaluations, so there is room for every row.
inline Expression sparsemax_loss(const Expression& x, const std::vector<unsigned>* support) {
  const size_t room = std::max<size_t>(x.dim().rows(), dynet_rs::size_of(support));
  return dynet_rs::node_from(support, dy_sparsemax_loss, x, nullptr, room);
}

inline Expression pickneglogsoftmax(const Expression& x, unsigned index) {
  return dynet_rs::node(dy_pickneglogsoftmax, x, index);
}
inline Expression pickneglogsoftmax(const Expression& x, const unsigned* index) {
  return dynet_rs::node_from(index, dy_pickneglogsoftmax_batch, x, nullptr, 1u);
}
inline Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>& indices) {
  return dynet_rs::node(dy_pickneglogsoftmax_batch, x, indices.data(), indices.size());
}
inline Expression pickneglogsoftmax(const Expression& x, const std::vector<unsigned>* indices) {
  return dynet_rs::node_from(indices, dy_pickneglogsoftmax_batch, x, nullptr, dynet_rs::size_of(indices));
}

// Selection.

inline Expression pick(const Expression& x, unsigned index, unsigned axis = 0) {
  return dynet_rs::node(dy_pick, x, index, axis);
}
inline Expression pick(const Expression& x, const unsigned* index, unsigned axis = 0) {
  return dynet_rs::node_from(index, dy_pick_batch, x, nullptr, 1u, axis);
}
inline Expression pick(const Expression& x, const std::vector<unsigned>& indices, unsigned axis = 0) {
  return dynet_rs::node(dy_pick_batch, x, indices.data(), indices.size(), axis);
}
inline Expression pick(const Expression& x, const std::vector<unsigned>* indices, unsigned axis = 0) {
  return dynet_rs::node_from(indices, dy_pick_batch, x, nullptr, dynet_rs::size_of(indices), axis);
}

inline Expression pick_batch_elem(const Expression& x, unsigned index) {
  return dynet_rs::node(dy_pick_batch_elems, x, &index, 1u);
}
inline Expression pick_batch_elem(const Expression& x, const unsigned* index) {
  return dynet_rs::node_from(index, dy_pick_batch_elems, x, nullptr, 1u);
}
inline Expression pick_batch_elems(const Expression& x, const std::vector<unsigned>& indices) {
  return dynet_rs::node(dy_pick_batch_elems, x, indices.data(), indices.size());
}
inline Expression pick_batch_elems(const Expression& x, const std::vector<unsigned>* indices) {
  return dynet_rs::node_from(indices, dy_pick_batch_elems, x, nullptr, dynet_rs::size_of(indices));
}

inline Expression select_rows(const Expression& x, const std::vector<unsigned>& indices) {
  return dynet_rs::select_lines(dy_select_rows, x, indices);
}
inline Expression select_rows(const Expression& x, const std::vector<unsigned>* indices) {
  return dynet_rs::node_from(indices, dy_select_rows, x, nullptr, dynet_rs::size_of(indices));
}

inline Expression select_cols(const Expression& x, const std::vector<unsigned>& indices) {
  return dynet_rs::select_lines(dy_select_cols, x, indices);
}
inline Expression select_cols(const Expression& x, const std::vector<unsigned>* indices) {
  return dynet_rs::node_from(indices, dy_select_cols, x, nullptr, dynet_rs::size_of(indices));
}

inline Expression pick_range(const Expression& x, unsigned start, unsigned end, unsigned axis = 0) {
  return dynet_rs::node(dy_pick_range, x, start, end, axis);
}
inline Expression pickrange(const Expression& x, unsigned start, unsigned end) { return pick_range(x, start, end); }

inline Expression strided_select(const Expression& x, const std::vector<int>& strides,
                                 const std::vector<int>& from = {}, const std::vector<int>& to = {}) {
  const auto as_unsigned = [](const std::vector<int>& numbers) -> const uint32_t* {
    for (int number : numbers) DYNET_ARG_CHECK(number >= 0, "strided_select: " << number << " is negative")
    return reinterpret_cast<const uint32_t*>(numbers.data());
  };
  return dynet_rs::node(dy_strided_select, x, as_unsigned(strides), strides.size(), as_unsigned(from), from.size(),
                        as_unsigned(to), to.size());
}

inline Expression reshape(const Expression& x, const Dim& dim) { return dynet_rs::node(dy_reshape, x, dim); }
inline Expression transpose(const Expression& x, const std::vector<unsigned>& axes = {1, 0}) {
  return dynet_rs::node(dy_transpose, x, axes.data(), axes.size());
}

inline Expression concatenate(const std::initializer_list<Expression>& xs, unsigned axis = 0) {
  return dynet_rs::list_node("concatenate", dy_concatenate, xs, axis);
}
inline Expression concatenate(const std::vector<Expression>& xs, unsigned axis = 0) {
  return dynet_rs::list_node("concatenate", dy_concatenate, xs, axis);
}
inline Expression concatenate_cols(const std::initializer_list<Expression>& xs) {
  return dynet_rs::list_node("concatenate_cols", dy_concatenate, xs, 1u);
}
inline Expression concatenate_cols(const std::vector<Expression>& xs) {
  return dynet_rs::list_node("concatenate_cols", dy_concatenate, xs, 1u);
}
inline Expression concatenate_to_batch(const std::initializer_list<Expression>& xs) {
  return dynet_rs::list_node("concatenate_to_batch", dy_concatenate_to_batch, xs);
}
inline Expression concatenate_to_batch(const std::vector<Expression>& xs) {
  return dynet_rs::list_node("concatenate_to_batch", dy_concatenate_to_batch, xs);
}

// A graph runs on one device, so the value stays where it is.
inline Expression to_device(const Expression& x, Device* device) {
  DYNET_ARG_CHECK(device != nullptr, "to_device: the device is null")
  return reshape(x, x.dim());
}

// Pooling and running sums.

inline Expression max_dim(const Expression& x, unsigned axis = 0) { return dynet_rs::node(dy_max_dim, x, axis); }
inline Expression min_dim(const Expression& x, unsigned axis = 0) { return dynet_rs::node(dy_min_dim, x, axis); }
inline Expression argmax(const Expression& x, GradientMode mode) {
  return dynet_rs::node(dy_argmax, x, 0u, mode == straight_through_gradient);
}
inline Expression kmax_pooling(const Expression& x, unsigned k, unsigned axis = 1) {
  return dynet_rs::node(dy_kmax_pooling, x, k, axis);
}
inline Expression maxpooling2d(const Expression& x, const std::vector<unsigned>& window,
                               const std::vector<unsigned>& stride, bool is_valid = true) {
  dynet_rs::check_pair("maxpooling2d: the window", window);
  dynet_rs::check_pair("maxpooling2d: the stride", stride);
  return dynet_rs::node(dy_maxpooling2d, x, window[0], window[1], stride[0], stride[1], is_valid);
}

inline Expression cumsum(const Expression& x, unsigned axis) { return dynet_rs::node(dy_cumsum, x, axis); }
inline Expression kmh_ngram(const Expression& x, unsigned n) { return dynet_rs::node(dy_kmh_ngram, x, n); }

// Convolutions.

inline Expression conv2d(const Expression& x, const Expression& filter, const Expression& bias,
                         const std::vector<unsigned>& stride, bool is_valid = true) {
  dynet_rs::check_pair("conv2d: the stride", stride);
  return dynet_rs::node(dy_conv2d, x, filter, bias, stride[0], stride[1], is_valid);
}
inline Expression conv2d(const Expression& x, const Expression& filter, const std::vector<unsigned>& stride,
                         bool is_valid = true) {
  return conv2d(x, filter, Expression(), stride, is_valid);
}
inline Expression filter1d_narrow(const Expression& x, const Expression& filter) {
  return dynet_rs::node(dy_filter1d_narrow, x, filter);
}
inline Expression circ_conv(const Expression& u, const Expression& v) { return dynet_rs::node(dy_circ_conv, u, v); }
inline Expression circ_corr(const Expression& u, const Expression& v) { return dynet_rs::node(dy_circ_corr, u, v); }

// The LSTM's nodes.

inline Expression vanilla_lstm_gates_dropout_concat(const std::vector<Expression>& xs, const Expression& h,
                                                    const Expression& wx, const Expression& wh, const Expression& b,
                                                    const Expression& x_mask, const Expression& h_mask,
                                                    real weight_noise = 0) {
  return dynet_rs::list_node("vanilla_lstm_gates", dy_lstm_gates_general, xs, h, wx, wh, b, x_mask, h_mask,
                             weight_noise, 1.f);
}
inline Expression vanilla_lstm_gates_concat(const std::vector<Expression>& xs, const Expression& h,
                                            const Expression& wx, const Expression& wh, const Expression& b,
                                            real weight_noise = 0) {
  return vanilla_lstm_gates_dropout_concat(xs, h, wx, wh, b, Expression(), Expression(), weight_noise);
}
inline Expression vanilla_lstm_gates_dropout(const Expression& x, const Expression& h, const Expression& wx,
                                             const Expression& wh, const Expression& b, const Expression& x_mask,
                                             const Expression& h_mask, real weight_noise = 0) {
  const dy_expr input = x.raw();
  return dynet_rs::leaf(dy_lstm_gates_general, x, &input, 1u, h, wx, wh, b, x_mask, h_mask, weight_noise, 1.f);
}
inline Expression vanilla_lstm_gates(const Expression& x, const Expression& h, const Expression& wx,
                                     const Expression& wh, const Expression& b, real weight_noise = 0) {
  return vanilla_lstm_gates_dropout(x, h, wx, wh, b, Expression(), Expression(), weight_noise);
}
inline Expression vanilla_lstm_c(const Expression& c, const Expression& gates) {
  return dynet_rs::node(dy_lstm_c, c, gates);
}
inline Expression vanilla_lstm_h(const Expression& c, const Expression& gates) {
  return dynet_rs::node(dy_lstm_h, c, gates);
}

}  // namespace dynet

#endif

// Tools that read and write tensors. On a parameter they are safe while graphs use it.
#ifndef DYNET_RS_TENSOR_TOOLS_H_
#define DYNET_RS_TENSOR_TOOLS_H_

#include "dynet/detail/tensor-view.h"

namespace dynet_rs {

// Calls `change` with a pointer to the values and their number.
template <class Change>
void modify(const dynet::Tensor& tensor, Change change) {
  const size_t size = tensor.d.size();
  if (!locate(tensor, 0, size)) return check(change(tensor.v, size));
  std::vector<float> values = as_vector(tensor);
  check(change(values.data(), size));
  write(tensor, 0, values.data(), size);
}

// Fills a tensor as a new parameter of `shape` would start.
inline void fill(const dynet::Tensor& tensor, const dynet::Dim& shape, int32_t kind, float a, float b) {
  Seeds::follow();
  const dy_init init{kind, a, b, nullptr, 0};
  modify(tensor, [&](float* values, size_t count) { return dy_init_fill(&init, to_c(shape), false, values, count); });
}

// A graph of its own, for tools that are made of operations.
class Calculation {
 public:
  template <class Function, class... Args>
  dy_expr operator()(Function function, const Args&... args) const {
    return function(graph_.get(), args...);
  }

  dy_expr input(const dynet::Tensor& tensor) const {
    const std::vector<float> values = as_vector(tensor);
    return dy_input(graph_.get(), to_c(tensor.d), values.data(), values.size());
  }

  void store(dy_expr result, const dynet::Tensor& to) const {
    modify(to, [&](float* values, size_t count) { return dy_value(graph_.get(), result, values, count); });
  }

 private:
  Owned<dy_graph> graph_ = new_graph();
};

// A tensor that owns its values.
inline dynet::Tensor new_tensor(const dynet::Dim& dim, dynet::DeviceMempool pool) {
  const auto values = std::make_shared<std::vector<float>>(dim.size());
  dynet::Tensor tensor(dim, values->data(), cpu(), pool);
  tensor.owner = values;
  return tensor;
}

}  // namespace dynet_rs

namespace dynet {

// Positions along an axis, laid out as a Tensor is.
struct IndexTensor {
  IndexTensor() : IndexTensor(Dim(), nullptr, nullptr, DeviceMempool::NONE) {}
  IndexTensor(const Dim& dim, std::ptrdiff_t* indices, Device* place, DeviceMempool pool)
      : d(dim), v(indices), device(place), mem_pool(pool) {}

  Dim d;
  std::ptrdiff_t* v;
  Device* device;
  DeviceMempool mem_pool;
  // Keeps alive the result of a tool.
  std::shared_ptr<void> owner;
};

inline std::vector<std::ptrdiff_t> as_vector(const IndexTensor& tensor) {
  DYNET_ARG_CHECK(tensor.v, "the tensor has no values")
  return std::vector<std::ptrdiff_t>(tensor.v, tensor.v + tensor.d.size());
}

inline std::vector<real> as_scale_vector(const Tensor& tensor, float factor) {
  std::vector<real> values = as_vector(tensor);
  dynet_rs::check(dy_host_scale(values.data(), values.size(), factor, 0));
  return values;
}

struct TensorTools {
  static float access_element(const Tensor& tensor, int index) {
    float value = 0;
    dynet_rs::read(tensor, position(index), &value, 1);
    return value;
  }

  // `index` lists a position along each axis.
  static float access_element(const Tensor& tensor, const Dim& index) {
    size_t at = 0;
    for (unsigned axis = index.nd; axis-- > 0;) {
      DYNET_ARG_CHECK(index[axis] < tensor.d[axis], "access_element: " << index << " is outside " << tensor.d)
      at = at * tensor.d[axis] + index[axis];
    }
    float value = 0;
    dynet_rs::read(tensor, at, &value, 1);
    return value;
  }

  static void set_element(const Tensor& tensor, int index, float value) {
    dynet_rs::write(tensor, position(index), &value, 1);
  }

  static void copy_element(const Tensor& from, int from_index, Tensor& to, int to_index) {
    set_element(to, to_index, access_element(from, from_index));
  }

  // With fewer values than the tensor holds, the rest stay as they are. More only get a warning: DyNet writes them past
  // the end, where they often do no harm, so working programs pass them.
  static void set_elements(const Tensor& tensor, const std::vector<float>& values) {
    const size_t count = std::min<size_t>(values.size(), tensor.d.size());
    dynet_rs::write(tensor, 0, values.data(), count);
    static std::atomic<bool> has_warned{false};
    if (count < values.size() && !has_warned.exchange(true))
      std::cerr << "[dynet] set_elements: only " << count << " of " << values.size() << " values fit " << tensor.d
                << '\n';
  }

  // `from` may hold more values than `to` takes.
  static void copy_elements(Tensor& to, const Tensor& from) {
    const size_t size = to.d.size();
    if (!dynet_rs::locate(from, 0, size)) return dynet_rs::write(to, 0, from.v, size);
    std::vector<float> values(size);
    dynet_rs::read(from, 0, values.data(), size);
    set_elements(to, values);
  }

  static void accumulate(Tensor& to, const Tensor& from) {
    DYNET_ARG_CHECK(to.d.size() == from.d.size(), "accumulate: " << from.d << " cannot be added to " << to.d)
    const std::less<const float*> is_before;
    const bool overlap = is_before(from.v, to.v + to.d.size()) && is_before(to.v, from.v + from.d.size());
    const std::vector<float> copy = dynet_rs::locate(from, 0, 0) || overlap ? as_vector(from) : std::vector<float>();
    const float* const addends = copy.empty() ? from.v : copy.data();
    dynet_rs::modify(to, [=](float* values, size_t count) { return dy_host_add(values, count, addends); });
  }

  static void zero(Tensor& tensor) { constant(tensor, 0); }
  static void constant(Tensor& tensor, float value) {
    dynet_rs::modify(tensor, [=](float* values, size_t count) -> dy_error* {
      std::fill_n(values, count, value);
      return nullptr;
    });
  }

  static void clip(Tensor& tensor, float low, float high) {
    dynet_rs::modify(tensor, [=](float* values, size_t count) { return dy_host_clip(values, count, low, high); });
  }

  // Replaces each value by `value * factor + addend`.
  static void scale(Tensor& tensor, float factor, float addend) {
    dynet_rs::modify(tensor, [=](float* values, size_t count) { return dy_host_scale(values, count, factor, addend); });
  }

  static void identity(Tensor& tensor) {
    if (tensor.d.nd != 2 || tensor.d[0] != tensor.d[1]) DYNET_RUNTIME_ERR("identity: " << tensor.d << " is not square")
    dynet_rs::fill(tensor, tensor.d, DY_INIT_IDENTITY, 0, 0);
  }

  static void randomize_orthonormal(Tensor& tensor, real gain = 1) {
    dynet_rs::fill(tensor, tensor.d, DY_INIT_ORTHOGONAL, gain, 0);
  }

  static void randomize_normal(Tensor& tensor, real mean = 0, real deviation = 1) {
    dynet_rs::fill(tensor, {tensor.d.size()}, DY_INIT_NORMAL, mean, deviation);
  }

  static void randomize_uniform(Tensor& tensor, real low = 0, real high = 1) {
    dynet_rs::fill(tensor, {tensor.d.size()}, DY_INIT_UNIFORM, low, high);
  }

  static void randomize_bernoulli(Tensor& tensor, real p, real scale = 1) {
    dynet_rs::Seeds::follow();
    const dynet_rs::Calculation run;
    run.store(run(dy_random_bernoulli, dynet_rs::to_c(tensor.d), p, scale), tensor);
  }

  // Turns samples from 0 to 1 into samples that are 1 with probability `p`.
  static void uniform_to_bernoulli(Tensor& tensor, float p) {
    const dynet_rs::Calculation run;
    run.store(run(dy_floor, run(dy_add_scalar, run.input(tensor), p), false), tensor);
  }

  // Writes the maxima along `axis` to `maxima`, and the logarithms of the sums of exponentials to `result`.
  static void logsumexp(const Tensor& tensor, Tensor& maxima, Tensor& result, unsigned axis = 0) {
    const dynet_rs::Calculation run;
    const dy_expr x = run.input(tensor);
    run.store(run(dy_max_dim, x, axis), maxima);
    run.store(run(dy_logsumexp_dim, x, axis), result);
  }

  // The `count` largest values along `axis`, largest first, and their positions. The results own their memory.
  static std::pair<Tensor, IndexTensor> topk(const Tensor& tensor, unsigned axis = 0, unsigned count = 1) {
    DYNET_ARG_CHECK(count >= 1 && count <= tensor.d[axis],
                    "topk: axis " << axis << " of " << tensor.d << " does not have " << count << " largest values")
    Dim dim = tensor.d;
    dim.set(axis, count);
    const Tensor top = dynet_rs::new_tensor(dim, tensor.mem_pool);
    const auto positions = std::make_shared<std::vector<std::ptrdiff_t>>(dim.size());
    const std::vector<float> copy = dynet_rs::locate(tensor, 0, 0) ? as_vector(tensor) : std::vector<float>();
    dynet_rs::check(dy_host_top_k(dynet_rs::to_c(tensor.d), copy.empty() ? tensor.v : copy.data(), tensor.d.size(),
                                  axis, count, top.v, reinterpret_cast<size_t*>(positions->data()), dim.size()));
    IndexTensor indices(dim, positions->data(), top.device, top.mem_pool);
    indices.owner = positions;
    return {top, indices};
  }

  static IndexTensor argmax(const Tensor& tensor, unsigned axis = 0, unsigned count = 1) {
    return topk(tensor, axis, count).second;
  }

  // Draws `count` different positions along `axis`, given their log-probabilities.
  static IndexTensor categorical_sample_log_prob(const Tensor& tensor, unsigned axis = 0, unsigned count = 1) {
    dynet_rs::Seeds::follow();
    const dynet_rs::Calculation run;
    const Tensor noisy = dynet_rs::new_tensor(tensor.d, tensor.mem_pool);
    run.store(run(dy_add, run.input(tensor), run(dy_random_gumbel, dynet_rs::to_c(tensor.d), 0.f, 1.f)), noisy);
    return argmax(noisy, axis, count);
  }

  // For users' nodes, which are written for a type of device.
  template <class AnyDevice>
  static void constant_dev(const AnyDevice&, Tensor& tensor, float value) {
    constant(tensor, value);
  }
  template <class AnyDevice>
  static void clip_dev(const AnyDevice&, Tensor& tensor, float low, float high) {
    clip(tensor, low, high);
  }
  template <class AnyDevice>
  static void scale_dev(const AnyDevice&, Tensor& tensor, float factor, float addend) {
    scale(tensor, factor, addend);
  }
  template <class AnyDevice>
  static void accumulate_dev(const AnyDevice&, Tensor& to, const Tensor& from) {
    accumulate(to, from);
  }
  template <class AnyDevice>
  static void logsumexp_dev(const AnyDevice&, const Tensor& tensor, Tensor& maxima, Tensor& result, unsigned axis = 0) {
    logsumexp(tensor, maxima, result, axis);
  }
  template <class AnyDevice>
  static IndexTensor argmax_dev(const AnyDevice&, const Tensor& tensor, unsigned axis = 0, unsigned count = 1) {
    return argmax(tensor, axis, count);
  }
  template <class AnyDevice>
  static std::pair<Tensor, IndexTensor> topk_dev(const AnyDevice&, const Tensor& tensor, unsigned axis = 0,
                                                 unsigned count = 1) {
    return topk(tensor, axis, count);
  }
  template <class AnyDevice>
  static IndexTensor categorical_sample_log_prob_dev(const AnyDevice&, const Tensor& tensor, unsigned axis = 0,
                                                     unsigned count = 1) {
    return categorical_sample_log_prob(tensor, axis, count);
  }
  template <class AnyDevice>
  static void uniform_to_bernoulli_dev(const AnyDevice&, Tensor& tensor, float p) {
    uniform_to_bernoulli(tensor, p);
  }

 private:
  static size_t position(int index) {
    DYNET_ARG_CHECK(index >= 0, "a tensor has no position " << index)
    return static_cast<size_t>(index);
  }
};

}  // namespace dynet

#endif

// What all trainers share.
#ifndef DYNET_RS_TRAINER_H_
#define DYNET_RS_TRAINER_H_

#include "dynet/shadow-params.h"

namespace dynet {

enum struct MovingAverage {
  None = DY_NO_AVERAGE,
  Cumulative = DY_CUMULATIVE_AVERAGE,
  Exponential = DY_EXPONENTIAL_AVERAGE
};

}  // namespace dynet

namespace dynet_rs {

inline const char* name_of(dynet::MovingAverage kind) {
  if (kind == dynet::MovingAverage::None) return "None";
  return kind == dynet::MovingAverage::Cumulative ? "Cumulative" : "Exponential";
}

// A `dy_read` for a std::istream. It stops after each line, so that what follows a trainer's state stays unread.
inline ptrdiff_t read_line(void* context, char* to, size_t capacity) noexcept {
  std::istream& input = *static_cast<std::istream*>(context);
  if (input.fail()) return -1;
  size_t count = 0;
  try {
    while (count < capacity && (count == 0 || to[count - 1] != '\n')) {
      const int next = input.rdbuf()->sbumpc();
      if (next == std::istream::traits_type::eof()) break;
      to[count++] = static_cast<char>(next);
    }
  } catch (...) {
    return -1;
  }
  return static_cast<ptrdiff_t>(count);
}

// Carries settings between a trainer's fields and the library, in one direction or the other.
struct Exchange {
  template <class Field, class Setting>
  void operator()(Field& field, Setting& setting) const {
    if (is_to_library) {
      setting = static_cast<Setting>(field);
    } else {
      field = static_cast<Field>(setting);
    }
  }

  // For a count whose field is too narrow for it: the field counts only once the program has changed it.
  template <class Field>
  void count(Field& field, uint64_t& setting) const {
    if (!is_to_library || (field != static_cast<Field>(setting) && field < 1e19 && field + 1.0 > 0)) {
      (*this)(field, setting);
    }
  }

  bool is_to_library;
  dy_trainer_options& options;
  dy_trainer_progress& progress;
};

}  // namespace dynet_rs

namespace dynet {

inline std::ostream& operator<<(std::ostream& output, const MovingAverage& kind) {
  return output << dynet_rs::name_of(kind);
}

inline std::istream& operator>>(std::istream& input, MovingAverage& kind) {
  std::string word;
  input >> word;
  for (const auto option : {MovingAverage::None, MovingAverage::Cumulative, MovingAverage::Exponential}) {
    if (word != dynet_rs::name_of(option)) continue;
    kind = option;
    return input;
  }
  throw std::runtime_error('"' + word + "\" is not a kind of moving average");
}

// The public fields may change between updates. A copy trains the same collection, with state of its own.
struct Trainer {
  Trainer(const Trainer&) = default;
  Trainer& operator=(const Trainer&) = default;
  virtual ~Trainer() = default;

  // A gradient that is not finite throws std::runtime_error. It is discarded, and training can go on.
  virtual void update() {
    dynet_rs::check(dy_trainer_update(send_fields(), nullptr));
    const uint64_t clipped_before = progress_.clips;
    receive_fields();
    ++updates_since_status;
    if (progress_.clips != clipped_before) count_clip();
  }

  // Forgets the moments, and starts Adam's bias correction again.
  virtual void restart() {
    dynet_rs::check(dy_trainer_restart(own_handle()));
    progress_.restarted_at = progress_.updates;
  }
  void restart(real rate) {
    learning_rate = rate;
    restart();
  }

  virtual void save(std::ostream& output) {
    const std::unique_ptr<dy_bytes, void (*)(dy_bytes*)> bytes(
        dynet_rs::get<dy_bytes*>(dy_trainer_to_bytes, send_fields()), dy_bytes_free);
    output.write(dy_bytes_data(bytes.get()), static_cast<std::streamsize>(dy_bytes_size(bytes.get())));
    if (!output.flush()) throw std::runtime_error("save: the trainer's state could not be written to the stream");
  }

  // It leaves the stream just past the state. A failure leaves the trainer as it was.
  virtual void populate(std::istream& input) {
    dynet_rs::check(dy_trainer_load_stream(send_fields(), dynet_rs::read_line, &input));
    drop_views();
    receive_fields();
  }
  void populate(std::istream& input, real rate) {
    populate(input);
    learning_rate = rate;
  }

  // What the next update would multiply the gradients by. It changes no gradient.
  float clip_gradients() {
    const float factor = clipping_enabled ? dynet_rs::get<float>(dy_trainer_clip_factor, send_fields()) : 1;
    if (factor < 1) count_clip();
    return factor;
  }

  MovingAverage moving_average() { return ma_mode; }

  // Either must come before the first update.
  void exponential_moving_average(float beta, unsigned period = 1) {
    if (period == 0) throw std::runtime_error("exponential_moving_average: the period must be at least 1");
    call_library(dy_trainer_start_exponential_average, beta, period);
  }
  void cumulative_moving_average(unsigned period = 1) {
    if (period == 0) throw std::runtime_error("cumulative_moving_average: the period must be at least 1");
    call_library(dy_trainer_start_cumulative_average, period);
  }

  void swap_params_to_moving_average(bool save_weights = true, bool bias_correction = false) {
    call_library(dy_trainer_swap_to_average, save_weights, bias_correction);
  }
  void swap_params_to_weights() { call_library(dy_trainer_swap_to_weights); }

  void status() {
    std::cerr << "[lr=" << learning_rate << " clips=" << clips_since_status << " updates=" << updates_since_status
              << "] ";
    clips_since_status = updates_since_status = 0;
  }

  // As in DyNet, this has no effect: set `learning_rate`.
  void update_epoch(real = 1) {}
  // Weight decay keeps no scale, so there is none to fold into the values.
  void rescale_and_reset_weight_decay() {}

  real learning_rate;
  bool clipping_enabled = true;
  real clip_threshold = 5;
  real clips = 0, updates = 0;
  real clips_since_status = 0, updates_since_status = 0;
  bool sparse_updates_enabled = true;
  // How many parameters and tables it has state for.
  unsigned aux_allocated = 0, aux_allocated_lookup = 0;
  ParameterCollection* model;

 protected:
  // Views of one of `dy_trainer_states`.
  struct Views {
    int32_t state;
    std::vector<ShadowParameters>* parameters;
    std::vector<ShadowLookupParameters>* tables;
  };

  Trainer(ParameterCollection& collection, dy_methods method, real rate)
      : learning_rate(rate), model(&collection), method_(method), collection_(collection) {
    start_on_model();
  }

  // A method adds its own fields to these two.
  virtual void exchange_settings(const dynet_rs::Exchange&) {}
  virtual std::vector<Views> moment_views() { return {}; }

  // These show the state of the moving average. Assigning to them has no effect.
  real ema_beta = 0;
  MovingAverage ma_mode = MovingAverage::None;
  bool ma_params_swapped = false, ma_params_saved = false;
  unsigned ma_update_freq = 1, ma_updates = 0;
  unsigned ma_aux_allocated = 0, ma_aux_allocated_lookup = 0;
  std::vector<ShadowParameters> ma_p, ma_saved_p;
  std::vector<ShadowLookupParameters> ma_lp, ma_saved_lp;

 private:
  // Starts afresh on `*model`.
  void start_on_model() {
    handle_.reset(dynet_rs::get<dy_trainer*>(dy_trainer_new, model->handle(), method_), dy_trainer_free);
    collection_ = *model;
    options_ = dynet_rs::get<dy_trainer_options>(dy_trainer_get_options, handle_.get());
    bound_to_ = model;
    shapes_.clear();
    aux_allocated = aux_allocated_lookup = 0;
  }

  // The handle, ready to be changed. Copies share it until one of them gets here.
  dy_trainer* own_handle() {
    if (model != bound_to_ && model && model->handle() != collection_.handle()) {
      start_on_model();
      drop_views();
    } else if (handle_.use_count() > 1) {
      handle_.reset(dynet_rs::get<dy_trainer*>(dy_trainer_clone, handle_.get()), dy_trainer_free);
      drop_views();
      extend_views();
    }
    bound_to_ = model;
    return handle_.get();
  }

  void exchange_all(bool is_to_library) {
    const dynet_rs::Exchange link{is_to_library, options_, progress_};
    link(learning_rate, options_.learning_rate);
    link(clipping_enabled, options_.clipping);
    link(clip_threshold, options_.clip_threshold);
    link(sparse_updates_enabled, options_.sparse_updates);
    link.count(updates, progress_.updates);
    exchange_settings(link);
  }

  dy_trainer* send_fields() {
    dy_trainer* const handle = own_handle();
    exchange_all(true);
    dynet_rs::check(dy_trainer_set_options(handle, &options_));
    dynet_rs::check(dy_trainer_set_progress(handle, &progress_));
    return handle;
  }

  void receive_fields() {
    dynet_rs::check(dy_trainer_get_options(handle_.get(), &options_));
    dynet_rs::check(dy_trainer_get_progress(handle_.get(), &progress_));
    exchange_all(false);
    const dy_averaging averaging = dynet_rs::get<dy_averaging>(dy_trainer_get_averaging, handle_.get());
    ema_beta = averaging.beta;
    ma_mode = static_cast<MovingAverage>(averaging.kind);
    ma_params_swapped = averaging.is_swapped;
    ma_params_saved = averaging.has_weights;
    ma_update_freq = averaging.period;
    ma_updates = static_cast<unsigned>(averaging.samples);
    if (ma_mode != MovingAverage::None || !has_views_ || shapes_.size() < dy_trainer_param_count(handle_.get())) {
      extend_views();
    }
  }

  template <class Function, class... Args>
  void call_library(Function function, Args... args) {
    dynet_rs::check(function(send_fields(), args...));
    receive_fields();
  }

  void count_clip() {
    ++clips;
    ++clips_since_status;
  }

  std::vector<Views> all_views() {
    std::vector<Views> views = moment_views();
    views.push_back({DY_AVERAGE, &ma_p, &ma_lp});
    views.push_back({DY_KEPT_WEIGHTS, &ma_saved_p, &ma_saved_lp});
    return views;
  }

  void drop_views() {
    for (const Views& views : all_views()) {
      views.parameters->clear();
      views.tables->clear();
    }
    has_views_ = false;
  }

  void extend_views() {
    while (shapes_.size() < dy_trainer_param_count(handle_.get())) {
      const dynet_rs::Owned<dy_param> param(
          dynet_rs::get<dy_param*>(dy_model_param_at, collection_.handle(), shapes_.size()));
      TrainedShape shape{Dim(), dy_param_rows(param.get()) > 0};
      dynet_rs::check(dy_param_shape(param.get(), dynet_rs::to_c(&shape.dim)));
      shapes_.push_back(shape);
      ++(shape.is_table ? aux_allocated_lookup : aux_allocated);
    }
    for (const Views& views : all_views()) {
      extend_shadows(*views.parameters, views.state, false);
      extend_shadows(*views.tables, views.state, true);
    }
    ma_aux_allocated = static_cast<unsigned>(ma_p.size());
    ma_aux_allocated_lookup = static_cast<unsigned>(ma_lp.size());
    has_views_ = true;
  }

  template <class Shadow>
  void extend_shadows(std::vector<Shadow>& shadows, int32_t state, bool of_tables) {
    // A view would be read as if it were in the host's memory.
    if (std::strcmp(dy_model_device(collection_.handle()), "CPU") != 0) return;
    size_t seen = 0;
    for (size_t position = 0; position < shapes_.size(); ++position) {
      if (shapes_[position].is_table != of_tables || seen++ < shadows.size()) continue;
      float* const values = dynet_rs::get<float*>(dy_trainer_state_pointer, handle_.get(), position, state);
      if (!values) return;
      shadows.emplace_back(shapes_[position].dim, dynet_rs::cpu(), values);
    }
  }

  struct TrainedShape {
    Dim dim;
    bool is_table;
  };

  dy_methods method_;
  ParameterCollection collection_;
  const ParameterCollection* bound_to_ = nullptr;
  std::shared_ptr<dy_trainer> handle_;
  dy_trainer_options options_{};
  dy_trainer_progress progress_{};
  std::vector<TrainedShape> shapes_;
  bool has_views_ = false;
};

}  // namespace dynet

#endif

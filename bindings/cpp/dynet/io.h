// Saving and loading models.
#ifndef DYNET_IO_H_
#define DYNET_IO_H_

#include "dynet/detail/model-files.h"
#include "dynet/model.h"
#include "dynet/str-util.h"

namespace dynet {

template <class T>
std::ostream& operator<<(std::ostream& stream, const std::vector<T>& items) {
  for (const auto& item : items) stream << item << ' ';
  return stream;
}

// Reads to the end of the stream, over the items from the first on. The vector grows if it must.
template <class T>
std::istream& operator>>(std::istream& stream, std::vector<T>& items) {
  T item{};
  for (size_t position = 0; stream >> item; ++position) {
    if (position == items.size()) items.emplace_back();
    items[position] = item;
  }
  return stream;
}

class Saver {
 public:
  virtual ~Saver() {}
  virtual void save(const ParameterCollection& model, const std::string& key = "") = 0;
  virtual void save(const Parameter& param, const std::string& key = "") = 0;
  virtual void save(const LookupParameter& param, const std::string& key = "") = 0;
};

class Loader {
 public:
  virtual ~Loader() {}
  virtual void populate(ParameterCollection& model, const std::string& key = "") = 0;
  virtual void populate(Parameter& param, const std::string& key = "") = 0;
  virtual void populate(LookupParameter& param, const std::string& key = "") = 0;
  virtual Parameter load_param(ParameterCollection& model, const std::string& key) = 0;
  virtual LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) = 0;
};

// The new file replaces the old at `close`, in the destructor, or when the program exits, unless a save failed.
// Until then, loaders in this process see what has been saved, and other processes see the old file.
// A whole model saved with no key is put in place at once, since programs keep a saver until they are killed.
class TextFileSaver : public Saver {
 public:
  TextFileSaver(const std::string& filename, bool append = false) : file_(filename, append) {}

  void save(const ParameterCollection& model, const std::string& key = "") override {
    file_.save(dy_saver_save_model, model.handle(), key);
  }
  void save(const Parameter& param, const std::string& key = "") override { save(param.get_storage(), key); }
  void save(const LookupParameter& param, const std::string& key = "") override { save(param.get_storage(), key); }

  // Throws where the destructor can only print. DyNet has no such call.
  void close() { file_.close(); }

 protected:
  void save(const ParameterStorage& param, const std::string& key = "") {
    file_.save(dy_saver_save_param, param.handle(), key);
  }
  void save(const LookupParameterStorage& param, const std::string& key = "") {
    file_.save(dy_saver_save_param, param.handle(), key);
  }

 private:
  dynet_rs::SavedFile file_;
};

// Each call reads the file that is at the path by then, in either format. A call that throws changes nothing.
class TextFileLoader : public Loader {
 public:
  TextFileLoader(const std::string& filename) : file_(filename) {}

  void populate(ParameterCollection& model, const std::string& key = "") override {
    dynet_rs::check(dy_loader_populate_model(file_.current(), model.handle(), key.c_str()));
  }
  void populate(Parameter& param, const std::string& key = "") override { populate_one(param.handle(), key); }
  void populate(LookupParameter& param, const std::string& key = "") override { populate_one(param.handle(), key); }

  Parameter load_param(ParameterCollection& model, const std::string& key) override {
    dy_param_free(dynet_rs::get<dy_param*>(dy_loader_load_parameter, file_.current(), model.handle(), key.c_str()));
    return model.parameters_list().back();
  }
  LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) override {
    dy_param_free(dynet_rs::get<dy_param*>(dy_loader_load_lookup_table, file_.current(), model.handle(), key.c_str()));
    return model.lookup_parameters_list().back();
  }

 private:
  void populate_one(dy_param* param, const std::string& key) {
    dynet_rs::check(dy_loader_populate_param(file_.current(), param, key.c_str()));
  }

  dynet_rs::LoadedFile file_;
};

}  // namespace dynet

#endif

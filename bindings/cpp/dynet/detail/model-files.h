// The library's savers and loaders, with the lifetimes that DyNet programs expect of them.
#ifndef DYNET_RS_MODEL_FILES_H_
#define DYNET_RS_MODEL_FILES_H_

#include <mutex>

#include "dynet/detail/core.h"

namespace dynet_rs {

// A text file being saved. Programs call `exit` with a saver alive, or never delete one, so `exit` closes it too.
class SavedFile {
 public:
  SavedFile(const std::string& path, bool append)
      : handle_(append ? get<dy_saver*>(dy_saver_append, path.c_str())
                       : get<dy_saver*>(dy_saver_create, path.c_str(), DY_FORMAT_TEXT)) {
    check(dy_saver_set_eager(handle_.get(), true));
    const std::lock_guard<std::mutex> lock(open_files().mutex);
    open_files().files.insert(this);
  }
  SavedFile(const SavedFile&) = delete;
  SavedFile& operator=(const SavedFile&) = delete;
  ~SavedFile() {
    if (strike_off()) close_without_throwing();
  }

  template <class Function, class Handle>
  void save(Function function, Handle* what, const std::string& key) {
    dy_error* const error = function(handle_.get(), what, key.c_str());
    has_thrown_ = error != nullptr;
    check(error);
  }

  void close() {
    if (strike_off()) check(dy_saver_close(handle_.get()));
  }

 private:
  struct OpenFiles {
    std::mutex mutex;
    std::set<SavedFile*> files;
  };

  // It is never destroyed, since a global saver may outlive any other global.
  static OpenFiles& open_files() {
    static OpenFiles* const open = (std::atexit(close_all), new OpenFiles);
    return *open;
  }

  static void close_all() {
    const std::lock_guard<std::mutex> lock(open_files().mutex);
    for (SavedFile* file : open_files().files) file->close_without_throwing();
    open_files().files.clear();
  }

  // Tells whether it was still open.
  bool strike_off() {
    const std::lock_guard<std::mutex> lock(open_files().mutex);
    return open_files().files.erase(this) != 0;
  }

  void close_without_throwing() {
    const Owned<dy_error> error(dy_saver_close(handle_.get()));
    if (error && !has_thrown_) std::fprintf(stderr, "[dynet] not saved: %s\n", dy_error_message(error.get()));
  }

  Owned<dy_saver> handle_;
  bool has_thrown_ = false;
};

// A path to load from. The file is opened at the first load, and its list of entries is kept while it is unchanged.
class LoadedFile {
 public:
  explicit LoadedFile(std::string path) : path_(std::move(path)), shared_(std::make_shared<Shared>()) {}

  dy_loader* current() const {
    const std::lock_guard<std::mutex> lock(shared_->mutex);
    if (shared_->handle) {
      check(dy_loader_refresh(shared_->handle.get()));
    } else {
      shared_->handle.reset(get<dy_loader*>(dy_loader_open, path_.c_str()));
    }
    return shared_->handle.get();
  }

 private:
  struct Shared {
    std::mutex mutex;
    Owned<dy_loader> handle;
  };

  std::string path_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace dynet_rs

#endif

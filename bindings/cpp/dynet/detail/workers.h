// The forked processes behind mp.h.
#ifndef DYNET_RS_WORKERS_H_
#define DYNET_RS_WORKERS_H_

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "dynet/globals.h"

namespace dynet_rs {

[[noreturn]] inline void fail_in_system(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

// Zeroed values that a forked process shares.
template <class T>
std::shared_ptr<T> map_shared(size_t count) {
  const size_t bytes = std::max<size_t>(count, 1) * sizeof(T);
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw dynet::out_of_memory("there is no memory to share with the workers");
  return std::shared_ptr<T>(static_cast<T*>(start), [bytes](T* values) { munmap(values, bytes); });
}

// One end of the connection between the parent and a child. A call returns false if the other end has gone.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); }
  Channel(Channel&& other) noexcept : socket_(other.socket_) { other.socket_ = -1; }
  ~Channel() {
    if (socket_ >= 0) close(socket_);
  }

  bool send(const void* from, size_t size) const {
    return repeat(size, [&](size_t done) {
      return ::send(socket_, static_cast<const char*>(from) + done, size - done, MSG_NOSIGNAL);
    });
  }
  bool receive(void* to, size_t size) const {
    return repeat(size, [&](size_t done) { return recv(socket_, static_cast<char*>(to) + done, size - done, 0); });
  }

  // The other end sees this even if a third process has inherited the socket.
  void hang_up() const { shutdown(socket_, SHUT_RDWR); }
  pollfd watch() const { return {socket_, 0, 0}; }

 private:
  template <class Step>
  static bool repeat(size_t size, Step step) {
    for (size_t done = 0; done < size;) {
      const ssize_t moved = step(done);
      if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
      if (moved > 0) done += static_cast<size_t>(moved);
    }
    return true;
  }

  int socket_;
};

// Forked copies of this process. They end with this object, or with the process that made it.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    for (const Child& child : children_) child.channel.hang_up();
    for (Child& child : children_) reap(child);
    if (!children_.empty()) dy_error_free(dy_share_processors(1));
  }

  // Each new process runs `serve` on its channel, with random numbers of its own, and never returns from here.
  void start(size_t count, const std::function<void(const Channel&)>& serve) {
    if (count == 0) return;
    children_.reserve(count);
    watched_.reserve(count);
    last_words_ = map_shared<LastWords>(count);
    check(dy_share_processors(count + 1));
    flush_output();
    while (children_.size() < count) {
      int ends[2];
      if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) fail_in_system("cannot connect to a worker");
      Channel near(ends[0]), far(ends[1]);
      const unsigned seed = static_cast<unsigned>(random_engine()());
      const pid_t pid = fork();
      if (pid < 0) fail_in_system("cannot start a worker");
      watched_.push_back(near.watch());
      children_.push_back({pid, std::move(near)});
      if (pid == 0) live_as_child(seed, [&] { serve(far); });
    }
  }

  size_t size() const { return children_.size(); }

  // These three throw if a child has ended.
  void send(size_t child, const void* from, size_t size) {
    if (!children_[child].channel.send(from, size)) fail_for(child);
  }
  void receive(size_t child, void* to, size_t size) {
    if (!children_[child].channel.receive(to, size)) fail_for(child);
  }
  void check_on_all() {
    if (watched_.empty() || poll(watched_.data(), watched_.size(), 0) <= 0) return;
    for (size_t child = 0; child < size(); ++child)
      if (watched_[child].revents) fail_for(child);
  }

 private:
  struct Child {
    pid_t pid;
    Channel channel;
  };
  using LastWords = std::array<char, 1024>;

  // What is still buffered at a fork would be written twice, and at `_exit` never.
  static void flush_output() {
    std::cout.flush();
    std::clog.flush();
    std::fflush(nullptr);
  }

  template <class Work>
  [[noreturn]] void live_as_child(unsigned seed, Work work) {
    LastWords& words = last_words_.get()[children_.size() - 1];
    // While any process holds the parent's ends, no child would see the parent go.
    children_.clear();
    try {
      Seeds::reset(seed);
      work();
    } catch (const std::exception& error) {
      std::snprintf(words.data(), words.size(), "failed: %s", error.what());
    } catch (...) {
      std::snprintf(words.data(), words.size(), "threw an exception");
    }
    flush_output();
    // The destructors and `atexit` handlers are the parent's to run.
    _exit(words[0] ? 1 : 0);
  }

  static int reap(Child& child) {
    int status = 0;
    while (child.pid > 0 && waitpid(child.pid, &status, 0) < 0 && errno == EINTR) continue;
    child.pid = 0;
    return status;
  }

  [[noreturn]] void fail_for(size_t child) {
    children_[child].channel.hang_up();
    const int status = reap(children_[child]);
    std::string fate = last_words_.get()[child].data();
    if (fate.empty() && WIFSIGNALED(status)) fate = "was killed by signal " + std::to_string(WTERMSIG(status));
    if (fate.empty()) fate = "exited with status " + std::to_string(WEXITSTATUS(status));
    throw std::runtime_error("worker " + std::to_string(child + 1) + " " + fate);
  }

  std::vector<Child> children_;
  std::vector<pollfd> watched_;
  std::shared_ptr<LastWords> last_words_;
};

}  // namespace dynet_rs

#endif

#pragma once

#include <mpi.h>

#include <memory>
#include <string>

#include "reaxis/error.hpp"
#include "reaxis/view.hpp"

namespace reaxis::mpi {

namespace detail {
class Exposure;
}

/// A tensor in the window of rank `peer`, made by `Window::at`. Its element at index 0 lies
/// `offset` bytes into that window.
struct RemoteView : TensorDesc {
  std::weak_ptr<detail::Exposure> window;
  int peer = 0;
  Index offset = 0;
};

/// Memory that the other ranks of a communicator can `put` to and `get` from at any time. Each
/// rank's may have its own size. Making, `barrier` and `close` are collective.
class REAXIS_API Window {
 public:
  /// Exposes the caller's memory, which must outlive the window. Ranks must agree on `dtype_name`.
  Window(void* data, Index bytes, MPI_Comm comm, const std::string& dtype_name = {});
  /// Exposes new, zeroed memory on a cache line. MPI can often reach it faster than the caller's.
  [[nodiscard]] static Window allocate(Index bytes, MPI_Comm comm,
                                       const std::string& dtype_name = {});

  Window(Window&& other) noexcept = default;
  Window& operator=(Window&& other) noexcept;
  /// Closes the window, or abandons it if an exception is on its way.
  ~Window();

  /// This rank's memory. Allocated memory stays valid while the pointer is held, even after
  /// `MPI_Finalize`.
  [[nodiscard]] std::shared_ptr<void> memory() const;
  [[nodiscard]] void* data() const { return memory().get(); }
  [[nodiscard]] Index bytes(int peer) const;
  [[nodiscard]] bool is_open() const;

  /// Throws unless the whole tensor lies inside the window of `peer`.
  [[nodiscard]] RemoteView at(int peer, Index offset, const TensorDesc& tensor) const;

  /// Afterwards every rank sees all earlier transfers, and all stores to window memory.
  void barrier();
  /// A barrier, after which the window is gone. Does nothing the second time.
  void close();
  /// Gives the window up without waiting for the other ranks, whose transfers may still arrive.
  void abandon() noexcept;
  /// Abandons the window, and makes the other ranks' next collective reaxis call throw `error`.
  [[noreturn]] void fail_together(const Error& error);

 private:
  explicit Window(std::shared_ptr<detail::Exposure> exposure);
  void release() noexcept;

  std::shared_ptr<detail::Exposure> exposure_;
  int exceptions_at_birth_ = 0;
};

}  // namespace reaxis::mpi

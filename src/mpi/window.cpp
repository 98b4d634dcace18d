#include "reaxis/mpi/window.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>

#include "core/checks.hpp"
#include "core/host_buffer.hpp"
#include "mpi/agreement.hpp"
#include "mpi/exposure.hpp"
#include "mpi/second_mapping.hpp"
#include "mpi/thread_turn.hpp"

namespace reaxis::mpi {
namespace {

using detail::Exposure;

void check_made(const Channel& channel, int status, const char* call) {
  agree(channel, call, [&] {
    try {
      check_mpi(status, call);
    } catch (const Error& error) {
      fail(ErrorCode::device, error.what(),
           ". Either memory is short, or MPI has no one-sided support for this network (over TCP, "
           "Open MPI 4 needs --mca osc pt2pt and a thread level below MPI_THREAD_MULTIPLE)");
    }
    return Terms{};
  });
}

MPI_Win allocate_window(const Channel& channel, Index bytes, std::byte*& base) {
  MPI_Win win = MPI_WIN_NULL;
  check_made(
      channel,
      MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, channel.comm(), static_cast<void*>(&base), &win),
      "MPI_Win_allocate");
  check_mpi(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
  return win;
}

MPI_Win create_window(const Channel& channel, Index bytes, std::byte* base) {
  MPI_Win win = MPI_WIN_NULL;
  if (channel.place().ranks == 1) return win;
  check_made(channel, MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, channel.comm(), &win),
             "MPI_Win_create");
  check_mpi(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
  return win;
}

// MPI_Finalize frees what MPI allocated, though arrays may still refer to it. So MPI's memory is
// used only where every rank can map it again, which is also where it is faster: when it is shared.
void allocate_data(const Channel& channel, WindowHandles& handles, Exposure::Region& own) {
  std::byte* start = nullptr;
  // MPI promises no alignment, and Open MPI gives 8 bytes.
  handles.data = allocate_window(channel, own.bytes + kLineBytes, start);
  handles.shared_memory = map_again(start, own.bytes + kLineBytes);
  int shared = handles.shared_memory ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_MIN, channel.comm()),
            "MPI_Allreduce");
  if (shared != 0) {
    handles.own_memory.reset();
    own.start = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(start) % kLineBytes);
    handles.base = handles.shared_memory.get() + own.start;
    return;
  }
  handles.shared_memory.reset();
  check_mpi(MPI_Win_free(&handles.data), "MPI_Win_free");
  handles.base = handles.own_memory->data();
  handles.data = create_window(channel, own.bytes, handles.base);
}

// Ranks store to their window while others' transfers are under way, which only this model allows.
void check_unified(MPI_Win win) {
  if (win == MPI_WIN_NULL) return;
  const int* model = nullptr;
  int found = 0;
  check_mpi(MPI_Win_get_attr(win, MPI_WIN_MODEL, static_cast<void*>(&model), &found),
            "MPI_Win_get_attr");
  if (found != 0 && *model == MPI_WIN_UNIFIED) return;
  fail(ErrorCode::device, "the window's memory model is MPI_WIN_SEPARATE, but reaxis needs ",
       "MPI_WIN_UNIFIED; choose another one-sided component of MPI");
}

// Over TCP, a rank's first transfer to a peer waits for that peer, even an asynchronous one. All
// are inside MPI now. Larger jobs are spared a connection between every two ranks.
void greet_peers(const Exposure& window) {
  constexpr int kMaxGreetedRanks = 64;
  const int ranks = window.channel->place().ranks;
  if (ranks == 1 || ranks > kMaxGreetedRanks) return;
  std::byte ignored[kMaxGreetedRanks];
  for (int peer = 0; peer < ranks; ++peer) {
    if (window.is_self(peer) || window.regions[peer].bytes == 0) continue;
    check_mpi(MPI_Get(&ignored[peer], 1, MPI_BYTE, peer, window.displacement(peer, 0), 1, MPI_BYTE,
                      window.win()),
              "MPI_Get");
  }
  check_mpi(MPI_Win_flush_all(window.win()), "MPI_Win_flush_all");
}

void synchronise(const Exposure& window, const char* call) {
  MPI_Win win = window.win();
  agree(*window.channel, call, [&] {
    if (win != MPI_WIN_NULL) check_mpi(MPI_Win_flush_all(win), "MPI_Win_flush_all");
    window.sync();
    return Terms{};
  });
  // No rank leaves an agreement before all have entered it, so it is the barrier.
  window.sync();
}

enum class Memory { callers, allocated };

std::shared_ptr<Exposure> expose(Memory memory, void* data, Index bytes, MPI_Comm comm,
                                 const std::string& dtype_name) {
  const ThreadTurn turn;
  const bool allocated = memory == Memory::allocated;
  auto window = std::make_shared<Exposure>();
  window->channel = Channel::of(comm);
  Channel& channel = *window->channel;
  agree(channel, allocated ? "Window::allocate" : "Window", [&] {
    if (bytes < 0 || bytes >= kMaxOffset) {
      refuse("a window must have from 0 to 2^60 bytes, not ", bytes);
    }
    if (!allocated && bytes > 0 && data == nullptr) refuse("the window's pointer is null");
    window->handles = std::make_shared<WindowHandles>();
    // Before MPI's own allocation, which may hang when it fails on one rank only.
    if (allocated) {
      window->handles->own_memory =
          std::make_unique<HostBuffer>(std::max(bytes, Index{1}), "a window");
    }
    window->regions.resize(channel.place().ranks);
    return Terms{{"dtype", dtype_name}};
  });
  channel.collect();

  WindowHandles& handles = *window->handles;
  Exposure::Region own{0, bytes};
  if (allocated) {
    allocate_data(channel, handles, own);
  } else {
    handles.base = static_cast<std::byte*>(data);
    handles.data = create_window(channel, bytes, handles.base);
  }
  check_mpi(
      MPI_Allgather(&own, 2, MPI_INT64_T, window->regions.data(), 2, MPI_INT64_T, channel.comm()),
      "MPI_Allgather");
  if (handles.data != MPI_WIN_NULL) {
    check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, handles.data), "MPI_Win_lock_all");
  }
  channel.adopt(window->handles);
  agree(channel, "Window", [&] {
    check_unified(handles.data);
    return Terms{};
  });
  if (channel.place().ranks > 1) {
    std::byte* unused = nullptr;
    handles.mutexes = allocate_window(channel, kLineBytes, unused);
  }
  greet_peers(*window);
  if (allocated) std::fill_n(handles.base, bytes, std::byte{0});
  synchronise(*window, "Window");
  return window;
}

const Exposure& opened(const std::shared_ptr<Exposure>& window) {
  if (!window) refuse("the window is closed");
  return *window;
}

}  // namespace

Window::Window(std::shared_ptr<Exposure> exposure)
    : exposure_(std::move(exposure)), exceptions_at_birth_(std::uncaught_exceptions()) {}

Window::Window(void* data, Index bytes, MPI_Comm comm, const std::string& dtype_name)
    : Window(expose(Memory::callers, data, bytes, comm, dtype_name)) {}

Window Window::allocate(Index bytes, MPI_Comm comm, const std::string& dtype_name) {
  return Window(expose(Memory::allocated, nullptr, bytes, comm, dtype_name));
}

Window& Window::operator=(Window&& other) noexcept {
  if (this != &other) {
    release();
    exposure_ = std::move(other.exposure_);
  }
  return *this;
}

Window::~Window() { release(); }

void Window::release() noexcept {
  // The other ranks may not share the exception, and would never join a collective close.
  if (std::uncaught_exceptions() > exceptions_at_birth_ || !mpi_is_running()) return abandon();
  try {
    close();
  } catch (const std::exception&) {
    abandon();
  }
}

std::shared_ptr<void> Window::memory() const {
  const auto& handles = opened(exposure_).handles;
  return {handles, handles->base};
}

Index Window::bytes(int peer) const {
  opened(exposure_).check_peer(peer);
  return exposure_->regions[peer].bytes;
}

bool Window::is_open() const { return exposure_ != nullptr; }

RemoteView Window::at(int peer, Index offset, const TensorDesc& tensor) const {
  RemoteView view{tensor, exposure_, peer, offset};
  opened(exposure_).check_inside(view);
  return view;
}

void Window::barrier() {
  const ThreadTurn turn;
  try {
    synchronise(opened(exposure_), "Window::barrier");
  } catch (const Error&) {
    // The rank at fault has given its window up, so a later close would wait for it in vain.
    abandon();
    throw;
  }
}

void Window::close() {
  if (!exposure_) return;
  const ThreadTurn turn;
  std::shared_ptr<Exposure> window = std::move(exposure_);
  synchronise(*window, "Window::close");
  const std::shared_ptr<Channel> channel = window->channel;
  window.reset();
  channel->collect();
}

void Window::abandon() noexcept { exposure_.reset(); }

void Window::fail_together(const Error& error) {
  const ThreadTurn turn;
  const std::shared_ptr<Channel> channel = opened(exposure_).channel;
  abandon();
  object_to(*channel, error);
}

}  // namespace reaxis::mpi

#pragma once

#include <memory>
#include <vector>

#include "cuda/device/kernels.hpp"
#include "cuda/planner/units.hpp"
#include "cuda/runtime.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cuda {

/// One run's operands, in the memory of the selected device.
struct Call {
  Runtime& runtime;
  void* stream;
  const std::byte* src;
  std::byte* dst;
  /// Null if bytes are only moved.
  const Epilogue* epilogue;

  template <class Kernel>
  void launch(const typename Kernel::Parameters& parameters, Index blocks,
              Index shared_bytes = 0) const {
    runtime.launch(
        {AllKernels::index_of<Kernel>(), &parameters, sizeof parameters, blocks, shared_bytes},
        stream);
  }
};

/// Moves of units, prepared for one family of kernels. The pointers' alignment picks the member.
class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual void launch(const Call& call) const = 0;
  [[nodiscard]] virtual PlanInfo info() const = 0;
};

[[nodiscard]] std::unique_ptr<Launcher> make_direct(const std::vector<Move>& moves, Units units);

/// Departures from the tile that the cost model prefers.
struct TileChoice {
  /// How many cheaper shapes are passed over.
  int rank = 0;
  bool halved = false;
};

/// `readable` is the source's range of bytes.
[[nodiscard]] std::unique_ptr<Launcher> make_staged(const std::vector<Move>& moves, Units units,
                                                    Range readable, TileChoice choice);

/// The widest word that the direct kernel could move between aligned pointers.
[[nodiscard]] Index widest_direct_word(const Move& move, Units units);

}  // namespace reaxis::cuda

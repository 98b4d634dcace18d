// An in-place permutation is a few phases, each of which passes over the data once.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "reaxis/plan.hpp"

namespace reaxis::inplace {

/// `batch` dense tensors in a row, each permuted alike.
struct Permutation {
  Index batch = 1;
  /// In the result's order, with byte strides. None, or at least two.
  Axes axes;
  /// The run of bytes that stays together.
  Index width = 1;

  /// Simplifies a move between two dense orders, and takes off the axes that stay at either end.
  static Permutation of(const Move& move, Index width);
  static Permutation transposition(Index batch, Index rows, Index columns, Index width);

  [[nodiscard]] Index tensor_bytes() const {
    return axes.empty() ? width : axes[0].extent * axes[0].dst_stride;
  }
};

/// What a phase may use.
struct Budget {
  int workers = 1;
  Index bytes = 0;
};

/// Everything is planned and allocated when a phase is made; running one cannot fail.
class Phase {
 public:
  Phase() = default;
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  virtual ~Phase() = default;

  [[nodiscard]] virtual Index scratch_bytes() const = 0;
  /// `scratch` starts on a cache line.
  virtual void run(std::byte* data, std::byte* scratch) const = 0;
};

/// Phases that run one after the other, and so share their scratch.
class Phases {
 public:
  void add(std::unique_ptr<Phase> phase) { phases_.push_back(std::move(phase)); }
  [[nodiscard]] Index scratch_bytes() const;
  void run(std::byte* data, std::byte* scratch) const;

 private:
  std::vector<std::unique_ptr<Phase>> phases_;
};

/// A plan that leaves its result in the cache, and runs in workspace that the phase provides.
class Mover {
 public:
  Mover(const Axes& axes, Index width, int threads);

  /// A multiple of the cache line.
  [[nodiscard]] Index workspace_bytes() const;
  void run(const std::byte* src, std::byte* dst, std::byte* workspace) const;

 private:
  Plan plan_;
};

/// Runs shorter than this waste too much of the memory's bandwidth when they are visited at random.
inline constexpr Index kMinRunBytes = 256;

/// Copies tensors into a buffer and permutes them back. One tensor must fit the budget.
std::unique_ptr<Phase> through_buffers(const Permutation& permutation, Budget budget);

/// Follows the cycles of the permutation, a run at a time. For runs of at least `kMinRunBytes`, of
/// which it needs under 1% as scratch.
std::unique_ptr<Phase> along_cycles(const Permutation& permutation, Budget budget);

/// Whether it exchanges its first axis with an equally long last one, and does nothing else.
bool is_square(const Permutation& permutation);

/// Exchanges mirrored tiles.
std::unique_ptr<Phase> mirror_tiles(const Permutation& square, Budget budget);

/// Transposes matrices by setting the last `excess` positions of their longer side aside, so that
/// what is left has a better shape. That is done by `rest`, which has the budget less the strip.
std::unique_ptr<Phase> without_strip(const Permutation& matrices, Index excess, Phases rest,
                                     Budget budget);

/// Chooses the phases.
Phases plan_phases(const Permutation& permutation, Budget budget);

}  // namespace reaxis::inplace

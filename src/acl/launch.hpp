#pragma once

#include <optional>
#include <vector>

#include "acl/tensor.hpp"
#include "core/function_ref.hpp"
#include "reaxis/ascend/tiling.hpp"
#include "reaxis/operation.hpp"

namespace reaxis::acl {

/// What one call moves, in order. An operator describes it, and `plan` makes it ready to run. The
/// result is as if every source had been read first.
class Launch {
 public:
  /// Moves nothing.
  Launch() = default;
  Launch(const Region& src, const Region& dst) { copy(src, dst); }
  /// The problem's offsets count from the first element of each operand's view.
  Launch(const Operand& src, const Operand& dst, Problem problem);

  /// Types that differ are cast as in PyTorch.
  void apply(const Operation& operation, const Region& src, const Region& dst);
  void apply(const Operation& operation, std::span<const Region> sources,
             std::span<const Region> results);
  void copy(const Region& src, const Region& dst);
  /// As on a chip: by the tiling's kernel, and through the workspace for what is not dense.
  void permute(const Region& src, const Region& dst, ascend::Tiling tiling);

  /// Dense memory that lasts for one run.
  [[nodiscard]] Region buffer(const Dims& shape, aclDataType type);
  /// A copy of the value, of rank 0.
  [[nodiscard]] static Region constant(const aclScalar& value);

  /// A region in another shape, to be read or written. One that is not dense goes through a buffer.
  [[nodiscard]] Region read_as(const Region& src, const Dims& shape);
  void write_as(const Region& dst, const Dims& shape, FunctionRef<void(const Region&)> write);

  void plan();
  /// 0 but for a kernel: plans use their threads' own scratch, which stays in cache.
  [[nodiscard]] Index workspace_bytes() const;
  void run(std::span<std::byte> workspace) const;

  /// Why CANN would not repeat this launch; null if it would.
  const char* unrepeatable = nullptr;

 private:
  /// A tensor, and all that the launch touches of it.
  struct Memory {
    std::string name;
    Address address;
    Range bytes{};

    /// The tensor's address as it is now, unless `bytes` leave its block.
    [[nodiscard]] void* checked_address() const;
  };
  /// Positions in `sources_` and `destinations_`, or `kBuffer`.
  struct Step {
    int src;
    int dst;
    Problem problem;
    std::optional<Plan> plan{};
    /// If so, `tiling_` does it.
    bool by_kernel = false;
  };
  static constexpr int kBuffer = -1;

  static int remember(std::vector<Memory>& known, const Region& region, Range bytes);
  void add(const Region& src, const Region& dst, Problem problem);

  std::vector<Memory> sources_;
  std::vector<Memory> destinations_;
  std::vector<Step> steps_;
  Index buffer_bytes_ = 0;
  std::shared_ptr<const ascend::Tiling> tiling_;
};

}  // namespace reaxis::acl

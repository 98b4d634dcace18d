#include "cpu/backend.hpp"

#include <cstring>
#include <optional>

#include "core/host_buffer.hpp"
#include "cpu/direct.hpp"
#include "cpu/epilogue/epilogue.hpp"
#include "cpu/nibbles/nibbles.hpp"

namespace reaxis::cpu {
namespace {

template <class Visit>
void walk(const Move& move, int axis, const std::byte* src, std::byte* dst, Visit visit) {
  if (axis + 1 >= move.axes.size()) {
    return visit(move.axes.empty() ? Axis(1, 0, 0) : move.axes.back(), src, dst);
  }
  const Axis& along = move.axes[axis];
  for (Index i = 0; i < along.extent; ++i) {
    walk(move, axis + 1, src && i < along.valid() ? src + i * along.src_stride : nullptr,
         dst + i * along.dst_stride, visit);
  }
}

void copy_row(const Axis& row, Index width, const std::byte* from, std::byte* to, Index step) {
  if (from && row.padding == 0 && row.src_stride == width && step == width) {
    std::memcpy(to, from, row.extent * width);
    return;
  }
  for (Index i = 0; i < row.extent; ++i) {
    if (from && i < row.valid()) {
      std::memcpy(to + i * step, from + i * row.src_stride, width);
    } else {
      std::memset(to + i * step, 0, width);
    }
  }
}

class LoopExecutor final : public Executor {
 public:
  explicit LoopExecutor(const Problem& problem) : problem_(problem) {}

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    const Index width = problem_.src_type.width();
    const bool plain = problem_.src_type == problem_.dst_type && options.arithmetic.is_identity();
    for (const Move& move : problem_.moves) {
      if (plain) {
        move_directly(move, width, src, dst);
        continue;
      }
      const Epilogue epilogue(problem_.src_type, problem_.dst_type, options.arithmetic, dst,
                              active_isa());
      const HostBuffer values((move.axes.empty() ? 1 : move.axes.back().extent) * width, "a row");
      walk(move, 0, src + move.src_offset, dst + move.dst_offset,
           [&](const Axis& row, const std::byte* from, std::byte* to) {
             copy_row(row, width, from, values.data(), width);
             epilogue.store(values.data(), row.extent, to, row.dst_stride);
           });
    }
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info;
    info.kernel = "loops";
    info.move = problem_.moves[0];
    for (int i = 0; i < info.move.axes.size(); ++i) {
      info.tile.push_back(info.move.axes[i].extent);
      info.tile_order.push_back(i);
    }
    info.tile_count = 1;
    return info;
  }

 private:
  Problem problem_;
};

}  // namespace

void move_directly(const Move& move, Index width, const std::byte* src, std::byte* dst) {
  walk(move, 0, src + move.src_offset, dst + move.dst_offset,
       [&](const Axis& row, const std::byte* from, std::byte* to) {
         copy_row(row, width, from, to, row.dst_stride);
       });
}

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options) {
  if (problem.src_type.is_nibble()) return compile_nibbles(problem, options);
  return std::make_unique<LoopExecutor>(problem);
}

}  // namespace reaxis::cpu

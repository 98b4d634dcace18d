// Where both sides start with the same few short axes, no sheet is large enough for a register
// kernel. Two transposes then do it: into a small buffer whose fastest axes are "carriers" that
// neither side needs, and out again.
#include <algorithm>

#include "core/fail.hpp"
#include "core/simplify.hpp"
#include "cpu/fill/fill.hpp"

namespace reaxis::cpu {
namespace {

// The buffer is on the stack, and should stay in the first-level cache.
constexpr Index kBufferBytes = Index{24} << 10;
// A longer axis makes a good carrier, even if a side's chain leads to it.
constexpr Index kMaxChainExtent = 32;
// Enough for a few blocks.
constexpr Index kCarriedBytes = 128;

class DetourFill final : public Fill {
 public:
  DetourFill(std::unique_ptr<Fill> in, std::unique_ptr<Fill> out, std::vector<Offsets> batch,
             Index batch_size)
      : Fill(Strategy::packed, batch_size * (in->work() + out->work()), std::move(batch)),
        in_(std::move(in)),
        out_(std::move(out)) {}

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    alignas(kLineBytes) std::byte buffer[kBufferBytes];
    for (const Offsets& at : std::span(batch().offsets, batch().count)) {
      in_->run(src + at.src, buffer, pump);
      out_->run(buffer, out + at.out, pump);
    }
  }

  [[nodiscard]] std::string describe() const override {
    return concat(in_->describe(), ", then ", out_->describe());
  }

 private:
  std::unique_ptr<Fill> in_;
  std::unique_ptr<Fill> out_;
};

// The short axes that one side needs to fill its vectors.
AxisSet leading_axes(const FillBox& box, Index Axis::*stride) {
  AxisSet taken = 0;
  Chain chain{stride};
  while (chain.length < min_sheet_side(box.width)) {
    const std::optional<int> next = chain.next(box, taken);
    if (!next || box.move.axes[*next].extent > kMaxChainExtent) break;
    chain.extend(box, taken);
  }
  return taken;
}

std::unique_ptr<Fill> register_fill(Move move, Index width, const Kernels& kernels) {
  simplify_in_place(move);
  std::unique_ptr<Fill> fill = make_planes_fill({move, width}, kernels);
  return fill ? std::move(fill) : make_sheet_fill({move, width}, kernels, true, 0);
}

}  // namespace

std::unique_ptr<Fill> make_detour_fill(const FillBox& box, const Kernels& kernels) {
  const Axes& axes = box.move.axes;
  const AxisSet leading =
      leading_axes(box, &Axis::src_stride) | leading_axes(box, &Axis::dst_stride);
  PerAxis<int> others;
  Index leading_bytes = box.width;
  for (int i = 0; i < axes.size(); ++i) {
    if ((leading & axis_bit(i)) != 0) {
      leading_bytes *= axes[i].extent;
    } else {
      others.push_back(i);
    }
  }
  std::stable_sort(others.begin(), others.end(),
                   [&](int a, int b) { return axes[a].extent > axes[b].extent; });

  // The buffer's axes, fastest first. The last carrier may be taken in overlapping parts.
  Move in;
  Move out;
  Index stride = box.width;
  const auto add_axis = [&](const Axis& axis, Index extent) {
    in.axes.push_back({extent, axis.src_stride, stride});
    out.axes.push_back({extent, stride, axis.dst_stride});
    stride *= extent;
  };
  const Index most = std::min(kBufferBytes / leading_bytes * box.width, kCarriedBytes);
  AxisSet taken = leading;
  std::vector<Offsets> parts{{0, 0}};
  for (const int index : others) {
    const Axis& axis = axes[index];
    const Index extent = std::min(axis.extent, most / stride);
    if (extent < 2) break;
    add_axis(axis, extent);
    taken |= axis_bit(index);
    for (Index at = extent; at < axis.extent; at += extent) {
      const Index first = std::min(at, axis.extent - extent);
      parts.push_back({first * axis.src_stride, first * axis.dst_stride});
    }
    if (extent < axis.extent) break;
  }
  if (taken == leading) return nullptr;
  for (int i = axes.size() - 1; i >= 0; --i) {
    if ((leading & axis_bit(i)) != 0) add_axis(axes[i], axes[i].extent);
  }

  std::unique_ptr<Fill> fill_in = register_fill(in, box.width, kernels);
  std::unique_ptr<Fill> fill_out = register_fill(out, box.width, kernels);
  if (!fill_in || !fill_out) return nullptr;
  std::vector<Offsets> batch;
  for (const Offsets& base : batch_of(box.move, taken)) {
    for (const Offsets& part : parts) batch.push_back({base.src + part.src, base.out + part.out});
  }
  const Index batch_size = std::ssize(batch);
  return std::make_unique<DetourFill>(std::move(fill_in), std::move(fill_out), std::move(batch),
                                      batch_size);
}

}  // namespace reaxis::cpu

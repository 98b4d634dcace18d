// The narrow strategy where one side holds a few planes, and the other has them densely
// interleaved.
#include "core/fail.hpp"
#include "cpu/fill/fill.hpp"

namespace reaxis::cpu {
namespace {

class PlanesFill final : public Fill {
 public:
  PlanesFill(const FillBox& box, AxisSet taken, const Chain& planes, Index length,
             Kernel<Planes> kernel)
      : Fill(Strategy::narrow, box.bytes(), batch_of(box.move, taken)),
        offsets_(planes.opposite_offsets(box)),
        length_(length),
        interleaving_(planes.stride == &Axis::dst_stride),
        kernel_(kernel) {}

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    kernel_({offsets_.data(), length_}, batch(), src, out, pump);
  }

  [[nodiscard]] std::string describe() const override {
    return concat(interleaving_ ? "interleaving of " : "de-interleaving of ", offsets_.size(),
                  " planes");
  }

 private:
  std::vector<Index> offsets_;
  Index length_;
  bool interleaving_;
  Kernel<Planes> kernel_;
};

// `dense` is the side on which the planes are interleaved.
std::unique_ptr<Fill> try_side(const FillBox& box, Index Axis::*dense, Index Axis::*planar,
                               Kernel<Planes> (*select)(Index, Index)) {
  const std::optional<int> along = Chain{planar}.next(box, 0);
  if (!along) return nullptr;
  AxisSet taken = axis_bit(*along);
  Chain planes{dense};
  planes.extend_fully(box, taken);
  const Axis& plane = box.move.axes[*along];
  const Kernel<Planes> kernel = select(box.width, planes.length);
  if (kernel == nullptr || plane.*dense != planes.length * box.width ||
      plane.extent < min_plane_length(box.width, planes.length)) {
    return nullptr;
  }
  return std::make_unique<PlanesFill>(box, taken, planes, plane.extent, kernel);
}

}  // namespace

std::unique_ptr<Fill> make_planes_fill(const FillBox& box, const Kernels& kernels) {
  if (auto fill = try_side(box, &Axis::src_stride, &Axis::dst_stride, kernels.deinterleave)) {
    return fill;
  }
  return try_side(box, &Axis::dst_stride, &Axis::src_stride, kernels.interleave);
}

}  // namespace reaxis::cpu

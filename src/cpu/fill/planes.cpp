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
    return describe_planes(std::ssize(offsets_), interleaving_);
  }

 private:
  std::vector<Index> offsets_;
  Index length_;
  bool interleaving_;
  Kernel<Planes> kernel_;
};

}  // namespace

std::optional<PlaneSet> find_planes(const FillBox& box, bool interleaving) {
  const auto dense = interleaving ? &Axis::dst_stride : &Axis::src_stride;
  const auto planar = interleaving ? &Axis::src_stride : &Axis::dst_stride;
  const std::optional<int> along = Chain{planar}.next(box, 0);
  if (!along) return std::nullopt;
  PlaneSet set{{dense}, box.move.axes[*along].extent, axis_bit(*along)};
  set.planes.extend_fully(box, set.taken);
  if (box.move.axes[*along].*dense != set.planes.length * box.width) return std::nullopt;
  return set;
}

std::string describe_planes(Index count, bool interleaving) {
  return concat(interleaving ? "interleaving of " : "de-interleaving of ", count, " planes");
}

std::unique_ptr<Fill> make_planes_fill(const FillBox& box, const Kernels& kernels) {
  for (const bool interleaving : {false, true}) {
    const std::optional<PlaneSet> set = find_planes(box, interleaving);
    if (!set || set->length < min_plane_length(box.width, set->planes.length)) continue;
    const auto select = interleaving ? kernels.interleave : kernels.deinterleave;
    if (const Kernel<Planes> kernel = select(box.width, set->planes.length)) {
      return std::make_unique<PlanesFill>(box, set->taken, set->planes, set->length, kernel);
    }
  }
  return nullptr;
}

}  // namespace reaxis::cpu

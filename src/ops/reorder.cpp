// The same positions in another order: backwards, rotated, or with the first axis elsewhere.
#include "core/fail.hpp"
#include "core/order.hpp"
#include "ops/gather.hpp"
#include "ops/permutation.hpp"

namespace reaxis {
namespace ops {
namespace {

class Flip final : public Kind {
 public:
  explicit Flip(const Dims* axes) : is_all_(axes == nullptr) {
    if (axes != nullptr) axes_ = *axes;
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    static_cast<void>(flipped(sources[0].rank()));
    return sources[0].shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    with_gathering(sources[0], results[0], [&](const Gathering& gathering) {
      lower_gathering(gathering, sources[0], results[0], add);
    });
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const override {
    with_gathering(sources[0], results[0], [&](const Gathering& gathering) {
      run_gathering(gathering, sources[0], results[0], options);
    });
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    return Operation(shared_from_this());
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    const int rank = static_cast<int>(trace.shapes[0].size());
    Extents axes;
    for (int axis = 0; axis < rank; ++axis) {
      if ((flipped(rank) >> axis & 1U) != 0) axes.emplace_back(axis);
    }
    if (!axes.empty()) trace.steps.push_back({Step::Verb::flip, {axes}});
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  [[nodiscard]] std::uint64_t flipped(int rank) const {
    if (is_all_) return rank == 0 ? 0 : ~std::uint64_t{0} >> (kMaxRank - rank);
    std::uint64_t all = 0;
    for (const Index axis : axes_) {
      const std::uint64_t bit = std::uint64_t{1} << checked_axis(axis, rank);
      if ((all & bit) != 0) refuse("axis ", axis, " is repeated in axes ", axes_);
      all |= bit;
    }
    return all;
  }

  template <class Use>
  void with_gathering(const TensorDesc& src, const TensorDesc& dst, Use use) const {
    const std::uint64_t axes = flipped(src.rank());
    if (!check_sides(src, dst, src.shape)) return;
    const auto backwards = [&](int axis, Stretches& stretches) {
      const Index extent = src.shape[axis];
      stretches.push_back({0, extent, extent - 1, extent > 1 ? -1 : 0});
    };
    use({axes, backwards});
  }

  Dims axes_;
  bool is_all_;
};

class Roll final : public Kind {
 public:
  // Without axes, the elements are rolled as one row.
  Roll(const Dims& shifts, const Dims* axes, Extents symbols, bool is_backwards = false)
      : shifts_(shifts),
        symbols_(std::move(symbols)),
        is_flat_(axes == nullptr),
        is_backwards_(is_backwards) {
    if (axes != nullptr) {
      axes_ = *axes;
    } else {
      axes_.push_back(0);
    }
    if (shifts_.size() != axes_.size() && shifts_.size() != 1 && axes_.size() != 1) {
      refuse("shifts ", shifts_, " and axes ", axes_, " must be equally many, or one of them one");
    }
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    for (const Index axis : axes_) checked_axis(axis, is_flat_ ? 1 : sources[0].rank());
    return sources[0].shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    const TensorDesc& src = sources[0];
    const TensorDesc& dst = results[0];
    if (!check_sides(src, dst, result_shape(sources, {}))) return;
    if (needs_reshaping(src, dst)) {
      return Operation::reshape({element_count(src.shape)})
          .then(make_operation<Roll>(shifts_, &axes_, Extents(), is_backwards_))
          .then(Operation::reshape(src.shape))
          .kind()
          ->lower(src, dst, add);
    }
    with_gathering(ConstView(nullptr, src), View(nullptr, dst),
                   [&](const auto&... job) { lower_gathering(job..., add); });
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const override {
    if (!check_sides(sources[0], results[0], result_shape(sources, {}))) return;
    if (needs_reshaping(sources[0], results[0])) return Kind::run(sources, results, options);
    with_gathering(sources[0], results[0],
                   [&](const auto&... job) { run_gathering(job..., options); });
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    return make_operation<Roll>(shifts_, is_flat_ ? nullptr : &axes_, symbols_, !is_backwards_);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    const Extents& shape = trace.shapes[0];
    Extents shifts;
    Extents axes;
    for_each_shift(is_flat_ ? 1 : static_cast<int>(shape.size()), [&](int i, int axis) {
      const Extent shift = symbols_.empty() ? shifts_[i] : symbols_.at(i);
      shifts.push_back(is_backwards_ ? Extent(0) - shift : shift);
      axes.emplace_back(axis);
    });
    if (is_flat_) trace.steps.push_back({Step::Verb::reshape, {{product(shape)}}});
    if (!axes.empty()) trace.steps.push_back({Step::Verb::roll, {shifts, axes}});
    if (is_flat_) trace.steps.push_back({Step::Verb::reshape, {shape}});
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  [[nodiscard]] bool needs_reshaping(const TensorDesc& src, const TensorDesc& dst) const {
    return is_flat_ && src.rank() != 1 && !(src.is_dense() && dst.is_dense());
  }

  // Pairs them as NumPy broadcasts them.
  template <class Use>
  void for_each_shift(int rank, Use use) const {
    const int count = shifts_.size() == 1 ? axes_.size() : shifts_.size();
    for (int i = 0; i < count; ++i) {
      use(shifts_.size() == 1 ? 0 : i, checked_axis(axes_[axes_.size() == 1 ? 0 : i], rank));
    }
  }

  template <class Use>
  void with_gathering(const ConstView& src, const View& dst, const Use& use) const {
    if (is_flat_ && src.rank() != 1) {
      const Dims row{element_count(src.shape)};
      return with_gathering(ConstView(src.data, row, src.dtype, src.device),
                            View(dst.data, row, dst.dtype, dst.device), use);
    }
    Dims totals = Dims::filled(src.rank(), 0);
    std::uint64_t axes = 0;
    for_each_shift(src.rank(), [&](int i, int axis) {
      const Index extent = src.shape[axis];
      const Index shift = shifts_[i] % extent;
      totals[axis] = (totals[axis] + extent + (is_backwards_ ? -shift : shift)) % extent;
      axes |= std::uint64_t{1} << axis;
    });
    const auto rotated = [&](int axis, Stretches& stretches) {
      const Index shift = totals[axis];
      const Index rest = src.shape[axis] - shift;
      // Two positions change places, which is one move however many axes do so.
      if (shift == 1 && rest == 1) return stretches.push_back({0, 2, 1, -1});
      if (shift > 0) stretches.push_back({0, shift, rest, 1});
      stretches.push_back({shift, rest, 0, 1});
    };
    use(Gathering{axes, rotated}, src, dst);
  }

  Dims shifts_;
  Dims axes_;
  Extents symbols_;
  bool is_flat_;
  bool is_backwards_;
};

// A permutation of any rank.
class MoveAxis final : public Kind {
 public:
  MoveAxis(Index from, Index to) : from_(from), to_(to) {}

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    return permuted_shape(sources[0].shape, order(sources[0].rank()));
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    add({0, 0, lower_permute(sources[0], results[0], order(sources[0].rank())).moves});
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    return make_operation<MoveAxis>(to_, from_);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    const Dims axes = order(static_cast<int>(trace.shapes[0].size()));
    return Permutation(&axes).trace(trace);
  }

  [[nodiscard]] bool rearranges() const override { return true; }
  [[nodiscard]] Rearrangement rearrangement(const Dims& shape) const override {
    return Rearrangement::of_axes(shape, order(shape.size()));
  }

 private:
  [[nodiscard]] Dims order(int rank) const {
    Dims axes = identity_order(rank);
    Index* const to = axes.begin() + checked_axis(to_, rank);
    Index* const from = axes.begin() + checked_axis(from_, rank);
    from < to ? std::rotate(from, from + 1, to + 1) : std::rotate(to, from, from + 1);
    return axes;
  }

  Index from_;
  Index to_;
};

}  // namespace
}  // namespace ops

Operation Operation::flip() { return ops::make_operation<ops::Flip>(nullptr); }
Operation Operation::flip(const Dims& axes) { return ops::make_operation<ops::Flip>(&axes); }

Operation Operation::roll(const Dims& shifts, const std::optional<Dims>& axes, Extents symbols) {
  return ops::make_operation<ops::Roll>(shifts, axes ? &*axes : nullptr, std::move(symbols));
}

Operation Operation::move_axis(Index from, Index to) {
  return ops::make_operation<ops::MoveAxis>(from, to);
}

}  // namespace reaxis

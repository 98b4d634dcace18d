#pragma once

#include "core/order.hpp"
#include "ops/kind.hpp"
#include "ops/tracing.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ops {

/// It borrows its axes, and so costs nothing to make for one use. Without any it reverses them.
class Permutation : public Kind {
 public:
  explicit Permutation(const Dims* axes) : axes_(axes) {}

  [[nodiscard]] Dims order(int rank) const {
    return axes_ != nullptr ? normalize_axes(*axes_, rank) : reversed_axes(rank);
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const final {
    const Dims& shape = sources[0].shape;
    return axes_ != nullptr ? permuted_shape(shape, *axes_) : reversed(shape);
  }

  void lower(Tensors sources, Tensors results, AddPart add) const final {
    add({0, 0, lower_permute(sources[0], results[0], order(sources[0].rank())).moves});
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const final {
    if (axes_ != nullptr) return permute(sources[0], results[0], *axes_, options);
    permute(sources[0], results[0], reversed_axes(sources[0].rank()), options);
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const final {
    return Operation::permutation(inverse_axes(order(sources[0].rank())));
  }

  [[nodiscard]] bool trace(Trace& trace) const final {
    const Extents before = std::move(trace.shapes[0]);
    const Dims axes = order(static_cast<int>(before.size()));
    trace.steps.push_back({Step::Verb::transpose, {extents_of(axes)}});
    trace.steps.push_back({Step::Verb::dense});
    trace.shapes[0].clear();
    for (const Index axis : axes) trace.shapes[0].push_back(before[axis]);
    return true;
  }

  [[nodiscard]] bool rearranges() const final { return true; }
  [[nodiscard]] Rearrangement rearrangement(const Dims& shape) const final {
    return Rearrangement::of_axes(shape, order(shape.size()));
  }

 private:
  const Dims* axes_;
};

}  // namespace reaxis::ops

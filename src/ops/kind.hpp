// What each kind of `Operation` must say of itself.
#pragma once

#include "core/function_ref.hpp"
#include "reaxis/operation.hpp"

namespace reaxis::ops {

/// The moves from one source to one result. Their offsets count from the two given here, so that
/// the like items of a list have equal moves.
struct Part {
  Index source;
  Index result;
  std::span<const Move> moves;
  Index src_offset = 0;
  Index dst_offset = 0;
};
using AddPart = FunctionRef<void(const Part&)>;

/// The steps so far, and the shapes of what they give.
struct Trace {
  std::vector<Extents> shapes;
  DType dtype;
  Steps steps{};
};

/// Unless a kind joins, it is given one source; unless it splits, one result.
class Kind : public std::enable_shared_from_this<Kind> {
 public:
  virtual ~Kind() = default;

  [[nodiscard]] virtual bool joins() const { return false; }
  [[nodiscard]] virtual bool splits() const { return false; }
  [[nodiscard]] virtual std::optional<DType> result_dtype() const { return std::nullopt; }

  /// Each of these two is the other by default.
  [[nodiscard]] virtual Dims result_shape(Tensors sources, DType dtype) const;
  [[nodiscard]] virtual std::vector<Dims> result_shapes(Tensors sources, DType dtype) const;

  /// Checks both sides, and refuses nothing once it has added a part.
  virtual void lower(Tensors sources, Tensors results, AddPart add) const = 0;
  /// Runs what `lower` gives, unless a kind has a way that needs no heap.
  virtual void run(std::span<const ConstView> sources, std::span<const View> results,
                   const Options& options) const;

  [[nodiscard]] virtual Operation inverse(Tensors sources, DType dtype) const = 0;
  /// Adds its steps, if there are words for it.
  [[nodiscard]] virtual bool trace(Trace& /*trace*/) const { return false; }

  /// One kind that does this and then `next` more simply than a chain, or null.
  [[nodiscard]] virtual std::shared_ptr<const Kind> fused_with(const Operation& /*next*/) const {
    return nullptr;
  }
  /// Whether all that it does is to split, reorder and join axes, and how for one shape.
  [[nodiscard]] virtual bool rearranges() const { return false; }
  [[nodiscard]] virtual Rearrangement rearrangement(const Dims& shape) const;

  [[nodiscard]] virtual std::optional<Factoring> factoring(const Extents& /*shape*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::optional<Steps> summing_steps(const Extents& /*shape*/) const {
    return std::nullopt;
  }
};

template <class Own, class... Arguments>
Operation make_operation(Arguments&&... arguments) {
  return Operation(std::make_shared<const Own>(std::forward<Arguments>(arguments)...));
}

Operation chain_of(const Operation& first, const Operation& second);

/// A position among `rank` axes. Throws if there is none such.
int checked_axis(Index axis, int rank);

/// Checks both tensors, and that `dst` has this shape. Returns whether there is anything to write.
bool check_sides(const TensorDesc& src, const TensorDesc& dst, const Dims& result_shape);

/// Each element to the same index.
Move move_between(const TensorDesc& src, const TensorDesc& dst);

/// With no moves yet.
Problem problem_between(const TensorDesc& src, const TensorDesc& dst);
void append(Problem& problem, const Part& part);

/// A tensor of which only positions count.
inline TensorDesc dense_positions(const Dims& shape) { return {shape, DType{}}; }

}  // namespace reaxis::ops

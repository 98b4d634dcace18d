// What is done to tensors, apart from their shapes and their memory: one value, whoever runs it.
//
//   const Operation heads = Operation::pattern("s (n d) -> n s d", {{"n", 12}});
//   const Operation first_half = heads.then(Operation::slice(0, 0, 6));
//   first_half.run(x, y);  // one pass; y has the shape first_half.result_shape(x.shape)
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "reaxis/convert.hpp"
#include "reaxis/rearrange.hpp"
#include "reaxis/steps.hpp"

namespace reaxis {

namespace ops {
class Kind;
}

/// One tensor, or a row of descriptions or views, borrowed for a call.
class Tensors {
 public:
  Tensors(const TensorDesc& one) : first_(&one), step_(0), size_(1) {}
  template <class Row>
  requires std::is_base_of_v<TensorDesc, typename Row::value_type> Tensors(const Row& row)
      : first_(row.data()),
        step_(sizeof(typename Row::value_type)),
        size_(static_cast<int>(row.size())) {}

  [[nodiscard]] Index size() const { return size_; }
  const TensorDesc& operator[](Index i) const {
    return *reinterpret_cast<const TensorDesc*>(reinterpret_cast<const char*>(first_) + i * step_);
  }

 private:
  const TensorDesc* first_;
  // So narrow that the whole is passed in registers.
  int step_;
  int size_;
};

/// What [1, 2, 3] gets after it: a constant; 3, 3; 2, 1; 3, 2; or 1, 2.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// What one of an operation's sources gives to one of its results.
struct Route {
  Index source;
  Index result;
  Problem problem;
};

/// Immutable, cheap to copy, and valid for any shape: each use checks what depends on one. Axes may
/// count from the end. A `dtype` below is the result's, which decides a layout's open C0.
class REAXIS_API Operation {
 public:
  /// Reverses the axes.
  [[nodiscard]] static Operation permutation() { return {}; }
  [[nodiscard]] static Operation permutation(const Dims& axes) { return Operation(axes); }
  /// `symbols`, here and below, are for `steps`: they stand in for the extents given, one by one.
  [[nodiscard]] static Operation pattern(std::string_view text, AxisSizes sizes = {},
                                         PatternOptions options = {}, Extents symbols = {});
  [[nodiscard]] static Operation layout(Conversion conversion, Extents symbols = {});
  /// The same elements in row-major order.
  [[nodiscard]] static Operation reshape(const Dims& shape);
  /// `count` positions of an axis, `step` apart, all of which must exist. A step may be negative.
  [[nodiscard]] static Operation slice(Index axis, Index start, Index count, Index step = 1);
  /// Zeros before an axis, after it, and between its positions.
  [[nodiscard]] static Operation pad(Index axis, Index before, Index after, Index between = 0);
  /// Borders round every axis: one width on each side for all, or one for each. A negative one
  /// crops.
  [[nodiscard]] static Operation border(const Dims& before, const Dims& after,
                                        PadMode mode = PadMode::constant, Extents symbols = {});
  /// The same with one constant, or of shape [rank, 2] with one for each border. Unless they are
  /// zeros it can be run, but not lowered or chained.
  [[nodiscard]] static Operation border(const Dims& before, const Dims& after,
                                        const ConstView& values);
  /// All axes backwards, or these.
  [[nodiscard]] static Operation flip();
  [[nodiscard]] static Operation flip(const Dims& axes);
  /// Rotates along these axes, or all elements as one row. One shift may serve several axes.
  [[nodiscard]] static Operation roll(const Dims& shifts, const std::optional<Dims>& axes = {},
                                      Extents symbols = {});
  [[nodiscard]] static Operation move_axis(Index from, Index to);
  /// Moves nothing elsewhere, but says which type the result must have. A chain may have one.
  [[nodiscard]] static Operation cast(DType dtype);

  /// These take any number of sources. `stack` gives them a new first axis.
  [[nodiscard]] static Operation stack();
  [[nodiscard]] static Operation concatenate(Index axis);
  [[nodiscard]] static Operation pack(std::string_view pattern);
  /// These give several results. One length, or one extent of the stars, may be -1.
  [[nodiscard]] static Operation split(Index axis, const std::vector<Index>& lengths);
  [[nodiscard]] static Operation unpack(std::string_view pattern, std::vector<Dims> stars,
                                        Extents symbols = {});

  /// This and then `next`, in one pass. The tensors between them never exist.
  [[nodiscard]] Operation then(const Operation& next) const;

  /// What takes the results back to these sources. It drops padding, and writes zeros for what was
  /// dropped, so it is also the adjoint. It undoes no cast. Throws if elements are repeated.
  [[nodiscard]] Operation inverse(Tensors sources, DType dtype) const;

  [[nodiscard]] bool joins() const;
  [[nodiscard]] bool splits() const;
  /// The type that it casts to, if it does. Otherwise the result may have any.
  [[nodiscard]] std::optional<DType> result_dtype() const;

  /// Both check the sources. The first is for an operation that does not split.
  [[nodiscard]] Dims result_shape(Tensors sources, DType dtype) const;
  [[nodiscard]] std::vector<Dims> result_shapes(Tensors sources, DType dtype) const;
  [[nodiscard]] Dims result_shape(const Dims& shape, DType dtype = {}) const;

  /// Checks both sides, which may have any strides, and describes the work as moves.
  [[nodiscard]] Problem lower(const TensorDesc& src, const TensorDesc& dst) const;
  /// Those moves, prepared for views like these.
  [[nodiscard]] Plan plan(const TensorDesc& src, const TensorDesc& dst,
                          const PlanOptions& options = {}) const {
    return Plan(lower(src, dst), src, dst, options);
  }
  /// The same as `lower` for any number of tensors. Pairs with nothing to move are left out.
  [[nodiscard]] std::vector<Route> routes(Tensors sources, Tensors results) const;

  /// If a source overlaps a result, it is as if all had been copied first.
  void run(const ConstView& src, const View& dst, const Options& options = {}) const;
  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options = {}) const;

  /// How an array library makes dense results of sources with these shapes, which are not checked.
  /// Empty if its words cannot say that. Any cast is left to the caller.
  [[nodiscard]] std::optional<Steps> steps(std::vector<Extents> shapes, DType dtype) const;
  /// For a pattern that repeats: the way back, which adds the repeats up. Otherwise empty.
  [[nodiscard]] std::optional<Steps> summing_steps(const Extents& shape) const;
  /// For a pattern: its axes by name, with their extents for this shape. Otherwise empty.
  [[nodiscard]] std::optional<Factoring> factoring(const Extents& shape) const;
  /// For a permutation: its order of `rank` axes, without negative entries. Otherwise empty.
  [[nodiscard]] std::optional<Dims> axes(int rank) const;

  /// For the library's own kinds of operation.
  explicit Operation(std::shared_ptr<const ops::Kind> kind) : kind_(std::move(kind)) {}
  [[nodiscard]] std::shared_ptr<const ops::Kind> kind() const;

 private:
  Operation() noexcept : reverses_(true) {}
  explicit Operation(const Dims& axes) : axes_(axes) {}

  template <class Use>
  auto with_kind(Use use) const;

  // Null for a permutation, which is held here so that making one takes nothing from the heap.
  std::shared_ptr<const ops::Kind> kind_;
  Dims axes_;
  bool reverses_ = false;
};

}  // namespace reaxis

// The operations that keep the elements in their order: another shape, or another type.
#include "core/checks.hpp"
#include "core/fail.hpp"
#include "ops/kind.hpp"
#include "ops/tracing.hpp"
#include "reaxis/compose.hpp"

namespace reaxis {
namespace ops {
namespace {

class Reshape final : public Kind {
 public:
  explicit Reshape(const Dims& shape) : shape_(shape), count_(element_count(shape)) {}

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    if (element_count(sources[0].shape) == count_) return shape_;
    refuse("shape ", sources[0].shape, " cannot be reshaped to ", shape_);
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    const TensorDesc& src = sources[0];
    const TensorDesc& dst = results[0];
    if (!check_sides(src, dst, result_shape(sources, {}))) return;
    const Problem flatten{{move_between(src, dense_positions(src.shape))}, src.dtype, {}};
    const Problem spread{{move_between(dense_positions(shape_), dst)}, {}, dst.dtype};
    add({0, 0, compose(flatten, spread).moves});
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    return Operation::reshape(sources[0].shape);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    trace.shapes[0] = extents_of(shape_);
    trace.steps.push_back({Step::Verb::dense});
    trace.steps.push_back({Step::Verb::reshape, {trace.shapes[0]}});
    return true;
  }

 private:
  Dims shape_;
  Index count_;
};

// Every move casts where the types of its sides differ, so this only has to name one.
class Cast final : public Kind {
 public:
  explicit Cast(std::optional<DType> dtype) : dtype_(dtype) {}

  [[nodiscard]] std::optional<DType> result_dtype() const override { return dtype_; }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    return sources[0].shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    if (!check_sides(sources[0], results[0], sources[0].shape)) return;
    const Move move = move_between(sources[0], results[0]);
    add({0, 0, {&move, 1}});
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    return make_operation<Cast>(std::nullopt);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  std::optional<DType> dtype_;
};

}  // namespace
}  // namespace ops

Operation Operation::reshape(const Dims& shape) { return ops::make_operation<ops::Reshape>(shape); }

Operation Operation::cast(DType dtype) {
  check_dtype(dtype);
  return ops::make_operation<ops::Cast>(dtype);
}

}  // namespace reaxis

// Results that the library allocates.
//
//   const reaxis::Tensor nhwc = reaxis::apply(reaxis::Operation::permutation({0, 2, 3, 1}), nchw);
#pragma once

#include <utility>

#include "reaxis/operation.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {

/// A dense row-major tensor in host memory from `allocate_result`. It can be moved, but not copied.
class Tensor {
 public:
  /// Its elements are not initialised.
  Tensor(const Dims& shape, DType dtype)
      : tensor_(shape, dtype), memory_(allocate_result(tensor_.dense_bytes())) {}

  [[nodiscard]] const Dims& shape() const { return tensor_.shape; }
  [[nodiscard]] DType dtype() const { return tensor_.dtype; }

  /// Throws if the elements are other numbers than `T`.
  template <class T>
  [[nodiscard]] std::span<const T> elements() const& {
    detail::check_pointer(detail::pointee<T>(), tensor_);
    return {reinterpret_cast<const T*>(memory_.get()), tensor_.dense_bytes() / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] std::span<T> elements() & {
    const std::span<const T> all = std::as_const(*this).template elements<T>();
    return {const_cast<T*>(all.data()), all.size()};
  }

  /// It goes wherever a view does.
  operator View() & { return {static_cast<void*>(memory_.get()), tensor_}; }
  operator ConstView() const& { return {static_cast<const void*>(memory_.get()), tensor_}; }

  /// A temporary's would dangle.
  template <class T>
  void elements() const&& = delete;
  operator ConstView() const&& = delete;

 private:
  TensorDesc tensor_;
  ResultMemory memory_;
};

/// The result of an operation that does not split. It has the type of the operation's cast, or else
/// of the first source.
[[nodiscard]] inline Tensor apply(const Operation& operation, std::span<const ConstView> sources,
                                  const Options& options = {}) {
  const DType dtype =
      operation.result_dtype().value_or(sources.empty() ? DType{} : sources[0].dtype);
  Tensor result(operation.result_shape(sources, dtype), dtype);
  const View view = result;
  operation.run(sources, {&view, 1}, options);
  return result;
}

[[nodiscard]] inline Tensor apply(const Operation& operation, const ConstView& src,
                                  const Options& options = {}) {
  return reaxis::apply(operation, std::span(&src, 1), options);
}

}  // namespace reaxis

// Axes follow NumPy: `dst.shape[i] == src.shape[axes[i]]`, and negative axes count from the end.
#pragma once

#include <array>
#include <type_traits>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

/// `axes` without negative entries. Throws unless it names each of `rank` axes once.
[[nodiscard]] REAXIS_API Dims normalize_axes(const Dims& axes, int rank);

/// rank - 1, ..., 1, 0: a full transpose.
[[nodiscard]] REAXIS_API Dims reversed_axes(int rank);

/// The order that undoes `axes`.
[[nodiscard]] REAXIS_API Dims inverse_axes(const Dims& axes);

[[nodiscard]] REAXIS_API Dims permuted_shape(const Dims& shape, const Dims& axes);

/// Checks a permutation and describes it as one move.
[[nodiscard]] REAXIS_API Problem lower_permute(const TensorDesc& src, const TensorDesc& dst,
                                               const Dims& axes);

[[nodiscard]] REAXIS_API Plan plan(const TensorDesc& src, const TensorDesc& dst, const Dims& axes,
                                   const PlanOptions& options = {});

/// A plan from one dense CPU buffer to another.
[[nodiscard]] REAXIS_API Plan plan(const Dims& shape, const Dims& axes, DType dtype,
                                   const PlanOptions& options = {});

/// If the views overlap, the result is as if `src` had been copied first.
REAXIS_API void permute(const ConstView& src, const View& dst, const Dims& axes,
                        const Options& options = {});

namespace detail {
REAXIS_API void permute_dense(const void* src, DType src_dtype, void* dst, DType dst_dtype,
                              const Dims& shape, const Dims& axes, const Options& options);

template <class T>
inline constexpr bool kOnlyBytes = Byte<std::remove_all_extents_t<T>>;
template <class T, std::size_t kCount>
inline constexpr bool kOnlyBytes<std::array<T, kCount>> = kOnlyBytes<T>;

/// Throws if both types are opaque, and so would be taken for one.
REAXIS_API void check_different_types(DType src, DType dst);
}  // namespace detail

/// Dense buffers: `permute(nchw, nhwc, {8, 3, 224, 224}, {0, 2, 3, 1})`. Numbers are cast.
template <class From, class To>
requires(!std::is_void_v<From> &&
         !std::is_void_v<To>) void permute(const From* src, To* dst, const Dims& shape,
                                           const Dims& axes, const Options& options = {}) {
  using Source = std::remove_cv_t<From>;
  if constexpr (!std::is_same_v<Source, To> && !detail::kOnlyBytes<Source> &&
                !detail::kOnlyBytes<To>) {
    detail::check_different_types(DType::of<Source>(), DType::of<To>());
  }
  detail::permute_dense(src, DType::of<Source>(), dst, DType::of<To>(), shape, axes, options);
}

}  // namespace reaxis

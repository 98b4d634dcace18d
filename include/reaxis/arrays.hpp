// Views of other libraries' arrays. Each kind is known by its members, so none is a dependency.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "reaxis/error.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

enum class StorageOrder : std::uint8_t {
  row_major,     // the last axis is the fastest
  column_major,  // the first is
};

namespace detail {

template <class P>
concept ElementPointer = std::is_pointer_v<std::remove_cvref_t<P>> &&
    std::is_object_v<std::remove_pointer_t<std::remove_cvref_t<P>>>;

/// Not a proxy, and not a value that is computed on each read.
template <class R>
concept StoredElement = std::is_lvalue_reference_v<R>;

template <class A>
concept HasData = ElementPointer<decltype(std::declval<A&>().data())>;

template <class A>
concept HasDataHandle = ElementPointer<decltype(std::declval<A&>().data_handle())>;

template <class A>
concept HasAccessor = requires(A& array) {
  array.accessor().access(array.data_handle(), 0);
  array.mapping();
};

template <class A>
concept HasStoredElements = !HasAccessor<A> || StoredElement<typename A::reference>;

template <class A>
concept HasExtentsAndStrides = requires(A& array) {
  array.rank();
  array.extent(0);
  array.stride(0);
};

template <class A>
concept LikeMdspan = HasExtentsAndStrides<A> && HasStoredElements<A> &&
    (HasDataHandle<A> || HasData<A>);

template <class A>
concept LikeEigenMatrix = HasData<A> && requires(A& array) {
  Dims{array.rows(), array.cols(), array.rowStride(), array.colStride()};
};

template <class A>
concept LikeEigenTensor = HasData<A> && requires(A& array) {
  Dims{array.dimension(0), int{A::NumIndices}, int{A::Layout}};
};

template <class A>
concept LikeXtensor = HasData<A> && StoredElement<typename A::reference> && requires(A& array) {
  array.shape();
  array.strides();
  array.data_offset();
};

template <class A>
concept Contiguous = requires(A& array) {
  { std::data(array) } -> ElementPointer;
  { std::begin(array) } -> std::contiguous_iterator;
  std::size(array);
};

template <class A>
concept ArrayInMemory =
    LikeMdspan<A> || LikeEigenMatrix<A> || LikeEigenTensor<A> || LikeXtensor<A> || Contiguous<A>;

template <class A>
inline constexpr bool kHoldsItsElements = std::is_array_v<A> || requires {
  std::tuple_size<A>::value;
};
template <class T>
inline constexpr bool kHoldsItsElements<std::initializer_list<T>> = true;

/// It frees nothing, and has no room of its own.
template <class A>
concept Handle = std::is_trivially_destructible_v<A> && !kHoldsItsElements<A>;

/// How an xtensor view holds its array: by reference, or by value if that was a temporary.
template <class A>
struct ClosureOf {};
template <template <class...> class SlicedView, class Closure, class... Slices>
struct ClosureOf<SlicedView<Closure, Slices...>> : std::type_identity<Closure> {};
template <template <class, class, auto, class> class StridedView, class Closure, class Shape,
          auto kLayout, class Storage>
struct ClosureOf<StridedView<Closure, Shape, kLayout, Storage>> : std::type_identity<Closure> {};

/// Whether the elements are still there when an `Array`, which may be a reference, is gone.
template <class Array>
constexpr bool borrows_its_elements() {
  using A = std::remove_cvref_t<Array>;
  if constexpr (std::is_lvalue_reference_v<Array>) {
    return true;
  } else if constexpr (requires { typename A::container_closure_type; }) {
    using Closure = typename A::container_closure_type;
    return std::is_reference_v<Closure> || Handle<std::remove_cv_t<Closure>>;
  } else if constexpr (LikeXtensor<A> && requires(A & array, ClosureOf<A> closure) {
                         array.expression();
                         typename decltype(closure)::type;
                       }) {
    return borrows_its_elements<typename ClosureOf<A>::type>();
  } else if constexpr (requires { typename A::PlainObject; }) {
    return Handle<A> && !std::is_base_of_v<typename A::PlainObject, A>;
  } else if constexpr (LikeEigenTensor<A>) {
    return Handle<A> && requires { typename A::PointerType; };
  } else if constexpr (HasDataHandle<A> || !HasData<const A>) {
    return Handle<A>;
  } else {
    // A container's elements are constant when it is; a span's are not.
    return Handle<A> && std::is_same_v<decltype(std::declval<A&>().data()),
                                       decltype(std::declval<const A&>().data())>;
  }
}

/// A view of a temporary that owns its elements would dangle: give the array a name.
template <class Array>
concept OutlivesItsView = borrows_its_elements<Array>();

inline Dims backwards(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

inline Dims strides_in_order(const Dims& shape, DType dtype, StorageOrder order) {
  if (order == StorageOrder::row_major) return dense_strides(shape, dtype);
  return backwards(dense_strides(backwards(shape), dtype));
}

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

template <class T>
ViewOf<T> dense_view(T* first, const Dims& shape, StorageOrder order = StorageOrder::row_major) {
  constexpr DType kType = DType::of<std::remove_const_t<T>>();
  static_assert(kType.bits == 8 * sizeof(T), "DType::of<T>() must be as wide as T");
  return {first, shape, strides_in_order(shape, kType, order), kType};
}

/// `strides` count elements. Those of axes that never step may be anything.
template <class T>
ViewOf<T> strided_view(T* first, const Dims& shape, const Dims& strides) {
  ViewOf<T> result = dense_view(first, shape);
  if (element_count(shape) == 0) return result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) result.strides[axis] = strides[axis] * Index{sizeof(T)};
  }
  return result;
}

/// By where the elements are: a mapping may start at any offset, and an accessor may scale it.
template <class A, std::size_t... kAxes>
auto view_through_policies(A& array, const Dims& shape, std::index_sequence<kAxes...> /*axes*/) {
  using T = std::remove_reference_t<typename A::reference>;
  if (element_count(shape) == 0) return dense_view<T>(nullptr, shape);
  constexpr int kNoAxis = -1;
  const auto one_step_along = [&]([[maybe_unused]] int axis) -> T* {
    const auto offset = array.mapping()(typename A::index_type(axis == int{kAxes})...);
    return std::addressof(array.accessor().access(array.data_handle(), offset));
  };
  T* const first = one_step_along(kNoAxis);
  ViewOf<T> result = dense_view(first, shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    result.strides[axis] = reinterpret_cast<std::intptr_t>(one_step_along(axis)) -
                           reinterpret_cast<std::intptr_t>(first);
  }
  return result;
}

template <class A>
auto mdspan_view(A& array) {
  if constexpr (requires { array.is_strided(); }) {
    if (!array.is_strided()) {
      throw Error(ErrorCode::unsupported, "cannot view an mdspan whose mapping is not strided");
    }
  }
  const auto rank = static_cast<int>(array.rank());
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(array.extent(axis));
  if constexpr (HasAccessor<A>) {
    return view_through_policies(array, shape, std::make_index_sequence<A::rank()>());
  } else {
    Dims strides;
    for (int axis = 0; axis < rank; ++axis) strides.push_back(array.stride(axis));
    if constexpr (HasDataHandle<A>) {
      return strided_view(array.data_handle(), shape, strides);
    } else {
      return strided_view(array.data(), shape, strides);
    }
  }
}

template <class A>
auto eigen_tensor_view(A& array) {
  constexpr int kEigenRowMajor = 1;
  Dims shape;
  if constexpr (A::NumIndices > 0) {
    for (int axis = 0; axis < int{A::NumIndices}; ++axis) shape.push_back(array.dimension(axis));
  }
  const bool by_rows = int{A::Layout} == kEigenRowMajor;
  return dense_view(array.data(), shape,
                    by_rows ? StorageOrder::row_major : StorageOrder::column_major);
}

template <class A>
auto xtensor_view(A& array) {
  Dims shape;
  Dims strides;
  for (const auto extent : array.shape()) shape.push_back(extent);
  for (const auto stride : array.strides()) strides.push_back(stride);
  // An adaptor of constant memory has a mutable `data()` too, which does not compile.
  constexpr bool kConstant = std::is_const_v<std::remove_reference_t<typename A::reference>>;
  std::conditional_t<kConstant, const A&, A&> owner = array;
  return strided_view(owner.data() + owner.data_offset(), shape, strides);
}

/// Elements that are built-in arrays add their axes.
template <class T>
auto contiguous_view(T* first, Dims shape) {
  if constexpr (std::is_array_v<T>) {
    shape.push_back(std::extent_v<T>);
    return contiguous_view(reinterpret_cast<std::remove_extent_t<T>*>(first), shape);
  } else {
    return dense_view(first, shape);
  }
}

}  // namespace detail

/// The memory of a contiguous container, an mdspan, or an array of Eigen or xtensor, with its own
/// shape, strides and element type: a `View`, or a `ConstView` if its elements are constant.
template <class Array>
requires detail::ArrayInMemory<std::remove_reference_t<Array>> && detail::OutlivesItsView<Array>
[[nodiscard]] auto view(Array&& array) {
  using A = std::remove_reference_t<Array>;
  if constexpr (detail::LikeMdspan<A>) {
    return detail::mdspan_view(array);
  } else if constexpr (detail::LikeEigenMatrix<A>) {
    return detail::strided_view(array.data(), {array.rows(), array.cols()},
                                {array.rowStride(), array.colStride()});
  } else if constexpr (detail::LikeEigenTensor<A>) {
    return detail::eigen_tensor_view(array);
  } else if constexpr (detail::LikeXtensor<A>) {
    return detail::xtensor_view(array);
  } else {
    return detail::contiguous_view(std::data(array), {std::size(array)});
  }
}

/// The same elements under another shape. Throws unless they fill it, and are dense in `order`.
template <class Array>
requires detail::ArrayInMemory<std::remove_reference_t<Array>> && detail::OutlivesItsView<Array>
[[nodiscard]] auto view(Array&& array, const Dims& shape,
                        StorageOrder order = StorageOrder::row_major) {
  auto result = reaxis::view(array);
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorCode::invalid_argument, "cannot view an array of shape " +
                                                 to_string(result.shape) + " with shape " +
                                                 to_string(shape) + ": " + why);
  };
  if (element_count(shape) != element_count(result.shape)) {
    refuse("their numbers of elements differ");
  }
  const TensorDesc transposed(detail::backwards(result.shape), detail::backwards(result.strides),
                              result.dtype);
  const bool by_rows = order == StorageOrder::row_major;
  if (!(by_rows ? result.is_dense() : transposed.is_dense())) {
    refuse("with strides " + to_string(result.strides) + " it is not dense in " +
           (by_rows ? "row" : "column") + "-major order");
  }
  result.shape = shape;
  result.strides = detail::strides_in_order(shape, result.dtype, order);
  return result;
}

/// Dense memory by its first element, such as a matrix of Fortran or of BLAS.
template <detail::ElementPointer Pointer>
[[nodiscard]] auto view(Pointer&& first, const Dims& shape,
                        StorageOrder order = StorageOrder::row_major) {
  return detail::dense_view(first, shape, order);
}

}  // namespace reaxis

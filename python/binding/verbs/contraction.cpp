// `einsum` and `tensordot` on two arrays, with their library's matrix product. Whatever is declined
// here, errors included, `reaxis._api.contract` leaves to that library.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding/call/call.hpp"
#include "binding/call/numpy.hpp"
#include "binding/verbs/numpy_matmul.hpp"
#include "reaxis/contract.hpp"
#include "reaxis/error.hpp"

namespace reaxis::python {
namespace {

// PyTorch makes three views for a call, and three more for each matrix that is not dense.
constexpr double kPythonCallNanoseconds = 8000;
constexpr double kPythonMatrixNanoseconds = 1500;
// In the time of a launch, a GPU does what would take a core this long.
constexpr double kDeviceCallNanoseconds = 500'000;

// The same for a library that is called through Python.
class LibraryProducts {
 public:
  LibraryProducts(const Operands& x, const Placement& placement, nb::handle result,
                  const View& view)
      : x_(x), placement_(placement) {
    for (const Index i : {0, 1}) {
      arrays_[i] = {array_of(x.is_borrowed() ? x.array(i) : x.operand(i)), x.views[i].data};
    }
    arrays_[2] = {array_of(result), view.data};
  }

  void contract(const Subscripts& subscripts, const View& result, const Options& options) {
    const Multiplier multiplier{
        [this](const Product& product) { with_gil([&] { multiply(product); }); }, 0,
        result.device.is_cpu() ? kPythonCallNanoseconds : kDeviceCallNanoseconds,
        kPythonMatrixNanoseconds,
        [this](Index bytes) {
          with_gil([&] { allocate(bytes); });
          return const_cast<void*>(arrays_[3].second);
        }};
    bytes_ = x_.views[0].dense_bytes() + x_.views[1].dense_bytes() + result.dense_bytes();
    threads_ = options.threads;
    try {
      with_gil([] {});
      reaxis::contract(subscripts, x_.views[0], x_.views[1], result, multiplier, options);
    } catch (const std::exception&) {
      moving_.reset();
      throw;
    }
    moving_.reset();
  }

 private:
  [[nodiscard]] nb::object array_of(nb::handle made) const {
    return x_.is_borrowed() ? nb::borrow(made) : attribute(made, "owner"_name);
  }

  template <class Work>
  void with_gil(Work work) {
    moving_.reset();
    work();
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
    moving_.emplace(bytes_, threads_, x_);
  }

  void allocate(Index bytes) {
    const Element& element = x_.elements[0];
    View view;
    const nb::object made =
        x_.make_result({bytes / element.dtype().width()}, element, placement_, view);
    arrays_[3] = {array_of(made), view.data};
  }

  void multiply(const Product& product) const {
    const auto side = [&](const Matrices& matrices, Index rows, Index columns) {
      const auto& [array, first] = arrays_[static_cast<int>(matrices.memory)];
      const Index bytes =
          static_cast<std::byte*>(matrices.data) - static_cast<const std::byte*>(first);
      return nb::make_tuple(
          array, Dims{product.count, rows, columns},
          Dims{matrices.matrix_stride, matrices.row_stride, matrices.column_stride},
          bytes / x_.views[0].dtype.width());
    };
    invoke_method(x_.library(), "multiply"_name, side(product.a, product.rows, product.depth),
                  side(product.b, product.depth, product.columns),
                  side(product.c, product.rows, product.columns));
  }

  const Operands& x_;
  const Placement& placement_;
  /// For each `Matrices::Memory`, the array and its first element.
  std::array<std::pair<nb::object, const void*>, 4> arrays_;
  Index bytes_ = 0;
  int threads_ = 0;
  std::optional<Moving> moving_;
};

template <class MakeSubscripts>
nb::object contract_pair(nb::handle pair, nb::handle threads, MakeSubscripts make_subscripts) {
  Operands x(pair, true, "operands", Operands::Use::read);
  if (x.is_tracked() || x.is_opaque()) return nb::none();
  const Placement placement = x.place();
  x.borrow(placement.stream);
  const ConstView& a = x.views[0];
  const ConstView& b = x.views[1];
  if (x.elements[0] != x.elements[1] || a.device != b.device) return nb::none();
  const bool is_numpy = x.is_plain() && !x.are_plain_tensors();
  const Multiplier* const own = is_numpy ? numpy::multiplier(x.elements[0].numpy_dtype()) : nullptr;
  if (is_numpy && own == nullptr) return nb::none();

  Subscripts subscripts;
  Dims shape;
  try {
    subscripts = make_subscripts(a.rank(), b.rank());
    if (!subscripts.is_product(a, b)) return nb::none();
    shape = subscripts.result_shape(a.shape, b.shape);
  } catch (const Error&) {
    return nb::none();
  }
  const Options options{.threads = as_threads(threads.is_none() ? nb::handle() : threads),
                        .stream = reinterpret_cast<void*>(placement.stream)};
  View view;
  nb::object result = x.make_result(shape, x.elements[0], placement, view);
  if (is_numpy) {
    const Moving moving(a.dense_bytes() + b.dense_bytes() + view.dense_bytes(), options.threads, x);
    contract(subscripts, a, b, view, *own, options);
  } else {
    LibraryProducts(x, placement, result, view).contract(subscripts, view, options);
  }
  return x.finish(std::move(result), placement);
}

}  // namespace

void bind_contractions(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "einsum",
      [](std::string_view formula, nb::handle pair, nb::handle threads) {
        return contract_pair(pair, threads, [&](int a_rank, int b_rank) {
          return Subscripts::einsum(formula, a_rank, b_rank);
        });
      },
      "formula"_a, "pair"_a, "threads"_a.none(),
      nb::sig("def einsum(formula: str, pair: object, threads: int | None) -> typing.Any"));
  module.def(
      "tensordot",
      [](const Dims& a_axes, const Dims& b_axes, nb::handle pair, nb::handle threads) {
        return contract_pair(pair, threads, [&](int a_rank, int b_rank) {
          return Subscripts::tensordot(a_axes, b_axes, a_rank, b_rank);
        });
      },
      "a_axes"_a, "b_axes"_a, "pair"_a, "threads"_a.none(),
      nb::sig("def tensordot(a_axes: object, b_axes: object, pair: object, threads: int | None) "
              "-> typing.Any"));
  module.def(
      "einsum_labels",
      [](std::string_view formula, const std::vector<int>& ranks) {
        return einsum_labels(formula, ranks);
      },
      "formula"_a, "ranks"_a);
  module.def(
      "tensordot_labels",
      [](const Dims& a_axes, const Dims& b_axes, int a_rank, int b_rank) {
        const Subscripts all = Subscripts::tensordot(a_axes, b_axes, a_rank, b_rank);
        return std::vector{all.a, all.b, all.result};
      },
      "a_axes"_a, "b_axes"_a, "a_rank"_a, "b_rank"_a);
}

}  // namespace reaxis::python

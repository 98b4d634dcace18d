#include "binding/call/call.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "binding/threads.hpp"
#include "core/fail.hpp"
#include "core/number_kinds.hpp"
#include "core/order.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

// Giving up the GIL and taking it back costs more than moving this much.
constexpr Index kMinBytesToReleaseGil = Index{16} << 10;

// Of a checked view.
Index bytes_of(const TensorDesc& view) {
  auto bytes = static_cast<std::uint64_t>(view.dtype.width());
  for (const Index extent : view.shape) bytes *= extent;
  return static_cast<Index>(bytes);
}

// One run on the arrays' own memory. A view takes 1 KiB, so the rarer steps keep theirs out of the
// common stack frame.
class Run {
 public:
  Run(const Call& call, Operands& x, Operands* out, bool& has_written)
      : call_(call),
        x_(x),
        out_(out),
        has_written_(has_written),
        placement_(x.place(out, call.device, call.stream)) {
    x.borrow(placement_.stream);
    types_ = call.settle(x.elements);
    if (types_.is_packed) {
      for (ConstView& view : x.views) read_as_nibbles(view);
    }
    call.check_sources(x.views);
    if (call.stacks) stacked_.emplace(call.whole_operation());
  }

  [[nodiscard]] Device device() const { return placement_.device; }

  nb::object result() {
    if (operation().splits()) return several_results();
    Dims shape = operation().result_shape(x_.views, types_.moved());
    if (types_.is_packed) shape = packed_shape(shape, types_.result->dtype());
    if (out_ != nullptr) return into_out(shape);
    View view;
    nb::object made = x_.make_result(shape, *types_.result, placement_, view);
    move({&view, 1});
    return x_.finish(std::move(made), placement_);
  }

 private:
  [[nodiscard]] const Operation& operation() const {
    return stacked_ ? *stacked_ : call_.operation;
  }

  // Where the items of the last axis are not adjacent, no stride leads from nibble to nibble. They
  // are first gathered, still packed.
  [[gnu::noinline]] void read_as_nibbles(ConstView& view) {
    if (view.rank() > 0 && view.shape.back() > 1 && view.strides.back() != view.dtype.width() &&
        view.device.is_cpu()) {
      void* const memory = gathered_.emplace_back(allocate_result(view.dense_bytes())).get();
      const View dense(memory, view.shape, view.dtype);
      const Moving moving(dense.dense_bytes(), call_.threads, x_);
      permute(view, dense, identity_order(view.rank()), {.threads = call_.threads});
      view = dense;
    }
    static_cast<TensorDesc&>(view) = as_nibbles(view, "x");
  }

  [[gnu::noinline]] nb::object several_results() {
    const std::vector<Dims> shapes = operation().result_shapes(x_.views, types_.moved());
    const Row<View> views(std::ssize(shapes));
    const Row<nb::object> made(views.size());
    for (Index i = 0; i < views.size(); ++i) {
      made[i] = x_.make_result(shapes[i], *types_.result, placement_, views[i]);
    }
    move(views);
    nb::list results;
    for (nb::object& result : made) results.append(x_.finish(std::move(result), placement_));
    return results;
  }

  [[gnu::noinline]] nb::object into_out(const Dims& shape) {
    out_->borrow(placement_.stream);
    View view = out_->writable();
    call_.check_out(out_->elements[0], view.shape, types_, shape);
    check_destination(view, "out");
    if (const nb::object spans = out_->elements[0].spans()) {
      into_fields(view, spans);
    } else {
      has_written_ = true;
      move({&view, 1});
    }
    out_->note_written();
    return call_.out;
  }

  // Assigns records as NumPy does, leaving the gaps between their fields alone.
  [[gnu::noinline]] void into_fields(const View& out, nb::handle spans) {
    View staged;
    const nb::object owner = out_->make_result(out.shape, *types_.result, placement_, staged);
    move({&staged, 1});
    has_written_ = true;
    for (const nb::handle span : spans) {
      const auto [first, end] = nb::cast<std::pair<Index, Index>>(span);
      const auto field = [at = first, dtype = DType::opaque(end - first)](const View& view) {
        void* const data = static_cast<std::byte*>(view.data) + at;
        return View(data, view.shape, view.strides, dtype, view.device);
      };
      const Moving moving(bytes_of(out), call_.threads, x_);
      permute(field(staged), field(out), identity_order(out.rank()),
              {.threads = call_.threads, .stream = reinterpret_cast<void*>(placement_.stream)});
    }
  }

  void move(std::span<View> results) {
    if (types_.is_packed) static_cast<TensorDesc&>(results[0]) = as_nibbles(results[0], "out");
    Options all;
    all.threads = call_.threads;
    all.stream = reinterpret_cast<void*>(placement_.stream);
    if (call_.casts_as_numpy && is_integer(results[0].dtype.native())) {
      all.arithmetic.cast = CastRule::pytorch;
    }
    std::optional<PerChannel> tables;
    if (const std::optional<Terms>& terms = call_.terms) {
      if (terms->has_tables()) tables = terms->tables(results[0], call_.channels(x_.views));
      all.arithmetic = {terms->alpha, terms->beta, terms->conj, tables ? &*tables : nullptr};
    }
    const std::span<const ConstView> sources = x_.views;
    // A GPU may make any call wait.
    const bool on_host = sources[0].device.is_cpu() && results[0].device.is_cpu();
    const Moving moving(!on_host             ? kMinBytesToReleaseGil
                        : results.size() > 1 ? bytes_of(sources[0])
                                             : bytes_of(results[0]),
                        call_.threads, x_);
    if (call_.prepared != nullptr) return call_.prepared->run(x_.views[0], results[0], all);
    operation().run(sources, results, all);
  }

  const Call& call_;
  Operands& x_;
  Operands* out_;
  bool& has_written_;
  Placement placement_;
  Types types_;
  std::optional<Operation> stacked_;
  std::vector<ResultMemory> gathered_;
};

void check_has_derivative(const Call& call) {
  if (call.dtype && (is_integer(call.dtype->dtype()) || call.dtype->dtype() == kBool)) {
    fail(ErrorCode::invalid_type, "x requires grad, but a cast to torch.", *call.dtype,
         " has none; detach x");
  }
}

template <class Work>
nb::object profiled(const Call& call, const Operands& x, Work work) {
  if (x.is_borrowed()) return work();
  const nb::object scope = invoke_method(x.library(), "profiled"_name, call.full_name());
  if (scope.is_none()) return work();
  const auto leave = [&] {
    invoke_method(scope, "__exit__"_name, nb::handle(), nb::handle(), nb::handle());
  };
  invoke_method(scope, "__enter__"_name);
  nb::object result;
  try {
    result = work();
  } catch (const std::exception&) {
    leave();
    throw;
  }
  leave();
  return result;
}

nb::object dispatch(const Call& call, Operands& x, Operands* out, bool& has_written) {
  if (out != nullptr && (x.is_tracked() || out->is_tracked())) {
    refuse("out cannot be used where x or out requires grad; leave it out, or detach");
  }
  if (x.is_tracked()) check_has_derivative(call);
  if (x.is_opaque() || (out != nullptr && out->is_opaque()) || !call.symbols.empty() ||
      (call.terms && call.terms->traced)) {
    has_written = out != nullptr;
    return run_traced(call, x.given());
  }
  if (nb::object result = x.is_tracked() ? if_left_to_pytorch(call, x) : nb::object())
    return result;
  return profiled(call, x, [&] {
    Run run(call, x, out, has_written);
    return x.is_tracked() ? with_gradient(call, x, run.device(), run.result()) : run.result();
  });
}

nb::object attempt(const Call& call, nb::handle given, bool& has_written) {
  Operands x(given, call.takes_list(), "x", Operands::Use::read);
  if (!call.out) return dispatch(call, x, nullptr, has_written);
  Operands out(call.out, false, "out", Operands::Use::write, &x);
  return dispatch(call, x, &out, has_written);
}

bool is_out_of_memory(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) {
    return own->code() == ErrorCode::out_of_memory;
  }
  if (const auto* raised = dynamic_cast<const nb::python_error*>(&error)) {
    return raised->matches(PyExc_MemoryError);
  }
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
}

}  // namespace

Moving::Moving(Index bytes, int threads, const Operands& x) {
  if (bytes < kMinBytesToReleaseGil) return;
  if (threads == 0) adapt_threads();
  share_threads(x.are_plain_tensors());
  released_.emplace();
}

Moving::~Moving() {
  if (released_) share_threads(false);
}

nb::object apply(const Call& call, nb::handle x) {
  bool has_written = false;
  try {
    return attempt(call, x, has_written);
  } catch (const std::exception& error) {
    // Kept memory gives way, whichever allocation it stood in the way of.
    if (has_written || cached_bytes() == 0 || !is_out_of_memory(error)) throw;
  }
  empty_cache();
  return attempt(call, x, has_written);
}

}  // namespace reaxis::python

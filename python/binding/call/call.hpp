// The one path of every array function: its checked arguments, and what is done with them.
//
//   functions.cpp   the arguments become a Call
//   call.cpp        apply: who runs it?  reaxis: borrow, check, make the results, move
//   gradients.cpp                        reaxis, with a node for autograd
//   traced.cpp                           the array's own library, by the operation's steps
#pragma once

#include <optional>

#include "binding/call/arrays.hpp"
#include "binding/call/terms.hpp"
#include "reaxis/operation.hpp"

namespace reaxis::python {

/// Something that was made beforehand for one shape, and runs a permutation in its own way.
class Prepared {
 public:
  virtual ~Prepared() = default;

  /// Each throws unless `x` is what it was made for.
  virtual void check_element(const Element& /*element*/) const {}
  virtual void check_shape(const Dims& shape) const = 0;

  virtual void run(const ConstView& src, const View& dst, const Options& options) const = 0;
};

/// The result's element type, and what must be done to get it.
struct Types {
  const Element* result = nullptr;
  /// Whether the items hold 4-bit elements, which the operation's shapes then count.
  bool is_packed = false;
  /// False if bits are only moved.
  bool computes = false;

  [[nodiscard]] DType moved() const { return is_packed ? kNibble : result->dtype(); }
};

/// A call of an array function, apart from `x`. Objects are null where the caller gave none.
struct Call {
  Call(const char* function, Operation&& what) : name(function), operation(std::move(what)) {}

  /// For errors and the profiler.
  const char* name;
  Operation operation;
  /// Whether `x` is a list, on whose stack the operation works.
  bool stacks = false;
  /// Whether items that pack several elements stay whole.
  bool whole_items = false;
  bool has_bits = false;
  bool is_backward = false;
  /// Whether a cast to an integer truncates and wraps.
  bool casts_as_numpy = false;
  int threads = 0;
  nb::object out;
  nb::object stream;
  nb::object device;
  std::optional<Element> dtype;
  std::optional<Terms> terms;
  /// The extents among its arguments, if a tracer stands in for any.
  Extents symbols;
  const Prepared* prepared = nullptr;
  nb::object prepared_owner;

  [[nodiscard]] bool takes_list() const { return stacks || operation.joins(); }
  [[nodiscard]] std::string full_name() const;
  /// With the stacking, if there is any.
  [[nodiscard]] Operation whole_operation() const;

  // What it must satisfy, whether reaxis runs it or an array library does.

  /// The result refers to `sources`, or to this.
  [[nodiscard]] Types settle(std::span<const Element> sources) const;
  void check_sources(Tensors moved) const;
  /// Compares `out` with the result, of this shape.
  void check_out(const Element& element, const Dims& shape, const Types& types,
                 const Dims& wanted) const;
  /// Where the channels lie, given the shapes of the sources.
  [[nodiscard]] std::optional<Channels> channels(std::vector<Extents> shapes) const;
  [[nodiscard]] std::optional<Channels> channels(Tensors moved) const;
};

/// Returns `out`, or a new array of the kind of `x`, or a list of those.
[[nodiscard]] nb::object apply(const Call& call, nb::handle x);

/// Gives a result that reaxis has made of tracked tensors its place in autograd's graph.
[[nodiscard]] nb::object with_gradient(const Call& call, const Operands& x, Device device,
                                       nb::object result);

/// For tracked tensors: the result, if PyTorch's own operation is the quicker way to it. Or null.
[[nodiscard]] nb::object if_left_to_pytorch(const Call& call, const Operands& x);

/// Has the arrays' own library make the result.
[[nodiscard]] nb::object run_traced(const Call& call, nb::handle x);

/// Lets other Python threads run while this many bytes move, if that is worth it.
class Moving {
 public:
  Moving(Index bytes, int threads, const Operands& x);
  Moving(const Moving&) = delete;
  Moving& operator=(const Moving&) = delete;
  ~Moving();

 private:
  std::optional<ReleasedGil> released_;
};

}  // namespace reaxis::python

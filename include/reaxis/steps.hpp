// An operation in the words of an array library, for tracers such as PyTorch's and JAX's. Extents
// may be symbols, and are never compared: so the steps hold for every shape.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "reaxis/dims.hpp"

namespace reaxis {

struct Extent;

/// What a tracer puts in the place of a number.
class Symbol {
 public:
  enum class Operator : std::uint8_t { add, subtract, multiply, divide };

  virtual ~Symbol() = default;
  /// One of the two has this symbol. Division rounds down.
  [[nodiscard]] virtual Extent combine(const Extent& left, Operator, const Extent& right) const = 0;
  /// Its value, to which the trace is tied from then on.
  [[nodiscard]] virtual Index pin() const = 0;
};

/// A number, or a symbol with the value that it has in this trace: 1 if that is not known.
struct Extent {
  Extent(Index number = 0, std::shared_ptr<const Symbol> stand_in = {})
      : value(number), symbol(std::move(stand_in)) {}

  /// Whether it is this number in every trace.
  [[nodiscard]] bool is(Index number) const { return !symbol && value == number; }

  Index value;
  std::shared_ptr<const Symbol> symbol;
};
using Extents = std::vector<Extent>;

/// One call of the library, on what the step before it gave: an array, or a list of them.
struct Step {
  enum class Verb : std::uint8_t {
    reshape,       // shape
    transpose,     // axes
    broadcast,     // shape
    sum,           // axes
    pad,           // for each axis, the zeros before it; those after it
    slice,         // for each axis, the start; the length
    dense,         // a row-major copy that shares no memory
    stack,         // a list, along a new first axis
    concatenate,   // {axis}; to a dense array
    split,         // lengths; {axis}; to a list of dense arrays
    reshape_each,  // a shape for each array of a list
    flip,          // axes
    roll,          // shifts; axes
    extend,        // as pad; {a PadMode that repeats positions}
    fold,          // as extend; takes those borders off, and adds them to where they came from
  };

  Verb verb;
  std::vector<Extents> arguments{};
};
using Steps = std::vector<Step>;

[[nodiscard]] REAXIS_API const char* to_string(Step::Verb verb);

/// Each axis of a source and of its result as a product of factors: "b (h d) -> h b d" has three.
struct Factoring {
  /// For each axis its factors, slowest first, as positions in `names` and `extents`.
  using Groups = std::vector<std::vector<int>>;

  /// Empty for a number, and for the axes that "..." stands for.
  std::vector<std::string> names;
  Extents extents;
  Groups source;
  /// Along a factor that is only here, the source is repeated.
  Groups result;
};

}  // namespace reaxis

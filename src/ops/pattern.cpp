// A pattern as an operation, and its way back.
#include "core/fail.hpp"
#include "core/per_thread.hpp"
#include "ops/kind.hpp"
#include "ops/pattern_parser.hpp"
#include "ops/tracing.hpp"

namespace reaxis {
namespace ops {
namespace {

class Rearranging : public Kind {
 public:
  /// Valid until this thread solves another pattern.
  [[nodiscard]] virtual const Rearrangement& solved(const Dims& shape) const = 0;

  [[nodiscard]] bool rearranges() const final { return true; }
  [[nodiscard]] Rearrangement rearrangement(const Dims& shape) const final { return solved(shape); }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const final {
    return solved(sources[0].shape).result_shape();
  }

  void lower(Tensors sources, Tensors results, AddPart add) const final {
    add({0, 0, lower_rearrange(sources[0], results[0], solved(sources[0].shape)).moves});
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const final {
    rearrange(sources[0], results[0], solved(sources[0].shape), options);
  }
};

// A call asks for its result's shape and then runs, and solving takes as long as moving a tiny
// tensor. So each thread keeps its latest solution.
struct Solution {
  std::shared_ptr<const ParsedPattern> parsed;
  AxisSizes sizes;
  bool pads = false;
  std::optional<Rearrangement> rearrangement;
};

class Pattern final : public Rearranging {
 public:
  Pattern(std::string_view text, AxisSizes sizes, PatternOptions options, Extents symbols)
      : parsed_(parse_pattern(text, options.repeat)),
        sizes_(std::move(sizes)),
        pads_(options.pad),
        symbols_(std::move(symbols)) {
    if (!symbols_.empty() && symbols_.size() != sizes_.size()) {
      refuse("there are ", symbols_.size(), " symbols for ", sizes_.size(), " sizes");
    }
  }

  [[nodiscard]] const Rearrangement& solved(const Dims& shape) const override {
    auto& latest = per_thread<Solution>();
    const auto is_same = [](const AxisSize& a, const AxisSize& b) {
      return a.extent == b.extent && a.name == b.name;
    };
    if (latest.parsed != parsed_ || !latest.rearrangement || latest.pads != pads_ ||
        latest.rearrangement->source_shape() != shape ||
        !std::ranges::equal(latest.sizes, sizes_, is_same)) {
      latest.rearrangement.reset();
      latest.parsed = parsed_;
      latest.sizes = sizes_;
      latest.pads = pads_;
      latest.rearrangement.emplace(shape, *parsed_, sizes_, pads_);
    }
    return *latest.rearrangement;
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override;

  [[nodiscard]] bool trace(Trace& trace) const override {
    const Regrouped solved = regrouped(trace.shapes[0]);
    solved.forward(trace.steps);
    trace.shapes[0] = solved.result_shape();
    return true;
  }

  [[nodiscard]] std::optional<Factoring> factoring(const Extents& shape) const override {
    return regrouped(shape).factoring();
  }

  [[nodiscard]] std::optional<Steps> summing_steps(const Extents& shape) const override {
    if (parsed_->names_on_left == std::ssize(parsed_->names)) return std::nullopt;
    Steps steps;
    regrouped(shape).backward(steps);
    return steps;
  }

  [[nodiscard]] Regrouped regrouped(const Extents& shape) const {
    const detail::Regrouping regrouping = regrouping_of(*parsed_, static_cast<int>(shape.size()));
    std::vector<std::optional<Extent>> known = known_extents(regrouping);
    for (std::size_t factor = 0; factor < known.size(); ++factor) {
      for (std::size_t i = 0; i < sizes_.size(); ++i) {
        if (sizes_[i].name != regrouping.factors[factor].name) continue;
        known[factor] = symbols_.empty() ? sizes_[i].extent : symbols_[i];
      }
    }
    return {regrouping, std::move(known), shape, pads_};
  }

 private:
  std::shared_ptr<const ParsedPattern> parsed_;
  AxisSizes sizes_;
  bool pads_;
  Extents symbols_;
};

// From a pattern's result to a source of one shape, which needed no padding.
class PatternUndone final : public Rearranging {
 public:
  PatternUndone(std::shared_ptr<const Pattern> pattern, const Dims& shape)
      : pattern_(std::move(pattern)), back_(pattern_->solved(shape).inverse()) {}

  [[nodiscard]] const Rearrangement& solved(const Dims& shape) const override {
    if (shape == back_.source_shape()) return back_;
    refuse("the source has shape ", shape, ", but the pattern gave ", back_.source_shape());
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    return Operation(pattern_);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    trace.shapes[0] = extents_of(back_.result_shape());
    pattern_->regrouped(trace.shapes[0]).backward(trace.steps);
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  std::shared_ptr<const Pattern> pattern_;
  Rearrangement back_;
};

Operation Pattern::inverse(Tensors sources, DType /*dtype*/) const {
  const Dims& shape = sources[0].shape;
  const Dims padded = solved(shape).padded_shape();
  Operation back = make_operation<PatternUndone>(
      std::static_pointer_cast<const Pattern>(shared_from_this()), padded);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (padded[axis] != shape[axis]) back = back.then(Operation::slice(axis, 0, shape[axis]));
  }
  return back;
}

}  // namespace
}  // namespace ops

Operation Operation::pattern(std::string_view text, AxisSizes sizes, PatternOptions options,
                             Extents symbols) {
  return ops::make_operation<ops::Pattern>(text, std::move(sizes), options, std::move(symbols));
}

}  // namespace reaxis

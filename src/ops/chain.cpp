// One operation after another. Each is lowered against dense tensors that never exist, and the
// moves of the two are composed.
#include <tuple>

#include "core/fail.hpp"
#include "ops/kind.hpp"
#include "reaxis/compose.hpp"

namespace reaxis::ops {
namespace {

// The boxes that a problem fills with zeros, as moves that read one place.
Problem padding_of(const Problem& problem) {
  Problem boxes{{}, problem.src_dtype, problem.dst_dtype};
  for (Move rest : problem.moves) {
    rest.src_offset = 0;
    for (Axis& axis : rest.axes) axis.src_stride = 0;
    for (int i = 0; i < rest.axes.size() && rest.element_count() != 0; ++i) {
      const Axis axis = rest.axes[i];
      if (axis.padding == 0) continue;
      Move& box = boxes.moves.emplace_back(restrict_axis(rest, i, {axis.valid(), axis.extent}));
      for (Axis& own : box.axes) own.padding = 0;
      rest = restrict_axis(rest, i, {0, axis.valid()});
    }
  }
  return boxes;
}

std::vector<Move> as_zeros(Problem boxes) {
  for (Move& move : boxes.moves) move.axes.push_back({1, 0, 0, 1});
  return std::move(boxes.moves);
}

class Chain final : public Kind {
 public:
  Chain(const Operation& first, const Operation& second)
      : first_(first.kind()), second_(second.kind()) {
    if (first_->splits() && !second_->joins()) {
      refuse("an operation that gives several results can only be followed by one that joins");
    }
    if (first_->result_dtype() && second_->result_dtype()) {
      fail(ErrorCode::unsupported, "one pass cannot cast twice, to ", *first_->result_dtype(),
           " and then to ", *second_->result_dtype());
    }
  }

  [[nodiscard]] bool joins() const override { return first_->joins(); }
  [[nodiscard]] bool splits() const override { return second_->splits(); }
  [[nodiscard]] std::optional<DType> result_dtype() const override {
    return first_->result_dtype() ? first_->result_dtype() : second_->result_dtype();
  }

  [[nodiscard]] std::vector<Dims> result_shapes(Tensors sources, DType dtype) const override {
    return second_->result_shapes(between(sources, dtype), dtype);
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    const std::vector<TensorDesc> middle = between(sources, results[0].dtype);
    std::vector<std::vector<Route>> readers(middle.size());
    second_->lower(middle, results, [&](const Part& part) {
      Route& route = readers[part.source].emplace_back(Route{
          part.source, part.result, problem_between(middle[part.source], results[part.result])});
      append(route.problem, part);
    });
    // Composing may still fail, so no part is added before all are known.
    std::vector<std::tuple<Index, Index, std::vector<Move>>> parts;
    first_->lower(sources, middle, [&](const Part& part) {
      Problem written = problem_between(sources[part.source], middle[part.result]);
      append(written, part);
      const Problem zeros = padding_of(written);
      for (const Route& reader : readers[part.result]) {
        parts.emplace_back(part.source, reader.result, compose(written, reader.problem).moves);
        if (zeros.moves.empty()) continue;
        parts.emplace_back(part.source, reader.result, as_zeros(compose(zeros, reader.problem)));
      }
    });
    for (const std::vector<Route>& routes : readers) {
      for (const Route& route : routes) {
        parts.emplace_back(0, route.result, as_zeros(padding_of(route.problem)));
      }
    }
    for (const auto& [source, result, moves] : parts) {
      if (!moves.empty()) add({source, result, moves});
    }
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType dtype) const override {
    return second_->inverse(between(sources, dtype), dtype).then(first_->inverse(sources, dtype));
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    if (!first_->trace(trace)) return false;
    // The second takes a list, if only of one.
    if (second_->joins() && !first_->splits()) return false;
    return second_->trace(trace);
  }

 private:
  // They have the result's type, which a layout may take its C0 from.
  [[nodiscard]] std::vector<TensorDesc> between(Tensors sources, DType dtype) const {
    std::vector<TensorDesc> tensors;
    for (const Dims& shape : first_->result_shapes(sources, dtype)) {
      tensors.emplace_back(shape, dtype);
    }
    return tensors;
  }

  std::shared_ptr<const Kind> first_;
  std::shared_ptr<const Kind> second_;
};

}  // namespace

Operation chain_of(const Operation& first, const Operation& second) {
  return make_operation<Chain>(first, second);
}

}  // namespace reaxis::ops

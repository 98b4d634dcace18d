#include "reaxis/operation.hpp"

#include <map>

#include "core/fail.hpp"
#include "ops/batch.hpp"
#include "ops/permutation.hpp"

namespace reaxis {
namespace ops {
namespace {

class OwnPermutation final : public Permutation {
 public:
  OwnPermutation(const Dims& axes, bool reverses)
      : Permutation(reverses ? nullptr : &own_axes_), own_axes_(axes) {}

 private:
  Dims own_axes_;
};

void check_source_count(const Kind& kind, Index count) {
  if (count == 1 || (count > 1 && kind.joins())) return;
  if (kind.joins()) refuse("there are no parts to join");
  refuse("the operation takes one source, not ", count);
}

void check_counts_and_cast(const Kind& kind, Tensors sources, Tensors results) {
  check_source_count(kind, sources.size());
  if (results.size() != 1 && (results.size() == 0 || !kind.splits())) {
    refuse("the operation gives ", kind.splits() ? "some results" : "one result", ", not ",
           results.size());
  }
  const std::optional<DType> cast = kind.result_dtype();
  for (Index i = 0; cast && i < results.size(); ++i) {
    if (results[i].dtype == *cast) continue;
    fail(ErrorCode::invalid_type, "the operation casts to ", *cast,
         ", but the destination has dtype ", results[i].dtype);
  }
}

}  // namespace

Dims Kind::result_shape(Tensors sources, DType dtype) const {
  if (splits()) refuse("the operation gives several results, so ask for result_shapes");
  return result_shapes(sources, dtype)[0];
}

std::vector<Dims> Kind::result_shapes(Tensors sources, DType dtype) const {
  return {result_shape(sources, dtype)};
}

void Kind::run(std::span<const ConstView> sources, std::span<const View> results,
               const Options& options) const {
  const auto lower_all = [&](AddPart add) { lower(sources, results, add); };
  if (joins() || splits()) return run_batch(lower_all, sources, results, options);
  Problem problem = problem_between(sources[0], results[0]);
  lower_all([&](const Part& part) { append(problem, part); });
  execute(problem, sources[0].data, results[0].data, options);
}

Rearrangement Kind::rearrangement(const Dims& /*shape*/) const {
  refuse("the operation is neither a permutation nor a pattern");
}

int checked_axis(Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw AxisOutOfRange(concat("axis ", axis, " is out of range for rank ", rank));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

bool check_sides(const TensorDesc& src, const TensorDesc& dst, const Dims& result_shape) {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  if (dst.shape != result_shape) {
    refuse("the destination has shape ", dst.shape, ", but the result has shape ", result_shape);
  }
  return element_count(dst.shape) != 0 && src.dtype.width() != 0 && dst.dtype.width() != 0;
}

Move move_between(const TensorDesc& src, const TensorDesc& dst) {
  Move move;
  for (int axis = 0; axis < src.rank(); ++axis) {
    move.axes.push_back({src.shape[axis], src.strides[axis], dst.strides[axis]});
  }
  return move;
}

Problem problem_between(const TensorDesc& src, const TensorDesc& dst) {
  return {{}, src.dtype, dst.dtype, src.device, dst.device};
}

void append(Problem& problem, const Part& part) {
  for (const Move& move : part.moves) {
    if (move.element_count() == 0) continue;
    Move& added = problem.moves.emplace_back(move);
    added.src_offset += part.src_offset;
    added.dst_offset += part.dst_offset;
  }
}

}  // namespace ops

template <class Use>
auto Operation::with_kind(Use use) const {
  return kind_ ? use(*kind_) : use(ops::Permutation(reverses_ ? nullptr : &axes_));
}

std::shared_ptr<const ops::Kind> Operation::kind() const {
  return kind_ ? kind_ : std::make_shared<ops::OwnPermutation>(axes_, reverses_);
}

Operation Operation::then(const Operation& next) const {
  if (auto fused = kind_ ? kind_->fused_with(next) : nullptr) return Operation(std::move(fused));
  return ops::chain_of(*this, next);
}

Operation Operation::inverse(Tensors sources, DType dtype) const {
  static_cast<void>(result_shapes(sources, dtype));
  return with_kind([&](const auto& kind) { return kind.inverse(sources, dtype); });
}

bool Operation::joins() const { return kind_ && kind_->joins(); }
bool Operation::splits() const { return kind_ && kind_->splits(); }

std::optional<DType> Operation::result_dtype() const {
  return kind_ ? kind_->result_dtype() : std::nullopt;
}

Dims Operation::result_shape(Tensors sources, DType dtype) const {
  return with_kind([&](const auto& kind) {
    if (sources.size() != 1) ops::check_source_count(kind, sources.size());
    return kind.result_shape(sources, dtype);
  });
}

Dims Operation::result_shape(const Dims& shape, DType dtype) const {
  return result_shape(ops::dense_positions(shape), dtype);
}

std::vector<Dims> Operation::result_shapes(Tensors sources, DType dtype) const {
  return with_kind([&](const auto& kind) {
    ops::check_source_count(kind, sources.size());
    return kind.result_shapes(sources, dtype);
  });
}

Problem Operation::lower(const TensorDesc& src, const TensorDesc& dst) const {
  Problem problem = ops::problem_between(src, dst);
  with_kind([&](const auto& kind) {
    ops::check_counts_and_cast(kind, src, dst);
    kind.lower(src, dst, [&](const ops::Part& part) { append(problem, part); });
  });
  return problem;
}

std::vector<Route> Operation::routes(Tensors sources, Tensors results) const {
  std::vector<Route> all;
  std::map<std::pair<Index, Index>, std::size_t> places;
  const auto add = [&](const ops::Part& part) {
    const auto [place, is_new] = places.try_emplace({part.source, part.result}, all.size());
    if (is_new) {
      all.push_back({part.source, part.result,
                     ops::problem_between(sources[part.source], results[part.result])});
    }
    append(all[place->second].problem, part);
  };
  with_kind([&](const auto& kind) {
    ops::check_counts_and_cast(kind, sources, results);
    kind.lower(sources, results, add);
  });
  std::erase_if(all, [](const Route& route) { return route.problem.moves.empty(); });
  return all;
}

void Operation::run(const ConstView& src, const View& dst, const Options& options) const {
  run(std::span(&src, 1), std::span(&dst, 1), options);
}

void Operation::run(std::span<const ConstView> sources, std::span<const View> results,
                    const Options& options) const {
  with_kind([&](const auto& kind) {
    if (kind_ || sources.size() != 1 || results.size() != 1) {
      ops::check_counts_and_cast(kind, sources, results);
    }
    kind.run(sources, results, options);
  });
}

std::optional<Steps> Operation::steps(std::vector<Extents> shapes, DType dtype) const {
  ops::Trace trace{std::move(shapes), dtype};
  const bool has_words = with_kind([&](const auto& kind) {
    ops::check_source_count(kind, std::ssize(trace.shapes));
    return kind.trace(trace);
  });
  return has_words ? std::optional(std::move(trace.steps)) : std::nullopt;
}

std::optional<Steps> Operation::summing_steps(const Extents& shape) const {
  return kind_ ? kind_->summing_steps(shape) : std::nullopt;
}

std::optional<Factoring> Operation::factoring(const Extents& shape) const {
  return kind_ ? kind_->factoring(shape) : std::nullopt;
}

std::optional<Dims> Operation::axes(int rank) const {
  if (kind_) return std::nullopt;
  return ops::Permutation(reverses_ ? nullptr : &axes_).order(rank);
}

}  // namespace reaxis

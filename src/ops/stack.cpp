// A list as the first axis of a tensor that is never made.
#include "ops/stack.hpp"

#include "core/fail.hpp"
#include "core/order.hpp"
#include "ops/batch.hpp"
#include "ops/tracing.hpp"

namespace reaxis {
namespace ops {
namespace {

// With the permutation or pattern that follows, if any: like items then share their moves, which
// a chain would compose anew for each.
class Stack final : public Kind {
 public:
  explicit Stack(std::shared_ptr<const Kind> next = nullptr) : next_(std::move(next)) {}

  [[nodiscard]] bool joins() const override { return true; }

  [[nodiscard]] std::shared_ptr<const Kind> fused_with(const Operation& next) const override {
    std::shared_ptr<const Kind> kind = next.kind();
    return !next_ && kind->rearranges() ? std::make_shared<Stack>(std::move(kind)) : nullptr;
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    return onward(stacked_shape(sources)).result_shape();
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    lower_stacked(sources, results[0], onward(stacked_shape(sources)), add);
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType dtype) const override {
    // The items are the parts of a pattern whose star comes first and stands for no axis.
    std::string pattern = "*";
    for (int axis = 0; axis < sources[0].rank(); ++axis) pattern += concat(" a", axis);
    Operation apart = Operation::unpack(pattern, std::vector<Dims>(sources.size()));
    if (!next_) return apart;
    return next_->inverse(dense_positions(stacked_shape(sources)), dtype).then(apart);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    const Index count = std::ssize(trace.shapes);
    trace.shapes.resize(1);
    trace.shapes[0].insert(trace.shapes[0].begin(), count);
    trace.steps.push_back({Step::Verb::stack});
    if (next_) return next_->trace(trace);
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  [[nodiscard]] Rearrangement onward(const Dims& shape) const {
    return next_ ? next_->rearrangement(shape)
                 : Rearrangement::of_axes(shape, identity_order(shape.size()));
  }

  std::shared_ptr<const Kind> next_;
};

}  // namespace

Dims stacked_shape(Tensors items) {
  if (items.size() == 0) refuse("there are no items to stack");
  const TensorDesc& first = items[0];
  for (Index i = 1; i < items.size(); ++i) {
    if (items[i].shape == first.shape && items[i].device == first.device) continue;
    refuse("item ", i, " has shape ", items[i].shape, " on ", items[i].device,
           ", but item 0 has shape ", first.shape, " on ", first.device);
  }
  if (first.rank() == kMaxRank) {
    refuse("a list of arrays of rank ", kMaxRank, " makes one of rank ", kMaxRank + 1,
           ", but the limit on rank is ", kMaxRank);
  }
  Dims shape{items.size()};
  for (const Index extent : first.shape) shape.push_back(extent);
  return shape;
}

}  // namespace ops

Operation Operation::stack() { return ops::make_operation<ops::Stack>(); }

void stack(std::span<const ConstView> items, const View& dst, const Rearrangement& rearrangement,
           const Options& options) {
  const auto lower = [&](ops::AddPart add) { ops::lower_stacked(items, dst, rearrangement, add); };
  ops::run_batch(lower, items, {&dst, 1}, options);
}

}  // namespace reaxis

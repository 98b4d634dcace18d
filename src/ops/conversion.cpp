// A change of layout as an operation.
#include "core/fail.hpp"
#include "ops/kind.hpp"
#include "ops/recent.hpp"
#include "ops/tracing.hpp"

namespace reaxis {
namespace ops {
namespace {

// Lowering a conversion takes as long as moving 50 KB, so the latest are remembered.
struct ConvertedShape {
  Conversion conversion;
  Dims stored;
  DType dtype;
  Dims result;
};

struct LoweredConversion {
  Conversion conversion;
  TensorDesc src;
  TensorDesc dst;
  Problem problem;
};

class LayoutChange final : public Kind {
 public:
  LayoutChange(Conversion conversion, Extents symbols)
      : conversion_(std::move(conversion)), symbols_(std::move(symbols)) {
    const int rank = conversion_.shape ? conversion_.shape->size() : 0;
    if (!symbols_.empty() && std::ssize(symbols_) != rank) {
      refuse("there are ", symbols_.size(), " symbols for a shape of rank ", rank);
    }
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType dtype) const override {
    const Dims& stored = sources[0].shape;
    const auto matches = [&](const ConvertedShape& known) {
      return known.stored == stored && known.dtype == dtype && known.conversion == conversion_;
    };
    const auto make = [&] {
      return ConvertedShape{conversion_, stored, dtype,
                            converted_shape(stored, conversion_, dtype)};
    };
    return recent_or_new<ConvertedShape>(matches, make)->result;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    add({0, 0, lower_convert(sources[0], results[0], conversion_).moves});
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const override {
    const TensorDesc& src = sources[0];
    const TensorDesc& dst = results[0];
    const auto matches = [&](const LoweredConversion& known) {
      return known.src == src && known.dst == dst && known.conversion == conversion_;
    };
    const auto make = [&] {
      return LoweredConversion{conversion_, src, dst, lower_convert(src, dst, conversion_)};
    };
    const auto lowered = recent_or_new<LoweredConversion>(matches, make);
    execute(lowered->problem, sources[0].data, results[0].data, options);
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    return Operation::layout(reaxis::inverse(sources[0].shape, conversion_));
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    Extents& stored = trace.shapes[0];
    const bool is_blocked = !conversion_.from.is_plain();
    // C0 shapes the steps.
    if (is_blocked && !stored.empty() && stored.back().symbol) {
      stored.back() = stored.back().symbol->pin();
    }
    const auto both = detail::regroupings_of(values_of(stored), conversion_, trace.dtype);
    if (!both) return false;
    const auto& [to_source, to_result] = *both;
    const bool crops = is_blocked && conversion_.shape;
    Extents logical = !crops             ? largest_source(to_source, stored)
                      : symbols_.empty() ? extents_of(*conversion_.shape)
                                         : symbols_;
    if (crops && conversion_.to.is_plain()) logical = largest_source(to_result, logical);
    Regrouped(to_source, logical, crops).backward(trace.steps);
    const Regrouped onward(to_result, logical, true);
    onward.forward(trace.steps);
    stored = onward.result_shape();
    return true;
  }

 private:
  Conversion conversion_;
  Extents symbols_;
};

}  // namespace
}  // namespace ops

Operation Operation::layout(Conversion conversion, Extents symbols) {
  return ops::make_operation<ops::LayoutChange>(std::move(conversion), std::move(symbols));
}

}  // namespace reaxis

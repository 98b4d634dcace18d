#include "reaxis/pack.hpp"

#include "core/fail.hpp"
#include "ops/pattern_parser.hpp"
#include "reaxis/operation.hpp"

namespace reaxis {

Packing::Packing(std::string_view pattern) {
  const ops::AroundStar around = ops::parse_packing(pattern);
  leading = around.leading;
  trailing = around.trailing;
}

Dims joined_shape(std::span<const Dims> parts, std::string_view pattern) {
  std::vector<TensorDesc> tensors;
  tensors.reserve(parts.size());
  for (const Dims& shape : parts) tensors.emplace_back(shape, Dims{}, DType{});
  return Operation::pack(pattern).result_shape(tensors, {});
}

std::vector<Dims> split_shapes(const Dims& whole, std::span<const Dims> stars,
                               std::string_view pattern) {
  return Operation::unpack(pattern, {stars.begin(), stars.end()})
      .result_shapes(TensorDesc(whole, Dims{}, DType{}), {});
}

void pack(std::span<const ConstView> parts, const View& dst, std::string_view pattern,
          const Options& options) {
  Operation::pack(pattern).run(parts, {&dst, 1}, options);
}

void unpack(const ConstView& src, std::span<const View> parts, std::string_view pattern,
            const Options& options) {
  if (parts.empty()) refuse("there are no parts to split into");
  Operation::pack(pattern).inverse(parts, src.dtype).run({&src, 1}, parts, options);
}

}  // namespace reaxis

#include "layout/regrouping.hpp"

#include "layout/storage.hpp"
#include "ops/pattern_parser.hpp"

namespace reaxis::detail {

std::optional<std::pair<Regrouping, Regrouping>> regroupings_of(const Dims& src_shape,
                                                                const Conversion& conversion,
                                                                DType dst_dtype) {
  constexpr const char* kSource = "the source";
  const auto& [from, to, shape] = conversion;
  if (Blocking::of(from).held || Blocking::of(to).held) return std::nullopt;
  const int rank = shape ? shape->size() : layout::logical_rank(from, src_shape, kSource);
  const layout::Storage source(from, &to, rank, layout::c0_of_stored(from, src_shape, kSource));
  const layout::Storage result(to, &from, rank, layout::c0_for(to, dst_dtype));
  return std::pair(source.regrouping(), result.regrouping());
}

}  // namespace reaxis::detail

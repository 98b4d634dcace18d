#include "ascend/scenes/heads.hpp"

#include "core/integer.hpp"
#include "layout/boxes.hpp"

namespace reaxis::ascend {
namespace {

using layout::Addressing;

// Heads and their features count as one logical axis, h = n * D + d, because the merged forms cut
// it into blocks without regard to where a head ends.
struct HeadAddressing {
  Addressing token;
  Addressing feature;
};

// `fill` is the padding after each head.
HeadAddressing addressing(HeadForm form, const Dims& strides, Index head, Index fill) {
  const auto linear = [&](int axis) { return layout::Level{1, strides[axis]}; };
  const auto blocks = [&](int axis) { return layout::Level{kFractal, strides[axis]}; };
  const auto heads = [&](int axis) { return layout::Level{head, strides[axis], fill}; };
  switch (form) {
    case HeadForm::nz_per_head:
      return {{blocks(3), linear(4)}, {heads(1), blocks(2), linear(5)}};
    case HeadForm::nz_merged:
      return {{blocks(2), linear(3)}, {blocks(1), linear(4)}};
    case HeadForm::nz_per_token:
      return {{linear(1)}, {heads(3), blocks(2), linear(4)}};
    case HeadForm::bsnd:
      return {{linear(1)}, {heads(2), linear(3)}};
    case HeadForm::bnsd:
      return {{linear(2)}, {heads(1), linear(3)}};
    case HeadForm::bsh:
      break;
  }
  return {{linear(1)}, {linear(2)}};
}

Index fractals(Index extent) { return ceil_div(extent, kFractal); }

Index padded(Index extent, bool dense) {
  return dense ? extent : element_count({fractals(extent), kFractal});
}

}  // namespace

Dims HeadStorage::shape_for(const Dims& bnsd) const {
  const Index b = bnsd[0];
  const Index n = bnsd[1];
  const Index s = bnsd[2];
  const Index d = bnsd[3];
  const Index h = element_count({n, d});
  switch (form) {
    case HeadForm::nz_per_head:
      return {b, n, fractals(d), fractals(s), kFractal, kFractal};
    case HeadForm::nz_merged:
      return {b, fractals(h), fractals(s), kFractal, kFractal};
    case HeadForm::nz_per_token:
      return {b, padded(s, dense), fractals(d), n, kFractal};
    case HeadForm::bsnd:
      return {b, padded(s, dense), n, padded(d, dense)};
    case HeadForm::bnsd:
      return {b, n, padded(s, dense), padded(d, dense)};
    case HeadForm::bsh:
      break;
  }
  return {b, padded(s, dense), padded(h, dense)};
}

std::vector<Move> lower_heads(const Dims& bnsd, HeadStorage from, const Dims& src_strides,
                              HeadStorage to, const Dims& dst_strides) {
  const Index tokens = bnsd[2];
  const Index head = bnsd[3];
  const Index features = bnsd[1] * head;
  const auto padding = [&to](Index extent) { return padded(extent, to.dense) - extent; };
  const bool merges = to.form == HeadForm::nz_merged || to.form == HeadForm::bsh;
  const HeadAddressing reads = addressing(from.form, src_strides, head, 0);
  const HeadAddressing writes = addressing(to.form, dst_strides, head, padding(head));
  return layout::combine({
      layout::cut_axis({{1, src_strides[0]}}, {{1, dst_strides[0]}}, bnsd[0], 0),
      layout::cut_axis(reads.token, writes.token, tokens, padding(tokens)),
      layout::cut_axis(reads.feature, writes.feature, features, merges ? padding(features) : 0),
  });
}

}  // namespace reaxis::ascend

#pragma once

#include "reaxis/plan.hpp"

namespace reaxis::ops {

/// Writes one value to boxes of a tensor. They are moved from a row of that value, since a move of
/// single elements is several times slower.
class Filler {
 public:
  Filler(const View& dst, const Options& options) : dst_(dst), options_(options) {}

  /// `value` is in host memory, and lasts as long as this does. Null stands for zero.
  void fill(Move box, const std::byte* value, DType dtype);

 private:
  static constexpr Index kRowBytes = 2048;

  void lengthen_row(const std::byte* value, DType dtype, Index bytes);

  const View& dst_;
  const Options& options_;
  alignas(64) std::byte row_[kRowBytes];
  /// What the row has so far.
  const std::byte* value_ = nullptr;
  Index filled_ = 0;
};

}  // namespace reaxis::ops

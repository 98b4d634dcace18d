// What a kernel is told of the arithmetic on the way out.
#pragma once

#include "core/formula.hpp"
#include "cuda/device/channel_terms.hpp"
#include "cuda/device/forms.hpp"

namespace reaxis::cuda {

/// What a kernel that only moves bytes has in place of an `Epilogue`.
struct NoEpilogue {};

struct Epilogue {
  /// With channels, alpha is 1 here, and a part of their factors.
  Formula formula;
  U32 src_width;
  U32 dst_width;
  /// Their logarithms.
  U32 src_shift;
  U32 dst_shift;
  /// The elements that a thread of the staged kernel takes at a time.
  U32 group_size;

  /// Whether the pair is common and its elements are aligned. If not, the next six go unused.
  bool has_forms;
  Form src_form;
  Form dst_form;
  /// Of a signed integer source; otherwise 0.
  U32 sign_bit;
  /// Of an integer destination.
  int lowest;
  /// The formula's, rounded once.
  float alpha;
  float beta;

  Channels channels;
};

}  // namespace reaxis::cuda

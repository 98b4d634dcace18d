#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "acl/acl_base.h"
#include "reaxis/view.hpp"

namespace reaxis::acl {

/// Tensors and executors share it, so that an executor sees a new address and can outlive a tensor.
using Address = std::shared_ptr<std::atomic<void*>>;

/// Elements of a tensor, or of a launch's own buffer. Operators describe what they do as copies
/// between regions.
struct Region : TensorDesc {
  /// How a message refers to the tensor.
  std::string name;
  /// Null for the buffer.
  Address address;
  /// Of the first element, in the unit of the strides.
  Index offset = 0;
  aclDataType type = ACL_DT_UNDEFINED;

  [[nodiscard]] bool empty() const { return element_count(shape) == 0; }

  /// `count` positions of an axis, `step` apart. All of them must exist.
  [[nodiscard]] Region sliced(int axis, Index start, Index count, Index step = 1) const;
  /// With an axis that repeats all the rest `extent` times.
  [[nodiscard]] Region with_axis(int axis, Index extent = 1) const;
  /// Without an axis, of which the first position stays.
  [[nodiscard]] Region without_axis(int axis) const;
  /// An axis as several, whose extents multiply to its own.
  [[nodiscard]] Region split(int axis, const Dims& extents) const;
  /// To a shape that it broadcasts to.
  [[nodiscard]] Region broadcast(const Dims& extents) const;
  /// Only for a dense region.
  [[nodiscard]] Region reshaped(const Dims& extents) const;
};

}  // namespace reaxis::acl

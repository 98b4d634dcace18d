#pragma once

#include <cstdint>

namespace reaxis::python {

/// The address of a `c10::Allocator` over the result cache, or 0 if the PyTorch that is loaded
/// cannot take it.
[[nodiscard]] std::uintptr_t torch_allocator();

}  // namespace reaxis::python

#pragma once

#include <string_view>

#include "binding/call/array_function.hpp"

namespace reaxis::python {

/// The body of the function that NumPy has under this name, or null.
[[nodiscard]] Body verb_named(std::string_view name);

}  // namespace reaxis::python

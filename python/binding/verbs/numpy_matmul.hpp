#pragma once

#include "binding/binding.hpp"
#include "reaxis/contract.hpp"

namespace reaxis::python::numpy {

/// The inner loop of `numpy.matmul` for a dtype, or null if it has none for plain numbers. It needs
/// neither arrays nor the GIL.
[[nodiscard]] const Multiplier* multiplier(nb::handle dtype);

}  // namespace reaxis::python::numpy

#pragma once

#include "binding/call/array_function.hpp"
#include "binding/call/call.hpp"

namespace reaxis::python {

/// Checks the options that array functions share, of which each declares some.
void read_options(const Arguments& arguments, Call& call, bool takes_axis_names = false);

nb::object call_plan(Arguments& arguments);
nb::object call_permute_inplace(Arguments& arguments);

}  // namespace reaxis::python

#include "reaxis/runtime.hpp"

namespace reaxis {

const char* version() { return REAXIS_VERSION; }

}  // namespace reaxis

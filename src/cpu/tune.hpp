#pragma once
#include <cstdlib>
#include "reaxis/dims.hpp"
namespace reaxis::cpu {
inline Index tune(const char* name, Index fallback) { const char* v = std::getenv(name); return v ? std::atol(v) : fallback; }
}

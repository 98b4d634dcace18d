#pragma once

#include "reaxis/error.hpp"
#include "reaxis/move.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/plan.hpp"
#include "reaxis/runtime.hpp"
#include "reaxis/view.hpp"

// The rewrites that make up `simplify`. Each keeps the set of (source, destination) pairs.
#pragma once

#include "reaxis/move.hpp"

namespace reaxis {

/// Removes axes of extent 1, unless their one position is padding.
void drop_unit_axes(Move& move);

/// Walks backwards along axes with a negative destination stride. Padding has to stay last, so
/// padded axes are left alone.
void make_destination_ascend(Move& move);

/// Slowest destination axis first.
void sort_by_destination(Move& move);

/// Joins neighbours that are contiguous on both sides.
void merge_neighbours(Move& move);

/// All of the above, for a move that is not empty.
void simplify_in_place(Move& move);

}  // namespace reaxis

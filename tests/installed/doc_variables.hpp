// What the C++ examples of the README and the docs take as given.
#pragma once

#include <cstdint>
#include <iostream>
#include <reaxis/mpi.hpp>
#include <reaxis/reaxis.hpp>
#include <vector>

inline constexpr int kFloats = 32 * 3 * 224 * 224;
inline float inputs[kFloats], outputs[kFloats];
inline float *nchw = inputs, *nhwc = outputs, *matrix = inputs, *result = outputs;
inline float *a = inputs, *b = outputs, *A = inputs, *B = outputs;
inline float *x = inputs, *y = outputs, *w = inputs, *z = outputs;
inline float *floats = outputs, *d_src = inputs, *d_dst = outputs, *local = inputs, *out = outputs;
inline std::uint8_t pixels[224 * 224 * 3];

inline reaxis::Index rows = 30, columns = 50, pitch = 128, m = 50, k = 70;
inline std::vector<int> size{4, 5, 6}, perm{2, 0, 1};
inline int threads = 2;
inline double alpha = 2, beta = 1;
inline void* stream = nullptr;
inline MPI_Comm comm = MPI_COMM_WORLD;

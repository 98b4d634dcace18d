add_library(reaxis_cuda OBJECT backend.cpp)
reaxis_configure(reaxis_cuda)
reaxis_embed(reaxis_cuda)

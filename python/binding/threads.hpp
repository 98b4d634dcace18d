// Whose threads a call uses, and how many by default: 1 in a worker of PyTorch's data loader.
#pragma once

namespace reaxis::python {

/// Call with the GIL before work that may use the default number of threads.
void adapt_threads();

/// Says whose threads this thread's calls may share: PyTorch's OpenMP team, or what NumPy has.
void share_threads(bool of_torch);
/// Once NumPy is imported. Until then it counts as having no team.
void learn_numpys_threads();

/// A function of the libraries that NumPy has loaded, or null.
[[nodiscard]] void* blas_symbol(const char* name);

}  // namespace reaxis::python

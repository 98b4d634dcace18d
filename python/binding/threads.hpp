// The default number of threads, which is 1 in a worker of PyTorch's data loader.
#pragma once

namespace reaxis::python {

/// Call with the GIL before work that may use the default number of threads.
void adapt_threads();

}  // namespace reaxis::python

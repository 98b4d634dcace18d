#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reaxis/error.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::mpi {

/// A global tensor whose split over the ranks moves from one axis to another. `shape`, `from_axis`
/// and `to_axis` refer to the tensor before `axes` is applied.
struct Redistribution {
  Dims shape;
  Index from_axis = 0;
  Index to_axis = 0;
  /// The order of the result's axes; by default they stay as they are.
  std::optional<Dims> axes{};
  /// How many positions each rank holds. By default equal shares, the larger ones first.
  std::optional<std::vector<Index>> from_counts{};
  std::optional<std::vector<Index>> to_counts{};
};

/// The positions of an axis that a rank holds by default, as `numpy.array_split` deals them.
[[nodiscard]] REAXIS_API Range share(Index extent, MPI_Comm comm);

/// The shapes of this rank's tensor before and after. Neither call communicates.
[[nodiscard]] REAXIS_API Dims local_shape(const Redistribution& job, MPI_Comm comm);
[[nodiscard]] REAXIS_API Dims out_shape(const Redistribution& job, MPI_Comm comm);

struct RedistributeOptions {
  /// The most staging memory that a rank uses: four chunks. 0 means 2 MiB.
  Index scratch_bytes = 0;
  /// CPU threads for each rank's local moves; 0 means `num_threads()`. Ranks may differ in this.
  int threads = 1;
  /// Ranks must agree on it. Tells apart opaque types of one size, such as two 8-bit floats.
  std::string dtype_name{};
};

/// What one run does on this rank.
struct RedistributeInfo {
  Index messages_sent = 0;
  Index messages_received = 0;
  Index bytes_sent = 0;
  Index bytes_received = 0;
  /// Moved straight from `local` to `out`.
  Index bytes_kept = 0;
  /// The parts of the bytes sent and received that pass through scratch.
  Index bytes_packed = 0;
  Index bytes_unpacked = 0;
  Index scratch_bytes = 0;
};

/// A prepared redistribution. Making and running one are collective; destroying one is not. Copies
/// share their scratch, and like all collectives on one communicator must not run at once.
class REAXIS_API RedistributePlan {
 public:
  RedistributePlan(const TensorDesc& local, const TensorDesc& out, MPI_Comm comm,
                   const Redistribution& job, const RedistributeOptions& options = {});
  /// For dense tensors.
  RedistributePlan(DType dtype, MPI_Comm comm, const Redistribution& job,
                   const RedistributeOptions& options = {});

  /// The views must be as planned. If they overlap, `local` is copied first.
  void run(const ConstView& local, const View& out) const;
  void run(const void* local, void* out) const;
  /// Typed pointers are held to their types, as by `Plan::run`.
  template <class From, class To>
  requires reaxis::detail::EitherNumber<From, To>
  void run(const From* local_data, To* out_data) const {
    ConstView source;
    View result;
    try {
      using reaxis::detail::pointee;
      reaxis::detail::check_pointers(pointee<From>(), pointee<To>(),
                                     {{}, local().dtype, out().dtype});
      source = ConstView(local_data, local());
      result = View(out_data, out());
    } catch (const Error& error) {
      fail_together(error);
    }
    run(source, result);
  }

  /// As the free function, on the plan's communicator, which its owner may have freed since.
  [[noreturn]] void fail_together(const Error& error) const;

  [[nodiscard]] const TensorDesc& local() const;
  [[nodiscard]] const TensorDesc& out() const;
  [[nodiscard]] const RedistributeInfo& info() const;

 private:
  struct State;
  friend REAXIS_API std::string to_string(const RedistributePlan& plan);
  std::shared_ptr<const State> state_;
};

/// Several lines: the shapes, the messages and the scratch of this rank.
[[nodiscard]] REAXIS_API std::string to_string(const RedistributePlan& plan);

/// Plans and runs. Collective.
REAXIS_API void redistribute(const ConstView& local, const View& out, MPI_Comm comm,
                             const Redistribution& job, const RedistributeOptions& options = {});

}  // namespace reaxis::mpi

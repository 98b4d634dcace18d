#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "reaxis/dims.hpp"

namespace reaxis::mpi {

/// MPI's counts are `int`s, so nothing larger goes in one call.
inline constexpr Index kMaxMessageBytes = Index{1} << 30;

/// Throws unless `status`, which the MPI function `call` returned, is a success.
void check_mpi(int status, const char* call);

/// Whether MPI is between its initialisation and its end.
bool mpi_is_running() noexcept;

/// A process's place in a communicator.
struct Place {
  int rank = 0;
  int ranks = 1;
};

/// Throws unless MPI is running and `comm` is an intracommunicator. Does not communicate.
Place place_in(MPI_Comm comm);

/// Something that only all ranks together can free.
class Collectable {
 public:
  virtual ~Collectable() = default;
  virtual void free_together() = 0;
};

/// reaxis' private duplicate of a caller's communicator. Its messages cannot meet the caller's, and
/// its errors are returned instead of ending the job.
class Channel {
 public:
  /// Collective the first time; after that the channel is found among the attributes of `comm`.
  static std::shared_ptr<Channel> of(MPI_Comm comm);

  explicit Channel(MPI_Comm parent);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] Place place() const { return place_; }

  /// Keeps an object until `collect` finds it unused. All ranks adopt in the same order.
  void adopt(std::shared_ptr<Collectable> object) { adopted_.push_back(std::move(object)); }
  /// Frees what no rank refers to any more. Collective, which a destructor could not safely be.
  void collect();

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  Place place_;
  std::vector<std::shared_ptr<Collectable>> adopted_;
};

}  // namespace reaxis::mpi

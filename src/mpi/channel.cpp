#include "mpi/channel.hpp"

#include <string_view>

#include "core/fail.hpp"

namespace reaxis::mpi {
namespace {

using Handle = std::shared_ptr<Channel>;

// Runs inside the caller's MPI_Comm_free. Plans and windows may keep the channel for longer.
int drop_channel(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*extra*/) {
  const std::unique_ptr<Handle> channel(static_cast<Handle*>(value));
  try {
    if (mpi_is_running()) (*channel)->collect();
  } catch (const std::exception&) {
    return MPI_ERR_OTHER;
  }
  return MPI_SUCCESS;
}

int channel_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop_channel, &made, nullptr),
              "MPI_Comm_create_keyval");
    return made;
  }();
  return key;
}

}  // namespace

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail(ErrorCode::device, call, " failed: ", std::string_view(text, length));
}

bool mpi_is_running() noexcept {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

Place place_in(MPI_Comm comm) {
  if (!mpi_is_running()) fail(ErrorCode::device, "MPI is not initialized, or already finalized");
  if (comm == MPI_COMM_NULL) refuse("comm is MPI_COMM_NULL");
  int is_inter = 0;
  check_mpi(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) refuse("comm is an intercommunicator; merge its two groups first");
  Place place;
  check_mpi(MPI_Comm_rank(comm, &place.rank), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(comm, &place.ranks), "MPI_Comm_size");
  return place;
}

std::shared_ptr<Channel> Channel::of(MPI_Comm comm) {
  place_in(comm);
  void* value = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(comm, channel_key(), &value, &found), "MPI_Comm_get_attr");
  if (found != 0) return *static_cast<Handle*>(value);
  auto channel = std::make_unique<Handle>(std::make_shared<Channel>(comm));
  check_mpi(MPI_Comm_set_attr(comm, channel_key(), channel.get()), "MPI_Comm_set_attr");
  return *channel.release();
}

Channel::Channel(MPI_Comm parent) : place_(place_in(parent)) {
  check_mpi(MPI_Comm_dup(parent, &comm_), "MPI_Comm_dup");
  check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

Channel::~Channel() {
  if (mpi_is_running()) MPI_Comm_free(&comm_);
}

void Channel::collect() {
  if (adopted_.empty()) return;
  std::vector<int> in_use;
  in_use.reserve(adopted_.size());
  for (const auto& object : adopted_) in_use.push_back(object.use_count() > 1 ? 1 : 0);
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, in_use.data(), static_cast<int>(in_use.size()), MPI_INT,
                          MPI_MAX, comm_),
            "MPI_Allreduce");
  for (auto i = std::ssize(in_use) - 1; i >= 0; --i) {
    if (in_use[i] != 0) continue;
    const std::shared_ptr<Collectable> object = std::move(adopted_[i]);
    adopted_.erase(adopted_.begin() + i);
    object->free_together();
  }
}

}  // namespace reaxis::mpi

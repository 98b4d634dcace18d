#include "mpi/agreement.hpp"

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>

#include "core/fail.hpp"
#include "mpi/thread_turn.hpp"
#include "reaxis/mpi/collective.hpp"

namespace reaxis::mpi {
namespace {

// Counts for thousands of ranks would bury the message.
constexpr std::size_t kMaxQuoted = 200;

// FNV-1a: unlike std::hash, it is the same in every program of a job.
std::int64_t fingerprint(const Terms& terms) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const Term& term : terms) {
    for (const char c : term.value + '\0') {
      hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    }
  }
  return static_cast<std::int64_t>(hash);
}

std::string broadcast(const Channel& channel, std::string text, int root) {
  int size = static_cast<int>(std::min<Index>(std::ssize(text), kMaxMessageBytes));
  check_mpi(MPI_Bcast(&size, 1, MPI_INT, root, channel.comm()), "MPI_Bcast");
  text.resize(size);
  check_mpi(MPI_Bcast(text.data(), size, MPI_CHAR, root, channel.comm()), "MPI_Bcast");
  return text;
}

[[noreturn]] void throw_failure_of(const Channel& channel, int culprit,
                                   const std::optional<Error>& failure) {
  int code = failure ? static_cast<int>(failure->code()) : 0;
  check_mpi(MPI_Bcast(&code, 1, MPI_INT, culprit, channel.comm()), "MPI_Bcast");
  fail(static_cast<ErrorCode>(code), "rank ", culprit, ": ",
       broadcast(channel, failure ? failure->what() : "", culprit));
}

std::string shortened(const std::string& value) {
  return value.size() <= kMaxQuoted ? value : value.substr(0, kMaxQuoted) + "...";
}

// The first term names the call, so the ranks have equally many terms if they get past it.
[[noreturn]] void throw_disagreement(const Channel& channel, const Terms& terms) {
  const auto [rank, ranks] = channel.place();
  for (const Term& term : terms) {
    const std::string first = broadcast(channel, term.value, 0);
    int dissenter = term.value == first ? ranks : rank;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &dissenter, 1, MPI_INT, MPI_MIN, channel.comm()),
              "MPI_Allreduce");
    if (dissenter == ranks) continue;
    refuse("ranks disagree about ", term.name, ": rank 0 has ", shortened(first), ", but rank ",
           dissenter, " has ", shortened(broadcast(channel, term.value, dissenter)));
  }
  refuse("ranks disagree about their arguments");
}

}  // namespace

void agree(const Channel& channel, const char* call, FunctionRef<Terms()> attempt) {
  if (!mpi_is_running()) fail(ErrorCode::device, "MPI is already finalized");
  Terms terms;
  std::optional<Error> failure;
  try {
    terms = attempt();
    terms.insert(terms.begin(), {"the call", call});
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure.emplace(ErrorCode::out_of_memory, concat("out of memory in ", call));
  } catch (const std::exception& error) {
    failure.emplace(ErrorCode::device, error.what());
  }

  const auto [rank, ranks] = channel.place();
  const std::int64_t print = fingerprint(terms);
  // The least of the complements is the complement of the greatest.
  std::int64_t least[] = {failure ? rank : ranks, print, ~print};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_INT64_T, MPI_MIN, channel.comm()),
            "MPI_Allreduce");
  if (least[0] != ranks) throw_failure_of(channel, static_cast<int>(least[0]), failure);
  if (least[1] != ~least[2]) throw_disagreement(channel, terms);
}

void object_to(const Channel& channel, const Error& error) {
  agree(channel, "fail_together", [&]() -> Terms { throw error; });
  throw error;
}

void fail_together(MPI_Comm comm, const Error& error) {
  const ThreadTurn turn;
  object_to(*Channel::of(comm), error);
}

}  // namespace reaxis::mpi

#include <ostream>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "reaxis/plan.hpp"

namespace reaxis {
namespace {

// Blocked layouts can have hundreds of moves, which differ little.
constexpr std::size_t kMovesShown = 8;

std::string describe_split(const PlanInfo& info, bool on_cpu) {
  const Index fewest = info.tile_count / info.workers;
  const Index most = ceil_div(info.tile_count, info.workers);
  return concat(on_cpu ? "threads    " : "blocks     ", info.workers, ", with ",
                fewest == most ? concat(most) : concat(fewest, " or ", most),
                most == 1 ? " tile" : " tiles", info.workers == 1 ? "" : " each");
}

}  // namespace

const char* to_string(Strategy strategy) {
  constexpr const char* kNames[] = {"copy", "direct", "rows", "tiles", "narrow", "packed"};
  return kNames[static_cast<int>(strategy)];
}

std::string to_string(const Plan& plan) {
  const Problem& problem = plan.problem();
  const PlanInfo info = plan.info();
  const bool on_cpu = problem.src_device.is_cpu() && problem.dst_device.is_cpu();

  std::string text = concat("elements   ", problem.src_dtype, " on ", problem.src_device);
  if (problem.src_dtype != problem.dst_dtype || problem.src_device != problem.dst_device) {
    text += concat(" to ", problem.dst_dtype, " on ", problem.dst_device);
  }
  for (std::size_t m = 0; m < std::min(problem.moves.size(), kMovesShown); ++m) {
    text += concat("\nmove       ", problem.moves[m]);
  }
  if (problem.moves.size() > kMovesShown) {
    text += concat("\n           and ", problem.moves.size() - kMovesShown, " more");
  }
  if (problem.moves.empty()) return concat(text, "\nkernel     ", info.kernel);
  text += concat("\nstrategy   ", info.strategy, "\nkernel     ", info.kernel);
  text += concat("\ntiles      ", info.tile_count, " of ", Dims(info.tile), "\n",
                 describe_split(info, on_cpu));
  if (on_cpu) text += concat("\nstores     ", info.streaming ? "streaming" : "cached");
  return text + concat("\nworkspace  ", info.workspace_bytes, " bytes");
}

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  return stream << to_string(plan);
}

}  // namespace reaxis

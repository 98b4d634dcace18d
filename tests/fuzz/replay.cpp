// Stands in for libFuzzer in ordinary builds: runs each line of a file of seeds, with seeded
// choices.
#include <fstream>
#include <random>
#include <string>

#include "input.hpp"

int main(int argc, char** argv) {
  constexpr int kRuns = 500;
  constexpr int kChoiceBytes = 100;
  reaxis::fuzz::require(argc == 2, "the one argument is a file of seeds");
  std::vector<std::string> seeds;
  std::ifstream file(argv[1]);
  for (std::string line; std::getline(file, line);) seeds.push_back(line);
  reaxis::fuzz::require(!seeds.empty(), "there are seeds", argv[1]);

  std::mt19937 random(1);
  for (int run = 0; run < kRuns; ++run) {
    const std::string& seed = seeds[run % seeds.size()];
    std::vector<std::uint8_t> input(seed.begin(), seed.end());
    input.push_back(0);
    for (int i = 0; i < kChoiceBytes; ++i) input.push_back(static_cast<std::uint8_t>(random()));
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  return 0;
}

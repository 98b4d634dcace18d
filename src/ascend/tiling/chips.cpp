#include "ascend/tiling/chips.hpp"

#include <string>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reaxis::ascend {
namespace {

constexpr Index kBuffer910 = 196352;  // 192 KiB, less 256 bytes that the runtime keeps
constexpr Index kBuffer950 = 253952;
constexpr Index kBufferKirin = 131072;

// The searches for a factor take time in proportion to the buffer, and rely on a tensor that is no
// small shape being larger than it. Each of two slots needs a block.
constexpr Range kBufferBytes{64, (Index{2} << 20) + 1};
constexpr Range kCores{1, 1025};

struct Part {
  std::string_view name;
  Index cores;
};

constexpr Part kParts910[] = {
    {"ascend910b", 48},     {"ascend910b1", 48},    {"ascend910b2", 48},    {"ascend910b2c", 48},
    {"ascend910b3", 40},    {"ascend910b4", 40},    {"ascend910b4-1", 40},  {"ascend910_93", 48},
    {"ascend910_9381", 48}, {"ascend910_9382", 48}, {"ascend910_9391", 48}, {"ascend910_9392", 48},
    {"ascend910_9362", 40}, {"ascend910_9363", 40}, {"ascend910_9372", 40}};

// The four characters of a 950's part number begin with one of these.
constexpr Part kSeries950[] = {{"957", 56},  {"958", 64},  {"959", 72}, {"95a", 72},
                               {"950x", 16}, {"950y", 16}, {"950z", 8}};
constexpr Index kUsualCores950 = 64;

// Lower case, without separators and without "ascend".
std::string simplified(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c == '_' || c == '-' || c == ' ') continue;
    key += to_lower(c);
  }
  return key.starts_with("ascend") ? key.substr(6) : key;
}

std::optional<Chip> find_950(const std::string& key) {
  if (key == "950") return Chip{"ascend950", ChipFamily::ascend950, kUsualCores950, kBuffer950};
  if (key.size() < 4) return std::nullopt;
  const std::string line = key.substr(0, key.size() - 4);
  const std::string number = key.substr(key.size() - 4);
  const char last = number.back();
  const bool known_line = line.empty() || line == "950" || line == "950pr" || line == "950dt";
  if (!known_line || !(is_digit(last) || is_letter(last))) {
    return std::nullopt;
  }
  for (const Part& series : kSeries950) {
    if (number.starts_with(series.name)) {
      return Chip{concat("ascend", line.empty() ? "950" : line, "_", number), ChipFamily::ascend950,
                  series.cores, kBuffer950};
    }
  }
  return std::nullopt;
}

}  // namespace

Chip find_chip(std::string_view name) {
  const std::string key = simplified(name);
  for (const Part& part : kParts910) {
    if (key == simplified(part.name)) {
      return {std::string(part.name), ChipFamily::ascend910, part.cores, kBuffer910};
    }
  }
  if (key == "kirinx90" || key == "kirin9030") return {key, ChipFamily::kirin, 1, kBufferKirin};
  if (const std::optional<Chip> chip = find_950(key)) return *chip;
  refuse("unknown chip ", quote(name),
         ": expected ascend950, ascend910b, ascend910_93, kirinx90, kirin9030, or a part such as "
         "ascend950pr_9599, ascend910b4 or ascend910_9362");
}

Index within(Range range, Index value, const char* name) {
  if (value < range.begin || value >= range.end) {
    refuse(name, " must be from ", range.begin, " to ", range.end - 1, ", not ", value);
  }
  return value;
}

Chip chip_with(std::string_view name, std::optional<Index> cores, std::optional<Index> ub_bytes) {
  Chip chip = find_chip(name);
  chip.cores = within(kCores, cores.value_or(chip.cores), "cores");
  chip.ub_bytes = within(kBufferBytes, ub_bytes.value_or(chip.ub_bytes), "ub_bytes");
  return chip;
}

}  // namespace reaxis::ascend

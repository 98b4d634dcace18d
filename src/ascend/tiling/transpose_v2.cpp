// TransposeV2: three orders of axes, taken as given, and the rule by which aclnnPermute picks it.
#include "ascend/tiling/strategies.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend {
namespace planner {
namespace {

// The rows that the vector unit transposes at once.
constexpr Index kRowGroup = 16;
constexpr Index kLongestSide021 = 128;
// Rows of at least this many blocks are moved whole, without the vector unit's transposes.
constexpr Index kCopyModeBlocks = 4;

// In the order of CANN's structure.
constexpr const char* kFieldNames[] = {
    "dim1Len",   "dim2Len",      "dim3Len",     "dim3LenAlign",  "tasksPerCore",
    "tailCore",  "subMode",      "dim1OnceMax", "dim2OnceMax",   "doubleBuffer",
    "tasksTail", "inputH",       "inputW",      "inputH16Align", "inputWAlign",
    "hOnce",     "tasksOnceMax", "transLoop",   "repeatH"};

enum class Order { other, swap_last, swap_first, swap_middle };

Order order_of(const Dims& axes) {
  if (axes == Dims{0, 2, 1}) return Order::swap_last;
  if (axes == Dims{1, 0, 2}) return Order::swap_first;
  return axes == Dims{0, 2, 1, 3} ? Order::swap_middle : Order::other;
}

bool takes_dtype(DType dtype, ChipFamily family) {
  return dtype == kFloat16 || dtype == kFloat32 ||
         (dtype == kBFloat16 && family != ChipFamily::kirin);
}

// Those that are not given are 0.
std::vector<TilingField> all_fields(
    std::initializer_list<std::pair<std::string_view, Index>> given) {
  std::vector<TilingField> fields;
  for (const char* name : kFieldNames) {
    fields.push_back({name, {0}});
    for (const auto& [known, value] : given) {
      if (known == name) fields.back().values = {value};
    }
  }
  return fields;
}

Buffers buffers_of(const Job& job, int slots, const Dims& multiples) {
  return {slots,
          job.ub_bytes / 2 / slots,
          {{identity_order(job.rank()), 0, multiples}, {job.axes, 0, multiples}}};
}

Draft plan_matrices(const Job& job) {
  const Index count = job.shape[0];
  const Index height = job.shape[1];
  const Index width = job.shape[2];
  const bool is_copy = height == 1 || width == 1;
  const Dims multiples = is_copy ? Dims{1, 1, 1} : Dims{1, kRowGroup, job.block()};
  const Index padded_height = round_up(height, multiples[1]);
  const Index padded_width = round_up(width, multiples[2]);
  if (std::max(padded_height, padded_width) > kLongestSide021) {
    refuse("Unsupported shape ", job.shape, ": with order [0, 2, 1], TransposeV2 takes at most ",
           kLongestSide021, " along each of the last two axes");
  }
  const Index rows_once = padded_width == width ? padded_height : kRowGroup * job.block();
  const Index rows_fitting = round_down(job.ub_bytes / 4 / padded_width / job.width, rows_once);
  const int slots = rows_fitting > 0 ? 2 : 1;
  const Index matrices = std::max(rows_fitting, rows_once) / padded_height;

  Schedule schedule(job.shape, {matrices, height, width}, {0, 1, 2});
  schedule.split_axis(0, even_shares(count, job.cores));
  schedule.buffers = buffers_of(job, slots, multiples);
  return {10 * job.width,
          all_fields({{"tasksPerCore", count / job.cores},
                      {"doubleBuffer", slots},
                      {"tasksTail", count % job.cores},
                      {"inputH", height},
                      {"inputW", width},
                      {"inputH16Align", padded_height},
                      {"inputWAlign", padded_width},
                      {"hOnce", rows_once},
                      {"tasksOnceMax", matrices},
                      {"transLoop", ceil_div(matrices * height, rows_once)},
                      {"repeatH", is_copy ? 0 : padded_height / kRowGroup}}),
          schedule};
}

bool in_copy_mode(const Job& job) {
  return job.rank() == 4 || job.shape.back() >= kCopyModeBlocks * job.block();
}

// Axes `first` and `first + 1` change places, above rows that stay whole.
Draft plan_rows(const Job& job) {
  const int first = job.rank() - 3;
  const Index row = job.shape.back();
  const Index pitch = round_up(row, job.block());
  const int longer = job.shape[first] >= job.shape[first + 1] ? first : first + 1;
  const int shorter = 2 * first + 1 - longer;
  const int shared = first == 1 && job.shape[0] != 1 ? 0 : longer;
  const Index tasks = job.shape[shared];
  const Index rows = job.ub_bytes / 4 / pitch / job.width;
  const bool copy_mode = in_copy_mode(job);

  Dims tile = Dims::filled(job.rank(), 1);
  Dims multiples = tile;
  tile.back() = row;
  multiples.back() = job.block();
  if (copy_mode) {
    tile[longer] = row == pitch ? std::max(Index{1}, rows / job.shape[shorter]) : 1;
    tile[shorter] = rows / tile[longer];
  } else {
    const Index across = longer == first ? job.shape[shorter] : ceil_div(tasks, job.cores);
    tile[first] = std::max(kRowGroup, round_down(rows / round_up(across, kRowGroup), kRowGroup));
    tile[first + 1] = round_down(rows / tile[first], kRowGroup);
    multiples[first] = multiples[first + 1] = kRowGroup;
  }

  Draft draft;
  draft.key = (first == 0 ? 100 : 200) + 10 * job.width + (copy_mode ? 1 : 0);
  draft.fields = all_fields({{"dim1Len", job.shape[first]},
                             {"dim2Len", job.shape[first + 1]},
                             {"dim3Len", row},
                             {"dim3LenAlign", pitch},
                             {"tasksPerCore", tasks / job.cores},
                             {"tailCore", tasks % job.cores},
                             {"subMode", longer - first},
                             {"dim1OnceMax", tile[first]},
                             {"dim2OnceMax", tile[first + 1]},
                             {"doubleBuffer", 2}});
  for (const int axis : {first, first + 1}) {
    if (tile[axis] != 0) continue;
    draft.findings.push_back({"zero_factor", concat("dim", axis - first + 1,
                                                    "OnceMax is 0: not even the least tile fits")});
    tile[axis] = 1;  // the least tile, so that its size can be reported
  }
  Dims numbering = identity_order(job.rank());
  if (copy_mode && longer != first) std::swap(numbering[first], numbering[first + 1]);
  draft.schedule = Schedule(job.shape, tile, numbering);
  draft.schedule.split_axis(shared, even_shares(tasks, job.cores));
  draft.schedule.buffers = buffers_of(job, 2, multiples);
  return draft;
}

// Why aclnnPermute does not use TransposeV2 for one of its orders, or nothing if it does.
std::string objection(Order order, const Dims& shape, Index block) {
  constexpr Index kLongestRow102 = 256;
  constexpr Index kLongestRow0213 = 64;
  constexpr Index kLongestShortAxis = 64;
  constexpr Range kBatches0213{1024, 2049};

  const int rank = shape.size();
  const Index row = shape.back();
  if (position_of(shape, 1) < rank) return "an extent is 1";
  if (order == Order::swap_last) {
    if (std::max(shape[1], shape[2]) <= kLongestSide021) return {};
    return concat("one of the last two extents exceeds ", kLongestSide021);
  }
  if (order == Order::swap_first && row < kCopyModeBlocks * block) return {};
  const Index longest_row = order == Order::swap_first ? kLongestRow102 : kLongestRow0213;
  if (row > longest_row) return concat("the last extent exceeds ", longest_row);
  if (std::min(shape[rank - 3], shape[rank - 2]) > kLongestShortAxis) {
    return concat("both of the exchanged extents exceed ", kLongestShortAxis);
  }
  if (order == Order::swap_first) return {};
  if (row % block != 0) return concat("a row is not a multiple of ", kBlockBytes, " bytes");
  if (shape[0] >= kBatches0213.begin && shape[0] < kBatches0213.end) return {};
  return concat("the first extent is not from ", kBatches0213.begin, " to ", kBatches0213.end - 1);
}

}  // namespace
}  // namespace planner

Tiling tiling_v2(const Dims& shape, const Dims& axes, DType dtype, const TilingOptions& options) {
  using namespace planner;
  TilingInfo info = describe(shape, axes, dtype, options, "ascend910b");
  if (info.chip.family == ChipFamily::ascend950) {
    fail(ErrorCode::unsupported, info.chip.name,
         " has no TransposeV2: only the 910B, the 910_93 and Kirin do");
  }
  const Order order = order_of(info.axes);
  if (order == Order::other) {
    refuse("Unsupported perm ", axes, ": TransposeV2 takes [0, 2, 1], [1, 0, 2] and [0, 2, 1, 3]");
  }
  if (!takes_dtype(dtype, info.chip.family)) {
    fail(ErrorCode::invalid_type, "Unsupported dtype ", dtype, ": TransposeV2 on ", info.chip.name,
         " takes float16", takes_dtype(kBFloat16, info.chip.family) ? ", bfloat16" : "",
         " and float32");
  }
  const Job job = job_of(info);
  if (order == Order::swap_last) {
    info.strategy = "V2_021";
    info.reason = "whole matrices are transposed in the buffer";
    return review(std::move(info), job, plan_matrices(job));
  }
  info.strategy = order == Order::swap_first ? "V2_102" : "V2_0213";
  info.reason = in_copy_mode(job) ? "rows are moved whole (copy mode)"
                                  : concat("rows of under ", kCopyModeBlocks * kBlockBytes,
                                           " bytes are transposed in the buffer");
  return review(std::move(info), job, plan_rows(job));
}

OperatorChoice permute_operator(const Dims& shape, const Dims& axes, DType dtype,
                                std::string_view chip) {
  using namespace planner;
  const ChipFamily family = find_chip(chip).family;
  const Order order = order_of(normalize_axes(axes, shape.size()));
  const auto generic = [](const std::string& why) {
    return OperatorChoice{"Transpose", "TransposeV2 is passed over: " + why};
  };
  if (element_count(shape) == 0) refuse("shape ", shape, " is empty, so no operator is launched");
  if (family == ChipFamily::ascend950) return {"Transpose", "this chip has no TransposeV2"};
  if (family == ChipFamily::kirin) return generic("aclnnPermute never picks it on Kirin");
  if (order == Order::other) return generic("the order is none of 021, 102 and 0213");
  if (!takes_dtype(dtype, family)) return generic("it takes float16, bfloat16 and float32");
  const std::string why = objection(order, shape, kBlockBytes / dtype.width());
  if (!why.empty()) return generic(why);
  return {"TransposeV2", "the order, the dtype and the extents are within its bounds"};
}

}  // namespace reaxis::ascend

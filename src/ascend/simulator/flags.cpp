#include "ascend/simulator/flags.hpp"

namespace reaxis::ascend::simulator {

std::string to_string(Event event) { return concat(event.from, '_', event.to); }

void Flags::set_managed(bool managed) {
  managed_ = managed;
  for (auto& from : flags_) {
    for (auto& ids : from) {
      for (Flag& flag : ids) flag.reserved = flag.dealt = false;
    }
  }
}

bool Flags::check(Event event) {
  return report_.require(event.from != event.to && std::max(event.from, event.to) <= Pipe::MTE3,
                         kFlagMisuse, "needs two different pipes");
}

Flags::Flag* Flags::find(Event event, int id) {
  const int ids = managed_ ? kIds : kIdsWithoutPipe;
  if (!check(event) ||
      !report_.require(id >= 0 && id < ids, kFlagMisuse, "uses id ", id, " of ", event,
                       ", but ids are from 0 to ", ids - 1, managed_ ? "" : " without a TPipe")) {
    return nullptr;
  }
  Flag& flag = flags_[event.from][event.to][id];
  report_.require(!managed_ || flag.dealt, kFlagMisuse, "uses id ", id, " of ", event,
                  ", which came from neither AllocEventID nor FetchEventID");
  return &flag;
}

int Flags::take_id(Event event, bool reserve) {
  report_.require_or_halt(managed_, kFlagMisuse, "needs a TPipe");
  if (!check(event)) return 0;
  auto& ids = flags_[event.from][event.to];
  const auto free =
      std::find_if(ids.begin(), ids.end(), [](const Flag& flag) { return !flag.reserved; });
  report_.require_or_halt(free != ids.end(), kFlagMisuse, "finds all ", kIds, " ids of ", event,
                          " taken");
  free->dealt = true;
  free->reserved = reserve;
  return static_cast<int>(free - ids.begin());
}

void Flags::release_id(Event event, int id) {
  Flag* flag = find(event, id);
  if (flag == nullptr) return;
  report_.require(flag->reserved, kFlagMisuse, "releases id ", id, " of ", event,
                  ", which is not taken");
  flag->reserved = false;
}

void Flags::set(Event event, int id) {
  Flag* flag = find(event, id);
  if (flag == nullptr) return;
  report_.require(!flag->signalled, kFlagMisuse, "sets id ", id, " of ", event, ", which ",
                  flag->setter.name, " at ", flag->setter.where, " has set already");
  flag->signalled = pipes_.signal(event.from);
  flag->setter = report_.call;
}

void Flags::wait(Event event, int id, bool written) {
  Flag* flag = find(event, id);
  if (flag == nullptr) return;
  if (!flag->signalled) {
    return report_.add(kFlagMisuse, "would hang: nothing has set id ", id, " of ", event);
  }
  written ? pipes_.wait(event.to, *flag->signalled) : pipes_.learn(event.to, *flag->signalled);
  flag->signalled.reset();
}

void Flags::finish_core(bool in_order) {
  for (auto& from : flags_) {
    for (auto& ids : from) {
      for (Flag& flag : ids) {
        if (!flag.signalled) continue;
        report_.call = flag.setter;
        if (in_order)
          report_.add(kFlagMisuse,
                      "sets a flag that nothing waits for: the next kernel finds it set");
        flag.signalled.reset();
      }
    }
  }
}

}  // namespace reaxis::ascend::simulator

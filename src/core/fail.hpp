#pragma once

#include <sstream>
#include <string>

#include "reaxis/error.hpp"

namespace reaxis {

/// Joins its arguments into one string. reaxis' own types print through their `to_string`.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const auto append = [&text](const auto& part) {
    if constexpr (requires { text << part; }) {
      text << part;
    } else {
      text << to_string(part);
    }
  };
  (append(parts), ...);
  return text.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

/// Refuses a bad argument.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  fail(ErrorCode::invalid_argument, parts...);
}

}  // namespace reaxis

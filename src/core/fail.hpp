// Messages and errors. Nearly every file makes some, so the templates here do no more than list
// their arguments: a stream in each instance would take much of the build's time.
#pragma once

#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "reaxis/error.hpp"

namespace reaxis {

/// A borrowed text, character or number, or a value of one of reaxis' types with a `to_string`.
class TextPart {
 public:
  TextPart(const char* text)
      : value_(text), append_([](std::string& all, const void* value) {
          all += static_cast<const char*>(value);
        }) {}
  template <class T>
  TextPart(const T& value) : value_(&value), append_(append<T>) {}

  [[gnu::noinline]] static std::string join(std::initializer_list<TextPart> parts) {
    std::string all;
    for (const TextPart& part : parts) part.append_(all, part.value_);
    return all;
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void throw_joined(
      ErrorCode code, std::initializer_list<TextPart> parts) {
    throw Error(code, join(parts));
  }

 private:
  template <class T>
  static void append(std::string& all, const void* erased) {
    const T& value = *static_cast<const T*>(erased);
    if constexpr (std::is_same_v<T, char> || std::is_convertible_v<T, std::string_view>) {
      all += value;
    } else if constexpr (std::is_floating_point_v<T>) {
      char digits[32];
      all.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
    } else if constexpr (std::is_convertible_v<T, long long>) {
      all += std::to_string(value);
    } else {
      all += to_string(value);
    }
  }

  const void* value_;
  void (*append_)(std::string& all, const void* value);
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  return TextPart::join({parts...});
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  TextPart::throw_joined(code, {parts...});
}

/// Refuses a bad argument.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  TextPart::throw_joined(ErrorCode::invalid_argument, {parts...});
}

}  // namespace reaxis

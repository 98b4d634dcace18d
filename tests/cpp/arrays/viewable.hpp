#pragma once

#include "reaxis/arrays.hpp"

namespace reaxis::test {

template <class Array>
concept Viewable = requires(Array array) {
  reaxis::view(array);
};

template <class Array>
concept ViewableAsTemporary = requires {
  reaxis::view(std::declval<Array>());
}
|| requires { reaxis::view(std::declval<Array>(), Dims{}); };

template <class Array>
concept Writable = std::same_as<decltype(reaxis::view(std::declval<Array>())), View>;

}  // namespace reaxis::test

#pragma once

#include <gtest/gtest.h>
#include <kernel_operator.h>

#include <string>

namespace reaxis::test {

inline std::string texts_of(const ascend::Profile& profile) {
  std::string all;
  for (const ascend::Finding& finding : profile.findings)
    all += finding.name + ": " + finding.text + '\n';
  return all;
}

/// Whether the first finding has this name and these words.
inline testing::AssertionResult finds(const ascend::Profile& profile, const char* name,
                                      const std::string& words) {
  if (!profile.findings.empty() && profile.findings[0].name == name &&
      profile.findings[0].text.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "found: " << texts_of(profile);
}

template <class T>
AscendC::GlobalTensor<T> global_at(void* first) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(static_cast<T*>(first));
  return tensor;
}

}  // namespace reaxis::test

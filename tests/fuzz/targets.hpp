// What libFuzzer runs, and the unit tests run over the seeds.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace fabric_diag {

// False if the parser refused the input or found nothing in it. An exception is a failure.
using FuzzTarget = std::function<bool(const std::string& input)>;

// By the name of their folder of seeds.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace fabric_diag

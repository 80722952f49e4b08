// IP addresses. They come from the running system, because sysfs does not have them.
#pragma once

#include <future>
#include <map>
#include <string>
#include <vector>

namespace fabric_diag {

using InterfaceAddresses = std::map<std::string, std::vector<std::string>>;

InterfaceAddresses live_addresses();

// Asks the resolver in the background. The answer can be abandoned without waiting for it.
std::future<std::vector<std::string>> start_resolving(const std::string& hostname);

}  // namespace fabric_diag

#include "collect/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <array>
#include <bitset>
#include <memory>
#include <set>
#include <thread>

#include "support/files.hpp"

namespace fabric_diag {
namespace {

// Empty for anything but IPv4 and IPv6.
std::string_view address_bytes(const sockaddr* address) {
  const auto bytes_of = [](const auto& value) {
    return std::string_view(reinterpret_cast<const char*>(&value), sizeof value);
  };
  if (address != nullptr && address->sa_family == AF_INET) {
    return bytes_of(reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  }
  if (address != nullptr && address->sa_family == AF_INET6) {
    return bytes_of(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  }
  return {};
}

std::string address_text(const sockaddr* address) {
  const std::string_view bytes = address_bytes(address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (!bytes.empty()) ::inet_ntop(address->sa_family, bytes.data(), text.data(), text.size());
  return text.data();
}

std::size_t prefix_length(const sockaddr* mask) {
  std::size_t bits = 0;
  for (const char byte : address_bytes(mask)) bits += std::bitset<8>(byte).count();
  return bits;
}

std::vector<std::string> resolve_host(const std::string& hostname) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (hostname.empty() || ::getaddrinfo(hostname.c_str(), nullptr, &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  // In the resolver's order, since launchers take the first.
  std::vector<std::string> addresses;
  std::set<std::string> seen;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    const std::string address = address_text(entry->ai_addr);
    if (seen.insert(address).second) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace

InterfaceAddresses live_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw_errno("list the addresses of", "the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  InterfaceAddresses addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = address_text(entry->ifa_addr);
    if (address.empty()) continue;
    // A further IPv4 address can carry a label such as "eth0:1".
    const std::string label = entry->ifa_name;
    addresses[label.substr(0, label.find(':'))].push_back(
        fmt::format("{}/{}", address, prefix_length(entry->ifa_netmask)));
  }
  return addresses;
}

std::future<std::vector<std::string>> start_resolving(const std::string& hostname) {
  // Not std::async, whose future waits for the thread when it is destroyed.
  std::packaged_task<std::vector<std::string>(const std::string&)> task(resolve_host);
  auto answer = task.get_future();
  std::thread(std::move(task), hostname).detach();
  return answer;
}

}  // namespace fabric_diag

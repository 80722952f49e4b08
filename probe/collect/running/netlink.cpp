#include "collect/running/netlink.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <array>
#include <string>

#include "support/descriptor.hpp"

namespace fabric_diag {
namespace {

void skip_aligned(std::string_view& bytes, std::size_t length) {
  bytes.remove_prefix(std::min(bytes.size(), (length + 3) / 4 * 4));
}

}  // namespace

bool netlink_dump(int protocol, std::uint16_t type, std::string_view request,
                  const std::function<void(std::string_view)>& take) {
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, protocol));
  const nlmsghdr asking{static_cast<std::uint32_t>(sizeof asking + request.size()), type,
                        NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
  const std::string message = std::string(bytes_of(asking)).append(request);
  if (!kernel || ::send(kernel.get(), message.data(), message.size(), 0) < 0) return false;
  std::array<char, 64 << 10> buffer;
  while (true) {
    const ssize_t size = ::recv(kernel.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return false;
    std::string_view rest(buffer.data(), static_cast<std::size_t>(size));
    while (rest.size() >= sizeof(nlmsghdr)) {
      const auto header = struct_at<nlmsghdr>(rest);
      const std::string_view body = rest.substr(0, header.nlmsg_len).substr(sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
        errno = -struct_at<int>(body);
        return errno == 0;
      }
      take(body);
      skip_aligned(rest, header.nlmsg_len);
    }
  }
}

std::string_view netlink_attribute(std::string_view object, std::size_t header_bytes, int type) {
  skip_aligned(object, header_bytes);
  while (object.size() >= sizeof(nlattr)) {
    const auto attribute = struct_at<nlattr>(object);
    if (attribute.nla_len < sizeof attribute) break;
    if (attribute.nla_type == type) return object.substr(0, attribute.nla_len).substr(NLA_HDRLEN);
    skip_aligned(object, attribute.nla_len);
  }
  return {};
}

}  // namespace fabric_diag

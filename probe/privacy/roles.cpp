#include "privacy/roles.hpp"

#include <map>
#include <string>

#include "support/text.hpp"

namespace fabric_diag::privacy {

Role role_of(std::string_view member, Role parent) {
  static const auto roles = [] {
    std::map<std::string, Role, std::less<>> all;
    const auto add = [&](Role role, std::string_view members) {
      for (const std::string& name : split(members, " ")) all.emplace(name, role);
    };
    add(Role::Own,
        "diagnosis profiles topologies interfaces rdma_devices denied_devices idle_adapters idle "
        "before after "
        "cpu_model kernel_modules device call kernel_wait compile_command misfit");
    add(Role::Tool, "mpi_description library_version");
    add(Role::Foreign, "compile_line link_line");
    add(Role::Problem, "problem problems sockets_problem");
    add(Role::Module, "modules");
    add(Role::Key,
        "kind profile key build_id id step started probed_in_step probe_key cpus local_cpus "
        "online_cpus cores firmware cells");
    add(Role::Host, "host nodes hostname submit_host failed_nodes avoid exclude trace rival_nodes");
    add(Role::Switch, "switches switch_name unit_name from_switch to_switch");
    add(Role::Path, "path library_path home work_dir dir compiler own_launcher");
    add(Role::Guid, "guid from_guid to_guid");
    add(Role::Xml, "xml");
    return all;
  }();
  if (const auto found = roles.find(member); found != roles.end()) return found->second;
  return parent == Role::Own ? Role::Own : Role::Foreign;
}

}  // namespace fabric_diag::privacy

#include <algorithm>

#include "diagnose/rules/bad_settings.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

BadSettings missing_components(const NodeCase& one) {
  const StackFacts& facts = *one.facts;
  BadSettings found;
  for (const std::string framework : {"pml", "btl", "mtl"}) {
    const Setting list = mca_setting(one.node, framework);
    for (const std::string& name : list.includes() ? list.names() : Lines()) {
      const bool old_name = name == "vader" && facts.has_component("btl", "sm");
      if (old_name || !facts.lacks_component(framework, name)) continue;
      const auto built = facts.components.find(framework);
      const bool in_use = framework != "mtl" || !mca_setting(one.node, "pml").allows("ob1");
      found.push_back({list, "names " + name + ", which Open MPI does not have",
                       built == facts.components.end() ? "it has no " + framework
                                                       : "it has " + join(built->second, ", "),
                       "name only what it has, or " + list.undo(), in_use});
    }
  }
  return found;
}

BadSettings unusable_component_lists(const NodeCase& one, bool spans_nodes) {
  const NodeSnapshot& node = one.node;
  const Setting btl = mca_setting(node, "btl");
  BadSettings found;
  const auto allowed = [&](const char* name) {
    return btl.allows(name) && !one.facts->lacks_component("btl", name);
  };
  const bool by_rdma = best_port(node) &&
                       (allowed("openib") || allowed("uct") || allowed("usnic") || allowed("ugni"));
  const bool by_libfabric = btl.includes() && allowed("ofi");
  if (spans_nodes && one.plan.stack == Stack::Btl && !btl.allows("tcp") && !by_rdma &&
      !by_libfabric) {
    found.push_back({btl, "leaves no way to other nodes", "ob1 needs tcp or an RDMA btl for that",
                     btl.change_to(one.facts->version[0] < 5 ? "self,vader,tcp" : "self,sm,tcp"),
                     true});
  }
  // Since 4.1.1 the UCX PML stands back where UCX has only TCP, even when it is the only one.
  const Setting pml = mca_setting(node, "pml");
  const bool accepts_any = mca_setting(node, "pml_ucx_tls").is_set() ||
                           mca_setting(node, "opal_common_ucx_tls").is_set();
  if (pml.allows_only("ucx") && !best_port(node) && !accepts_any &&
      one.facts->version >= Version{4, 1, 1}) {
    found.push_back({pml, "asks for UCX, which finds no RDMA port",
                     "Open MPI then refuses UCX, unless pml_ucx_tls and pml_ucx_devices are any",
                     pml.change_to("ob1")});
  }
  return found;
}

// One unknown name turns the whole TCP BTL off; a subnet that matches nothing is only skipped.
BadSettings bad_interface_list(const NodeCase& one, const std::string& parameter, bool in_use) {
  const Setting list = mca_setting(one.node, parameter);
  if (!list.is_set()) return {};
  const std::string present = devices_present(names_of(addressed_interfaces(one.node)));
  const std::string fix = "name only usable ones, or " + list.undo();
  BadSettings found;
  bool any_matches = false;
  for (const std::string& word : list.names()) {
    if (contains(word, "/")) {
      const auto& all = one.node.interfaces;
      any_matches = any_matches || std::any_of(all.begin(), all.end(), [&](const auto& interface) {
                      return interface.up && in_subnet(interface, word);
                    });
    } else if (const std::string problem = interface_problem(one.node, word); !problem.empty()) {
      found.push_back({list, problem, present, fix, in_use, word});
    } else {
      any_matches = true;
    }
  }
  if (found.empty() && !any_matches) {
    found.push_back({list, "matches no interface's address", present, fix, in_use});
  }
  return found;
}

BadSettings bad_openib_list(const NodeCase& one) {
  // Slurm's nic plugin sets it, and calls every adapter mlx4.
  if (has_chosen_adapters(one.node)) return {};
  const Setting list = mca_setting(one.node, "btl_openib_if_include");
  const auto ports = active_ports(one.node);
  BadSettings found;
  for (const std::string& name : list.names()) {
    const auto called = [&](const NamedPort& port) { return port.is_called(name); };
    if (std::any_of(ports.begin(), ports.end(), called)) continue;
    found.push_back({list, "names " + name + ", which is no active RDMA port",
                     devices_present(names_of(ports)), list.undo(), false, name});
  }
  return found;
}

}  // namespace

BadSettings bad_open_mpi_settings(const NodeCase& one, bool spans_nodes) {
  const MpiFamily family = one.node.mpi.family;
  if (family != MpiFamily::OpenMpi && family != MpiFamily::Unknown) return {};
  const bool tcp_btl = one.plan.stack == Stack::Btl && one.plan.over_tcp;
  BadSettings found = missing_components(one);
  if (found.empty()) found = unusable_component_lists(one, spans_nodes);
  append(found, bad_interface_list(one, "btl_tcp_if_include", tcp_btl));
  append(found, bad_interface_list(one, "oob_tcp_if_include", false));
  append(found, bad_openib_list(one));
  const Setting include = mca_setting(one.node, "btl_tcp_if_include");
  const Setting exclude = mca_setting(one.node, "btl_tcp_if_exclude");
  if (include.is_set() && exclude.is_set()) {
    found.push_back({exclude, "and btl_tcp_if_include together turn TCP off", include.text(),
                     (exclude.file.empty() ? exclude : include).undo(), tcp_btl});
  }
  return found;
}

}  // namespace fabric_diag

// Finds a setting where its library would: in variables and in parameter files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/snapshot.hpp"

namespace fabric_diag {

struct Setting {
  std::string variable;  // the variable that sets it, or would: "OMPI_MCA_btl"
  std::string key;       // as it was spelled where it was found
  std::string value;     // "" when it is not set
  std::string file;      // "" for the environment
  bool locked = false;   // by an override file, which no variable beats

  bool is_set() const { return !value.empty(); }
  // "UCX_TLS=rc,sm", "btl=^openib in /etc/openmpi/openmpi-mca-params.conf".
  std::string text() const;
  // The step that gives it another value: "export UCX_TLS=all".
  std::string change_to(const std::string& other) const;
  // The step that takes it back: "unset UCX_TLS".
  std::string undo() const;

  // As a list: "a,b" names what to use, and "^a,b" what to leave out.
  bool excludes() const;
  bool includes() const { return is_set() && !excludes(); }
  std::vector<std::string> names() const;
  bool allows(std::string_view name) const;
  bool allows_only(std::string_view name) const;
};

Setting variable_setting(const NodeSnapshot& node, const std::string& variable);
// The override file, else the variable, else the user's file, else the system's.
Setting mca_setting(const NodeSnapshot& node, const std::string& parameter);
// The variable, else ucx.conf. "all" restricts nothing, and so counts as not set.
Setting ucx_setting(const NodeSnapshot& node, const std::string& variable);
// The variable, else the user's nccl.conf, else the system's.
Setting nccl_setting(const NodeSnapshot& node, const std::string& variable);

// As the MPI libraries read a switch.
bool means_off(std::string_view value);

}  // namespace fabric_diag

#include "stack/collective_settings.hpp"

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::array kCollectiveCalls = {CollectiveCall::Barrier, CollectiveCall::Allreduce,
                                         CollectiveCall::Alltoall};

// "ALLREDUCE"
std::string word_for(CollectiveCall call) {
  std::string word(name_of(call).substr(std::string_view("MPI_").size()));
  for (char& letter : word) letter = static_cast<char>(std::toupper(letter));
  return word;
}

// Each with the value that the library has by itself, since a variable must beat a file.
std::vector<std::pair<Setting, std::string>> open_mpi_choices(const NodeSnapshot& node,
                                                              CollectiveCall call) {
  std::vector<std::pair<std::string, std::string>> parameters{{"coll", "^none"},
                                                              {"coll_basic_priority", "10"},
                                                              {"coll_tuned_priority", "30"},
                                                              {"coll_adapt_priority", "0"},
                                                              {"coll_han_priority", "0"},
                                                              {"coll_sm_priority", "0"},
                                                              {"coll_hcoll_enable", "0"},
                                                              {"coll_ucc_enable", "0"}};
  // Without this one, Open MPI ignores the two that follow.
  if (const Setting rules = mca_setting(node, "coll_tuned_use_dynamic_rules");
      rules.is_set() && !means_off(rules.value)) {
    parameters.emplace_back("coll_tuned_" + to_lower(word_for(call)) + "_algorithm", "0");
    parameters.emplace_back("coll_tuned_dynamic_rules_filename", "/dev/null");
  }
  std::vector<std::pair<Setting, std::string>> choices;
  choices.reserve(parameters.size());
  for (const auto& [parameter, usual] : parameters)
    choices.emplace_back(mca_setting(node, parameter), usual);
  return choices;
}

std::vector<std::pair<Setting, std::string>> choices_for(const NodeSnapshot& node,
                                                         CollectiveCall call) {
  if (node.mpi.family == MpiFamily::OpenMpi) return open_mpi_choices(node, call);
  const std::string word = word_for(call);
  Lines variables{"MPIR_CVAR_" + word + "_INTRA_ALGORITHM",
                  "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE", "MPIR_CVAR_DEVICE_COLLECTIVES",
                  "MPIR_CVAR_ENABLE_HCOLL"};
  if (node.mpi.family == MpiFamily::IntelMpi)
    variables = {"I_MPI_ADJUST_" + word, "I_MPI_COLL_EXTERNAL", "I_MPI_TUNING_BIN"};
  if (node.mpi.family == MpiFamily::CrayMpich)
    variables = {"MPICH_COLL_OPT_OFF", "MPICH_COLL_SYNC", "MPICH_" + word + "_NO_SMP"};
  if (node.mpi.family == MpiFamily::Mvapich)
    variables = {"MV2_ENABLE_SHARP", "MV2_USE_OSU_COLLECTIVES", "MV2_INTER_" + word + "_TUNING"};
  std::vector<std::pair<Setting, std::string>> choices;
  for (const std::string& variable : variables)
    choices.emplace_back(variable_setting(node, variable), "");
  return choices;
}

bool overrules(const Setting& setting, const std::string& usual) {
  // Open MPI 5 has han on, and MVAPICH its own collectives.
  const bool is_on_by_itself = setting.variable == "MV2_USE_OSU_COLLECTIVES";
  if (!setting.is_set() || setting.value == usual ||
      is_one_of(setting.value, {"auto", "percoll", "ignore"}) ||
      (setting.variable == "OMPI_MCA_coll_han_priority" && setting.value == "35") ||
      (is_one_of(usual, {"0", ""}) && means_off(setting.value) != is_on_by_itself)) {
    return false;
  }
  // Sites leave out the components that they have no hardware for.
  return setting.variable != "OMPI_MCA_coll" || !setting.allows("tuned");
}

}  // namespace

std::vector<Setting> forced_collective_settings(const NodeSnapshot& node, CollectiveCall call) {
  std::vector<Setting> forced;
  for (const auto& [setting, usual] : choices_for(node, call)) {
    if (overrules(setting, usual)) forced.push_back(setting);
  }
  return forced;
}

Variables default_collective_settings(const NodeSnapshot& node) {
  Variables defaults;
  for (const CollectiveCall call : kCollectiveCalls) {
    for (const auto& [setting, usual] : choices_for(node, call)) {
      if (overrules(setting, usual)) defaults[setting.variable] = setting.file.empty() ? "" : usual;
    }
  }
  if (node.mpi.family == MpiFamily::OpenMpi &&
      (!node.rdma_devices.empty() || defaults.count(kHcollVariable) != 0) &&
      !means_off(mca_setting(node, "coll_hcoll_enable").value)) {
    defaults[kHcollVariable] = "0";
  }
  return defaults;
}

std::vector<Variables> other_collective_settings(const NodeSnapshot& node) {
  std::vector<Variables> others;
  if (const Variables defaults = default_collective_settings(node); !defaults.empty())
    others.push_back(defaults);
  // For a barrier, an allreduce and an alltoall: the best for short messages, and for long ones.
  const auto offer = [&](const char* before, const char* after, bool is_lower,
                         const std::vector<Lines>& algorithms, const Variables& needed) {
    for (const Lines& values : algorithms) {
      Variables& choice = others.emplace_back(needed);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string word = word_for(kCollectiveCalls.at(i));
        if (!values[i].empty())
          choice[before + (is_lower ? to_lower(word) : word) + after] = values[i];
      }
    }
  };
  if (node.mpi.family == MpiFamily::OpenMpi) {
    Variables needed{{"OMPI_MCA_coll_tuned_use_dynamic_rules", "1"}};
    // These would be asked first.
    if (!others.empty()) needed.insert({{kHcollVariable, "0"}, {"OMPI_MCA_coll_ucc_enable", "0"}});
    needed["OMPI_MCA_coll_han_priority"] = "0";
    offer("OMPI_MCA_coll_tuned_", "_algorithm", true,
          {{"3", "3", "3"}, {"4", "4", "2"}, {"6", "6", "1"}}, needed);
  } else if (node.mpi.family == MpiFamily::IntelMpi) {
    offer("I_MPI_ADJUST_", "", false, {{"1", "1", "1"}, {"2", "2", "2"}, {"3", "8", "3"}}, {});
  } else if (node.mpi.family == MpiFamily::Mpich) {
    offer("MPIR_CVAR_", "_INTRA_ALGORITHM", false,
          {{"", "recursive_doubling", "brucks"}, {"", "reduce_scatter_allgather", "pairwise"}}, {});
  }
  return others;
}

}  // namespace fabric_diag

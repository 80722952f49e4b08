// What the MPI libraries say about the transport they chose.
#pragma once

#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

// One that the probe sets to have its ranks say this.
bool is_logging_variable(const std::string& name);

// The names in LibraryWord.
inline constexpr std::string_view kPmlWord = "pml";
inline constexpr std::string_view kBtlWord = "btl";
inline constexpr std::string_view kMtlWord = "mtl";
inline constexpr std::string_view kUcxWord = "ucx transport";
inline constexpr std::string_view kProviderWord = "libfabric provider";
inline constexpr std::string_view kFabricWord = "fabric";
inline constexpr std::string_view kNcclNetworkWord = "network";

// From the top layer down. Between nodes, what serves only within a node is left out.
std::vector<LibraryWord> read_library_words(const std::vector<RankRecord>& ranks,
                                            bool between_nodes);

// The values of the words of that name.
std::vector<std::string> words_named(const std::vector<LibraryWord>& words, std::string_view name);

}  // namespace fabric_diag

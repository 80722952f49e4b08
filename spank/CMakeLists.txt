find_path(SLURM_INCLUDE_DIR slurm/spank.h)
if(NOT SLURM_INCLUDE_DIR)
  message(FATAL_ERROR "slurm/spank.h was not found. Install Slurm's headers, name their folder in "
    "SLURM_INCLUDE_DIR, or build only the command with -DFABRIC_DIAG_PLUGIN=OFF.")
endif()

# It links no library: Slurm's own symbols come from the program that loads it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fabric_diag MODULE ${sources} ../probe/model/request.cpp ../probe/support/child.cpp)
set_target_properties(fabric_diag PROPERTIES PREFIX "")
target_include_directories(fabric_diag SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_compile_options(fabric_diag PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(fabric_diag PRIVATE source_options own_runtime ${CMAKE_DL_LIBS})
# It writes to its own plugin_version, and a thread that it gave up on may outlast Slurm's dlclose.
target_link_options(fabric_diag PRIVATE -pthread LINKER:-Bsymbolic LINKER:-z,nodelete
  LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections)
place_target(fabric_diag ${PLUGIN_DIR})
place_with_prefix(${DATA_DIR} etc/plugstack.conf)

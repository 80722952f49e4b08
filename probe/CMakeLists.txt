find_package(CLI11 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp)
pkg_check_modules(sqlite REQUIRED sqlite3>=3.24)  # loaded only by the commands that use it

# One library a folder, made of all the sources in it.
function(add_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC source_options ${ARGN})
endfunction()

add_part(model)
add_part(support model fmt::fmt Threads::Threads)
add_part(store support nlohmann_json::nlohmann_json PkgConfig::yaml)
# In a prefix of conda or Spack, GNU libiconv's header hides the C library's.
find_library(libiconv iconv)
if(libiconv)
  target_link_libraries(store PRIVATE ${libiconv})
endif()
add_part(collect support PkgConfig::hwloc)
add_part(slurm support PkgConfig::yaml)
add_part(stack support)
add_part(diagnose stack)
add_part(privacy store collect)
add_part(step collect slurm stack store)
add_part(history store ${CMAKE_DL_LIBS})
target_include_directories(history SYSTEM PRIVATE ${sqlite_INCLUDE_DIRS})
add_part(report privacy)
include(report/page/embed.cmake)
add_part(measure diagnose step)
add_part(workflows measure report)
add_subdirectory(mpi)

# A site's build has everything. One of the command alone does without the test of PMIx, or without
# `bundle`, if their headers are missing.
if(FABRIC_DIAG_PLUGIN)
  set(for_a_site REQUIRED)
endif()
pkg_check_modules(pmix ${for_a_site} pmix)
pkg_check_modules(libarchive ${for_a_site} IMPORTED_TARGET libarchive)

# It loads the user's libraries as their application would, so it has no run path and brings no
# shared library of its own. Of PMIx it takes only the types.
file(GLOB_RECURSE loader_sources CONFIGURE_DEPENDS loader/*.cpp)
add_executable(fabric-diag-loader ${loader_sources} mpi/control.cpp mpi/gpu.cpp)
target_include_directories(fabric-diag-loader SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
target_link_libraries(fabric-diag-loader PRIVATE source_options own_runtime ${CMAKE_DL_LIBS})
set_target_properties(fabric-diag-loader PROPERTIES SKIP_BUILD_RPATH ON)
place_target(fabric-diag-loader ${LIBEXEC_DIR})
add_dependencies(collect fabric-diag-loader)
if(NOT pmix_FOUND)
  message(STATUS "Without PMIx's headers, a failed start is not tried again with PMIx alone")
  set_source_files_properties(loader/pmix_client.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_compile_definitions(fabric-diag-loader PRIVATE FABRIC_DIAG_NO_PMIX)
  target_compile_definitions(step PRIVATE FABRIC_DIAG_NO_PMIX)
endif()

if(libarchive_FOUND)
  add_executable(fabric-diag-archiver archiver/main.cpp)
  target_link_libraries(fabric-diag-archiver PRIVATE source_options own_runtime PkgConfig::libarchive)
  place_target(fabric-diag-archiver ${LIBEXEC_DIR})
  add_dependencies(report fabric-diag-archiver)
else()
  message(STATUS "Without libarchive, `fabric-diag bundle` does not work")
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fabric-diag ${cli_sources})
target_link_libraries(fabric-diag PRIVATE workflows prolog CLI11::CLI11)
place_target(fabric-diag bin)

# The command runs under the user's LD_LIBRARY_PATH, which often holds another libstdc++ or hwloc.
# DT_RPATH, unlike DT_RUNPATH, is searched first.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE libstdcxx OUTPUT_STRIP_TRAILING_WHITESPACE)
get_target_property(libfmt fmt::fmt LOCATION)
foreach(library ${libstdcxx} ${libfmt} ${hwloc_LINK_LIBRARIES} ${yaml_LINK_LIBRARIES}
    ${sqlite_LINK_LIBRARIES})
  file(REAL_PATH ${library} library)
  get_filename_component(folder ${library} DIRECTORY)
  target_link_options(fabric-diag PRIVATE LINKER:-rpath,${folder})
endforeach()
target_link_options(fabric-diag PRIVATE LINKER:--disable-new-dtags)

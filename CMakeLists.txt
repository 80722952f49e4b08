cmake_minimum_required(VERSION 3.20)
if(POLICY CMP0177)
  cmake_policy(SET CMP0177 NEW)
endif()
project(fabric-diag VERSION 0.2.0 LANGUAGES CXX)

option(FABRIC_DIAG_PLUGIN "Build the Slurm plugin" ON)
option(FABRIC_DIAG_TESTS "Build the unit tests, if GoogleTest is installed" ON)
option(FABRIC_DIAG_WERROR "Treat warnings in the source as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# A folder compiles several times faster as one unit.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The parts find each other by these relative paths, in the build tree as under any prefix.
set(LIBEXEC_DIR libexec/fabric-diag)
set(PLUGIN_DIR lib/fabric-diag)
set(DATA_DIR share/fabric-diag)

add_library(source_options INTERFACE)
target_include_directories(source_options INTERFACE probe .)
target_compile_definitions(source_options INTERFACE FABRIC_DIAG_VERSION="${PROJECT_VERSION}")
target_compile_options(source_options INTERFACE
  -Wall -Wextra $<$<BOOL:${FABRIC_DIAG_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 9)
  target_link_libraries(source_options INTERFACE stdc++fs)
  # It overlooks uses in the other branch of an `if constexpr`, and mistrusts an empty std::optional.
  target_compile_options(source_options INTERFACE -Wno-unused-but-set-parameter -Wno-maybe-uninitialized)
endif()

# GCC would spend a quarter of its time on units this large collecting garbage. Now it takes 1.6 GB.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
  target_compile_options(source_options INTERFACE --param=ggc-min-expand=400 --param=ggc-min-heapsize=1000000)
endif()

# For what is loaded beside the user's libraries, which often include an older libstdc++.
add_library(own_runtime INTERFACE)
target_link_options(own_runtime INTERFACE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)

function(place_target target folder)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

function(place_data folder)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${DATA_DIR}/${folder}/${name} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${DATA_DIR}/${folder})
endfunction()

# For files that name a part under /usr/local, which `cmake --install --prefix` may change.
function(place_with_prefix folder)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    install(CODE "
      get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
      file(READ \"${PROJECT_SOURCE_DIR}/${file}\" text)
      string(REPLACE /usr/local/ \"\${prefix}/\" text \"\${text}\")
      string(RANDOM token)
      set(scratch \"${PROJECT_BINARY_DIR}/placed-\${token}\")
      file(WRITE \"\${scratch}/${name}\" \"\${text}\")
      file(INSTALL \"\${scratch}/${name}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${folder}\")
      file(REMOVE_RECURSE \"\${scratch}\")")
  endforeach()
endfunction()

place_data(examples etc/examples/mpi-fabric-diagnostics.sbatch)
add_subdirectory(probe)
add_subdirectory(prolog)
if(FABRIC_DIAG_PLUGIN)
  add_subdirectory(spank)
endif()
place_data(. etc/signatures.yaml docs/findings.md)
place_data(. etc/report.schema.json)
place_data(. etc/config.yaml)
file(GLOB units RELATIVE ${PROJECT_SOURCE_DIR} etc/systemd/*)
place_with_prefix(lib/systemd/system ${units})
install(FILES docs/man/fabric-diag.1 DESTINATION share/man/man1)
install(FILES docs/man/fabric-diag-config.5 DESTINATION share/man/man5)
install(FILES docs/man/fabric-diag-plugin.8 DESTINATION share/man/man8)
install(DIRECTORY docs/ DESTINATION share/doc/fabric-diag PATTERN man EXCLUDE)
install(FILES etc/completion.bash DESTINATION share/bash-completion/completions RENAME fabric-diag)
if(FABRIC_DIAG_PLUGIN)
  include(etc/packaging/packages.cmake)
endif()

if(FABRIC_DIAG_TESTS)
  find_package(GTest)
  if(GTest_FOUND)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()

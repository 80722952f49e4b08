option(FABRIC_DIAG_UNITS "Build the unit tests by default, and give them to ctest" ON)
set(FABRIC_DIAG_SANITIZERS "" CACHE STRING "The -fsanitize= of the libraries and their tests")

# The helper programs stay plain: they run beside foreign libraries, or in an empty environment.
if(FABRIC_DIAG_SANITIZERS)
  foreach(part model support store collect slurm stack diagnose privacy step history report measure workflows prolog)
    target_compile_options(${part} PUBLIC
      -fsanitize=${FABRIC_DIAG_SANITIZERS} -fno-sanitize-recover=all)
    target_compile_definitions(${part} PUBLIC _GLIBCXX_ASSERTIONS)
    target_link_options(${part} PUBLIC -fsanitize=${FABRIC_DIAG_SANITIZERS})
  endforeach()
endif()

# Linked last, so that it comes after the parts' own options. Optimising tests would double the
# build's time.
add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE unit)
target_compile_options(test_options INTERFACE -O0 -Wno-missing-field-initializers)

add_custom_target(units)
# One test program for each folder under unit/, linked with the part of the same name.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${part}_tests ${sources})
  target_link_libraries(${part}_tests PRIVATE ${part} GTest::gmock GTest::gtest_main test_options)
  target_compile_definitions(${part}_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # One level below the build tree's top, like bin/, so that they find the other parts.
  set_target_properties(${part}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(units ${part}_tests)
  if(FABRIC_DIAG_UNITS)
    add_test(NAME ${part} COMMAND ${part}_tests --gtest_brief=1)
  else()
    set_target_properties(${part}_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
if(FABRIC_DIAG_UNITS)
  set_tests_properties(workflows PROPERTIES COST 1)  # the longest, so it starts first
endif()
target_link_libraries(collect_tests PRIVATE slurm)  # its topologies, beside a task's own place
target_link_libraries(diagnose_tests PRIVATE store)  # for the installed signatures

# The fuzz targets need every part, as the prolog's tests do, which run them over their seeds.
target_sources(prolog_tests PRIVATE fuzz/targets.cpp)
if(FABRIC_DIAG_SANITIZERS MATCHES fuzzer)
  add_executable(fuzzer fuzz/targets.cpp)
  target_link_libraries(fuzzer PRIVATE prolog test_options)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

# The sanitizer's tests load its XML in hwloc. Few distributions package RapidCheck.
target_link_libraries(report_tests PRIVATE PkgConfig::hwloc)
find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  target_link_libraries(report_tests PRIVATE rapidcheck)
else()
  message(STATUS "RapidCheck not found: the sanitizer's property tests are left out")
  set_source_files_properties(unit/report/privacy_properties_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# Made-up reports for the browser tests and the page's benchmark.
add_executable(sample_reports browser/sample_reports.cpp)
target_link_libraries(sample_reports PRIVATE report test_options)
set_target_properties(sample_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(simulator EXCLUDE_FROM_ALL benchmarks/simulator.cpp)
target_include_directories(simulator PRIVATE unit)
target_link_libraries(simulator PRIVATE measure)
set_target_properties(simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(site_year EXCLUDE_FROM_ALL benchmarks/site_year.cpp)
target_link_libraries(site_year PRIVATE history report)
set_target_properties(site_year PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(week EXCLUDE_FROM_ALL benchmarks/week.cpp)
target_include_directories(week PRIVATE unit)
target_compile_options(week PRIVATE -Wno-missing-field-initializers)
target_link_libraries(week PRIVATE workflows)
set_target_properties(week PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(programs)

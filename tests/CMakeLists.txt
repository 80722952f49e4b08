# One test program for each folder under unit/, linked with the part of the same name.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${part}_tests ${sources})
  target_link_libraries(${part}_tests PRIVATE ${part} GTest::gmock GTest::gtest_main)
  target_include_directories(${part}_tests PRIVATE unit)
  # Optimising tests would double the build's time.
  target_compile_options(${part}_tests PRIVATE -O0 -Wno-missing-field-initializers)
  target_compile_definitions(${part}_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # One level below the build tree's top, like bin/, so that they find the other parts.
  set_target_properties(${part}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${part} COMMAND ${part}_tests --gtest_brief=1)
endforeach()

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
target_link_libraries(sample_reports PRIVATE report)
target_include_directories(sample_reports PRIVATE unit)
target_compile_options(sample_reports PRIVATE -O0 -Wno-missing-field-initializers)
set_target_properties(sample_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_subdirectory(programs)

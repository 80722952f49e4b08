# Writes this folder's files into a header, as string constants named after them: kStyleCss.
set(header "// Generated from probe/report/page.\n#pragma once\n\nnamespace fabric_diag::page {\n")
foreach(name Shell.Html Style.Css Report.Css Scale.Js Chart.Js Report.Js History.Css History.Js)
  string(TOLOWER ${name} file)
  string(REPLACE "." "" constant ${name})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${file} content)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${file})
  string(APPEND header "inline constexpr char k${constant}[] = R\"embedded(${content})embedded\";\n")
endforeach()
string(APPEND header "}\n")
# Through a variable, so that nothing in the files is taken for a CMake expression.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/report/page_files.hpp CONTENT "@header@" @ONLY)
target_include_directories(report PRIVATE ${PROJECT_BINARY_DIR}/generated)

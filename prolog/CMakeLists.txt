file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(prolog STATIC ${sources})
target_link_libraries(prolog PUBLIC workflows history)

foreach(script prolog epilog health-check)
  configure_file(scripts/${script} ${PROJECT_BINARY_DIR}/${LIBEXEC_DIR}/${script} COPYONLY)
  install(PROGRAMS scripts/${script} DESTINATION ${LIBEXEC_DIR})
endforeach()
place_data(. scripts/fabric_diag.nhc)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(prolog STATIC ${sources})
target_link_libraries(prolog PUBLIC launch)

foreach(script prolog epilog health-check)
  configure_file(scripts/${script} ${PROJECT_BINARY_DIR}/${LIBEXEC_DIR}/${script} COPYONLY)
  install(PROGRAMS scripts/${script} DESTINATION ${LIBEXEC_DIR})
endforeach()
place_data(. scripts/fabric_diag.nhc)

# The fragment names the plugin by its path, which `cmake --install --prefix` may change.
install(CODE "
  get_filename_component(PLUGIN \"\${CMAKE_INSTALL_PREFIX}/${PLUGIN_DIR}/fabric_diag.so\" ABSOLUTE)
  file(READ \"${PROJECT_SOURCE_DIR}/etc/plugstack.conf\" fragment)
  string(REPLACE /usr/local/${PLUGIN_DIR}/fabric_diag.so \"\${PLUGIN}\" fragment \"\${fragment}\")
  string(RANDOM token)
  set(folder \"${CMAKE_CURRENT_BINARY_DIR}/fragment-\${token}\")
  file(WRITE \"\${folder}/plugstack.conf\" \"\${fragment}\")
  file(INSTALL \"\${folder}/plugstack.conf\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${DATA_DIR}\")
  file(REMOVE_RECURSE \"\${folder}\")")

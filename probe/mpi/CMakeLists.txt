# The source is installed, for a user's own wrapper to compile. For the two common ABIs there is
# also a prebuilt module. It links no MPI: the loader joins it to the library the user has.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB headers CONFIGURE_DEPENDS *.hpp)
place_data(mpi ${sources} ${headers})

function(add_prebuilt_probe abi)
  pkg_search_module(${abi} ${ARGN})
  if(NOT ${abi}_FOUND)
    return()
  endif()
  add_library(probe-${abi} MODULE ${sources})
  set_target_properties(probe-${abi} PROPERTIES PREFIX "")
  target_include_directories(probe-${abi} SYSTEM PRIVATE ${${abi}_INCLUDE_DIRS})
  target_compile_definitions(probe-${abi} PRIVATE FABRIC_DIAG_MODULE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(probe-${abi} PRIVATE source_options own_runtime ${CMAKE_DL_LIBS})
  place_target(probe-${abi} ${LIBEXEC_DIR})
endfunction()

add_prebuilt_probe(openmpi ompi-c>=3)
add_prebuilt_probe(mpich mpich>=3.1)

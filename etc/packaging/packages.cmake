# `cpack` in the build folder makes a .deb and an .rpm for the Slurm release that it was built with.
file(GLOB headers ${SLURM_INCLUDE_DIR}/slurm/slurm.h ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h)
foreach(header ${headers})
  file(STRINGS ${header} definition REGEX "^#define[ \t]+SLURM_VERSION_NUMBER[ \t]+0x")
  if(definition MATCHES "0x[0-9a-fA-F]+")
    set(slurm_number ${CMAKE_MATCH_0})
  endif()
endforeach()
if(NOT slurm_number)
  message(WARNING "${SLURM_INCLUDE_DIR}/slurm names no Slurm release, so cpack is not set up")
  return()
endif()

# As Slurm writes it: 0x160508 gives 22.05.
function(slurm_release result number)
  math(EXPR release "(${number} >> 16) * 100 + (${number} >> 8 & 255)")
  string(REGEX REPLACE "(..)$" ".\\1" ${result} ${release})
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()
slurm_release(CPACK_SLURM_RELEASE ${slurm_number})
slurm_release(CPACK_SLURM_NEXT_RELEASE "(${slurm_number} + 256)")
set(CPACK_SLURM_HEADER ${SLURM_INCLUDE_DIR}/slurm/spank.h)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/slurm_dependency.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish_files.cmake)

set(CPACK_GENERATOR DEB RPM)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION}+slurm${CPACK_SLURM_RELEASE})
set(CPACK_PACKAGE_VENDOR fabric-diag)
set(CPACK_PACKAGE_CONTACT "Local build <root@localhost>" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Says why a multi-node MPI job is slow or hangs")
set(CPACK_PACKAGE_DESCRIPTION
"A Slurm plugin and a command that record each node's MPI environment, time
every pair of nodes and name the cause of a fault. The plugin is built for
Slurm ${CPACK_SLURM_RELEASE}, and is not enabled: see fabric-diag-plugin(8).")
set(CPACK_STRIP_FILES ON)

# Both find the libraries that the files link, among which is no MPI and no PMIx. They do not
# see SQLite, which is loaded on demand.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.24)")
set(CPACK_RPM_PACKAGE_REQUIRES "libsqlite3.so.0()(64bit)")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, elfutils, infiniband-diags")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_AUTOPROV no)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/libexec /usr/share/man /usr/share/man/man1
  /usr/share/man/man5 /usr/share/man/man8 /usr/share/bash-completion
  /usr/share/bash-completion/completions /usr/lib/systemd /usr/lib/systemd/system)
# The command's run path names system folders on purpose, to come before LD_LIBRARY_PATH.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __brp_check_rpaths %{nil}\n%define _build_id_links none")

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

# Run by cpack for each kind of package. Slurm skips a plugin of another release in silence, so if
# Slurm's headers came from a package, ours depends on the same release of its programs. A site that
# installs Slurm from source gets no dependency. `cpack -D SLURM_PACKAGE=NAME` overrides both, and
# an empty NAME means none.

function(find_slurm_package result)
  execute_process(COMMAND dpkg-query --search ${CPACK_SLURM_HEADER} OUTPUT_VARIABLE deb ERROR_QUIET)
  execute_process(COMMAND rpm --query --queryformat %{NAME} --file ${CPACK_SLURM_HEADER}
    OUTPUT_VARIABLE rpm ERROR_QUIET RESULT_VARIABLE rpm_status)
  if(CPACK_GENERATOR STREQUAL DEB AND deb MATCHES "^libslurm-dev:")
    set(name slurm-wlm-basic-plugins)  # Debian's, which login and compute nodes both have
  elseif(CPACK_GENERATOR STREQUAL DEB AND deb MATCHES "^([^:]+)-dev:")
    set(name ${CMAKE_MATCH_1})  # SchedMD's slurm-smd
  elseif(CPACK_GENERATOR STREQUAL RPM AND rpm_status EQUAL 0)
    string(REPLACE -devel "" name ${rpm})  # slurm, or OpenHPC's slurm-ohpc
  elseif(CPACK_GENERATOR STREQUAL RPM AND deb)
    set(name slurm)
  endif()
  set(${result} "${name}" PARENT_SCOPE)
endfunction()

if(DEFINED SLURM_PACKAGE)
  set(slurm "${SLURM_PACKAGE}")
else()
  find_slurm_package(slurm)
endif()
if(slurm)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
    ", ${slurm} (>= ${CPACK_SLURM_RELEASE}), ${slurm} (<< ${CPACK_SLURM_NEXT_RELEASE})")
  string(APPEND CPACK_RPM_PACKAGE_REQUIRES
    ", ${slurm} >= ${CPACK_SLURM_RELEASE}, ${slurm} < ${CPACK_SLURM_NEXT_RELEASE}")
else()
  message("fabric-diag: this package does not depend on Slurm's. It fits ${CPACK_SLURM_RELEASE} only.")
endif()

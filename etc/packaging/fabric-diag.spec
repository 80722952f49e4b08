# rpmbuild --rebuild builds the plugin for the Slurm whose headers are installed. Options:
#   --define 'slurm_package slurm-ohpc'   Slurm's package has another name
#   --define 'slurm_prefix /opt/slurm'    Slurm is from source; no package of it is then required
%{!?slurm_package:%global slurm_package slurm}
%global slurm_include %{?slurm_prefix}%{!?slurm_prefix:/usr}/include
# As Slurm writes it: 0x180b05 gives 24.11. Empty without the headers.
%if %{undefined slurm_number}
%global slurm_number %(cat %{slurm_include}/slurm/slurm*.h 2>/dev/null | awk '$1 == "#define" && $2 == "SLURM_VERSION_NUMBER" { print $3; exit }')
%endif
%if "%{slurm_number}" != ""
%global slurm_release %(printf %%d.%%02d $((%{slurm_number} >> 16)) $((%{slurm_number} >> 8 & 255)))
%endif

# The command's run path names system folders on purpose, to come before LD_LIBRARY_PATH.
%global __brp_check_rpaths %{nil}
# The prebuilt probes get MPI's symbols from the library that a job uses.
%undefine _strict_symbol_defs_build

Name: fabric-diag
Version: @PROJECT_VERSION@%{?slurm_release:+slurm%{slurm_release}}
Release: 1%{?dist}
Summary: Says why a multi-node MPI job is slow or hangs
License: unknown
Source0: fabric-diag-@PROJECT_VERSION@.tar.gz
AutoProv: no

BuildRequires: cmake >= 3.20, make, gcc-c++ >= 8, libstdc++-static, pkgconfig
BuildRequires: hwloc-devel >= 2.1, yaml-cpp-devel, fmt-devel >= 8, cli11-devel, json-devel >= 3.9
BuildRequires: libarchive-devel, sqlite-devel >= 3.24, pkgconfig(pmix), openmpi-devel, mpich-devel
# It is loaded on demand, so rpmbuild does not see it.
Requires: libsqlite3.so.0()(64bit)
%if %{undefined slurm_prefix}
BuildRequires: %{slurm_package}-devel
%if %{defined slurm_release}
# Slurm skips a plugin of another release.
Requires: %{slurm_package} >= %{slurm_release}, %{slurm_package} < %{slurm_release}.999
%endif
%endif

%description
A Slurm plugin and a command that record each node's MPI environment, time
every pair of nodes and name the cause of a fault. The plugin is not enabled:
see fabric-diag-plugin(8).

%prep
%setup -q -n fabric-diag-@PROJECT_VERSION@

%build
%set_build_flags
# Red Hat keeps each MPI off the default paths.
export PKG_CONFIG_PATH=$PKG_CONFIG_PATH:%{_libdir}/openmpi/lib/pkgconfig:%{_libdir}/mpich/lib/pkgconfig
cmake -S . -B build -DCMAKE_INSTALL_PREFIX=/usr -DFABRIC_DIAG_TESTS=OFF -DSLURM_INCLUDE_DIR=%{slurm_include}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build

%files
%defattr(-,root,root,755)
/usr/bin/fabric-diag
/usr/lib/fabric-diag
/usr/lib/systemd/system/fabric-diag-*
/usr/libexec/fabric-diag
/usr/share/fabric-diag
/usr/share/bash-completion/completions/fabric-diag
%doc /usr/share/doc/fabric-diag
/usr/share/man/man?/fabric-diag*

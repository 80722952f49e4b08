#include "collect/elf.hpp"
#include "collect/profile.hpp"
#include "fake_root.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"

namespace fabric_diag {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr double kAmpleSeconds = 60;

Variables with_path(const Path& first = "/usr/bin") {
  return {{"PATH", first.string() + ":/usr/bin:/bin"}};
}

bool has_both_debian_mpis() {
  return path_exists("/usr/bin/mpicxx.openmpi") && path_exists("/usr/bin/mpicxx.mpich");
}

Path compile_c(const Scratch& scratch, const std::string& output, const std::string& source,
               const std::vector<std::string>& options) {
  const Path file = scratch.write(output + ".c", source);
  Command command{
      {find_program("cc", with_path()).value_or("cc"), file, "-o", scratch.path() / output},
      with_path()};
  command.arguments.insert(command.arguments.end(), options.begin(), options.end());
  const Captured result = capture(command, Deadline::in(kAmpleSeconds));
  EXPECT_TRUE(result.success()) << result.output;
  return scratch.path() / output;
}

// Laid out like Intel's runtime: a launcher and a library, but no compiler wrapper.
Path add_vendor_mpi(const Scratch& scratch, const std::string& soname = "libmpi.so.12") {
  scratch.write("vendor/bin/mpiexec.hydra", "#!/bin/sh\n", 0755);
  std::filesystem::create_symlink("mpiexec.hydra", scratch.path() / "vendor/bin/mpiexec");
  return compile_c(scratch, "vendor/lib/" + soname, "int I_MPI_marker = 42;",
                   {"-shared", "-fPIC", "-Wl,--build-id=0xc0ffee01,-soname," + soname});
}

TEST(FindMpi, TakesTheApplicationsLibraryAndItsOwnTools) {
  if (!has_both_debian_mpis()) GTEST_SKIP() << "needs Debian's Open MPI and MPICH";
  const MpiStack mpich = find_mpi("mpichversion", with_path());
  EXPECT_EQ(mpich.source, MpiSource::Application);
  EXPECT_EQ(mpich.family, MpiFamily::Mpich);
  EXPECT_EQ(mpich.library.soname, "libmpich.so.12");
  EXPECT_TRUE(std::filesystem::equivalent(mpich.compiler, "/usr/bin/mpicxx.mpich"));
  EXPECT_TRUE(std::filesystem::equivalent(mpich.own_launcher, "/usr/bin/mpiexec.hydra"));
  EXPECT_THAT(mpich.pmix.soname, StartsWith("libpmix.so"));

  const MpiStack open_mpi = find_mpi("/usr/bin/ompi_info", with_path());
  EXPECT_EQ(open_mpi.family, MpiFamily::OpenMpi);
  EXPECT_TRUE(std::filesystem::equivalent(open_mpi.compiler, "/usr/bin/mpicxx.openmpi"));
  EXPECT_THAT(open_mpi.pmix.soname, StartsWith("libpmix.so"));
  EXPECT_THAT(open_mpi.ucx.soname, StartsWith("libucs.so"));

  const MpiStack proxy = find_mpi("hydra_pmi_proxy", with_path());
  EXPECT_EQ(proxy.source, MpiSource::Path);
  EXPECT_EQ(mpi_environment_key(proxy, with_path()), mpi_environment_key(mpich, with_path()));
}

TEST(FindMpi, TakesTheFirstMpiOnPathEvenWithoutACompiler) {
  const Scratch scratch;
  const Path library = add_vendor_mpi(scratch);
  const MpiStack mpi = find_mpi("true", with_path(scratch.path() / "vendor/bin"));
  EXPECT_EQ(mpi.source, MpiSource::Path);
  EXPECT_EQ(mpi.family, MpiFamily::IntelMpi);
  EXPECT_EQ(mpi.launcher_family, MpiFamily::IntelMpi);
  EXPECT_THAT(mpi.library, testing::FieldsAre(library.string(), "libmpi.so.12", "c0ffee01"));
  EXPECT_EQ(mpi.compiler, "");
  EXPECT_THAT(mpi.own_launcher, EndsWith("vendor/bin/mpiexec"));
}

TEST(FindMpi, FollowsIndirectDependenciesAndRunsNothing) {
  const Scratch scratch;
  const Path library = add_vendor_mpi(scratch, "libmpi.so.99");  // which the system has not
  const std::string mark = scratch.path() / "ran";
  const Path solver = compile_c(
      scratch, "libsolver.so",
      "#include <stdio.h>\nextern int I_MPI_marker; int solve(void) { return I_MPI_marker; }"
      "__attribute__((constructor)) void mark(void) { fopen(\"" +
          mark + "\", \"w\"); }",
      {"-shared", "-fPIC", library});
  const Path app =
      compile_c(scratch, "my app", "int solve(void); int main(void) { return solve(); }",
                {solver, "-Wl,-rpath-link," + library.parent_path().string()});
  Variables environment = {{"LD_LIBRARY_PATH", library.parent_path()}};
  EXPECT_EQ(find_mpi(app, environment).source, MpiSource::Application);
  EXPECT_EQ(find_mpi(app, environment).library.path, library);

  environment["LD_PRELOAD"] = solver;
  EXPECT_EQ(find_mpi("/bin/true", environment).source, MpiSource::Path);
  EXPECT_EQ(find_mpi(app, environment).source, MpiSource::Application);

  const FakeRoot root;
  const NodeSnapshot node = take_snapshot({root.path(), with_path(), app, {}});
  EXPECT_EQ(node.mpi.library.path, "");
  EXPECT_THAT(node.problems, testing::Contains(HasSubstr("needs libmpi.so.99")));

  const Path script = scratch.write("script", "#!/bin/sh\n: >" + mark, 0755);
  const Path fixed = compile_c(
      scratch, "static", "#include <stdio.h>\nint main(void) { fopen(\"" + mark + "\", \"w\"); }",
      {"-static"});
  for (const Path& command : {script, fixed, scratch.path(), scratch.path() / "missing"}) {
    EXPECT_EQ(find_mpi(command, {}).source, MpiSource::None) << command;
  }
  EXPECT_FALSE(path_exists(mark));
}

TEST(Elf, ADamagedFileGivesNothingFalse) {
  const Scratch scratch;
  const std::string whole = read_file(add_vendor_mpi(scratch));
  for (std::size_t size = 0; size < whole.size(); size += size < 1024 ? 13 : 509) {
    const Binary cut = describe_binary(scratch.write("cut", whole.substr(0, size)));
    EXPECT_THAT(cut.build_id, testing::AnyOf("", "c0ffee01")) << size;
    EXPECT_THAT(cut.soname, testing::AnyOf("", "libmpi.so.12")) << size;
  }
}

TEST(Profiles, ShortenVersions) {
  for (const auto& [description, version] : Variables{
           {"Open MPI v4.1.4, package: Debian OpenMPI", "Open MPI 4.1.4"},
           {"mpirun (OpenRTE) 4.1.4\n\nReport bugs", "Open MPI 4.1.4"},
           {"MPICH Version:\t4.0.2\nMPICH Release date:", "MPICH 4.0.2"},
           {"HYDRA build details:\n    Version:      4.0.2\n", "Hydra 4.0.2"},
           {"Intel(R) MPI Library for Linux* OS, Version 2021.17 Build 1", "Intel MPI 2021.17"},
           {"MPI VERSION    : CRAY MPICH version 8.1.28.15 (ANL base 3.4a2)",
            "Cray MPICH 8.1.28.15"},
           {"MVAPICH2 Version      :\t2.3.7\n", "MVAPICH2 2.3.7"},
           {"OpenPMIx 4.2.2 (PMIx Standard: 4.2)", "PMIx 4.2.2"},
           {"Some MPI 1\nmore", "Some MPI 1"},
           {"", ""}}) {
    EXPECT_EQ(short_version(description), version);
  }
}

std::map<std::string, ToolRun> runs_by_name(const SoftwareProfile& profile) {
  std::map<std::string, ToolRun> runs;
  for (const ToolRun& run : profile.tools) runs[run.name] = run;
  return runs;
}

TEST(Profiles, RecordToolsThatFailOrFloodAndGiveThemNoSession) {
  const Scratch bin;
  bin.write("ompi_info", "#!/bin/sh\necho \"[$PMIX_RANK$PMI_FD$MY_TOKEN] $UCX_TLS abcdef123\"",
            0755);
  bin.write("ucx_info", "#!/bin/sh\necho no device >&2; exit 1", 0755);
  bin.write("ibv_devinfo", "#!/bin/sh\nexec /usr/bin/head -c 2000000 /dev/zero", 0755);
  const Variables environment = {{"PATH", bin.path()},
                                 {"PMIX_RANK", "0"},
                                 {"PMI_FD", "5"},
                                 {"MY_TOKEN", "abcdef123"},
                                 {"UCX_TLS", "rc"}};
  auto runs = runs_by_name(collect_profile({}, environment, Deadline::in(kAmpleSeconds)));
  EXPECT_EQ(runs["ompi_info"].output, "[] rc <withheld>\n");
  EXPECT_EQ(runs["ucx_info"].status, ToolStatus::Failed);
  EXPECT_EQ(runs["ucx_info"].output, "no device\n");
  EXPECT_TRUE(runs["ibv_devinfo"].truncated);
  EXPECT_EQ(runs.at("impi_info").status, ToolStatus::Missing);
}

TEST(Profiles, RecordAToolThatStalls) {
  const Scratch bin;
  bin.write("fi_info", "#!/bin/sh\nexec /bin/sleep 1000", 0755);
  auto runs = runs_by_name(collect_profile({}, {{"PATH", bin.path()}}, Deadline::in(0.05)));
  EXPECT_EQ(runs["fi_info"].status, ToolStatus::TimedOut);
}

TEST(Profiles, DescribeTheApplicationsMpiAndNoOther) {
  if (!has_both_debian_mpis()) GTEST_SKIP() << "needs Debian's Open MPI and MPICH";
  NodeSnapshot node;
  node.mpi = find_mpi("mpichversion", with_path());
  const SoftwareProfile profile = collect_profile(node, with_path(), Deadline::in(kAmpleSeconds));
  EXPECT_THAT(profile.mpi_version, testing::MatchesRegex("MPICH [0-9.]+"));
  EXPECT_THAT(profile.pmix_version, StartsWith("PMIx "));
  EXPECT_THAT(profile.link_line, HasSubstr("-lmpich"));
  EXPECT_EQ(runs_by_name(profile)["mpichversion"].status, ToolStatus::Ok);
  EXPECT_EQ(runs_by_name(profile).at("ompi_info").status, ToolStatus::Missing);
}

TEST(Loader, RunsAModuleWithTheLibrarysSymbols) {
  const Scratch scratch;
  const Path library = add_vendor_mpi(scratch);
  const Path module = compile_c(scratch, "module.so",
                                "#include <stdio.h>\nextern int I_MPI_marker;"
                                "int fabric_diag_mpi_main(int argc, char** argv) {"
                                "  printf(\"%d %s\", argc, argv[1]); return I_MPI_marker; }",
                                {"-shared", "-fPIC"});
  const auto outcome = [](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), installed_loader());
    const Captured result = capture({arguments, {}}, Deadline::in(kAmpleSeconds));
    return std::to_string(result.status.value_or(ExitStatus{true, -1}).code) + " " + result.output;
  };
  EXPECT_EQ(outcome({"run", library, module, "a b"}), "42 2 a b");
  EXPECT_THAT(outcome({"run", "libm.so.6", module}), testing::MatchesRegex("126 .*I_MPI_marker\n"));
  EXPECT_THAT(outcome({"mpi-version", library}), testing::MatchesRegex("126 .*MPI_Get_library.*"));
  EXPECT_THAT(outcome({"pmix-client", "/no/such.so"}),
              testing::MatchesRegex("126 .*/no/such.so.*"));
  EXPECT_THAT(outcome({"run", library}), StartsWith("3 usage"));
}

}  // namespace
}  // namespace fabric_diag

#include <gmock/gmock.h>

#include "privacy_fixture.hpp"

namespace fabric_diag {
namespace {

using Rewrites = std::vector<std::pair<std::string, std::string>>;

TEST(Sanitizer, ReplacesEachFormOfPrivateText) {
  const Rewrites rewrites{
      {"cn3 and CN4, cn3-ib0 cn3ib", "node3 and node4, node3-ib0 node3ib"},
      {"[cn2:1234] \x1b[1mcn2\x1b[0m ‘cn2’", "[node2:1234] \x1b[1mnode2\x1b[0m ‘node2’"},
      {"--exclude=cn[3-5]", "--exclude=node[3-5]"},
      {"cn[4-7],door2, then", "host[1-3],node[4-5], then"},
      {"cn5,cn1", "node5,node1"},
      {"cn12 is not ours", "host2 is not ours"},
      {"cn1[4711]: started", "node1[4711]: started"},
      {"cn[1:1-4]@0(4)", "hidden1@0(4)"},
      {"cn2.polar.example.edu", "node2.domain1"},
      {"adelie@door2 ran halofind as 'quasar run'", "user1@host1 ran program1 as 'jobname1'"},
      {"astro-77 on krill of FLOE by leaf07", "account1 on partition1 of cluster1 by switch2"},
      {"uid=52114", "uid=id1"},
      {"Built by: gentoo7\nConfigure host: forge\nforge",
       "Built by: user2\nConfigure host: host2\nhost2"},
      {"forge3 then build:host:forge3", "host2 then build:host:host2"},
      {"fi_sockaddr_in://10.78.0.1:0", "fi_sockaddr_in://net1.ip1:0"},
      {"10.78.9.9 in 10.78.0.0/16, not 140.221.60.11.", "net1.ip2 in net1/16, not net2.ip1."},
      {"0000:0000:0000:0000:0000:ffff:0a4e:0001", "::ffff:net1.ip1"},
      {"[2001:db8::7]:22", "[net2.ip1]:22"},
      {"fe80::c42:a103:65:d6b6 0x0c42a1030065d6b6", "fe80::guid1 guid1"},
      {"0C-42-A1-2B-07-A4 0c42.a12b.07a4 enx0c42a12b07a4", "mac1 mac1 enxmac1"},
      {"GPU-8d3f1c2a-1111-4222-b333-0123456789ab", "GPU-uuid1"},
      {"-L/gpfs/tundra/sw/openmpi-4.1.4/lib/libmpi.so.40",
       "-L/gpfs/dir1/sw/openmpi-4.1.4/lib/libmpi.so.40"},
      {"in /gpfs/tundra/adelie/Dark Matter/halos.", "in /gpfs/dir1/user1/dir2/dir3."},
      {"/opt/spack/ucx-1.14.0-q7hzk2mw/lib", "/opt/spack/ucx-1.14.0-dir3/lib"},
      {"/tmp/ompi.cn1.52114/pid.7", "/tmp/ompi.node1.id1/pid.7"},
      {"/usr/workspace/x9proj $HOME/thesis", "/usr/dir3/dir4 $HOME/dir5"},
      {"\xff\xfe"
       "cn1\x80",
       "\xff\xfenode1\x80"},
  };
  for (const auto& [text, expected] : rewrites) EXPECT_EQ(as_published(text), expected);
}

TEST(Sanitizer, KeepsWhatAHelperNeeds) {
  for (const char* text : {
           "Open MPI 4.1.4.1, firmware 20.31.1014, version 23.10.1.1, cce/15.0.1.2",
           "ib0 eth0 mlx5_0:1 docker0 bond0 hsn0 ens1f0 fab0 mgmt0 at 0000:c1:00.0",
           "127.0.0.1/8 ::1/128 fe80::/64 0.0.0.0 255.255.255.0 00:00:00:00:00:00",
           "/usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3/mca_btl_vader.so /dev/shm",
           "/etc/openmpi/openmpi-mca-params.conf /sys/class/infiniband/mlx5_0/ports/1",
           "11,900 MB/s at 12:34:56 on 2024-01-02; std::bad_alloc in ucp_ep.c:1234",
           "GID[0] argv[1] cpu[0-3] mlx5_[0-1] openmpi@4.1.4 memcpy@GLIBC_2.14",
           "see https://www.open-mpi.org/faq/?category=openfabrics in job 4711",
       }) {
    EXPECT_EQ(as_published(text), text);
  }
}

}  // namespace
}  // namespace fabric_diag

#include <gmock/gmock.h>

#include "scratch.hpp"
#include "store/codec.hpp"
#include "store/subnet/dumps.hpp"
#include "store/subnet/map_file.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

const std::string kDiscovered = R"dump(#
# Topology file: generated on Thu Dec 31 16:54:21 2026

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa1
switchguid=0xa1(a1)
Switch	41 "S-00000000000000a1"		# "MF0;rack "7" - top:MQM8700/U1" enhanced port 0 lid 3 lmc 0
[1]	"H-00000000000000b0"[1](b1) 		# "cn1 HCA-1" lid 1 2xHDR
[2][ext 4]	"H-00000000000000c0"[2](c2) 		# "cn2 lid 9" lid 2 4xFDR10 s=4 w=2 v=4

devid=0x101b
caguid=0xb0
Ca	1 "H-00000000000000b0"		# "cn1 HCA-1"
[1](b1) 	"S-00000000000000a1"[1]		# lid 1 lmc 0 "MF0;rack "7" - top:MQM8700/U1" lid 3 2xHDR

Ca	2 "H-00000000000000c0"		# "cn2 lid 9"
[2](c2) 	"S-00000000000000a1"[2][ext 4]		# lid 2 lmc 0 "MF0;rack "7" - top:MQM8700/U1" lid 3 4xFDR10
)dump";
const std::string kForwarded =
    R"dump(Unicast lids [0x0-0x3] of switch DR path slid 0; dlid 0; 0,1 guid 0x00000000000000a1 (rack):
  Lid  Out   Destination
       Port     Info
0x0001 001 : (Channel Adapter portguid 0x00000000000000b1: 'cn1 HCA-1')
0x0002 002 : (Channel Adapter portguid 0x00000000000000c2: 'cn2 lid 9')
0x0003 000 : (Switch portguid 0x00000000000000a1: 'rack')
3 valid lids dumped
)dump";
const std::string kCounted = R"dump(Errors for "cn2 lid 9"
   GUID 0xc2 port 2: [SymbolErrorCounter == 1200 (1.172K)] [PortXmitWait == 9]

## Summary: 3 nodes checked, 1 bad nodes found
)dump";

FabricMap map_in_dumps(const Lines& texts) {
  const Scratch scratch;
  MapBuilder builder;
  for (const std::string& text : texts)
    read_subnet_dump(scratch.write("dump", text), "dump", builder);
  return builder.finish();
}

TEST(SubnetDumps, AreReadInAnyOrderAndAsOneFile) {
  const FabricMap map = map_in_dumps({kDiscovered, kForwarded, kCounted});
  ASSERT_EQ(map.links.size(), 2U);
  EXPECT_EQ(map.devices[0].description, "MF0;rack \"7\" - top:MQM8700/U1");
  EXPECT_EQ(map.devices[0].routes, "ff010200");
  EXPECT_EQ(map.devices[1].model, 0x101bU);
  const MapLink& second = map.links[1];
  EXPECT_EQ(
      std::tuple(second.from.port, second.from.lid, second.to.port, second.lanes, second.speed),
      std::tuple(2, 2, 2, 4, "FDR10"));
  EXPECT_THAT(second.from.errors, testing::ElementsAre(testing::Pair("SymbolErrorCounter", 1200)));
  EXPECT_EQ(encode(map_in_dumps({kCounted + kForwarded + kDiscovered})), encode(map));
}

TEST(SubnetDumps, CutAnywhereTheyAreRefusedOrHaveLostNothing) {
  const std::string whole = encode(map_in_dumps({kDiscovered, kForwarded}));
  for (const bool cuts_cables : {true, false}) {
    const std::string& text = cuts_cables ? kDiscovered : kForwarded;
    // Without its last two characters, FDR10 is another speed.
    for (std::size_t length = 1; length + 3 < text.size(); ++length) {
      const std::string error = error_of([&] {
        map_in_dumps({cuts_cables ? kForwarded : kDiscovered, text.substr(0, length)});
      });
      EXPECT_THAT(error, ContainsRegex("^dump:[0-9]+: |^no cable was listed"))
          << text.substr(0, length);
    }
  }
  EXPECT_EQ(encode(map_in_dumps({std::string(trim(kDiscovered)), std::string(trim(kForwarded))})),
            whole);
}

TEST(SubnetDumps, AMessageNamesTheLineAndCause) {
  const auto changed = [](std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
  };
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {changed(kForwarded, "0x0002 002", "0x0002 999"), "dump:5: 999 is too large"},
           {changed(kForwarded, "3 valid", "4 valid"), "dump:7: the table has 3 routes"},
           {changed(kForwarded, "a1 (rack)", "a2 (rack)"),
            "dump:7: the cables' dump has no switch 0xa2"},
           {kCounted.substr(0, kCounted.find("##")), "dump:3: the counters have no summary"},
           {"src,dst,latency\n", "dump:1: no dump of a subnet has such a line"},
           {"", "dump is empty"}}) {
    EXPECT_THAT(error_of([&text = text] {
                  map_in_dumps({kDiscovered, text});
                }),
                HasSubstr(message));
  }
}

TEST(MapFile, OneThatPointsPastItsDevicesIsRefused) {
  const Scratch scratch;
  FabricMap map = map_in_dumps({kDiscovered, kForwarded});
  const Path file = scratch.write("map", "");
  save_map(file, map);
  EXPECT_EQ(encode(load_map(file)), encode(map));
  map.links[0].to.device = 3;
  save_map(file, map);
  EXPECT_THAT(error_of([&] { load_map(file); }), HasSubstr("is no map"));
}

}  // namespace
}  // namespace fabric_diag

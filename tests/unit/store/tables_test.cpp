#include <fmt/core.h>
#include <gmock/gmock.h>

#include "scratch.hpp"
#include "store/config_file.hpp"
#include "store/tables/table_file.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

TimingTable table_in(const std::string& text) {
  const Scratch scratch;
  return load_timing_table(scratch.write("table", text));
}

// "a>b 1.5 12000.5 ok; ..."
std::string rows_in(const std::string& text) {
  const TimingTable table = table_in(text);
  std::vector<std::string> rows;
  rows.reserve(table.pairs.size());
  for (const PairTiming& pair : table.pairs) {
    rows.push_back(fmt::format("{}>{} {:.6g} {:.6g} {}", table.endpoints[pair.src].host,
                               table.endpoints[pair.dst].host, pair.latency_us, pair.bandwidth_MBps,
                               name_of(pair.status)));
  }
  return join(rows, "; ");
}

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

const std::string kPlainHeader = "src,dst,latency,bandwidth\n";

TEST(TimingTables, ReadsOneTableHoweverItWasSaved) {
  for (const std::string& text : std::vector<std::string>{
           kPlainHeader + "a,b,1.5,12000.5\nb,a,2,900\n",
           "a,b,1.5,12000.5\nb,a,2,900",
           "a b 1.5  12000.5\n b\ta 2 900\n",
           "# src dst lat (us) bw (MB/s)\na b 1.5 12000.5\nb a 2 900\n",
           "a,b,1.5,12000.5\nsrc,dst,lat(us),bandwidth((Mbytes/sec)\nb,a,2,900\n",
           "\xef\xbb\xbfSrc;Dst;Latency;Bandwidth\r\na;b;1,5;12.000,5\r\n;;;\r\nb;a;2;900\r\n",
           "src,dst,lat,bw\ra,b,\"1,5\",\"12\u00a0000,5\"\rb,\u00a0a ,2,900\r",
           "\"src\",\"dst\",\"lat\",\"bw\"\n\"a\",\"b\",\"1.5\",\"12,000.5\"\nB,A,2e0,900\n",
           as_utf16("src\tdst\tlat\tbw\r\na\tb\t1.5\t12000.5\r\nb\ta\t2\t900\r\n"),
           "Run 7,,,\n\n,bw,note,lat,to,from,\n,12000.5,x,1.5,b,a,\n,900,,2,a,b,\n,Total,,3.5\n",
           "SrcHost,DstHost,lat_ns,bw_GBps,lat_stddev\na,b,1500,12.0005,7\nb,a,2000,0.9,7\n",
           "from,to,Latency [ms],Bandwidth [Gbit/s]\na,b,0.0015,96.004\nb,a,0.002,7.2\n",
           "node1,node2,latency (\u00b5s),bandwidth (Mbps)\na,b,1.5,96004\nb,a,2,7200\n",
           kPlainHeader + ",,ns,GB/s\na,b,1500,12.0005\nb,a,2000,0.9\n",
           kPlainHeader + "a,b,9,12000.5\nb,a,2,900\na,a,0.1,99999\na,b,1.5,4\nb,a,n/a,\n",
           ("Src Rank;Src Host;Dst Rank;Dst Host;Latency Us;Bandwidth Mbps;Status\n-;;-;;-;-\n"
            "0;a;1;b;1,5;12000,5;OK\n1;b;0;a;2;900;ok\n"),
           "0\ta\t1\tb\t1.5\t12000.5\tok\n1\tb\t0\ta\t2\t900\tok\n",
       }) {
    EXPECT_EQ(rows_in(text), "a>b 1.5 12000.5 ok; b>a 2 900 ok") << text;
  }
}

TEST(TimingTables, CountsARoundTripForBothDirections) {
  const std::string rows = "a, 0, b, 1, 2.50\nIteration #2\na, 0, a, 2, 0.30\na, 0, b, 1, 1.25\n";
  for (const std::string& text : {rows + "\nMPI HCA Latency Stress Test\nFinal Min:\t0.30\n",
                                  "host, rank, host, rank, microseconds\n" + rows}) {
    EXPECT_EQ(rows_in(text), "a>b 1.25 0 ok; b>a 1.25 0 ok") << text;
  }
}

const std::string kMpiGraphStart =
    "START mpiGraph v1.5\nProcs\t2\n\n1 of 2 (50.0%)\nSend max\t900.0\n\n"
    "Send\ta:0\tb:1\t\na:0 to\t0.000\t900.000\t\nb:1 to\t900.000\t0.000\t\n\n";

TEST(TimingTables, TakesMpiGraphsReceiveRatesInMebibytes) {
  for (const std::string& text :
       {kMpiGraphStart +
            "Recv\ta:0\tb:1\t\na:0 from\t0.000\t100.000\t\nb:1 from\t10.000\t0.000\t\n",
        std::string("Recv;a:0;b:1\na:0 from;0;100,0\nb:1 from;10,0;0\nEND mpiGraph;;\n"),
        std::string("Recv  a:0  b:1\na:0 from  0.000  100.000\nb:1 from  10.000  0.000\n")}) {
    EXPECT_EQ(rows_in(text), "b>a 0 104.858 ok; a>b 0 10.4858 ok") << text;
  }
}

TEST(TimingTables, KeepsFailures) {
  EXPECT_EQ(rows_in(kPlainHeader + "a,b,0,0\nb,a,2,0\na,c,2,900\n"),
            "a>b 0 0 unreachable; b>a 2 0 stalled; a>c 2 900 ok");
  EXPECT_EQ(rows_in(kPlainHeader + "a,b,2,0\n"), "a>b 2 0 ok; b>a 2 0 ok");
  EXPECT_EQ(rows_in("src,dst,lat,bw,status\na,b,,,timeout\nb,a,2,9,corrupt\nb,a,1,10,ok\n"
                    "a,c,,,stalled\na,c,2,9,ok\nc,a,,,skipped\n"),
            "a>b 0 0 unreachable; b>a 1 10 corrupt; a>c 2 9 ok");
}

TEST(TimingTables, ReadsAcrossBlocksAndPastALateHeader) {
  std::string text;
  for (int src = 0; src < 130; ++src) {
    for (int dst = 0; dst < 130; ++dst) text += fmt::format("cn{},cn{},1.5,12000.5\r\n", src, dst);
  }
  for (const std::string& file : {text + kPlainHeader, as_utf16(text)}) {
    const TimingTable table = table_in(file);
    EXPECT_EQ(table.pairs.size(), 130 * 129);
    EXPECT_EQ(table.pairs_total, 130 * 129);
    EXPECT_EQ(table.endpoints.back().host, "cn129");
  }
  EXPECT_THAT(error_of([&] { table_in(text + "src,dst,lat_ns,bw\n"); }),
              testing::HasSubstr("table:16901: this header changes the meaning"));
}

TEST(TimingTables, TellsApartNamesThatDifferInAnyOneByte) {
  for (std::size_t size = 1; size < 20; ++size) {
    const std::string name(size, 'n');
    std::string text = kPlainHeader;
    for (std::size_t at = 0; at < size; ++at) {
      // The repeats make the reader expect `name` where the other one stands.
      for (const std::string& src : {name, name, std::string(name).replace(at, 1, "m")})
        text += src + ",x,1.5,2\n";
    }
    EXPECT_EQ(table_in(text).pairs.size(), size + 1);
  }
}

TEST(TimingTables, NamesTheLineAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "table:1: the file is empty"},
           {std::string("PK\3\4\0\0", 6), "table: this is not a text file"},
           {"\na,b,1.5\n", "table:2: 'a,b,1.5' is neither a header"},
           {kPlainHeader, "table:1: the table has no rows"},
           {kPlainHeader + "a,a,1,2\n", "table:2: the table ends without one measured pair"},
           {kPlainHeader + "a,b,1.5,2\nb,a,fast,2\n",
            "table:3: the latency 'fast' is not a number"},
           {kPlainHeader + "a,b,x\x1bz,y\n", "table:2: the latency 'x\\x1bz' is not a number"},
           {kPlainHeader + "a,b,1.5,-2\n", "table:2: the bandwidth '-2' is negative"},
           {kPlainHeader + "a,b,1.5,inf\n", "table:2: the bandwidth 'inf' is not a number"},
           {kPlainHeader + "a,b,1,5,12000,5\n",
            "table:2: this row has 6 cells, and the table has 4"},
           {kPlainHeader + ",b,1.5,2\n", "table:2: the sender is missing"},
           {kPlainHeader + "a,b,1.5,2\nb;a;1.5;2\n", "table:3: this row has 1 cell"},
           {kPlainHeader + "\"a\nz\",b,1.5,2\n", "table:2: a quote is not closed"},
           {"src;dst;lat;bw\na;b;2;12,042\n", "table:2: the bandwidth '12,042' may be a fraction"},
           {"src;dst;lat;bw\na;b;1,5;2,5\nb;a;1.5;2\n",
            "table:3: the latency '1.5' is not a number with a decimal comma"},
           {"src,dst,lat,bw (mbps)\na,b,1,2\n",
            "table:1: column 'bw (mbps)': the unit 'mbps' may be bits or bytes"},
           {"src,dst,lat (cycles)\na,b,1\n", "table:1: the unit of 'lat (cycles)' is not one of"},
           {"src,dst,min lat,max lat\na,b,1,2\n", "table:1: the columns 'min lat' and 'max lat'"},
           {"src,dst,lat,status\na,b,1,meh\n", "table:2: the status 'meh' is not one of"},
           {kMpiGraphStart, "table:10: mpiGraph's output ends before its Recv matrix"},
           {"Recv\ta:0\tb:1\na:0 from\t0.0\t9.5\n",
            "table:2: the Recv matrix lacks its last 1 row"},
           {"Recv\ta:0\tb:1\na:0 from\t0.0\n", "table:2: this row of the Recv matrix has 1 value"},
       }) {
    EXPECT_THAT(error_of([&text = text] { table_in(text); }), testing::HasSubstr(message));
  }
}

TEST(TypedConfiguration, NamesWhatAnEditorHides) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"expect:\n\tdevices: [ib0]\n\tbandwidth_MBps: 5\n", "not with tabs"},
           {"```\nexpect:\n```\n", "remove the ``` lines"},
           {"prolog:\n  enabled:\u00a0true\n  action: log\n", "no-break spaces"}}) {
    EXPECT_THAT(error_of([&text = text] { parse_config(text, "c"); }), testing::HasSubstr(cause));
  }
  EXPECT_EQ(parse_config("prolog:\n  action: Drain\n", "c").prolog.action, PrologAction::Drain);
}

TEST(TimingTables, ReadsARealTableWithItsHeaderInTheMiddle) {
  const Path sample = SOURCE_DIR "/../shared/samples/pairwise_latbw_alaska_ib.csv";
  if (!path_exists(sample)) GTEST_SKIP() << "no samples";
  const TimingTable table = load_timing_table(sample);
  EXPECT_EQ(table.endpoints.size(), 16);
  EXPECT_EQ(table.pairs.size(), 240);
}

}  // namespace
}  // namespace fabric_diag

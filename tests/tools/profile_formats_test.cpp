#include <zlib.h>

#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "monitor/parse_reading.hpp"
#include "profile/formats.hpp"

namespace bobbin::tool {
namespace {

constexpr const char* kHostileText = "</script><!--\033[2J";

/// Ten threads queue for a lock whose holder runs, and two callers reach one hot function.
detail::ProfileData two_second_profile() {
  return {.program = kHostileText,
          .kind = "wall",
          .duration = 2,
          .frames = {{"main", "/src/main.cpp:1"},
                     {"log", "/src/log.cpp:20"},
                     {"bobbin::Mutex::lock", "mutex.cpp:3", true},
                     {kHostileText, "lib.so+0x10"},
                     {"hash", "/src/hash.cpp:7"},
                     {"memcpy", "libc.so.6+0x1", true}},
          .stacks = {{}, {2, 1, 0}, {3, 1}, {4, 0}, {5, 4, 1, 0}},
          .rows = {{.samples = 4, .seconds = 1, .stack = 3, .state = "running", .thread_name = kHostileText},
                   {.samples = 8, .seconds = 3, .stack = 4, .state = "running", .thread_name = "b"},
                   {.samples = 30,
                    .seconds = 20,
                    .stack = 1,
                    .state = "waiting for a mutex",
                    .executor = "requests",
                    .lock = "a mutex at 0x10",
                    .holder_state = "running",
                    .holder_stack = 2},
                   {.samples = 1, .seconds = 1, .state = "running"}}};
}

TEST(ProfileFormatsTest, TheTopTenAddsUpByTheProgramsOwnFunctionAndShowsALocksHolder) {
  EXPECT_EQ(as_top_ten(7, two_second_profile()),
            R"(A wall profile of process 7 (</script><!--\x1b[2J) for 2 s: 25 s over all threads, from 43 samples.

 SHARE      TIME  THREADS  PLACE
 80.0%      20 s       10  waiting for a mutex in log; executor "requests"
                             at bobbin::Mutex::lock(mutex.cpp:3)
                             at log(log.cpp:20)
                             at main(main.cpp:1)
                           For 100% of that, the lock's holder was running
                             at </script><!--\x1b[2J(lib.so+0x10)
                             at log(log.cpp:20)
 16.0%       4 s        2  running in hash; thread "b" and 1 other
                             at memcpy(libc.so.6+0x1)
                             at hash(hash.cpp:7)
                             at log(log.cpp:20)
                             at main(main.cpp:1)
  4.0%       1 s      0.5  running, with no stack
)");
}

TEST(ProfileFormatsTest, AWaitInAClientLibraryIsNamedAfterTheProgramsCall) {
  const detail::ProfileData data{.duration = 1,
                                 .frames = {{"recv", "sockets.cpp:1", true},
                                            {"net_read", "libdb.so.1+0x1"},
                                            {"get_reply", "libdb.so.1+0x2"},
                                            {"query", "libdb.so.1+0x3"},
                                            {"load_cart", "cart.cpp:9"}},
                                 .stacks = {{0, 1, 2, 3, 4}, {}},
                                 .rows = {{.seconds = 1, .state = "waiting", .holder_stack = 1}}};
  EXPECT_THAT(as_top_ten(7, data),
              testing::ContainsRegex(
                  "waiting in load_cart\n +at recv[^\n]*\n +at net_read[^\n]*\n +at query[^\n]*\n +at load_cart"));
}

std::string gunzipped(std::string packed) {
  std::string bytes(1U << 16U, '\0');
  z_stream stream{};
  EXPECT_EQ(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  bytes.resize(stream.total_out);
  inflateEnd(&stream);
  return bytes;
}

/// A protocol buffer's fields, by number.
struct Message {
  explicit Message(const std::string& bytes) {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      const auto field = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        numbers[field] = reader.get_uint64();
      } else {
        parts[field].push_back(reader.get_string());
      }
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> packed(std::uint32_t field) const {
    const std::string& bytes = parts.at(field).front();
    std::vector<std::uint64_t> values;
    for (const char* next = bytes.data(); next != bytes.data() + bytes.size();)
      values.push_back(protozero::decode_varint(&next, bytes.data() + bytes.size()));
    return values;
  }

  std::map<std::uint32_t, std::uint64_t> numbers;
  std::map<std::uint32_t, std::vector<std::string>> parts;
};

TEST(ProfileFormatsTest, PprofGetsEachRowWithItsFramesValuesAndLabels) {
  Message profile(gunzipped(as_pprof(7, two_second_profile())));
  const std::vector<std::string>& strings = profile.parts[6];
  std::map<std::uint64_t, std::string> functions;
  std::map<std::uint64_t, std::string> locations;
  for (const std::string& bytes : profile.parts[5]) {
    Message function(bytes);
    functions[function.numbers[1]] = strings.at(function.numbers[2]) + '@' + strings.at(function.numbers[4]);
  }
  for (const std::string& bytes : profile.parts[4]) {
    Message location(bytes);
    Message line(location.parts[4].at(0));
    locations[location.numbers[1]] = functions.at(line.numbers[1]) + ':' + std::to_string(line.numbers[2]);
  }
  ASSERT_EQ(profile.parts[2].size(), 4U);
  Message sample(profile.parts[2][2]);
  std::vector<std::string> lines;
  for (const std::uint64_t location : sample.packed(1)) lines.push_back(locations.at(location));
  for (const std::string& bytes : sample.parts[3]) {
    Message label(bytes);
    lines.push_back(strings.at(label.numbers[1]) + '=' + strings.at(label.numbers[2]));
  }
  EXPECT_EQ(strings.front(), "");
  EXPECT_EQ(profile.numbers[10], 2'000'000'000U);
  EXPECT_THAT(sample.packed(2), testing::ElementsAre(30, 20'000'000'000));
  EXPECT_THAT(
      lines, testing::ElementsAre("</script><!--\\x1b[2J@lib.so:0", "log@/src/log.cpp:20", "[its holder is running]@:0",
                                  "[waiting for a mutex]@:0", "bobbin::Mutex::lock@mutex.cpp:3", "log@/src/log.cpp:20",
                                  "main@/src/main.cpp:1", "executor=requests", "state=waiting for a mutex",
                                  "lock=a mutex at 0x10"));
}

TEST(ProfileFormatsTest, InTheFlameGraphsPageNamesStayTextAndNothingIsLoaded) {
  const std::string page = as_flame_graph(7, two_second_profile());
  const std::size_t start = page.find('>', page.find("application/json")) + 1;
  const nlohmann::json profile = nlohmann::json::parse(page.substr(start, page.find('<', start) - start));
  EXPECT_EQ(profile.at("frames").at(3).at(0), "</script><!--\\x1b[2J");
  EXPECT_EQ(profile.at("rows").at(0).at(3), "</script><!--\\x1b[2J");
  EXPECT_EQ(profile.at("paths").at(profile.at("rows").at(1).at(0).get<std::size_t>()), nlohmann::json({5, 4, 1, 0}));
  EXPECT_THAT(page, testing::Not(testing::ContainsRegex("innerHTML|src=|href=|<!--")));
}

TEST(ProfileFormatsTest, AReplyThatPointsOutsideItselfIsRefused) {
  const auto parse_with_stacks = [](const std::string& stacks) {
    return parse_profile(
        7, R"({"program":"p","kind":"cpu","date":1,"duration":1,"isCut":false,"frames":[],"rows":[],"stacks":)" +
               stacks + '}');
  };
  EXPECT_EQ(parse_with_stacks("[[]]").stacks.size(), 1U);
  EXPECT_THAT([&] { return parse_with_stacks("[[0]]"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("process 7")));
}

}  // namespace
}  // namespace bobbin::tool

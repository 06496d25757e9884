#include <fmt/core.h>

#include <random>

#include "base/text.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

using namespace std::string_literals;

class Damage : public Workspace {
 protected:
  // The names read from a trace in which `middle` stands between two good events, and then its problems.
  Rows read_around(const std::string& middle) {
    inputs = {write_trace("t.json", {host_event("", "first", 1, 1), middle, host_event("", "last", 9, 1)})};
    return query("SELECT name FROM slice; SELECT DISTINCT kind FROM problem");
  }

  Rows read_name(const std::string& raw) { return read_around(host_event("", raw, 5, 1)); }
};

TEST_F(Damage, RepairsStrings) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"load\x01"
       "batch",
       "load\x01"
       "batch"},
      {"two\nlines", "two\nlines"},
      {"a\xff\xc3z", "a\uFFFD\uFFFDz"},
      {R"(torch\nn\modules\utils.py)", R"(torch\nn\modules\utils.py)"},
      {R"(C:\data\)", R"(C:\data\)"},
      {R"(say "hi" twice)", R"(say "hi" twice)"},
      {R"(odd " quote)", R"(odd " quote)"},
      {R"({"a": "x", "b": "y"}(3): main)", R"({"a": "x", "b": "y"}(3): main)"}};
  for (const auto& [raw, meant] : cases)
    EXPECT_THAT(read_name(raw), ElementsAre("first", meant, "last", "repaired-text")) << raw;
}

TEST_F(Damage, SkipsOnlyWhatCannotBeRead) {
  for (const std::string& middle :
       {R"({"ph": "X", "name": "lost", "ts": 5, "args": {"a": [1, {"b": 2)"s,
        R"({"ph": "X", "name": "ho)"s + std::string(5000, '\0') + R"(le", "ts": 5})",
        R"({"ph": "X", "ts": 5)"s + std::string(9, '\0') + R"(, "dur": 1})", "null"s, "] oops"s}) {
    EXPECT_THAT(read_around(middle), ElementsAre("first", "last", "skipped-event")) << middle;
  }
}

TEST_F(Damage, BareNumbersOfAnyCLibraryAreText) {
  write_trace("t.json", {host_event("", "e", 1, 1, R"("a": NaN, "b": -nan(ind), "c": 1.#INF)")});
  EXPECT_THAT(query("SELECT value FROM arg"), ElementsAre("NaN", "-nan(ind)", "1.#INF"));
}

TEST_F(Damage, ABracketThatIsNeverClosedDoesNotSwallowTheRest) {
  std::vector<std::string> events(20, kernel("k", 1, 1));
  events[3] = R"({"ph": "X", "name": "lost", "args": {"dims": [[1)";
  write("t.json", "[" + join(events, ",") + "]");
  EXPECT_THAT(query("SELECT count(*) FROM slice; SELECT kind FROM problem"),
              ElementsAre("19", "skipped-event"));
}

TEST_F(Damage, AtTheStartLosesOnlyWhatItCovers) {
  const std::string text = trace_text(std::vector(9, kernel("k", 1, 1)), R"("distributedInfo": {"rank": 2})");
  const auto read = [&](const std::string& damaged) {
    write("t.json", damaged);
    return query("SELECT rank, count(*) FROM slice; SELECT count(*) FROM problem");
  };
  EXPECT_THAT(read("[W 12:00] starting\n" + text), ElementsAre("2|9", "1"));
  EXPECT_THAT(read(std::string(60, '\0') + text.substr(60)), ElementsAre("0|8", "1"));
  EXPECT_THAT(read(text.substr(0, 33) + std::string(27, '\0') + text.substr(60)), ElementsAre("2|8", "1"));
}

TEST_F(Damage, ACutBeforeTheKernelsIsGivenAsTheReasonThatThereAreNone) {
  write("t.json", R"({"deviceProperties": [{"id": 0}], "traceEvents": [)" + launch(1, 1));
  EXPECT_THAT(query("SELECT message FROM problem WHERE kind = 'missing-device-work'"),
              ElementsAre(HasSubstr("cut off")));
}

TEST_F(Damage, GivesThePositionOfTheFault) {
  const std::string text = trace_text({kernel("good", 1, 1), kernel("b\x01", 2, 1), kernel("c\x02", 3, 1)});
  write("t.json", text);
  EXPECT_THAT(query("SELECT position, count FROM problem"),
              ElementsAre(fmt::format("{}|2", text.find('\x01'))));
}

TEST_F(Damage, KeepsTheHeaderThatFollowsADamagedLastEvent) {
  write("t.json", R"({"traceEvents": [)" + kernel("k", 1, 1) +
                      R"(, {"ph": "X", ??? ], "distributedInfo": {"rank": 3}})");
  EXPECT_THAT(query("SELECT rank FROM slice; SELECT kind FROM problem"), ElementsAre("3", "skipped-event"));
}

TEST_F(Damage, ACutAtAnyByteKeepsExactlyTheCompleteEvents) {
  const std::vector<std::string> events{
      kernel("first", 1, 1), host_event("", R"(},{\"ph\": \"X\"} é\\)", 2, 1, R"("a": [{"ph": 1}, {}])"),
      kernel("third", 3, 1)};
  const std::string text = trace_text(events, R"("schemaVersion": 1)");
  options.read.chunk_bytes = 64;
  for (size_t cut = text.find(events[0]) + events[0].size(); cut < text.rfind('}'); ++cut) {
    inputs = {write("t.json", text.substr(0, cut))};
    const auto complete = std::ranges::count_if(
        events, [&](const std::string& one) { return text.find(one) + one.size() <= cut; });
    ASSERT_THAT(query("SELECT count(*) FROM slice; SELECT kind FROM problem"),
                ElementsAre(std::to_string(complete), "truncated"))
        << "cut at " << cut;
  }
}

TEST_F(Damage, ReadsACutOrCorruptStreamAsFarAsItGoes) {
  std::vector<std::string> events;
  events.reserve(9000);
  for (int index = 0; index < 9000; ++index)
    events.push_back(kernel("k", int64_t{index} * 7919, index % 977));
  write_trace("plain", events);
  ASSERT_EQ(run_shell(path(), "gzip <plain >whole.gz && zstd -q <plain >whole.zst").status, 0);
  const std::string gzip = read_bytes(path("whole.gz"));
  const std::string zstd = read_bytes(path("whole.zst"));
  const auto read = [&](const std::string& bytes) {
    inputs = {write("cut", bytes)};
    return query(
        "SELECT count(*) / 3000, max(ts) = (count(*) - 1) * 7919000 FROM slice; SELECT DISTINCT kind FROM "
        "problem");
  };
  EXPECT_THAT(read(gzip.substr(0, gzip.size() / 2)), ElementsAre("1|1", "truncated"));
  EXPECT_THAT(read(zstd.substr(0, zstd.size() / 2)), ElementsAre("1|1", "truncated"));
  EXPECT_THAT(read(gzip.substr(0, gzip.size() - 8)), ElementsAre("3|1", "truncated"));
  read(std::string(gzip).replace(gzip.size() - 8, 4, "crc?"));
  EXPECT_THAT(query("SELECT message FROM problem"), ElementsAre(HasSubstr("wrong checksum")));
  const std::string zeros(200'000, '\0');
  EXPECT_THAT(read(gzip + zeros), ElementsAre("3|1"));
  EXPECT_THAT(read(zstd + zeros), ElementsAre("3|1"));
  for (size_t cut = 5000; cut < gzip.size(); cut += 9001) {
    EXPECT_THAT(read(gzip.substr(0, cut) + zeros), ElementsAre(testing::EndsWith("|1"), "truncated")) << cut;
  }
  EXPECT_THAT(read(gzip.substr(0, gzip.size() - 8) + "badcheck"), ElementsAre("3|1", "truncated"));
}

std::string random_trace(std::mt19937& random) {
  const std::vector<std::string> names{
      "plain", R"(}, {\"ph\": \"X\", \"ts\": 1})", "}, {", R"(back\\slash)", "日本語", "]}"};
  const std::vector<std::string> args{"", R"("a": [{"name": 1}, {"ph": "X", "ts": 2, "dur": 1}])",
                                      R"("b": {"c": [[], [1, 2]]})"};
  std::vector<std::string> events;
  for (int index = 1; index <= 12; ++index) {
    const auto ts = static_cast<int64_t>(random() % 50);
    const std::string& name = names[random() % names.size()];
    events.push_back(host_event("cpu_op", name, ts, 5, args[random() % args.size()]));
    events.push_back(random() % 2 == 0 ? launch(ts, index / 2) : kernel(name, ts, 2, 7, index / 2));
    events.push_back(fmt::format(
        R"({{"ph": "{}", "name": "n", "id": 1, "pid": 9, "tid": 9, "ts": {}, "args": {{"v": {}}}}})",
        "BEbeCsfi"[random() % 8], ts, index));
  }
  return trace_text(events);
}

void vandalise(std::mt19937& random, std::string& text) {
  const std::vector<std::string> insertions{
      "\"", "\\", "\x01", "\xff", "{", "}", "]", "[", ",", "nan", std::string(70, '\0'), "\n"};
  for (auto faults = random() % 5; faults > 0; --faults) {
    const size_t at = 200 + (random() % (text.size() - 200));
    if (random() % 3 == 0) {
      text.erase(at, random() % 40);
    } else {
      text.insert(at, insertions[random() % insertions.size()]);
    }
  }
}

TEST_F(Damage, AnyChunkingInParallelEqualsOneChunk) {
  std::mt19937 random(6);
  for (int round = 0; round < 150; ++round) {
    std::string text = random_trace(random);
    vandalise(random, text);
    inputs = {write("t.json", text)};
    options.read = {.keep_args = true, .threads = 1, .chunk_bytes = 1 << 20};
    const Rows whole = all_rows(load());
    for (const size_t most : {16, 300, 2000}) {
      options.read = {.keep_args = true,
                      .threads = static_cast<int>(1 + (random() % 4)),
                      .chunk_bytes = 1 + (random() % most)};
      ASSERT_EQ(all_rows(load()), whole) << "round " << round << ", chunks of " << options.read.chunk_bytes;
    }
  }
}

using Limits = Workspace;

TEST_F(Limits, Nesting) {
  const auto nested = [](size_t depth) {
    return host_event("", "n", 1, 1, "\"a\": " + std::string(depth, '[') + std::string(depth, ']'));
  };
  write_trace("t.json", {nested(198), nested(198)});
  EXPECT_THAT(query("SELECT count(*) FROM slice"), ElementsAre("2"));
  write_trace("t.json", {nested(199), nested(1)});
  EXPECT_THAT(refusal(), HasSubstr("t.json: has JSON nested more than 200 levels"));
}

TEST_F(Limits, SizeOfOneEvent) {
  write_trace("t.json", {host_event("", std::string(3 << 20, 'x'), 1, 1)});
  EXPECT_THAT(query("SELECT length(name) FROM slice"), ElementsAre("3145728"));
  write_trace("t.json", {host_event("", std::string(limit::kEventBytes, 'x'), 1, 1)});
  EXPECT_THAT(refusal(), HasSubstr("t.json: has an event of more than 64 MiB at byte 18"));
}

TEST_F(Limits, CompressionRatio) {
  ASSERT_EQ(
      run_shell(path(),
                "(echo '[{\"ph\": \"i\", \"ts\": 1},'; head -c 100000000 /dev/zero) | zstd -q >bomb.json.zst")
          .status,
      0);
  EXPECT_THAT(refusal(), HasSubstr("bomb.json.zst: expands more than 400 times"));
}

TEST(DraftLimits, NumberOfTracks) {
  Draft draft;
  draft.tracks.resize(limit::kTracks - 1);
  EXPECT_EQ(draft.add_track({}), limit::kTracks - 1);
  EXPECT_THROW(draft.add_track({}), LimitError);
}

}  // namespace
}  // namespace accelscope

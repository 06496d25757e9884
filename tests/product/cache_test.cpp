#include "support/workspace.h"

namespace accelscope {
namespace {

class Caching : public Workspace {
 protected:
  void SetUp() override {
    write_input(20);
    options.cache = settings_;
  }

  void write_input(int micros) const {
    write_trace(
        "t.json",
        {host_event("user_annotation", "ProfilerStep#1", 0, 99, "\"note\": \"a\x01\""), launch(1, 1),
         kernel("gemm", 5, micros, 7, 1), R"({"ph": "C", "name": "c", "pid": 9, "ts": 1, "args": {"v": 2}})"},
        R"("distributedInfo": {"rank": 3, "backend": "nccl", "world_size": 4})");
  }

  Rows uncached() const {
    LoadOptions plain = options;
    plain.cache.reset();
    return all_rows(load_profile(std::vector{path()}, plain));
  }

  std::vector<Cache::Entry> entries() const { return Cache(settings_).entries(); }

  ProgramRun shell(const std::string& command) const { return run_shell(path(), command); }

  Cache::Settings settings_{path(".cache/accelscope")};
};

TEST_F(Caching, GivesWhatParsingGivesAndIsPrivate) {
  EXPECT_EQ(all_rows(load()), uncached());
  ASSERT_EQ(entries().size(), 1);
  EXPECT_EQ(all_rows(load()), uncached());
  EXPECT_EQ(fs::status(settings_.folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entries()[0].file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Caching, IsUsedTheSecondTimeAndNotWithNoCache) {
  EXPECT_THAT(shell("$A report t.json --no-cache && ls -a").out, Not(HasSubstr(".cache")));
  EXPECT_THAT(shell("$A sql t.json -v -q 'SELECT * FROM arg'").err, Not(HasSubstr("is in the cache")));
  const ProgramRun second = shell("$A report ./t.json -v --table problems");
  EXPECT_THAT(second.err, HasSubstr("is in the cache"));
  EXPECT_THAT(second.out, HasSubstr(" ./t.json"));
  EXPECT_THAT(shell("$A report t.json -v --no-cache").err, Not(HasSubstr("is in the cache")));
}

TEST_F(Caching, NoticesAChangeThatKeepsSizeAndModificationTime) {
  const auto modified = fs::last_write_time(path("t.json"));
  for (int micros = 20; micros < 25; ++micros) {
    write_input(micros);
    fs::last_write_time(path("t.json"), modified);
    EXPECT_THAT(query("SELECT compute_ns / 1000 FROM device"), ElementsAre(std::to_string(micros)));
  }
}

TEST_F(Caching, NoticesAChangedSideFile) {
  write("run/trace_view.json", "[" + kernel("k", 1, 1) + "," + name_process(5, "CANN") + "]");
  inputs = {path("run")};
  EXPECT_THAT(query("SELECT rank FROM device"), ElementsAre("0"));
  write("run/profiler_info.json", R"({"rank_id": 6})");
  EXPECT_THAT(query("SELECT rank FROM device"), ElementsAre("6"));
}

TEST_F(Caching, IsKeyedOnTheOptionsThatShapeAProfile) {
  options.read.keep_args = false;
  EXPECT_THAT(query("SELECT count(*) FROM arg; SELECT kind FROM kernel"), ElementsAre("0", "compute"));
  options.read.keep_args = true;
  EXPECT_THAT(query("SELECT count(*) FROM arg"), ElementsAre("4"));
  options.communication_patterns = {"gemm"};
  EXPECT_THAT(query("SELECT kind FROM kernel"), ElementsAre("communication"));
}

TEST_F(Caching, ACorruptOrCutEntryNeverChangesTheAnswer) {
  const Rows expected = all_rows(load());
  const std::string name = fs::relative(entries().at(0).file, path());
  const std::string good = read_bytes(path(name));
  for (size_t at = 0; at < good.size(); at += 23) {
    std::string bad = good;
    bad[at] = static_cast<char>(~bad[at]);
    write(name, at % 5 == 0 ? good.substr(0, at) : bad);
    ASSERT_EQ(all_rows(load()), expected) << "byte " << at;
  }
}

TEST_F(Caching, AFolderThatCannotBeWrittenCostsOnlyTheCache) {
  write(".cache", "a file, where the folder should go");
  EXPECT_EQ(all_rows(load()), uncached());
}

TEST_F(Caching, AWriteThatFailsLeavesNothingBehind) {
  const ProgramRun run = shell("(ulimit -f 1; $A report t.json -v --format csv 2>&1) | cat");
  EXPECT_THAT(run.out, HasSubstr("File too large"));
  EXPECT_THAT(run.out, HasSubstr("\n3,0,20000,20000,"));
  EXPECT_TRUE(entries().empty());
}

TEST_F(Caching, ProcessesInParallelAgree) {
  const ProgramRun run = shell(
      "for i in 1 2 3 4 5 6; do $A report t.json --format json >.$i & done; wait; "
      "$A report t.json --format json --no-cache >.0; for i in 1 2 3 4 5 6; do cmp .0 .$i || exit 1; done");
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(Caching, StaysWithinItsSizeByDroppingTheLeastRecentlyUsed) {
  load();
  const Cache::Entry first = entries().at(0);
  const fs::path abandoned = write(".cache/accelscope/unfinished-abcdef", "left by a kill");
  for (const fs::path& file : {first.file, abandoned})
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  options.cache = {settings_.folder, (first.bytes * 5) / 2};
  for (const int micros : {30, 40}) {
    write_input(micros);
    load();
  }
  EXPECT_EQ(entries().size(), 2);
  EXPECT_FALSE(fs::exists(first.file));
}

TEST_F(Caching, TheCommandListsAndClears) {
  load();
  write(".cache/accelscope/someone's notes", "");
  EXPECT_THAT(shell("$A cache").out, HasSubstr(path("t.json").string()));
  EXPECT_THAT(shell("$A cache clear").out, HasSubstr("in 1 file"));
  EXPECT_THAT(list_folder(settings_.folder), ElementsAre(path(".cache/accelscope/someone's notes")));
  EXPECT_EQ(shell("ACCELSCOPE_CACHE_SIZE=lots $A cache").status, 2);
}

}  // namespace
}  // namespace accelscope

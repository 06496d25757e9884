#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "render/brief.h"
#include "support/simulated_rank.h"
#include "support/tensor_files.h"

namespace accelscope {
namespace {

class Automation : public Workspace {
 protected:
  ProgramRun shell(const std::string& command) const { return run_shell(path(), command); }

  // The host waits `stall` microseconds for its data in each step.
  void write_run(const std::string& name, int64_t stall, std::string_view header = "") const {
    SimulatedRank rank;
    for (int step = 0; step < 4; ++step) {
      rank.within("user_annotation", fmt::format("ProfilerStep#{}", step), [&] {
        rank.spend("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", stall);
        rank.run("aten::mm", "gemm", 10'000);
        rank.synchronise();
      });
    }
    write_trace(name, rank.events, header);
  }

  // Also runs each command that it suggests.
  nlohmann::json brief_of(const std::string& command) const {
    const ProgramRun run = shell("$A " + command + " --brief");
    EXPECT_LT(run.out.size(), 8000);
    nlohmann::json brief = nlohmann::json::parse(run.out);
    EXPECT_EQ(brief.size(), 7);
    EXPECT_FALSE(brief["next"].empty());
    for (const std::string next : brief["next"]) {
      const ProgramRun followed = shell("$A" + next.substr(next.find(' ')));
      EXPECT_LT(followed.status, 2) << next << followed.err;
      EXPECT_NE(followed.out, "") << next;
    }
    return brief;
  }
};

TEST_F(Automation, EachBriefHasTheVerdictItsEvidenceAndCommandsThatRun) {
  write_run("it's slow.json", 10'000);
  write_run("fast.json", 1);
  const nlohmann::json slow = brief_of("report \"it's slow.json\" --step 1-2");
  EXPECT_EQ(slow["verdict"], "data-loader");
  EXPECT_NEAR(slow["findings"][0]["evidence"]["gain_ns"].get<double>(), 1e7, 1e5);
  EXPECT_THAT(slow["next"][0].get<std::string>(), HasSubstr("--step=1-2 --brief --without data-loader"));
  EXPECT_THAT(shell("$A" + slow["next"][1].get<std::string>().substr(10)).out, HasSubstr("DataLoader"));
  const auto causes =
      nlohmann::json::parse(shell("$A diff fast.json it*.json --format json").out)["idle_causes"];
  EXPECT_NEAR(causes[0]["after_ns"].get<double>(), 1e7, 1e5) << "the first step's wait counts too";
  EXPECT_EQ(brief_of("report fast.json")["verdict"], "no-findings");
  EXPECT_NEAR(brief_of("what-if fast.json --scale gemm=0.5")["figures"]["predicted_ns"].get<double>(), 5e6,
              1e5);
  EXPECT_EQ(brief_of("diff fast.json \"it's slow.json\"")["verdict"], "slower");
  EXPECT_EQ(brief_of("diff fast.json fast.json")["verdict"], "same");
  write_trace("host.json", {host_event("cpu_op", "aten::mm", 0, 10)});
  EXPECT_EQ(nlohmann::json::parse(shell("$A report host.json --brief").out)["verdict"], "cannot-tell");
  EXPECT_EQ(shell("$A report fast.json --brief --format csv").status, 2);

  write("good/x.npy", npy_of({1, 2}));
  write("bad/x.npy", npy_of({1, NAN}));
  EXPECT_EQ(brief_of("dump show good")["verdict"], "no-nan");
  EXPECT_EQ(brief_of("dump show bad")["verdict"], "nan");
  EXPECT_EQ(brief_of("dump compare good good")["verdict"], "agree");
  for (const std::string command : {"$A dump show good", "$A dump compare good good"}) {
    EXPECT_FALSE(nlohmann::json::parse(shell(command + " --format json").out)["tensors"].empty());
    EXPECT_EQ(nlohmann::json::parse(shell(command + " --format json --top 0").out)["tensors"].size(), 0);
  }
  EXPECT_EQ(brief_of("dump compare bad good")["verdict"], "diverge");
  write("node.json", read_bytes("tests/samples/bandwidth-v1.json"));
  EXPECT_EQ(brief_of("bandwidth node.json")["figures"]["results"], 1);
}

TEST(Briefs, StayUnderTheLimitAndCountWhatTheyLeaveOut) {
  for (const std::string piece : {"x", "\x01", "\xe4\xb8\xad", "\xff"}) {
    std::string text;
    for (int count = 0; count < 5000; ++count) text += piece;
    const Brief::Figures figures{{"a", text}, {"b", text}, {"c", text}};
    const Brief brief{"slow", text, figures, {100, {"kind", text, text, figures}}, {100, text}, {text, "ls"}};
    const std::string json = brief.json();
    EXPECT_LT(json.size(), 8000);
    const nlohmann::json read = nlohmann::json::parse(json);
    EXPECT_EQ(read["findings"].size() + read["omitted"]["findings"].get<size_t>(), 100);
    EXPECT_EQ(read["next"], nlohmann::json::array({"ls"}));
  }
}

TEST_F(Automation, FailOnPassesOnlyAProfileThatCouldHaveShownTheFault) {
  write_run("slow.json", 10'000);
  write_run("fast.json", 1);
  const auto status = [&](const std::string& words) { return shell("$A report " + words).status; };
  EXPECT_EQ(status("slow.json --fail-on data-loader"), 1);
  EXPECT_EQ(status("slow.json --fail-on sync-stall,data-loader --brief"), 1);
  EXPECT_EQ(status("--fail-on any slow.json"), 1);
  EXPECT_EQ(status("slow.json --fail-on sync-stall"), 0);
  EXPECT_EQ(status("fast.json --fail-on any --fail-on data-loader"), 0);
  for (const std::string kind :
       {"dataloader", "straggler", "fp32-matmul", "cpu-quota", "slow-copy", "frequency-drop"})
    EXPECT_EQ(status("fast.json --fail-on " + kind), 2) << kind;
  write("cut.json", read_bytes(path("fast.json")).substr(0, size_on_disk(path("fast.json")) - 200));
  EXPECT_THAT(shell("$A report cut.json --fail-on any").err, HasSubstr("cannot tell"));
  write_trace("kernels.json", {kernel("gemm", 0, 1000)});
  EXPECT_EQ(status("kernels.json --fail-on data-loader"), 2);
}

TEST_F(Automation, OneCollectiveCannotClearAJobOfStragglers) {
  for (const int collectives : {1, 3}) {
    for (const int rank : {0, 1}) {
      SimulatedRank own;
      for (int call = 1; call <= collectives; ++call) {
        own.run("aten::mm", "gemm", 1000);
        own.collective(2000 * int64_t{call});
      }
      write_trace(fmt::format("rank{}.json", rank), own.events);
    }
    EXPECT_EQ(shell("$A report . --fail-on straggler").status, collectives == 1 ? 2 : 0);
  }
}

TEST_F(Automation, ATableGoesByEitherNameEverywhere) {
  write_run("t.json", 1);
  const auto out = [&](const std::string& words) { return shell("$A " + words).out; };
  EXPECT_THAT(out("report t.json --table kernel"), HasSubstr("gemm"));
  EXPECT_EQ(out("report t.json --table kernel"), out("report t.json --table kernels"));
  EXPECT_EQ(out("sql t.json -q 'SELECT * FROM kernels'"), out("report t.json --table kernel"));
  EXPECT_EQ(out("diff t.json t.json --table category"), out("diff t.json t.json --table categories"));
  EXPECT_THAT(query("SELECT count(*) FROM Slices JOIN tracks ON tracks.id = track_id WHERE device >= 0"),
              ElementsAre("4"));
  EXPECT_THAT(query("CREATE VIEW kernels AS SELECT 7; SELECT * FROM kernels"), ElementsAre("7"));
  const ProgramRun listing = shell("$A report --table '?'");
  EXPECT_EQ(listing.status, 0);
  for (const std::string_view line : split(trim(listing.out), '\n'))
    EXPECT_NO_THROW(query(fmt::format("SELECT * FROM \"{}\"", line.substr(0, line.find(' '))))) << line;
  EXPECT_THAT(out("sql --schema kernels"),
              testing::AllOf(testing::StartsWith("kernel: "), Not(HasSubstr("\n\n"))));
  EXPECT_EQ(out("sql --schema t.json"), out("sql --schema"));
  EXPECT_EQ(shell("$A sql --schema kernal").status, 2);
}

TEST_F(Automation, WorkHasTheStepThatLaunchedItAndSqlCanKeepToOneStep) {
  SimulatedRank rank;
  rank.run("aten::zero_", "fill", 5);
  for (int step = 7; step < 10; ++step)
    rank.within("user_annotation", fmt::format("ProfilerStep#{}", step),
                [&] { rank.run("aten::mm", "gemm", 1000, R"("n": 1)"); });
  write_trace("t.json", rank.events);
  EXPECT_THAT(query("SELECT name, ifnull(step, '-') FROM slice WHERE kind = 'compute'"),
              ElementsAre("fill|-", "gemm|7", "gemm|8", "gemm|9"));
  EXPECT_THAT(query("SELECT ifnull(step, '-') FROM slice WHERE name LIKE 'aten%'"),
              ElementsAre("-", "7", "8", "9"));
  const auto in_step = [&](const std::string& sql) {
    return shell("$A sql t.json --step 8 --format csv -q " + shell_word(sql)).out;
  };
  EXPECT_EQ(in_step("SELECT DISTINCT step FROM slice"), "step\n8\n");
  EXPECT_EQ(in_step("SELECT count(*) n FROM slice GROUP BY name HAVING name = 'gemm'"), "n\n1\n");
  EXPECT_EQ(in_step("SELECT count FROM kernel"), "count\n1\n");
  EXPECT_EQ(in_step("SELECT count(*) n FROM flow WHERE kind = 'launch'"), "n\n1\n");
  EXPECT_EQ(in_step("SELECT count(*) n FROM arg WHERE key = 'n'"), "n\n1\n");
  EXPECT_THAT(shell("$A sql t.json --step 3 -q 'SELECT 1'").err, HasSubstr("no step 3"));
}

TEST_F(Automation, GroupingByNameGivesWhatSortingDoes) {
  ASSERT_EQ(shell("$BUILD/make-example job").status, 0);
  const auto grouped = [&](const char* key) {
    return query(fmt::format(
        "SELECT name, count(*), sum(dur), min(ts), sum(track_id), sum(id) FROM slice GROUP BY {}", key));
  };
  EXPECT_GT(grouped("name").size(), 10);
  EXPECT_EQ(grouped("name"), grouped("name || ''"));
  EXPECT_EQ(query("SELECT name FROM slice ORDER BY name"),
            query("SELECT name FROM slice ORDER BY name || ''"));
  EXPECT_THAT(query("EXPLAIN QUERY PLAN SELECT count(*) FROM slice GROUP BY name"), testing::SizeIs(1));
}

TEST_F(Automation, AStoredStepTimeCountsWhereItFitsTheProfile) {
  const auto unprofiled = [&](int64_t stored, const std::string& flags = "") {
    write_run("t.json", 10'000, fmt::format(R"("accelscope": {{"true_step_ns": {}}}, )", stored));
    return nlohmann::json::parse(
        shell("$A report t.json --format json " + flags).out)["unprofiled_step_time_ns"];
  };
  EXPECT_EQ(unprofiled(19'900'000), 19'900'000);
  EXPECT_EQ(unprofiled(19'900'000), 19'900'000) << "from the cache";
  EXPECT_EQ(unprofiled(19'900'000, "--step-time 19.8ms"), 19'800'000);
  EXPECT_NE(unprofiled(19'900'000, "--step 1"), 19'900'000);
  EXPECT_NE(unprofiled(900'000'000), 900'000'000);
}

TEST_F(Automation, AQuieterLogKeepsItsFormat) {
  EXPECT_EQ(shell("ACCELSCOPE_LOG=error $A report absent").err, shell("$A report absent").err);
}

TEST_F(Automation, SummariseNamesTheSummaryOfAProfileThatIsGone) {
  write_run("job/rank0.json", 1);
  write_run("job/rank1.json", 2);
  EXPECT_THAT(shell("$A summarise job -o s").err, Not(HasSubstr("gone")));
  EXPECT_THAT(shell("rm job/rank1.json; $A summarise job -o s").err,
              testing::ContainsRegex("gone for 1 of them, such as .*rank1.json"));
  EXPECT_EQ(list_folder(path("s")).size(), 2);
}

}  // namespace
}  // namespace accelscope

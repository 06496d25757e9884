#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "render/escape.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

using testing::ContainsRegex;

class Cli : public Workspace {
 protected:
  void SetUp() override { ASSERT_EQ(shell("$BUILD/make-example job").status, 0); }

  ProgramRun shell(const std::string& command) const { return run_shell(path(), command); }

  nlohmann::json json_of(const std::string& command) const {
    return nlohmann::json::parse(shell(command + " --format json").out);
  }

  // Runs a command whose input and output are a terminal.
  ProgramRun on_terminal(const std::string& command, const std::string& typed = "") const {
    write(".typed", typed);
    return shell(fmt::format("TERM=xterm script -qec {} /dev/null <.typed", shell_word(command)));
  }
};

TEST_F(Cli, ReportsTheFaultsPlantedInTheExample) {
  const nlohmann::json report = json_of("$A report job");
  ASSERT_EQ(report["devices"].size(), 4);
  for (const auto& device : report["devices"]) {
    EXPECT_EQ(device["span_ns"],
              device["compute_ns"].get<int64_t>() + device["exposed_communication_ns"].get<int64_t>() +
                  device["exposed_copy_ns"].get<int64_t>() + device["idle_ns"].get<int64_t>());
  }
  EXPECT_EQ(report["devices"][2]["exposed_communication_ns"], 6 * 4'000'000);
  EXPECT_EQ(report["steps"].size(), 4 * 6);
  EXPECT_EQ(report["findings"][0]["kind"], "straggler");
  EXPECT_EQ(report["findings"][0]["rank"], 2);
  EXPECT_EQ(report["findings"][2]["kind"], "pageable-copy");
  EXPECT_EQ(report["copies"][0]["name"], "Memcpy HtoD (Pageable -> Device)");
  EXPECT_EQ(report["problems"][0]["file"], "job/rank3.pt.trace.json");
}

TEST_F(Cli, FiltersByRankStepAndTime) {
  const nlohmann::json report = json_of("$A report job --rank 1-2 --step 2,5");
  EXPECT_EQ(report["steps"].size(), 4);
  EXPECT_EQ(report["devices"][1]["exposed_communication_ns"], 2 * 4'000'000);
  EXPECT_EQ(json_of("$A report job --from 2ms --to 3ms")["devices"][0]["exposed_copy_ns"], 1'000'000);
}

TEST_F(Cli, ALargeJobStillFitsOneScreenAndShowsItsOutlier) {
  for (int rank = 0; rank < 64; ++rank) {
    const int compute = rank == 41 ? 900 : 500 + rank;
    write_trace(fmt::format("large/rank{}.json", rank),
                {kernel("gemm", 0, compute), kernel("nccl", compute, 1000 - compute)});
  }
  const std::string screen = shell("COLUMNS=80 $A report large").out;
  EXPECT_THAT(screen, ContainsRegex("rank 41 +(█)+(▓)+ +1.00 ms +90.0% +10.0%"));
  EXPECT_THAT(screen, ContainsRegex("highest +1.00 ms +900 us +500 us"));
  EXPECT_LT(split(screen, '\n').size(), 36);
  for (const std::string_view line : split(screen, '\n')) EXPECT_LE(display_width(line), 80) << line;
}

TEST_F(Cli, TheScreenJoinsNumberedCollectivesAndNamesRanksWithoutWork) {
  write_trace("two/rank0.json",
              {kernel("hcom_allReduce__1_0_1", 0, 5), kernel("hcom_allReduce__1_1_1", 9, 5)});
  write_trace("two/rank1.json", {launch(0, 1)});
  const std::string screen = shell("$A report two").out;
  EXPECT_THAT(screen, ContainsRegex("hcom_allReduce +2 +10.0 us"));
  EXPECT_THAT(screen, HasSubstr("No device work in rank 1"));
}

TEST_F(Cli, ColourIsOnlyForTerminals) {
  EXPECT_THAT(shell("$A report job").out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_terminal("$A report job").out, HasSubstr("\x1b[1mFindings"));
  EXPECT_THAT(on_terminal("NO_COLOR=1 $A report job").out, Not(HasSubstr("\x1b[1m")));
}

TEST_F(Cli, UsersTextStaysText) {
  const std::string name = "=cmd|\x1b[2J<b>\"x\",";
  write_trace("t.json", {kernel(R"(=cmd|\u001b[2J<b>\"x\",)", 0, 1)});
  const std::string sql = "$A sql t.json -q 'SELECT name FROM slice'";
  EXPECT_EQ(json_of(sql)["rows"][0][0], name);
  EXPECT_EQ(json_of("$A report t.json")["kernels"][0]["name"], name);
  EXPECT_THAT(shell(sql).out, HasSubstr(R"(=cmd|\x1b[2J<b>"x",)"));
  EXPECT_EQ(shell(sql + " --format csv").out, "name\n\"'=cmd|\\x1b[2J<b>\"\"x\"\",\"\n");
  EXPECT_THAT(shell(sql + " --format markdown").out, HasSubstr(R"(| =cmd\|\\x1b\[2J\<b\>"x", |)"));
  for (const char* format : {"text", "markdown"}) {
    EXPECT_THAT(shell(std::string("$A report t.json --format ") + format).out,
                testing::AllOf(HasSubstr("=cmd"), Not(HasSubstr("\x1b"))));
  }
}

TEST_F(Cli, CsvIsOneTableAndProblemsGoToStderr) {
  const ProgramRun run = shell("$A report job --format csv --table kernels --top 2");
  EXPECT_THAT(run.out, testing::StartsWith("name,short_name,kind,count,total_ns,"));
  EXPECT_EQ(std::ranges::count(run.out, '\n'), 3);
  EXPECT_THAT(run.err, HasSubstr("warning: truncated: job/rank3"));
}

TEST_F(Cli, WrongUsageAndBadInputExitWith2) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"report", "no input"},
      {"report job --format xml", "See accelscope report --help"},
      {"report nowhere", "nowhere: cannot be opened"},
      {"report -", "Save it to a file first"},
      {"report job --step 9", "Its steps are 1-6"},
      {"report job --rank x", "--rank cannot be 'x'"},
      {"report job --from 5", "with its unit"},
      {"report job --from 2s --to 1s", "later than"},
      {"report job >/dev/full", "could not be written"},
      {"sql job -q 'SELECT nmae FROM slice'", "no such column: nmae"},
      {"sql job -q 'SELECT 1; SELECT 2' --format json", "one result"},
      {"sql job", "no query"},
      {"frobnicate", "frobnicate"}};
  for (const auto& [arguments, message] : cases) {
    const ProgramRun run = shell("$A " + arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_EQ(run.out, "") << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

TEST_F(Cli, SqlComesFromAFlagAFileOrStandardInputWithExactIntegers) {
  write("q.sql", "\uFEFF-- the first\r\nSELECT min(ts) + 1 AS t, NULL AS n, 2.0 AS r FROM slice;\r\n");
  const auto expected =
      nlohmann::json::parse(R"({"columns": ["t", "n", "r"], "rows": [[1767225600000000001, null, 2.0]]})");
  EXPECT_EQ(json_of("$A sql job -f q.sql"), expected);
  EXPECT_EQ(json_of("cat q.sql | $A sql job"), expected);
}

TEST_F(Cli, ThePromptSurvivesAnErrorAndTakesSeveralLines) {
  const ProgramRun run =
      on_terminal("$A sql job", "SELECT oops;\nSELECT 1000 + count(*)\nFROM device;\n.schema flow\n.quit\n");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out,
              testing::AllOf(HasSubstr("no such column"), HasSubstr("1004"), HasSubstr("from_slice_id")));
}

TEST_F(Cli, LogLinesHaveTimeLevelAndPlace) {
  EXPECT_EQ(shell("$A report job").err, "");
  const std::string info = shell("$A report job -v").err;
  EXPECT_THAT(
      info, ContainsRegex("[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{6} info [a-z_]+\\.cpp:[0-9]+ read job/rank0"));
  EXPECT_THAT(info, Not(HasSubstr("took")));
  EXPECT_THAT(shell("$A -vv report job").err, ContainsRegex("debug .* summarise took [0-9.]+ ms"));
  EXPECT_THAT(shell("ACCELSCOPE_LOG=debug $A report job").err, HasSubstr("summarise took"));
}

TEST_F(Cli, ACompressedQueryThatIsCutShortIsNotRun) {
  write_trace("t.json", {kernel("gemm", 0, 5)});
  const ProgramRun result =
      run_shell(path(), "echo 'SELECT 12345' | gzip | head -c -6 >q.gz && $A sql t.json --file q.gz");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("q.gz"));
}

TEST_F(Cli, TheTableReferenceIsCurrent) {
  const std::string schema = shell("$A sql --schema --format markdown").out;
  EXPECT_THAT(schema, HasSubstr("## slice"));
  EXPECT_TRUE(read_bytes("docs/tables.md").ends_with(schema)) << "run: make docs";
}

TEST_F(Cli, EveryReadyQueryRunsAndFindsSomethingInTheExample) {
  const std::string page = read_bytes("docs/queries.md");
  const Profile profile = load_profile(std::vector{path("job")}, options);
  int queries = 0;
  for (size_t at = 0; (at = page.find("```sql\n", at)) != std::string::npos; ++queries) {
    at += 7;
    const std::string sql = page.substr(at, page.find("```", at) - at);
    EXPECT_FALSE(query_profile(profile, sql).empty()) << sql;
  }
  EXPECT_GE(queries, 10);
}

}  // namespace
}  // namespace accelscope

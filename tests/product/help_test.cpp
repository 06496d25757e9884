#include <nlohmann/json.hpp>

#include "base/text.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

class Help : public Workspace {
 protected:
  // What bash offers after these words, the last of which is being typed.
  Rows offered(const std::string& words) const {
    const ProgramRun run = run_shell(
        path(),
        "$A completion >script && bash -c '. ./script; COMP_WORDS=(accelscope \"$@\"); COMP_CWORD=$#; "
        "_accelscope; printf %s \"${COMPREPLY[*]}\"' bash " +
            words);
    EXPECT_EQ(run.err, "");
    const std::vector<std::string_view> parts = split(run.out, ' ');
    return run.out.empty() ? Rows() : Rows(parts.begin(), parts.end());
  }

  nlohmann::json part(const std::string& variables, const std::string& name) const {
    const ProgramRun run = run_shell(path(), variables + " $A doctor --format json");
    EXPECT_EQ(run.status, 0);
    const nlohmann::json document = nlohmann::json::parse(run.out);
    for (const nlohmann::json& one : document["parts"]) {
      if (one["name"] == name) return one;
    }
    return {};
  }
};

TEST_F(Help, EveryCommandHasAnExampleWhoseFlagsExist) {
  Rows commands = offered("''");
  for (const std::string& own : offered("dump ''")) commands.push_back("dump " + own);
  ASSERT_GE(commands.size(), 16);
  for (const std::string& command : commands) {
    const std::string help = run_shell(path(), "$A " + command + " --help").out;
    const size_t at = help.find("Example:\n  accelscope " + command);
    ASSERT_NE(at, std::string::npos) << command;
    const std::string example = help.substr(at, help.find(" -- ", at) - at);
    for (const std::string_view word : split(trim(example), ' ')) {
      if (word.starts_with('-')) {
        EXPECT_THAT(help.substr(0, at), HasSubstr(std::string(word))) << command;
      }
    }
  }
}

TEST_F(Help, BashCompletesCommandsFlagsAndChoices) {
  EXPECT_THAT(offered("re"), ElementsAre("report", "record"));
  EXPECT_THAT(offered("-v dump co"), ElementsAre("compare", "convert"));
  EXPECT_THAT(offered("record --d"), ElementsAre("--delay", "--duration"));
  EXPECT_THAT(offered("report job --format j"), ElementsAre("json"));
  EXPECT_THAT(offered("cache c"), ElementsAre("clear"));
  EXPECT_THAT(offered("record -o run -- printen"), ::testing::Contains("printenv"));
  EXPECT_THAT(offered("report ''"), ElementsAre()) << "files are left to the shell";
  EXPECT_THAT(offered("record -o run -- ls --d"), ElementsAre());
}

TEST_F(Help, DoctorSaysWhatIsThereAndWhyTheRestIsNot) {
  const std::string cuda = "LD_LIBRARY_PATH=$BUILD/fakes/cuda:$PWD ";
  EXPECT_EQ(part(cuda, "CUDA driver")["detail"], "for CUDA 12.8");
  EXPECT_EQ(part(cuda, "NVML")["detail"], "4 × NVIDIA H100 80GB HBM3, driver 570.86.16");
  EXPECT_EQ(part("LD_LIBRARY_PATH=$BUILD/fakes/ascend", "DCMI")["detail"], "4 × Ascend910B3, driver 24.1.0");
  const fs::path cupti = write("libcupti.so.12", "");
  EXPECT_EQ(part(cuda, "CUPTI")["detail"], cupti.native());

  const nlohmann::json broken = part(cuda + "FAKE=nvml=18", "NVML");
  EXPECT_EQ(broken["is_found"], 0);
  EXPECT_EQ(broken["detail"], "the library and the driver differ in version");
}

}  // namespace
}  // namespace accelscope

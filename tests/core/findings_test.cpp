#include <fmt/core.h>

#include "base/text.h"
#include "support/simulated_rank.h"

namespace accelscope {
namespace {

using testing::IsEmpty;

// One step of a job, with the fault or without.
struct PlantedFault {
  const char* kind;
  void (*step)(SimulatedRank&, bool is_faulty);
  int64_t least_cost_us;
  int64_t most_cost_us;
};

void PrintTo(const PlantedFault& fault, std::ostream* out) { *out << fault.kind; }

// The host stalls for 30 ms in each step, or for 1 ms, which its lead over the device absorbs.
void stall(SimulatedRank& rank, std::string_view category, std::string_view name, bool is_faulty) {
  rank.run("aten::mm", "gemm", 10'000);
  rank.spend(category, name, is_faulty ? 30'000 : 1000);
}

constexpr std::array kPlantedFaults{
    PlantedFault{"host-bound",
                 [](SimulatedRank& rank, bool is_faulty) { stall(rank, "cpu_op", "aten::sort", is_faulty); },
                 180'000, 181'000},
    PlantedFault{"data-loader",
                 [](SimulatedRank& rank, bool is_faulty) {
                   stall(rank, "user_annotation",
                         "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", is_faulty);
                 },
                 179'000, 181'000},
    PlantedFault{
        "garbage-collection",
        [](SimulatedRank& rank, bool is_faulty) { stall(rank, "python_function", "Python GC", is_faulty); },
        179'000, 181'000},
    PlantedFault{
        "allocator-churn",
        [](SimulatedRank& rank, bool is_faulty) { stall(rank, "cuda_runtime", "cudaMalloc", is_faulty); },
        179'000, 181'000},
    PlantedFault{"compilation",
                 [](SimulatedRank& rank, bool is_faulty) {
                   stall(rank, "cpu_op", "_compile.compile_inner (dynamo_timed)", is_faulty);
                 },
                 179'000, 181'000},
    PlantedFault{"sync-stall",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.run("aten::mm", "gemm", 10'000);
                   if (is_faulty) rank.synchronise();
                   rank.spend("cpu_op", "aten::sort", 3000);
                 },
                 27'000, 27'100},
    PlantedFault{"pageable-copy",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.copy(
                       is_faulty ? "Memcpy HtoD (Pageable -> Device)" : "Memcpy HtoD (Pinned -> Device)",
                       2000, 1 << 24);
                   rank.run("aten::mm", "gemm", 10'000);
                 },
                 20'000, 20'000},
    PlantedFault{"exposed-copy",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.copy("Memcpy HtoD (Pinned -> Device)", is_faulty ? 8000 : 500, 1 << 24);
                   rank.run("aten::mm", "gemm", 10'000);
                 },
                 80'000, 80'000},
    PlantedFault{"unexplained-idle",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.run("aten::mm", "gemm", 10'000);
                   rank.spend("cuda_runtime", "cudaStreamSynchronize", is_faulty ? 400'000 : 10'000);
                 },
                 3'500'000, 3'520'000},
    PlantedFault{"tiny-kernels",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.run("aten::mm", "gemm", 4000);
                   for (int launched = 0; launched < 300; ++launched)
                     rank.run("aten::add", "add", is_faulty ? 3 : 30);
                 },
                 12'000, 12'000},
    PlantedFault{"layout-conversion",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.run("aten::convolution", "cudnn::nchwToNhwcKernel", is_faulty ? 2000 : 20);
                   rank.run("aten::convolution", "implicit_convolve_sgemm", 10'000);
                 },
                 20'000, 20'000},
    PlantedFault{"exposed-communication",
                 [](SimulatedRank& rank, bool is_faulty) {
                   rank.run("aten::mm", "gemm", 10'000);
                   rank.collective(rank.next_start() + (is_faulty ? 5000 : 100));
                 },
                 50'000, 50'000},
};

class OneRankFindings : public Workspace, public testing::WithParamInterface<PlantedFault> {
 protected:
  void write_job(bool is_faulty) const {
    SimulatedRank rank;
    for (int step = 0; step < 10; ++step) GetParam().step(rank, is_faulty);
    write_trace("t.json", rank.events);
  }
};

TEST_P(OneRankFindings, NameTheFaultWithItsCostAndEvidence) {
  write_job(true);
  EXPECT_THAT(query("SELECT kind, length(advice) > 20 FROM finding"),
              ElementsAre(fmt::format("{}|1", GetParam().kind)));
  const int64_t cost = std::stoll(query("SELECT cost_ns / 1000 FROM finding").at(0));
  EXPECT_GE(cost, GetParam().least_cost_us);
  EXPECT_LE(cost, GetParam().most_cost_us);
  EXPECT_THAT(query("SELECT f.start_ns < f.end_ns AND f.start_ns >= d.start_ns FROM finding f, device d"),
              ElementsAre("1"));
}

TEST_P(OneRankFindings, StayQuietOnTheHealthyTwin) {
  write_job(false);
  EXPECT_THAT(query("SELECT message FROM finding"), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Planted, OneRankFindings, testing::ValuesIn(kPlantedFaults));

class Findings : public Workspace {
 protected:
  static constexpr const char* kFound = "SELECT kind, rank, cost_ns / 1000 FROM finding";

  void write_ascend(const std::vector<std::string>& events) const {
    write("t.json", fmt::format("[{}, {}]", join(events, ", "), name_process(800, "Ascend Hardware")));
  }

  static std::string task(std::string_view type, int64_t us, int64_t dur) {
    return fmt::format(
        R"({{"name": "Op", "pid": 800, "tid": 2, "ts": "{}", "dur": {}, "ph": "X", "args": {{"Task Type": "{}"}}}})",
        us, dur, type);
  }

  // Each rank computes for its own time, and then all meet.
  void write_ranks(const std::vector<int64_t>& computes, std::string_view header = "") const {
    for (size_t number = 0; number < computes.size(); ++number) {
      const int64_t clock = static_cast<int64_t>(number) * 3'000'000;
      SimulatedRank rank(clock);
      for (int step = 1; step <= 5; ++step) {
        rank.run("aten::mm", "gemm", computes[number]);
        rank.collective(clock + (step * (std::ranges::max(computes) + 110)));
      }
      write_trace(fmt::format("rank{}.json", number), rank.events, header);
    }
  }
};

TEST_F(Findings, ARemedyThatLeavesNothingPromisesNoGain) {
  std::vector<std::string> events;
  for (int64_t ts = 0; ts < 1200; ts += 4) events.push_back(kernel("add", ts, 2));
  write_trace("t.json", events);
  EXPECT_THAT(query("SELECT kind FROM finding WHERE gain_ns IS NULL"), ElementsAre("tiny-kernels"));
}

TEST_F(Findings, TheStragglerIsTheRankThatArrivesLastWhateverItsClockSays) {
  write_ranks({10'000, 14'000, 10'000, 10'000});
  EXPECT_THAT(query(kFound), ElementsAre("straggler|1|20000"));
  write_ranks({10'000, 10'050, 10'020, 10'000});
  EXPECT_THAT(query(kFound), IsEmpty());
}

TEST_F(Findings, UnequalPipelineStagesAreNoStraggler) {
  const auto write_stages = [&](int64_t second) {
    for (int number = 0; number < 4; ++number) {
      const std::string folder = fmt::format("rank{}_ascend_pt/", number);
      write(
          folder + "profiler_metadata.json",
          R"({"distributed_args": {"world_size": 4, "tensor_model_parallel_size": 2, "pipeline_model_parallel_size": 2, "data_parallel_size": 1}})");
      write(fmt::format("{}profiler_info_{}.json", folder, number),
            fmt::format(R"({{"rank_id": {}}})", number));
      write(folder + "ASCEND_PROFILER_OUTPUT/trace_view.json",
            fmt::format("[{}, {}]", task("AI_CORE", number, number < 2 ? 20'000 : second),
                        name_process(800, "Ascend Hardware")));
    }
  };
  write_stages(35'000);
  EXPECT_THAT(query(kFound), ElementsAre("unequal-stages|2|15000"));
  write_stages(20'500);
  EXPECT_THAT(query(kFound), IsEmpty());
}

TEST_F(Findings, OperatorsOnTheAiCpu) {
  write_ascend({task("AI_CORE", 0, 20'000), task("AI_CPU", 20'000, 4000)});
  EXPECT_THAT(query(kFound), ElementsAre("ai-cpu|0|4000"));
  write_ascend({task("AI_CORE", 0, 20'000), task("AI_VECTOR_CORE", 20'000, 4000)});
  EXPECT_THAT(query(kFound), IsEmpty());
}

TEST_F(Findings, AClockThatDropsUnderKernelsButNotOneThatRestsAfterThem) {
  const auto write_drop_at = [&](int64_t us) {
    const auto sample = [](int64_t ts, int megahertz) {
      return fmt::format(
          R"({{"name": "AI Core Freq", "pid": 801, "tid": 0, "ts": "{}", "ph": "C", "args": {{"MHz": {}}}}})",
          ts, megahertz);
    };
    write_ascend(
        {task("AI_CORE", 0, 20'000), sample(0, 1800), sample(us, 900), name_process(801, "AI Core Freq")});
  };
  write_drop_at(10'000);
  EXPECT_THAT(query(kFound), ElementsAre("frequency-drop|0|5000"));
  write_drop_at(20'000);
  EXPECT_THAT(query(kFound), IsEmpty());
}

TEST_F(Findings, AClockThatDropsOnOneDieButNotDiesThatDiffer) {
  const auto write_second_die = [&](int later_megahertz) {
    const auto sample = [](int die, int64_t ts, int megahertz) {
      return fmt::format(
          R"({{"name": "AI Core Freq Die {}", "pid": 801, "ts": {}, "ph": "C", "args": {{"MHz": {}}}}})", die,
          ts, megahertz);
    };
    write_ascend({task("AI_CORE", 0, 20'000), sample(0, 0, 1800), sample(1, 0, 900),
                  sample(1, 10'000, later_megahertz), name_process(801, "AI Core Freq")});
  };
  write_second_die(450);
  EXPECT_THAT(query(kFound), ElementsAre("frequency-drop|0|5000"));
  write_second_die(900);
  EXPECT_THAT(query(kFound), IsEmpty());
}

TEST_F(Findings, TheTimeOfLostKernelsIsNotBlamedOnTheHost) {
  std::vector events{launch(0, 1), kernel("k", 10, 900, 7, 1), launch(9000, 9), kernel("k", 9010, 900, 7, 9)};
  write_trace("t.json", events);
  EXPECT_THAT(query("SELECT kind FROM finding"), ElementsAre("host-bound"));
  for (const int lost : {2, 4, 6}) events.push_back(launch(int64_t{1000} * lost, lost));
  write_trace("t.json", events);
  EXPECT_THAT(query("SELECT kind FROM finding"), ElementsAre("unexplained-idle"));
}

TEST_F(Findings, ACollectiveThatTheAiCpuDrivesIsNumberedLikeOthers) {
  write("t.csv",
        "Name,Task Type,Start Time(us),Duration(us)\nhcom_allReduce_AicpuKernel_417_8_1,COMMUNICATION,1,1\n"
        "hcom_allGather__417_9_1,COMMUNICATION,5,1\n");
  EXPECT_THAT(query("SELECT sequence FROM collective_call ORDER BY start_ns"), ElementsAre("8", "9"));
}

TEST_F(Findings, ARoceTimeoutButNotALargeMessage) {
  const auto write_transfer = [&](int megabytes) {
    write(
        "rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv",
        "Step,Computing,Communication(Not "
        "Overlapped),Overlapped,Communication,Free,Stage,Bubble\n1,9000000,0,4200000,4200000,0,9000000,0\n");
    write("rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/communication.json",
          fmt::format(R"j({{"step1": {{"collective": {{"hcom_allReduce__271_0_1@1": {{
      "Communication Time Info": {{"Start Timestamp(us)": 1736412474757059, "Elapse Time(ms)": 4200}},
      "Communication Bandwidth Info": {{"RDMA": {{"Transit Size(MB)": {}, "Transit Time(ms)": 4100}}}}}}}}}}}})j",
                      megabytes));
  };
  write_transfer(20);
  EXPECT_THAT(query(kFound), ElementsAre("roce-retransmission|0|4100000"));
  write_transfer(90'000);
  EXPECT_THAT(query(kFound), IsEmpty());
}

}  // namespace

}  // namespace accelscope

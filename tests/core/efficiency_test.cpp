#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include "base/text.h"
#include "profile/analysis/core/replay/what_if.h"
#include "profile/analysis/report_page.h"
#include "support/simulated_rank.h"

namespace accelscope {
namespace {

using testing::AllOf;
using testing::IsEmpty;

constexpr const char* kBf16 = "c10::BFloat16";

std::string device(std::string_view name, int id = 0, std::string_view more = "") {
  return fmt::format(R"("deviceProperties": [{{"id": {}, "name": "{}"{}}}])", id, name, more);
}

std::string shaped(std::string_view shapes, std::string_view type = kBf16) {
  return fmt::format(R"("Input Dims": [{0}], "Input type": ["{1}", "{1}", "{1}"])", shapes, type);
}

class Efficiency : public Workspace {
 protected:
  using Job = std::function<void(SimulatedRank&)>;

  void write_job(const Job& step, const std::string& header = device("NVIDIA A100-SXM4-80GB")) const {
    SimulatedRank rank;
    for (int number = 0; number < 4; ++number) {
      rank.within("user_annotation", fmt::format("ProfilerStep#{}", number), [&] {
        step(rank);
        rank.synchronise();
      });
    }
    write_trace("t.json", rank.events, header);
  }

  double number(const std::string& sql) const { return std::stod(query(sql).at(0)); }
  Rows findings() const { return query("SELECT kind FROM finding"); }
  std::string headline() const {
    const std::vector<Headline> all = headlines(make_report(load()));
    return all.empty() ? "" : all.front().text;
  }

  // The mended job is quiet, and its step is shorter by about the gain.
  void expect_finding(const char* kind, const Job& faulty, const Job& mended) const {
    write_job(mended);
    EXPECT_THAT(findings(), IsEmpty());
    const double after = number("SELECT step_time_ns FROM step_time");
    write_job(faulty);
    ASSERT_THAT(findings(), ElementsAre(kind));
    const double saved = number("SELECT step_time_ns FROM step_time") - after;
    const double gain = number("SELECT gain_ns FROM finding");
    EXPECT_NEAR(gain, saved, saved / 10);
    EXPECT_EQ(replay::what_if(make_report(load()), {.without = {kind}}).gain_ns(), gain);
  }

  std::string words() const { return query("SELECT message || ' ' || advice FROM finding").at(0); }
};

// 2 * 4096^3 operations take an A100 at least 440.5 us in 16 bits, and 7,048 us in 32.
void product(SimulatedRank& rank, int64_t us, std::string_view type = kBf16,
             std::string_view kernel = "gemm") {
  rank.run("aten::mm", kernel, us, shaped("[4096, 4096], [4096, 4096]", type));
}

// It moves 100.7 MB, which takes at least 49.4 us.
void pointwise(SimulatedRank& rank, std::string_view op, int64_t us) {
  rank.run(op, "elementwise_kernel", us, shaped("[4096, 4096], [4096, 4096]"));
}

void ordinary(SimulatedRank& rank) {
  product(rank, 600);
  pointwise(rank, "aten::add", 100);
  rank.run("my::operator", "custom", 293);
}

TEST_F(Efficiency, MfuAndTheRooflineComeFromTheShapesAndTheSheet) {
  write_job(ordinary);
  ASSERT_THAT(query("SELECT step_time_ns FROM step_time"), ElementsAre("1002000"));
  EXPECT_THAT(
      query("SELECT compute_ns, shaped_ns, modelled_ns, flops / 4 = 2 << 36, round(mfu, 4) FROM efficiency"),
      ElementsAre("3972000|2800000|2800000|1|0.4396"));
  EXPECT_THAT(query("SELECT name, data_type, bound, round(roofline_share, 3), above_roofline_ns / 4000 FROM "
                    "operator_shape"),
              ElementsAre("aten::mm|bf16|compute|0.734|159", "aten::add|bf16|memory|0.494|50"));
  EXPECT_THAT(query("SELECT part, step_ns / 1000 FROM step_part WHERE step_ns > 0"),
              ElementsAre("idle|9", "slow matrix products|159", "memory-bound work|100", "the rest|293",
                          "ideal|440"));
  EXPECT_THAT(query("SELECT sum(step_ns) FROM step_part"), ElementsAre("1002000"));
  EXPECT_EQ(
      headline(),
      "MFU is 44.0% of the A100 80GB's 312 TFLOP/s, from the operators behind 70% of the compute time.");
}

TEST_F(Efficiency, MfuIsAFloorWhereProductsHaveNoModel) {
  write_job([](SimulatedRank& rank) {
    product(rank, 600);
    rank.run("vllm::moe_forward", "fused_moe_kernel", 400);
  });
  EXPECT_THAT(headline(), HasSubstr("MFU is at least"));
}

TEST_F(Efficiency, WorkOutsideTheStepsIsNoPartOfTheirMfu) {
  SimulatedRank rank;
  product(rank, 600);
  rank.synchronise();
  rank.within("user_annotation", "ProfilerStep#1", [&] {
    ordinary(rank);
    rank.synchronise();
  });
  write_trace("t.json", rank.events, device("NVIDIA A100-SXM4-80GB"));
  EXPECT_NEAR(number("SELECT mfu FROM efficiency"), 0.44, 0.001);
}

TEST_F(Efficiency, AWindowOfTimeHasTheMfuOfTheWorkInIt) {
  write_job([](SimulatedRank& rank) { product(rank, 1000); });
  const auto ask = [&](const char* table) {
    const std::string command =
        fmt::format("$A report t.json --from 1500us --to 2700us --format json --table {}", table);
    return nlohmann::json::parse(run_shell(path(), command).out).at(table).at(0);
  };
  EXPECT_NEAR(ask("efficiency").at("mfu").get<double>(), 0.438, 0.002);
  EXPECT_NEAR(ask("operator_shapes").at("roofline_share").get<double>(), 0.4405, 0.001);
  EXPECT_LT(ask("step_parts").at("step_ns").get<int64_t>(), 10'000);
}

TEST_F(Efficiency, OverlapTakesNothingOffTheIdeal) {
  write_job([](SimulatedRank& rank) {
    rank.use_stream(8);
    rank.run("my::operator", "custom", 550);
    rank.use_stream(7);
    product(rank, 600);
  });
  EXPECT_THAT(query("SELECT step_ns / 1000 FROM step_part WHERE part = 'ideal'"), ElementsAre("440"));
}

TEST_F(Efficiency, AnUnknownDeviceGetsRatesAndNoPercentages) {
  for (const char* name :
       {"Some Future GPU", "NVIDIA A100-SXM4-80GB MIG 3g.40gb", "NVIDIA GeForce RTX 4090 Laptop GPU"}) {
    write_job([](SimulatedRank& rank) { product(rank, 9000, "float"); }, device(name));
    EXPECT_THAT(query("SELECT mfu IS NULL AND roofline_share IS NULL, round(tflop_per_s) FROM efficiency, "
                      "operator_shape"),
                ElementsAre("1|15"));
    EXPECT_THAT(query("SELECT remedy FROM missing WHERE analysis LIKE 'MFU%'"),
                ElementsAre(HasSubstr("--peak")));
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(headline(), "");
  }
}

TEST_F(Efficiency, ADeviceWithNoNameIsKnownByItsCoresAndMemory) {
  const auto identify = [&](std::string_view name, int cores, int64_t gib) {
    write_job(
        ordinary,
        device(name, 7,
               fmt::format(R"(, "computeMajor": 9, "computeMinor": 4, "numSms": {}, "totalGlobalMem": {})",
                           cores, gib << 30U)));
    return query("SELECT coalesce(accelerator, 'unknown') FROM efficiency").at(0);
  };
  EXPECT_EQ(identify("", 304, 192), "MI300X");
  EXPECT_EQ(identify("AMD Radeon Graphics", 304, 256), "MI325X");
  EXPECT_EQ(identify("AMD Instinct MI300X", 38, 24), "unknown");  // one partition of it
}

TEST(Accelerators, AnAscendFamilyNeedsItsCoresAndClock) {
  std::vector<Fact> facts{{"device.0.name", "Ascend910B"}};
  EXPECT_EQ(identify_accelerator(facts, 0), nullptr);
  facts.insert(facts.end(),
               {{"version.platform", "5"}, {"device.0.cores", int64_t{20}}, {"device.0.core_mhz", 1800.0}});
  ASSERT_NE(identify_accelerator(facts, 0), nullptr);
  EXPECT_EQ(identify_accelerator(facts, 0)->name, "910B3");
}

TEST(Accelerators, EachCanBeNamedAndNarrowerTypesAreNoSlower) {
  for (const Accelerator& one : accelerators()) {
    EXPECT_EQ(GivenPeaks::parse(one.name).accelerator, &one);
    EXPECT_GT(one.peaks.rate_in_16_bits(),
              std::max(one.peaks.rate(Precision::fp32), one.peaks.rate(Precision::tf32)))
        << one.name;
  }
}

TEST_F(Efficiency, GivenPeaksComeBeforeTheSheet) {
  write_job(ordinary);
  const auto peaks = [&](const char* text) {
    options.given.peaks = GivenPeaks::parse(text);
    return query("SELECT peak_tflop_per_s, peak_gb_per_s, round(mfu, 2) FROM efficiency").at(0);
  };
  EXPECT_EQ(peaks("fp16=624"), "624|2039|0.22");
  EXPECT_EQ(peaks("NVIDIA H100, Memory = 3000"), "989.4|3000|0.14");
  options.given.peaks = GivenPeaks::parse("bf16=100");
  EXPECT_THAT(headline(), HasSubstr("beats the device's peak"));
  for (const char* text :
       {"", "H1000", "bf16=", "bf16=-1", "bf17=3", "bf16=nan", "memory=3.35", "A100", "bf16=1,,"})
    EXPECT_THROW(GivenPeaks::parse(text), Error) << text;
}

TEST_F(Efficiency, ABandwidthResultSuppliesTheMemorysRate) {
  write_job(ordinary);
  write("links.txt",
        "nvbandwidth Version: v0.7\nDevice 0: NVIDIA A100-SXM4-80GB (00000000:07:00)\n\nRunning "
        "device_local_copy.\n"
        "memcpy local GPU(column) bandwidth (GB/s)\n           0\n 0    850.00\n\nSUM device_local_copy "
        "850.00\n");
  inputs = {path("t.json"), path("links.txt")};
  EXPECT_THAT(query("SELECT peak_gb_per_s FROM efficiency"), ElementsAre("1700"));
}

TEST_F(Efficiency, ShapesThatTheTimeRefutesAndCopiesToTheHostHaveNoModel) {
  write_job([](SimulatedRank& rank) { pointwise(rank, "aten::add", 2); });
  EXPECT_THAT(query("SELECT modelled_ns FROM efficiency"), ElementsAre("0"));
  write_trace(
      "t.json",
      {host_event("cpu_op", "aten::copy_", 0, 9, shaped("[4096], [4096]")), launch(1, 1),
       R"j({"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD (Pinned -> Device)", "pid": 0, "tid": 7, "ts": 5, "dur": 9, "args": {"correlation": 1}})j"});
  EXPECT_THAT(query("SELECT bytes IS NULL FROM operator_shape"), ElementsAre("1"));
}

TEST_F(Efficiency, Float32ProductsAreFoundWithTheirLine) {
  const auto job = [](int64_t us, const char* type, const char* kernel) {
    return [=](SimulatedRank& rank) {
      rank.within("python_function", "model.py(12): forward", [&] { product(rank, us, type, kernel); });
      pointwise(rank, "aten::add", 100);
    };
  };
  expect_finding("fp32-matmul", job(9000, "float", "sgemm"), job(600, kBf16, "gemm"));
  EXPECT_THAT(words(),
              AllOf(HasSubstr("in model.py:12 (forward)"), HasSubstr("torch.bfloat16"), HasSubstr("TF32")));
  EXPECT_NEAR(number("SELECT mfu FROM efficiency"), 440.5 / 9100, 0.001);

  write_job(job(9000, "float", "sgemm"), device("Tesla V100-SXM2-32GB"));
  EXPECT_THAT(words(), AllOf(HasSubstr("torch.float16"), Not(HasSubstr("TF32"))));
  for (const Job& with_tf32 :
       {Job(job(1200, "float", "sgemm")), Job(job(9000, "float", "xmma_gemm_tf32f32"))}) {
    write_job(with_tf32);
    EXPECT_THAT(query("SELECT data_type FROM operator_shape LIMIT 1"), ElementsAre("tf32"));
    EXPECT_THAT(findings(), IsEmpty());
  }
}

TEST_F(Efficiency, AnUnalignedWidthIsFoundAndAnOddCountOfTokensIsNot) {
  const auto job = [](int tokens, int words, int64_t us, const char* kernel = "gemm") {
    return [=](SimulatedRank& rank) {
      product(rank, 600);
      rank.run("aten::mm", kernel, us, shaped(fmt::format("[{}, 1024], [1024, {}]", tokens, words)));
      rank.run("aten::mm", kernel, us, shaped(fmt::format("[{1}, {0}], [{0}, 1024]", tokens, words)));
    };
  };
  expect_finding("unaligned-shapes", job(4096, 50257, 9000), job(4096, 50304, 1850));
  EXPECT_THAT(words(), HasSubstr("pad 50257 to 50304"));
  write_job(job(4096, 50257, 3000, "cutlass_80_tensorop_bf16_s16816gemm_align1"));
  EXPECT_THAT(findings(), ElementsAre("unaligned-shapes"));
  for (const Job& healthy : {Job(job(4095, 50304, 9000)), Job(job(4096, 50257, 2000))}) {
    write_job(healthy);
    EXPECT_THAT(findings(), IsEmpty());
  }
}

TEST_F(Efficiency, AttentionByHandIsFoundAndAnyOtherSoftmaxIsNot) {
  const auto by_hand = [](const char* softmax_shape, const char* axis = "-1") {
    return [=](SimulatedRank& rank) {
      product(rank, 600);
      rank.run("aten::bmm", "gemm", 250, shaped("[128, 1024, 64], [128, 64, 1024]"));
      rank.run("aten::div", "elementwise_kernel", 400, shaped("[8, 16, 1024, 1024], []"));
      rank.run("aten::_softmax", "softmax", 500,
               shaped(softmax_shape) + fmt::format(R"(, "Concrete Inputs": ["", "{}"])", axis));
      rank.run("aten::bmm", "gemm", 250, shaped("[128, 1024, 1024], [128, 1024, 64]"));
    };
  };
  expect_finding("unfused-attention", by_hand("[8, 16, 1024, 1024]"), [](SimulatedRank& rank) {
    product(rank, 600);
    rank.run("aten::_scaled_dot_product_flash_attention", "flash_fwd", 300);
  });
  EXPECT_THAT(words(), AllOf(HasSubstr("[8, 16, 1024, 1024]"), HasSubstr("scaled_dot_product_attention")));
  EXPECT_THAT(words(), Not(HasSubstr("mask")));
  for (const Job& other : {Job(by_hand("[4, 1024, 32768]")), Job(by_hand("[8, 16, 1024, 1024]", "2"))}) {
    write_job(other);
    EXPECT_THAT(findings(), IsEmpty());
  }
}

TEST_F(Efficiency, AnUnfusedOptimizerIsFoundWithTheFixThatItHas) {
  const auto job = [](const char* optimizer, const std::vector<std::pair<std::string, int64_t>>& updates) {
    return [=](SimulatedRank& rank) {
      product(rank, 600);
      rank.within("user_annotation", fmt::format("Optimizer.step#{0}.step", optimizer), [&] {
        for (const auto& [op, us] : updates) rank.run(op, "multi_tensor_apply_kernel", us);
      });
    };
  };
  const std::vector<std::pair<std::string, int64_t>> passes{
      {"aten::_foreach_lerp_", 300},   {"aten::_foreach_mul_", 400}, {"aten::_foreach_addcmul_", 300},
      {"aten::_foreach_sqrt", 200},    {"aten::_foreach_div_", 200}, {"aten::_foreach_add_", 200},
      {"aten::_foreach_addcdiv_", 400}};
  expect_finding("unfused-optimizer", job("AdamW", passes),
                 job("AdamW", {{"aten::_foreach_add_", 100}, {"aten::_fused_adamw_", 600}}));
  EXPECT_THAT(words(), HasSubstr("fused=True to torch.optim.AdamW"));
  write_job(job("Lion", passes));
  EXPECT_THAT(words(), AllOf(HasSubstr("torch.compile"), Not(HasSubstr("fused=True"))));
}

TEST_F(Efficiency, AChainOfElementwiseOperatorsIsFoundAndScatteredOnesAreNot) {
  const auto job = [](const std::vector<std::string>& ops) {
    return [=](SimulatedRank& rank) {
      for (const std::string& op : ops) op == "mm" ? product(rank, 600) : pointwise(rank, op, 100);
    };
  };
  expect_finding("unfused-elementwise",
                 job({"mm", "aten::pow", "aten::mul", "aten::add", "aten::tanh", "aten::mul"}),
                 job({"mm", "triton_poi_fused_0", "triton_poi_fused_1"}));
  EXPECT_THAT(words(), AllOf(HasSubstr("pow, mul, add, tanh, mul"), HasSubstr("torch.compile")));
  write_job(
      job({"mm", "aten::add", "aten::copy_", "aten::gelu", "aten::copy_", "aten::sum", "mm", "aten::mul"}));
  EXPECT_THAT(findings(), IsEmpty());
  // Loops over separate tensors.
  write_job(job({"mm", "aten::mul", "aten::mul", "aten::mul", "aten::mul", "mm", "aten::mul_", "aten::add_",
                 "aten::mul_", "aten::add_", "aten::mul_"}));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Efficiency, AFaultThatTheHostHidesIsNoFinding) {
  write_job([](SimulatedRank& rank) {
    product(rank, 9000, "float");
    rank.spend("cpu_op", "preprocess", 9500);
  });
  EXPECT_THAT(query("SELECT kind FROM finding WHERE kind = 'fp32-matmul'"), IsEmpty());
}

TEST_F(Efficiency, TheHtmlExportHasAChartWhosePointsLeadToTheirLines) {
  write_job(ordinary);
  ASSERT_EQ(run_shell(path(), "$A export t.json -o r.html").status, 0);
  EXPECT_THAT(
      read_bytes(path("r.html")),
      AllOf(HasSubstr("bf16: 312 TFLOP/s"), HasSubstr(R"(<a href="#operator_shape-1"><circle class="s1")"),
            HasSubstr(R"(<tr id="operator_shape-1"><td class="text">add)")));
}

TEST_F(Efficiency, AGridWithFewerBlocksThanCoresLeavesThemUnused) {
  const auto run = [](const char* name, int64_t ts, const char* args) {
    return fmt::format(
        R"({{"ph": "X", "cat": "kernel", "name": "{}", "pid": 0, "tid": 7, "ts": {}, "dur": 100, "args": {{{}}}}})",
        name, ts, args);
  };
  write_trace(
      "t.json",
      {run("narrow", 0, R"("grid": [5, 5, 1], "est. achieved occupancy %": 10)"),
       run("narrow", 100, R"("grid": [200, 1, 1], "est. achieved occupancy %": 50)"),
       run("Cijk_A", 200, R"("grid": [12800, 1, 1], "block": [256, 1, 1])"), run("unstated", 300, "")},
      device("", 0, R"(, "numSms": 100)"));
  EXPECT_THAT(
      query("SELECT name, min_blocks, max_blocks, coalesce(occupancy, '-'), unused_ns FROM kernel_grid"),
      ElementsAre("narrow|25|200|0.3|75000", "Cijk_A|50|50|-|50000"));
}

TEST_F(Efficiency, RuntimeCallsAreCountedInTheChosenSteps) {
  write_job(ordinary);
  EXPECT_THAT(query("SELECT name, count, min_ns FROM api_call WHERE name LIKE '%Launch%'"),
              ElementsAre("cudaLaunchKernel|12|2000"));
  EXPECT_THAT(run_shell(path(), "$A report t.json --step 1,3 --table api_calls --format csv").out,
              HasSubstr("cudaLaunchKernel,call,6,"));
}

}  // namespace
}  // namespace accelscope

#include <gtest/gtest.h>

#include "vendor/cuda_api.h"
#include "vendor/nvml_api.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif
#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

namespace accelscope {
namespace {

// A type as the calling convention sees it: enumerations are int, and opaque handles are void*.
template <class T>
struct Passed {
  using Type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};

template <>
struct Passed<void> {
  using Type = void;
};

template <class T>
struct Passed<T*> {
  using Type = Passed<T>::Type*;
};

template <>
struct Passed<const void*> {
  using Type = const void*;
};

template <class T>
  requires std::is_class_v<T>
struct Passed<T*> {
  using Type = void*;
};

template <class Result, class... Parameters>
struct Passed<Result(Parameters...)> {
  using Type = Passed<Result>::Type(typename Passed<Parameters>::Type...);
};

#define ACCELSCOPE_EXPECT_DECLARED(symbol, ...) \
  EXPECT_TRUE((std::is_same_v<Passed<decltype(::symbol)>::Type, Passed<int(__VA_ARGS__)>::Type>)) << #symbol;

TEST(Declarations, TheComparisonTellsTypesApart) {
  EXPECT_FALSE((std::is_same_v<Passed<int(unsigned*)>::Type, Passed<int(size_t*)>::Type>));
  EXPECT_FALSE((std::is_same_v<Passed<int(std::string**)>::Type, Passed<int(void*)>::Type>));
  EXPECT_TRUE((std::is_same_v<Passed<int(std::string**)>::Type, Passed<int(void**)>::Type>));
}

TEST(Declarations, MatchCudaH) {
#ifdef CUDA_VERSION
  using namespace cuda;
  ACCELSCOPE_CUDA_FUNCTIONS(ACCELSCOPE_EXPECT_DECLARED)
#define ACCELSCOPE_EXPECT_CONSTANT(name, theirs, value) EXPECT_EQ(name, static_cast<int>(theirs));
  ACCELSCOPE_CUDA_CONSTANTS(ACCELSCOPE_EXPECT_CONSTANT)
#else
  GTEST_SKIP() << "cuda.h is not installed";
#endif
}

#ifdef NVML_API_VERSION
TEST(Declarations, MatchNvmlH) {
  using namespace nvml;
  ACCELSCOPE_NVML_FUNCTIONS(ACCELSCOPE_EXPECT_DECLARED)
  EXPECT_EQ(sizeof(PciInfo), sizeof(nvmlPciInfo_t));
  EXPECT_EQ(offsetof(PciInfo, bus), offsetof(nvmlPciInfo_t, bus));
  EXPECT_EQ(kLinkToSwitch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
}
#endif

}  // namespace
}  // namespace accelscope

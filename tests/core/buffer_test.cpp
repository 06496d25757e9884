#include "base/buffer.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace accelscope {
namespace {

TEST(Buffer, FreedBlocksDoNotPileUpOverManyRanks) {
  constexpr size_t kMib = size_t{1} << 20;
  const auto mapped_bytes = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  };
  const LargeLoad load(testing::TempDir());
  const size_t before = mapped_bytes();
  for (int rank = 0; rank < 20; ++rank) {
    Buffer<char> column(2 * kMib);
    column.resize(32 * kMib);
  }
  EXPECT_LT(mapped_bytes(), before + (100 * kMib));
}

}  // namespace
}  // namespace accelscope

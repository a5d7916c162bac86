#include "ptx/store.h"

#include <gmock/gmock.h>
#include <unistd.h>

namespace nanwatch::ptx {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

class PtxStore : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_ = fs::path(testing::TempDir()) / ("ptx_store_" + std::to_string(getpid()));
};

TEST_F(PtxStore, GivesALaterProcessWhatWasKept) {
  Store(folder_, 1000).keep(7, {"first", "second"});
  EXPECT_THAT(Store(folder_, 1000).find(7), ElementsAre("first", "second"));
  EXPECT_THAT(Store(folder_, 1000).find(8), IsEmpty());
}

TEST_F(PtxStore, StaysWithinItsRoom) {
  Store store(folder_, 1000);
  for (uint64_t digest = 1; digest <= 50; ++digest) {
    store.keep(digest, {std::string(99, 'x')});
    EXPECT_EQ(store.find(digest).size(), 1U);
    EXPECT_LE(std::distance(fs::directory_iterator(folder_), {}), 10);
  }
}

TEST_F(PtxStore, KeepsInMemoryWhatItCannotWrite) {
  for (const fs::path& folder : {fs::path(), fs::path("/dev/null/ptx")}) {
    Store store(folder, 1000);
    store.keep(7, {"text"});
    EXPECT_THAT(store.find(7), ElementsAre("text"));
  }
}

}  // namespace
}  // namespace nanwatch::ptx

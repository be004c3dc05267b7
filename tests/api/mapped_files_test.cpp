// A mapped file is memory like any other, until a number comes back through the file.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <revenant/revenant.hpp>
#include <string>

#include "errors.hpp"

namespace {

constexpr std::size_t kPage = 4096;
constexpr int kWritable = PROT_READ | PROT_WRITE;

class View {
 public:
  View(int file, int protection, int flags, off_t firstPage = 0, std::size_t pages = 1)
      : bytes_(pages * kPage),
        first_(mmap(nullptr, bytes_, protection, flags, file, firstPage * off_t{kPage})) {}
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() { munmap(first_, bytes_); }

  double& operator*() const { return *static_cast<double*>(first_); }

 private:
  std::size_t bytes_;
  void* first_;
};

class MappedFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(ftruncate(file, 4 * kPage), 0); }
  void TearDown() override { close(file); }

  int file = memfd_create("numbers", 0);
};

TEST_F(MappedFiles, WindowsThatAreEachMappedOnce) {
  const auto cubes = [this](double x) {
    const View low(file, kWritable, MAP_SHARED);
    const View high(file, kWritable, MAP_SHARED, 1);
    *low = x * x;
    *high = *low * x;
    *View(file, kWritable, MAP_PRIVATE, 2) = x;
    return *high + *View(file, PROT_READ, MAP_SHARED, 2, 2) * x;
  };
  expectSlope(cubes, 3 * 1.5 * 1.5);
}

TEST_F(MappedFiles, ThroughALaterMapping) {
  const auto storesAndMaps = [this](double x) {
    *View(file, kWritable, MAP_SHARED) = x * x;
    return *View(file, PROT_READ, MAP_PRIVATE);
  };
  expectRefusal(storesAndMaps, "a file carries no derivative");
}

TEST_F(MappedFiles, ThroughAnEarlierMapping) {
  const auto mapsAndStores = [this](double x) {
    const View whole(file, PROT_READ, MAP_SHARED, 0, 4);
    const View part(file, PROT_READ, MAP_SHARED, 1);
    *View(file, kWritable, MAP_SHARED, 3) = x * x;
    return (&*whole)[3 * kPage / sizeof x];
  };
  expectRefusal(mapsAndStores, "a file carries no derivative");
}

TEST_F(MappedFiles, ThatTheCallerMade) {
  const View first(file, kWritable, MAP_SHARED);
  const View second(file, PROT_READ, MAP_SHARED);
  expectRefusal([&](double x) { return *first = x * x, *second; }, "a store to shared memory");
  expectSlope([&](double x) { return *first = 4, *second * x; }, 4);
  const View own(file, kWritable, MAP_PRIVATE, 1);
  expectSlope([&](double x) { return *own = x * x, *own; }, 3);
}

TEST_F(MappedFiles, MadeWritableLater) {
  const auto unprotects = [this](double x) {
    const View view(file, PROT_READ, MAP_SHARED);
    mprotect(&*view, kPage, kWritable);
    *view = x * x;
    return *View(file, PROT_READ, MAP_PRIVATE);
  };
  expectRefusal(unprotects, "makes a shared mapping writable");
}

TEST_F(MappedFiles, WrittenAndThenMapped) {
  const auto writesAndMaps = [this](double x) {
    const double square = x * x;
    pwrite(file, &square, sizeof square, 0);
    return *View(file, PROT_READ, MAP_PRIVATE);
  };
  expectRefusal(writesAndMaps, "copies the bytes");
}

TEST_F(MappedFiles, InACheckpointedStep) {
  const auto accumulates = [this](double x) {
    revenant::checkpointed_for(4, revenant::Snapshots{1},
                               [&](std::size_t) { x *= 2 + *View(file, PROT_READ, MAP_PRIVATE); });
    return x;
  };
  EXPECT_PRED2(mentions, errorOf([&] { revenant::gradient(accumulates, 1.5); }),
               "map the file before the loop");
}

}  // namespace

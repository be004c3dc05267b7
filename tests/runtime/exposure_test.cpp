#include "alloc/exposure.hpp"

#include <array>

#include "heap_fixture.hpp"

namespace revenant::detail {
namespace {

using testing::FieldsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

struct alignas(16) Node {
  const void* link = nullptr;
  double value = 1;
};

class ExposureTest : public HeapFixture {
 protected:
  auto chunk(const Node& node) {
    return FieldsAre(born(addressOf(&node), sizeof node), sizeof node);
  }
  Exposure expose(const void* root, std::size_t knownBytes = 0, bool detectCallerMemory = false) {
    return exposeReachable(heap, addressOf(root), knownBytes, detectCallerMemory,
                           [](std::uintptr_t, std::size_t) { return false; });
  }
};

TEST_F(ExposureTest, FollowsInteriorPointersRoundACycle) {
  Node first;
  const Node second{&first};
  const Node unreachable{&first};
  first.link = &second.value;
  chunk(unreachable);
  const auto reachable = UnorderedElementsAre(chunk(first), chunk(second));
  EXPECT_THAT(expose(&first.value).ranges, reachable);
}

TEST_F(ExposureTest, ScansTheKnownBytesOfARootThatIsNoChunkOrElseItsStart) {
  const Node node;
  std::array<const void*, 16> root{};
  root.back() = &node;
  const auto reachable = UnorderedElementsAre(chunk(node));
  EXPECT_THAT(expose(&root, sizeof root).ranges, reachable);
  EXPECT_THAT(expose(&root).ranges, IsEmpty());
  root[1] = &node;
  EXPECT_THAT(expose(&root).ranges, reachable);
  EXPECT_THAT(expose(nullptr).ranges, IsEmpty());
}

TEST_F(ExposureTest, IncludesTheCallersMemoryOnceThatIsTouched) {
  const Node root;
  const PseudoAddress at = heap.lookup(addressOf(&root));
  EXPECT_THAT(expose(&root, sizeof root).ranges, UnorderedElementsAre(FieldsAre(at, sizeof root)));
}

TEST_F(ExposureTest, DetectsTheCallersVariablesButNotItsConstants) {
  double variable = 0;
  Node node{"constant"};
  chunk(node);
  EXPECT_FALSE(expose(&node, 0, /*detectCallerMemory=*/true).reachesCallerMemory);
  node.link = &variable;
  EXPECT_TRUE(expose(&node, 0, /*detectCallerMemory=*/true).reachesCallerMemory);
}

}  // namespace
}  // namespace revenant::detail

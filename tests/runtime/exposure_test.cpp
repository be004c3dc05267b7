#include <array>

#include "exposure/caller_variables.hpp"
#include "exposure/search.hpp"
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
  Search::Result expose(const void* root, std::size_t knownBytes = 0, bool callerIsInput = false) {
    search.begin(0, callerIsInput);
    search.addArgument(addressOf(root), knownBytes);
    return search.finish(false);
  }

  Search search{heap,
                {[](AddressSpan) { return false; }, [](std::uintptr_t) { return std::nullopt; },
                 [] { return std::vector<LibraryThread>(); }}};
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

TEST_F(ExposureTest, ScansTheKnownBytesOfARootThatIsNoChunkOrElseItsVariable) {
  const Node node;
  std::array<const void*, 17> root{};
  root[15] = &node;
  const auto reachable = UnorderedElementsAre(chunk(node));
  EXPECT_THAT(expose(&root, sizeof root).ranges, reachable);
  EXPECT_THAT(expose(&root, sizeof root / 2).ranges, IsEmpty());
  addFrame({}, {{{&root, sizeof root - kVariablePadding}}});
  EXPECT_THAT(expose(&root[1]).ranges, reachable);
  removeReported({addressOf(&root), addressOf(&root + 1)});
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
  EXPECT_FALSE(expose(&node, 0, /*callerIsInput=*/true).isGivenInput);
  node.link = &variable;
  EXPECT_TRUE(expose(&node, 0, /*callerIsInput=*/true).isGivenInput);
}

}  // namespace
}  // namespace revenant::detail

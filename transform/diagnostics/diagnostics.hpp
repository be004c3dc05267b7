// Refusals. Each names the user's file and line, what cannot be differentiated, why, and a way out.
// One that is certain fails the build; one that only might happen becomes a site, and is thrown at
// run time if a derivative really needs it.
#pragma once

#include <string>

#include "ir.hpp"

namespace revenant::transform {

struct Refusal {
  std::string subject;  // Completes "cannot differentiate ...".
  std::string cause;
  std::string wayOut;
};

inline constexpr const char* kUseParallelFor =
    "use revenant::parallel_for or revenant::parallel_reduce, or do that work on the calling "
    "thread";

Refusal unknownCall(const CallBase& call);
Refusal libraryCopy(StringRef function);
Refusal bitArithmetic(const Instruction& instruction);
Refusal tornNumber();
Refusal bytesOutOfOrder();
Refusal encodedNumber(const Instruction& at, const Function& function, bool decodes);
Refusal misalignedAccess();
Refusal numberInPieces();
Refusal baseInOtherBlock();
Refusal sharedStore();
Refusal hiddenInfinity();

// The function's name as the user wrote it.
std::string sourceName(StringRef symbol);

bool isLibraryFile(const DILocation& location);
// The nearest line of the user's own code, looking outwards through inlining and then callers.
const DILocation* userLocation(const Instruction& at, const Function& function);

class Diagnostics {
 public:
  explicit Diagnostics(Module& program) : program_(program) {}

  // `function` is the copy that holds `at`, or that `at` was cloned from. Its callers supply the
  // user's line when `at` lies in a library's header.
  void failBuild(const Instruction& at, const Function& function, const Refusal& refusal);
  void warn(const Instruction& at, const Twine& text);
  Constant* site(const Instruction& at, const Function& function, const Refusal& refusal);

  [[nodiscard]] bool buildFailed() const { return buildFailed_; }
  // Defines the array of all sites, and returns it with its length.
  std::pair<Constant*, std::size_t> finishSites();

  static Value* loadPoison(IRBuilderBase& builder, Constant* site);

 private:
  Module& program_;
  GlobalVariable* placeholder_ = nullptr;
  StringMap<unsigned> siteIndex_;
  std::vector<StringRef> messages_;
  StringSet<> reported_;
  bool buildFailed_ = false;
};

}  // namespace revenant::transform

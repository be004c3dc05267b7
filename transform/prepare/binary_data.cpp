#include "prepare/binary_data.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>
#include <sys/mman.h>

#include "bitcode/embedded.hpp"
#include "prepare/writes.hpp"
#include "revenant/detail/file_abi.hpp"
#include "rules/effects.hpp"
#include "rules/text.hpp"

namespace revenant::transform {

namespace {

using detail::Channel;

StringRef nameOf(const CallBase* call) { return call->getCalledOperand()->getName(); }

bool readsBinary(const CallBase* call) { return effectOf(*call).stream == Effect::Stream::In; }

// Text may be a number's bytes.
bool readsAnything(const CallBase* call) {
  return readsBinary(call) || textUseOf(*call).kind == TextUse::Reads ||
         (effectOf(*call).scanFormat != Extent::kNone && !nameOf(call).ends_with("sscanf"));
}

bool parsesIntegers(const CallBase* call) {
  return textUseOf(*call).kind == TextUse::ParsesInteger ||
         effectOf(*call).scanFormat != Extent::kNone;
}

bool mayMapFile(const CallBase* call) {
  constexpr unsigned kFlagsArgument = 3;
  return effectOf(*call).kind == Effect::Allocates && nameOf(call).starts_with("mmap") &&
         (computeKnownBits(call->getArgOperand(kFlagsArgument), call->getDataLayout()).One &
          MAP_ANONYMOUS) == 0;
}

// MPI's only reads are in the table.
bool mayUseFiles(const CallBase* call) {
  return effectOf(*call).kind == Effect::Unknown && !call->isInlineAsm() &&
         !isa<IntrinsicInst>(call) && !call->onlyAccessesArgMemory() &&
         !nameOf(call).starts_with("MPI_");
}

// The passive calls that go through a pointer are the C++ library's virtual functions.
bool mayOpen(const CallBase* call) {
  return is_contained({TextUse::Opens, TextUse::RunsProgram}, textUseOf(*call).kind) ||
         (call->hasFnAttr(kPassiveAttribute) && !call->hasFnAttr(kModelAttribute) &&
          !call->isIndirectCall() && effectOf(*call).kind != Effect::Computes);
}

void reportMapping(CallBase& call, bool readsFiles, Diagnostics& diagnostics) {
  IRBuilder<> builder(placeAfter(call));
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  const auto site = [&](const char* cause, const char* wayOut) {
    return diagnostics.site(call, *call.getFunction(), {"the call to 'mmap'", cause, wayOut});
  };
  SmallVector<Value*> fields{&call};
  append_range(fields, call.args());
  fields.append(
      {builder.getInt64(readsFiles ? 1 : 0),
       site("a number that is stored in a shared mapping can come back through another mapping or "
            "a binary read, and a file carries no derivative",
            "use one mapping throughout; if it holds nothing that depends on the inputs, map it in "
            "a function declared with REVENANT_PASSIVE"),
       site("it maps a file in a checkpointed step, which a replay cannot do again",
            "map the file before the loop")});
  operateOnFiles(builder, "revenant_file_mapped", fields);
}

void reportWayBack(CallBase& call) {
  IRBuilder<> builder(&call);
  const TextUse use = textUseOf(call);
  const bool copiesFiles = use.kind == TextUse::Opens && use.channel == Channel::Memory;
  const bool isUnknown = use.kind == TextUse::None && mayUseFiles(&call);
  // The C library reads only what the program has opened, but another may open a file itself.
  const bool isOtherLibrary = isUnknown && !isInStandardLibraries(nameOf(&call));
  if (isOtherLibrary || copiesFiles || use.kind == TextUse::RunsProgram) {
    callSupport(builder, "revenant_call_hands_files_over",
                {builder.getInt1(use.kind == TextUse::RunsProgram)});
  }
  if (isUnknown || readsAnything(&call) || use.kind == TextUse::Parses ||
      use.kind == TextUse::ParsesInteger) {
    callSupport(builder, "revenant_call_may_read", {});
  }
  if (!isUnknown && !mayOpen(&call)) return;
  builder.SetInsertPoint(placeAfter(call));
  callSupport(builder, "revenant_call_may_have_opened", {});
}

}  // namespace

void watchBinaryData(const Prepared& prepared, bool hasRanks, Diagnostics& diagnostics) {
  SmallVector<CallBase*> calls;
  for (Function* copy : prepared.copies) append_range(calls, all<CallBase>(*copy));
  const bool reads = any_of(calls, readsBinary);
  const WaysBack ways{
      .readsAtAnyTime = (hasRanks && any_of(calls, readsAnything)) || any_of(calls, mayMapFile),
      .parsesIntegers = any_of(calls, parsesIntegers)};

  // Another module may write.
  bool reportsWriting = prepared.open;
  for (CallBase* call : calls) {
    if (mayMapFile(call)) reportMapping(*call, reads, diagnostics);
    reportsWriting |= reportWrites(*call, ways, diagnostics);
  }
  for (CallBase* call : calls) {
    if (nameOf(call) == kPrintsIntegerMark) {
      call->eraseFromParent();
    } else if (reportsWriting) {
      reportWayBack(*call);
    }
  }
}

}  // namespace revenant::transform

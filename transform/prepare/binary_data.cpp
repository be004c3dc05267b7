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

bool parsesIntegers(const CallBase* call) {
  return textUseOf(*call).kind == TextUse::ParsesInteger ||
         effectOf(*call).scanFormat != Extent::kNone;
}

// In the copies, nothing but its arithmetic is left.
bool convertsIntegers(const Function& function) {
  return function.getName().starts_with("_ZSt10from_charsI");
}

constexpr unsigned kProtectionArgument = 2;
constexpr unsigned kFlagsArgument = 3;

KnownBits bitsOf(const CallBase& call, unsigned argument) {
  return computeKnownBits(call.getArgOperand(argument), call.getDataLayout());
}

bool mayMapFile(const CallBase* call) {
  return effectOf(*call).kind == Effect::Allocates && calleeName(call).starts_with("mmap") &&
         (bitsOf(*call, kFlagsArgument).One & MAP_ANONYMOUS) == 0;
}

// Anywhere, since what matters is what was mapped before the run.
bool mayShareMemory(Module& program) {
  const auto mayShare = [&](const User* user) {
    const auto* call = dyn_cast<CallBase>(user);
    return call == nullptr || call->arg_size() <= kFlagsArgument ||
           ((bitsOf(*call, kFlagsArgument).Zero & MAP_SHARED) == 0 &&
            ((bitsOf(*call, kProtectionArgument).Zero & PROT_WRITE) == 0 ||
             program.getFunction("mprotect") != nullptr));
  };
  return any_of(program, [&](const Function& function) {
    const StringRef name = function.getName();
    return is_contained({"shmat", "MPI_Win_allocate_shared"}, name) ||
           (is_contained({"mmap", "mmap64"}, name) && any_of(function.users(), mayShare));
  });
}

// MPI's only reads are in the table.
bool mayUseFiles(const CallBase* call) {
  return effectOf(*call).kind == Effect::Unknown && !call->isInlineAsm() &&
         !isa<IntrinsicInst>(call) && !call->onlyAccessesArgMemory() &&
         !calleeName(call).starts_with("MPI_");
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
            "a read, and a file carries no derivative",
            "use one mapping throughout; if it holds nothing that depends on the inputs, map it in "
            "a function declared with REVENANT_PASSIVE"),
       site("it maps a file in a checkpointed step, which a replay cannot do again",
            "map the file before the loop")});
  operateOnFiles(builder, "revenant_file_mapped", fields);
}

void reportProtection(CallBase& call, Diagnostics& diagnostics) {
  IRBuilder<> builder(&call);
  Constant* site =
      diagnostics.site(call, *call.getFunction(),
                       {"the call to 'mprotect'",
                        "it makes a shared mapping writable, and a file carries no derivative",
                        "map it writable from the start"});
  operateOnFiles(builder, "revenant_file_protected",
                 {call.getArgOperand(0), call.getArgOperand(kProtectionArgument), site});
}

void reportWayBack(CallBase& call) {
  IRBuilder<> builder(&call);
  const TextUse use = textUseOf(call);
  const bool copiesFiles = use.kind == TextUse::Opens && use.channel == Channel::Memory;
  const bool isUnknown = use.kind == TextUse::None && mayUseFiles(&call);
  // The C library reads only what the program has opened, but another may open a file itself.
  const bool isOtherLibrary = isUnknown && !isInStandardLibraries(calleeName(&call));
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

bool readsAnything(const CallBase* call) {
  return effectOf(*call).stream == Effect::Stream::In || textUseOf(*call).kind == TextUse::Reads ||
         (effectOf(*call).scanFormat != Extent::kNone && !calleeName(call).ends_with("sscanf"));
}

void watchBinaryData(Module& program, Prepared& prepared, bool hasRanks, Diagnostics& diagnostics) {
  SmallVector<CallBase*> calls;
  for (Function* copy : prepared.copies) append_range(calls, all<CallBase>(*copy));
  const bool readsFiles = any_of(calls, readsAnything);
  const bool mapsFiles = any_of(calls, mayMapFile);
  const WaysBack ways{
      .readsAtAnyTime = (hasRanks && readsFiles) || mapsFiles,
      .parsesIntegers = any_of(calls, parsesIntegers) || any_of(program, convertsIntegers)};
  if (mayShareMemory(program)) {
    prepared.sharedMemory =
        hasRanks || readsFiles || mapsFiles ? SharedMemory::Any : SharedMemory::MappedTwice;
  }

  // Another module may write.
  bool reportsWriting = prepared.open;
  for (CallBase* call : calls) {
    if (mayMapFile(call)) reportMapping(*call, readsFiles, diagnostics);
    if (mapsFiles && calleeName(call) == "mprotect" && !call->hasFnAttr(kPassiveAttribute))
      reportProtection(*call, diagnostics);
    reportsWriting |= reportWrites(*call, ways, diagnostics);
  }
  for (CallBase* call : calls) {
    if (calleeName(call) == kPrintsIntegerMark) {
      call->eraseFromParent();
    } else if (reportsWriting) {
      reportWayBack(*call);
    }
  }
}

}  // namespace revenant::transform

#include "diagnostics/diagnostics.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

struct UserFrame {
  const DILocation* location;
  // The library's function that it calls, if any.
  StringRef calls;
};

UserFrame inlinedUserFrame(const Instruction& at, StringRef calls) {
  const DILocation* location = at.getDebugLoc().get();
  for (; location != nullptr && isLibraryFile(*location); location = location->getInlinedAt())
    calls = location->getScope()->getSubprogram()->getName();
  return {location, calls};
}

UserFrame userFrame(const Instruction& at, const Function& function) {
  const UserFrame own = inlinedUserFrame(at, "");
  if (own.location != nullptr) return own;
  MapVector<const Function*, StringRef> callees;
  callees[&function] = own.calls;
  for (std::size_t k = 0; k < callees.size(); ++k) {
    const auto [callee, name] = callees.begin()[static_cast<std::ptrdiff_t>(k)];
    for (const User* user : callee->users()) {
      const auto* call = dyn_cast<CallBase>(user);
      if (call == nullptr) continue;
      const UserFrame outer = inlinedUserFrame(*call, name);
      if (outer.location != nullptr) return outer;
      callees.try_emplace(call->getFunction(), outer.calls);
    }
  }
  return {at.getDebugLoc().get(), ""};
}

}  // namespace

bool isLibraryFile(const DILocation& location) {
  SmallString<128> path(location.getFilename());
  sys::fs::make_absolute(location.getDirectory(), path);
  sys::path::remove_dots(path, true);
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") ||
         path.starts_with("/usr/local/include/") || path.str().contains("/include/revenant/");
}

const DILocation* userLocation(const Instruction& at, const Function& function) {
  return userFrame(at, function).location;
}

namespace {

std::string positionOf(const DILocation* location) {
  if (location == nullptr) return "<unknown line>";
  // Code merged from several lines has none of its own.
  if (location->getLine() == 0) {
    return (location->getFilename() + ":" + Twine(location->getScope()->getSubprogram()->getLine()))
        .str();
  }
  return (location->getFilename() + ":" + Twine(location->getLine()) + ":" +
          Twine(location->getColumn()))
      .str();
}

std::string describe(const Instruction& at, const Function& function, const Refusal& refusal) {
  const DILocation* location = userLocation(at, function);
  const std::string within = location != nullptr
                                 ? location->getScope()->getSubprogram()->getName().str()
                                 : sourceName(function.getName());
  return positionOf(location) + ": cannot differentiate " + refusal.subject + " in " +
         (within == "operator()" ? "a lambda or function object" : "'" + within + "'") +
         "\n  note: " + refusal.cause + "\n  note: " + refusal.wayOut;
}

StructType* siteType(LLVMContext& context) {
  static_assert(offsetof(detail::Site, poison) == sizeof(void*));
  return StructType::get(PointerType::getUnqual(context), Type::getDoubleTy(context));
}

}  // namespace

std::string sourceName(StringRef symbol) { return demangle(symbol.split('.').first); }

Refusal unknownCall(const CallBase& call) {
  if (call.isInlineAsm()) {
    return {"inline assembly", "it is given a value that depends on the inputs",
            "write it in C or C++, or move it to a function declared with REVENANT_PASSIVE"};
  }
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) {
    return {"a call through a pointer",
            "it reached a function that was not compiled with Revenant, with data that depends on "
            "the inputs",
            "compile that function with Revenant, or declare it with REVENANT_PASSIVE if no "
            "derivative passes through it"};
  }
  if (callee->getName() == kUnseenMark) return libraryCopy(kApply);
  if (callee->getName() == kHandOverMark) {
    return {"a synchronisation with another thread",
            "a thread runs a library that was not compiled with Revenant, and can reach data that "
            "depends on the inputs",
            std::string(kUseParallelFor) +
                "; if that thread uses none, synchronise in a function declared with "
                "REVENANT_PASSIVE"};
  }
  if (callee->getName() == kOperatorMark) {
    return {"a reduction by an operator of the program's own",
            "the operator uses variables, and they or its terms depend on the inputs",
            "gather the terms and combine them in a loop, or declare the operator with "
            "REVENANT_PASSIVE if no derivative passes through those variables"};
  }
  if (callee->isIntrinsic()) {
    return {"the built-in operation '" + callee->getName().str() + "'",
            "it has no derivative rule, and is given a value that depends on the inputs",
            "write it with ordinary arithmetic"};
  }
  const std::string subject = "the call to '" + sourceName(callee->getName()) + "'";
  if (callee->getName().contains("_M_start_thread") || callee->getName() == "pthread_create") {
    return {subject, "the new thread can reach data that depends on the inputs", kUseParallelFor};
  }
  if (callee->getName().starts_with("_ZN3tbb")) {
    return {subject, "oneTBB's threads can reach data that depends on the inputs", kUseParallelFor};
  }
  if (callee->getName().starts_with("MPI_") && callee->isDeclaration()) {
    return {subject, "this MPI function has no rule, and can reach data that depends on the inputs",
            "use messages or blocking collectives, or make the call from a function declared with "
            "REVENANT_PASSIVE if no derivative passes through it"};
  }
  if (callee->hasFnAttribute("revenant-has-body")) {
    return {subject, "it uses asm goto or a forced tail call, or is called as another type",
            "rewrite that part, or declare it with REVENANT_PASSIVE if no derivative passes "
            "through it"};
  }
  return {subject,
          "it can reach data that depends on the inputs, and was not compiled with Revenant",
          "compile it with Revenant, give it a REVENANT_RULE, or declare it with REVENANT_PASSIVE "
          "if no "
          "derivative passes through it"};
}

Refusal libraryCopy(StringRef function) {
  if (function == kApply) {
    return {"a rule",
            "its data, or what it can reach by reference, by a pointer or in a global, depends on "
            "the inputs",
            "give that number to revenant_apply as an operand, or to REVENANT_RULE by value; if "
            "the rule does not use it, declare the function with REVENANT_PASSIVE too"};
  }
  if (function == kAtomicUpdate) {
    return {
        function.str(), "it moves the bits of a number that depends on the inputs",
        "keep the number in a plain variable, or use a std::atomic<double> with load and store"};
  }
  return {"the call to '" + sourceName(function) + "'",
          "it changes or copies the bytes of a number that depends on the inputs, in a way that "
          "cannot be followed",
          "keep the bytes in a std::vector<char>, or make the call from a function declared with "
          "REVENANT_PASSIVE if they are never used as numbers again"};
}

Refusal bitArithmetic(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call != nullptr && call->getType()->isFPOrFPVectorTy()) return unknownCall(*call);
  return {"integer arithmetic on the bits of a floating-point number",
          "the number depends on the inputs, and the result is used as a number again",
          "use floating-point operations such as frexp, ldexp and copysign"};
}

Refusal tornNumber() {
  return {"a change to one byte of a floating-point number",
          "the number depends on the inputs, and the two bytes that hold its exponent no longer "
          "belong together",
          "use floating-point operations such as frexp and ldexp"};
}

Refusal hiddenInfinity() {
  return {"an infinite slope that meets a slope of zero",
          "this step has no finite slope here, as a root or a logarithm of 0 has not, and a later "
          "one is flat, so their product is not known",
          "move the point a little; or write the formula without this step, as x in place of "
          "sqrt(x) squared; or call stop_gradient on its operand if that does not count"};
}

Refusal bytesOutOfOrder() {
  return {"a number whose bytes are out of order",
          "they depend on the inputs, and are used as floating point or leave their module",
          "keep them in an integer or a byte buffer, in memory, until they are back in order"};
}

Refusal encodedNumber(const Instruction& at, const Function& function, bool decodes) {
  const StringRef library = decodes ? "" : userFrame(at, function).calls;
  return {"a number that may have been encoded" +
              (library.empty() ? "" : " by '" + library.str() + "'"),
          "the bits of a number that depends on the inputs are picked apart or looked up, and the "
          "result uses a number that is later made from computed bits",
          "copy its bytes as they are; if the two are unrelated, as a hash and a random number "
          "are, pass either through stop_gradient"};
}

Refusal misalignedAccess() {
  return {"a read or write through a misaligned pointer",
          "the language leaves it undefined, and the number may depend on the inputs",
          "copy the number in and out with memcpy"};
}

Refusal baseInOtherBlock() {
  return {"an array whose pointer lies outside it",
          "that pointer happens to be the start of another block, which was taken for the array",
          "keep a pointer to its first element, and subtract the lower bound from each index"};
}

Refusal sharedStore() {
  return {"a store to shared memory",
          "the number may depend on the inputs, and would come back with no derivative through "
          "another mapping, process or read of the file",
          "keep it in private memory, and send it by MPI if another rank needs it; if it is only "
          "output, pass it through stop_gradient"};
}

Refusal numberInPieces() {
  return {"a copy of packed numbers",
          "it moves a misaligned number inside a wider integer, or one number inside another",
          "copy each number by itself, or the whole buffer with one memcpy"};
}

void Diagnostics::failBuild(const Instruction& at, const Function& function,
                            const Refusal& refusal) {
  buildFailed_ = true;
  const std::string message = describe(at, function, refusal);
  if (reported_.insert(message).second) program_.getContext().emitError(message);
}

void Diagnostics::warn(const Instruction& at, const Twine& text) {
  const std::string message = (positionOf(userLocation(at, *at.getFunction())) + ": " + text).str();
  if (reported_.insert(message).second) {
    program_.getContext().diagnose(DiagnosticInfoInlineAsm(message, DS_Warning));
  }
}

Constant* Diagnostics::site(const Instruction& at, const Function& function,
                            const Refusal& refusal) {
  StructType* type = siteType(program_.getContext());
  if (placeholder_ == nullptr) {
    placeholder_ = new GlobalVariable(program_, type, false, GlobalValue::ExternalLinkage, nullptr,
                                      "revenant.sites.pending");
  }
  const auto [entry, isNew] =
      siteIndex_.try_emplace(describe(at, function, refusal), messages_.size());
  if (isNew) messages_.push_back(entry->first());
  return ConstantExpr::getGetElementPtr(
      type, placeholder_, ConstantInt::get(Type::getInt64Ty(type->getContext()), entry->second));
}

std::pair<Constant*, std::size_t> Diagnostics::finishSites() {
  IRBuilder<> builder(program_.getContext());
  StructType* type = siteType(program_.getContext());
  SmallVector<Constant*> sites;
  for (const StringRef message : messages_) {
    sites.push_back(ConstantStruct::get(type, builder.CreateGlobalString(message, "", 0, &program_),
                                        ConstantFP::getNaN(builder.getDoubleTy())));
  }
  Constant* contents = ConstantArray::get(ArrayType::get(type, sites.size()), sites);
  auto* array = new GlobalVariable(program_, contents->getType(), false,
                                   GlobalValue::InternalLinkage, contents, "revenant.sites");
  if (placeholder_ != nullptr) {
    placeholder_->replaceAllUsesWith(array);
    placeholder_->eraseFromParent();
  }
  return {array, sites.size()};
}

Value* Diagnostics::loadPoison(IRBuilderBase& builder, Constant* site) {
  LoadInst* poison =
      builder.CreateLoad(builder.getDoubleTy(),
                         builder.CreateConstGEP2_32(siteType(builder.getContext()), site, 0, 1));
  // It is set once, when the module is loaded.
  poison->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return poison;
}

}  // namespace revenant::transform

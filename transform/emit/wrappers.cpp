#include "emit/wrappers.hpp"

namespace revenant::transform {

namespace {

// The runtime binds to wrappers of its own each import that holds the function's address, for the
// objects that are not bitcode. So these calls use one that holds the address after it.
void callOutOfSight(Function& real) {
  IRBuilder<> builder(real.getContext());
  auto* next = new GlobalVariable(
      *real.getParent(), builder.getPtrTy(), false, GlobalValue::InternalLinkage,
      cast<Constant>(builder.CreatePtrAdd(&real, builder.getInt64(1))), "revenant.real");
  for (User* user : to_vector(real.users())) {
    auto* call = dyn_cast<CallBase>(user);
    if (call == nullptr) continue;
    builder.SetInsertPoint(call);
    call->setCalledOperand(builder.CreatePtrAdd(
        builder.CreateLoad(builder.getPtrTy(), next, /*isVolatile=*/true), builder.getInt64(-1)));
  }
}

}  // namespace

void applyWrappers(Module& program) {
  for (Function* real : to_vector(make_pointer_range(program))) {
    StringRef name = real->getName();
    if (!name.consume_front("revenant_real_")) continue;
    Function* library = program.getFunction(name);
    callOutOfSight(*real);
    if (library == nullptr) {
      real->setName(name.str());
      continue;
    }
    // With a body, it is the program's own, and was differentiated like the rest.
    if (library->isDeclaration() && !library->hasExternalWeakLinkage()) {
      library->replaceAllUsesWith(program.getFunction(("revenant_wrap_" + name).str()));
    }
    real->replaceAllUsesWith(library);
  }
}

}  // namespace revenant::transform

#include "prepare/openmp_regions.hpp"

#include "bitcode/openmp.hpp"
#include "prepare/calls.hpp"
#include "prepare/openmp_teams.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr const char* kTeamOfOne =
    ", with a team of one: its value and derivative are those that OMP_NUM_THREADS=1 gives";

// The value of the fork's num_threads clause, or null.
Value* askedTeamSize(CallBase& fork) {
  SetVector<Instruction*> earlier;
  earlier.insert(&fork);
  for (Instruction* at : growing(earlier)) {
    const StringRef name = calleeName(at);
    if (name == "__kmpc_push_num_threads") return at->getOperand(2);
    if (at != &fork && (name == "__kmpc_fork_call" || name == "__kmpc_end_serialized_parallel"))
      continue;
    if (at->getPrevNode() != nullptr) {
      earlier.insert(at->getPrevNode());
    } else {
      for (BasicBlock* block : predecessors(at->getParent()))
        earlier.insert(block->getTerminator());
    }
  }
  return nullptr;
}

}  // namespace

CallInst* OpenMpRegions::callModel(IRBuilderBase& builder, StringRef name,
                                   ArrayRef<Value*> arguments) {
  return builder.CreateCall(&workspace_.copyOf(*workspace_.program().getFunction(name)), arguments);
}

CallInst& OpenMpRegions::serialise(CallBase& fork) {
  CallInst& call = asPlainCall(fork);
  IRBuilder<> builder(&call);
  Type* integer = builder.getInt32Ty();
  auto* code = cast<Function>(call.getArgOperand(2));
  auto& original = *cast<Function>(workspace_.originalOf(*code));
  Value* asked = askedTeamSize(call);
  if (asked == nullptr) asked = callRuntime(builder, "omp_get_max_threads", {}, integer);
  Value* size = callModel(builder, "revenant_team_size", {asked});
  Function* player = turns_.lookup(&original);
  diagnostics_.warn(call,
                    Twine("this OpenMP region runs on one thread while it is differentiated") +
                        (player != nullptr ? "" : kTeamOfOne));
  if (player == nullptr && countsOnItsTeam(original, targets_)) {
    markRefused(
        workspace_, call, builder.CreateICmpSGT(size, builder.getInt32(1)),
        {"an OpenMP region that counts on several threads",
         "it would run on one, and the other threads' parts would be left out",
         "share the work by 'omp for', keep each thread's data in variables of the region, "
         "and combine it by a reduction; or set OMP_NUM_THREADS=1, with no num_threads clause"});
  }
  Value* location = call.getArgOperand(0);
  Value* thread = callRuntime(builder, "__kmpc_global_thread_num", {location}, integer);
  SmallVector<Value*> arguments;
  for (Value* number : {thread, static_cast<Value*>(builder.getInt32(0))}) {
    arguments.push_back(newSlot(*call.getFunction(), integer));
    builder.CreateStore(number, arguments.back());
  }
  arguments.append(call.arg_begin() + 3, call.arg_end());
  if (player != nullptr) code = cast<Function>(&workspace_.standIn(*player));

  Value* outer = newSlot(*call.getFunction(), ArrayType::get(integer, kPlayedTeamIntegers));
  callRuntime(builder, "__kmpc_serialized_parallel", {location, thread});
  callModel(builder, "revenant_begin_team",
            {outer, size, player != nullptr ? size : builder.getInt32(1)});
  CallInst* region = builder.CreateCall(code, arguments);
  callModel(builder, "revenant_end_team", {outer});
  callRuntime(builder, "__kmpc_end_serialized_parallel", {location, thread});
  call.eraseFromParent();
  if (player == &original) {
    const auto [body, member] = SplitBlockAndInsertSimpleForLoop(size, region);
    region->moveBefore(body);
    builder.SetInsertPoint(region);
    callModel(builder, "revenant_play_member", {member});
  }
  return *region;
}

}  // namespace revenant::transform

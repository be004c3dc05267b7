#include "prepare/mpi_operators.hpp"

#include "prepare/user_rules.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

MpiOperators::MpiOperators(Module& program, const CallTargets& targets) {
  SetVector<Function*> operators;
  for (const char* name : {"MPI_Op_create", "PMPI_Op_create"}) {
    if (Function* taker = program.getFunction(name)) targets.addGiven(*taker, 0, "pppp", operators);
  }
  const DenseSet<const Function*> passive = findPassiveFunctions(program);
  SetVector<GlobalValue*> named(operators.begin(), operators.end());
  for (GlobalValue* each : growing(named)) {
    GlobalObject* object = each->getAliaseeObject();
    if (passive.contains(dyn_cast<Function>(object))) continue;
    addReferences(*object, named);
    auto* variable = dyn_cast<GlobalVariable>(object);
    if (variable != nullptr && mayHoldNumbers(*variable)) variables_.push_back(variable);
  }
  const auto mayWrite = [&](User* user) {
    auto* use = dyn_cast<Instruction>(user);
    return use == nullptr || (named.contains(use->getFunction()) &&
                              (!isa<LoadInst>(use) || use->getType()->isPointerTy()));
  };
  mayWriteVariables_ =
      any_of(variables_, [&](Value* variable) { return any_of(variable->users(), mayWrite); });
}

void MpiOperators::mark(CallBase& reduction) const {
  constexpr unsigned kOperator = 4;
  if (variables_.empty() || isa<GlobalVariable>(reduction.getArgOperand(kOperator))) return;
  SmallVector<Value*> used = variables_;
  if (mayWriteVariables_) used.append({reduction.getArgOperand(0), reduction.getArgOperand(1)});
  IRBuilder<> builder(&reduction);
  markUnknown(builder, kOperatorMark, used).setOnlyAccessesArgMemory();
}

}  // namespace revenant::transform

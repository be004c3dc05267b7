// A module of its own, in which copies of the program's functions are simplified for
// differentiation. The originals are only declared there, as stand-ins, so the plain program is
// compiled as if Revenant were absent, and a function's address stays the original's.
#pragma once

#include <memory>

#include "ir.hpp"

namespace revenant::transform {

class Workspace : private ValueMaterializer {
 public:
  explicit Workspace(Module& program);

  Module& module() { return *module_; }
  Module& program() { return program_; }

  GlobalValue& standIn(GlobalValue& original);
  // The stand-in for a function of the support bitcode.
  Function& support(StringRef name) { return cast<Function>(standIn(*program_.getFunction(name))); }
  // Null for what was made here.
  GlobalValue* originalOf(const GlobalValue& standIn) const;

  static bool canCopy(const Function& original);
  // A variadic function's copy takes one more argument instead, which points at the rest.
  Function& copyOf(Function& original);
  // Copies that have not been handed out here yet; null when there are no more.
  Function* nextNewCopy() { return newCopies_.empty() ? nullptr : newCopies_.pop_back_val(); }
  Function& addFunction(FunctionType* type, const Twine& name, const Function& like);

  // Moves everything into the program, and returns the functions that have bodies.
  std::vector<Function*> mergeBack();

 private:
  Value* materialize(Value* value) override;
  void cloneBody(Function& original, Function& copy, ValueToValueMapTy& map);
  DISubprogram* linesOnly(const DISubprogram& source);

  Module& program_;
  std::unique_ptr<Module> module_;
  StringSet<> standInNames_;
  DenseMap<const Function*, Function*> copies_;
  DenseMap<const DICompileUnit*, DICompileUnit*> units_;
  SmallVector<Function*> newCopies_;
  SmallVector<std::pair<GlobalVariable*, GlobalVariable*>> constantsToFill_;
};

}  // namespace revenant::transform

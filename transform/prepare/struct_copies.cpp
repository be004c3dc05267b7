#include "prepare/struct_copies.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/MDBuilder.h>

#include "lanes.hpp"
#include "prepare/pointee_types.hpp"

namespace revenant::transform {

namespace {

// A pointer to a later base is in the class of its object.
bool includes(Type* whole, Type* part) {
  return whole == part ||
         (whole->isStructTy() && part->isStructTy() && !isUnion(whole) &&
          any_of(whole->subtypes(), [&](Type* each) { return includes(each, part); }));
}

// The largest, if the others are its bases, and the copy cannot be of a later one alone.
Type* onlyLayout(const MemCpyInst& copy, std::uint64_t bytes, PointeeTypes& types) {
  PointeeTypes::Types all = types.of(copy.getRawDest());
  const PointeeTypes::Types sources = types.of(copy.getRawSource());
  if (none_of(sources, [&](Type* each) { return all.contains(each); })) return nullptr;
  all.set_union(sources);
  const auto* whole = find_if(all, [&](Type* type) {
    return type->isStructTy() && !isUnion(type) && all_of(all, [&](Type* base) {
             return isOrDerivesFrom(type, base) ||
                    (includes(type, base) && bytesOf(base, copy.getDataLayout()) < bytes);
           });
  });
  return whole != all.end() ? *whole : nullptr;
}

class FieldList {
 public:
  FieldList(const MemCpyInst& copy, std::uint64_t bytes, PointeeTypes& types)
      : copy_(copy), bytes_(bytes), types_(types), metadata_(copy.getContext()) {}

  void addFieldsOf(StructType& structure, std::uint64_t start) {
    const DataLayout& layout = copy_.getDataLayout();
    for (const auto [k, type] : enumerate(structure.elements())) {
      const std::uint64_t offset = start + layout.getStructLayout(&structure)->getElementOffset(k);
      if (offset >= bytes_) return;
      if (type->isStructTy() && !isUnion(type)) {
        addFieldsOf(*cast<StructType>(type), offset);
        continue;
      }
      const bool isSmall = type->isIntegerTy() && bytesOf(type, layout) < sizeof(double);
      hasSmallInteger |= isSmall;
      MDNode* scalar = isSmall ? integerType({&structure, k}) : ownType("omnipotent char");
      fields_.emplace_back(offset, std::min<std::uint64_t>(bytesOf(type, layout), bytes_ - offset),
                           metadata_.createTBAAStructTagNode(scalar, scalar, 0));
    }
  }

  MDNode* node() { return metadata_.createTBAAStructNode(fields_); }

  bool hasSmallInteger = false;

 private:
  // Under a root of its own, it lets the optimiser assume nothing.
  MDNode* ownType(StringRef name) {
    return metadata_.createTBAAScalarTypeNode(name, metadata_.createTBAARoot("Revenant's fields"));
  }

  // Only clang's own type survives a merge with another access to the field.
  MDNode* integerType(PointeeTypes::Field field) {
    MDNode* source = types_.sourceTypeOfField(copy_.getRawSource(), field);
    MDNode* target = types_.sourceTypeOfField(copy_.getRawDest(), field);
    if (source == nullptr || target == nullptr)
      source = target = source != nullptr ? source : target;
    return source != nullptr && source == target ? source : ownType("int");
  }

  const MemCpyInst& copy_;
  std::uint64_t bytes_;
  PointeeTypes& types_;
  MDBuilder metadata_;
  SmallVector<MDBuilder::TBAAStructField> fields_;
};

void listFields(MemCpyInst& copy, PointeeTypes& types) {
  const auto* length = dyn_cast<ConstantInt>(copy.getLength());
  if (length == nullptr || !isTyped(copy) || copy.getAAMetadata()) return;
  Type* type = onlyLayout(copy, length->getZExtValue(), types);
  if (type == nullptr || length->getZExtValue() > bytesOf(type, copy.getDataLayout())) return;
  FieldList fields(copy, length->getZExtValue(), types);
  fields.addFieldsOf(*cast<StructType>(type), 0);
  if (fields.hasSmallInteger) copy.setMetadata(LLVMContext::MD_tbaa_struct, fields.node());
}

const DICompileUnit* fileOf(const Function& function) {
  return function.getSubprogram() != nullptr ? function.getSubprogram()->getUnit() : nullptr;
}

}  // namespace

SourceFiles findStrictlyAliased(Module& workspace) {
  SourceFiles files;
  const auto isTagged = [](const Instruction& each) { return !sourceTypeOf(each).name.empty(); };
  for (Function& function : workspace) {
    if (fileOf(function) != nullptr && any_of(instructions(function), isTagged))
      files.insert(fileOf(function));
  }
  return files;
}

void listCopiedFields(Module& workspace, const SourceFiles& files, PointeeTypes& types) {
  for (Function& function : workspace) {
    if (!files.contains(fileOf(function))) continue;
    for (MemCpyInst* copy : all<MemCpyInst>(function)) listFields(*copy, types);
  }
}

}  // namespace revenant::transform

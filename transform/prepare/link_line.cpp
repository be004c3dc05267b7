#include "prepare/link_line.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include "revenant/detail/exposure_abi.hpp"

namespace revenant::transform {

namespace {

using namespace llvm;

using Symbols = std::vector<object::ELFSymbolRef>;

bool isImport(const object::ELFSymbolRef& symbol) {
  return (cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined) != 0;
}

// Each ELF file in it, with the symbols that it shares. Bitcode and linker scripts have none.
void forEachNative(const object::Binary& binary,
                   function_ref<void(const Symbols&, bool isShared)> visit) {
  if (const auto* archive = dyn_cast<object::Archive>(&binary)) {
    Error error = Error::success();
    for (const object::Archive::Child& child : archive->children(error)) {
      if (const auto member = expectedToStdOptional(child.getAsBinary())) {
        forEachNative(**member, visit);
      }
    }
    consumeError(std::move(error));
  } else if (const auto* native = dyn_cast<object::ELFObjectFileBase>(&binary)) {
    const bool isShared = !native->isRelocatableObject();
    Symbols symbols;
    copy_if(isShared ? native->getDynamicSymbolIterators() : native->symbols(),
            std::back_inserter(symbols),
            [](const object::ELFSymbolRef& each) { return each.getBinding() != ELF::STB_LOCAL; });
    visit(symbols, isShared);
  }
}

std::string loadedName(const object::Binary& library, StringRef fileName) {
  const auto stub = expectedToStdOptional(ifs::readELFFile(library.getMemoryBufferRef()));
  return stub && (*stub)->SoName ? *(*stub)->SoName : fileName.str();
}

void readInput(const std::string& path, bool hasStaticCollector, LinkLine& line) {
  const StringRef name = sys::path::filename(path);
  // libgccpp is among these. It defines operator new, whose births twins report.
  if (detail::isSystemLibrary(name) || name.starts_with("crt") || name.starts_with("Scrt")) return;
  const auto file = expectedToStdOptional(object::createBinary(path));
  if (!file) return;
  bool definesFree = false;
  bool frees = false;
  forEachNative(*file->getBinary(), [&](const Symbols& symbols, bool isShared) {
    const bool hasTwins = isShared && any_of(symbols, [](const object::ELFSymbolRef& each) {
                            return cantFail(each.getName()) == "revenant_register_module";
                          });
    line.hasRevenantLibrary |= hasTwins;
    const std::string library = isShared ? loadedName(*file->getBinary(), name) : "";
    for (const object::ELFSymbolRef& each : symbols) {
      const StringRef symbol = cantFail(each.getName());
      if (!hasTwins) line.nativeSymbols[library].insert(symbol);
      if (hasTwins && !isImport(each)) line.functionsWithTwins.insert(symbol);
      if (hasStaticCollector && !isShared && isImport(each) && symbol.starts_with("GC_") &&
          symbol.contains("alloc")) {
        line.unseenCollectorUser = path;
      }
      if (isShared) continue;
      definesFree |= symbol == "free" && !isImport(each);
      frees |=
          isImport(each) && (symbol == "free" || symbol == "realloc" || symbol.starts_with("_Zd"));
    }
  });
  line.hasStaticFree |= definesFree;
  if (frees && !definesFree) line.staticUserOfFree = path;
}

std::string findLibrary(ArrayRef<StringRef> directories, ArrayRef<std::string> names) {
  for (const StringRef directory : directories) {
    for (const std::string& name : names) {
      std::string path = (directory + "/" + name).str();
      if (sys::fs::exists(path)) return path;
    }
  }
  return {};
}

}  // namespace

LinkLine readLinkLine() {
  LinkLine line;
  const auto text = MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  if (!text) return line;
  SmallVector<const char*> words;
  for (const StringRef word : split((*text)->getBuffer(), '\0')) words.push_back(word.begin());
  BumpPtrAllocator allocator;
  consumeError(
      cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine).expandResponseFiles(words));

  std::vector<StringRef> directories;
  // For each -l, the names that its file may have.
  std::vector<SmallVector<std::string, 2>> libraries;
  std::vector<std::string> inputs;
  bool prefersShared = true;
  for (std::size_t k = 1; k + 1 < words.size(); ++k) {
    StringRef word = words[k];
    if (word == "-shared" || word == "--shared") {
      line.makesSharedLibrary = true;
    } else if (word == "-Bstatic" || word == "-Bdynamic") {
      prefersShared = word == "-Bdynamic";
    } else if (word == "-o" || word == "-soname") {
      ++k;
    } else if (word.consume_front("-L")) {
      directories.push_back(word.empty() ? words[++k] : word);
    } else if (word.consume_front("-l")) {
      if (word.empty()) word = words[++k];
      auto& names = libraries.emplace_back();
      if (!word.starts_with(":") && prefersShared) names.push_back(("lib" + word + ".so").str());
      names.push_back(word.consume_front(":") ? word.str() : ("lib" + word + ".a").str());
    } else if (!word.starts_with("-")) {
      inputs.push_back(word.str());
    }
  }
  for (const auto& names : libraries) inputs.push_back(findLibrary(directories, names));
  const bool hasStaticCollector =
      any_of(inputs, [](StringRef path) { return sys::path::filename(path) == "libgc.a"; });
  for (const std::string& path : inputs) readInput(path, hasStaticCollector, line);
  return line;
}

}  // namespace revenant::transform

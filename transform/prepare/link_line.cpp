#include "prepare/link_line.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

namespace revenant::transform {

namespace {

using namespace llvm;

void readLibrary(const Twine& path, LinkLine& line) {
  auto binary = object::ObjectFile::createObjectFile(path.str());
  if (!binary) return consumeError(binary.takeError());  // A linker script, for one.
  const auto* library = dyn_cast<object::ELFObjectFileBase>(binary->getBinary());
  if (library == nullptr) return;
  std::vector<StringRef> defined;
  bool registers = false;
  for (const object::ELFSymbolRef& symbol : library->getDynamicSymbolIterators()) {
    const StringRef name = cantFail(symbol.getName());
    if ((cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined) == 0) {
      defined.push_back(name);
    } else if (name == "revenant_register_module") {
      registers = true;
    }
  }
  if (!registers) return;
  line.hasRevenantLibrary = true;
  line.functionsWithTwins.insert(defined.begin(), defined.end());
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

bool callsCollector(const object::Binary& binary) {
  if (const auto* archive = dyn_cast<object::Archive>(&binary)) {
    Error error = Error::success();
    bool calls = false;
    for (const object::Archive::Child& child : archive->children(error)) {
      const auto member = expectedToStdOptional(child.getAsBinary());
      calls |= member && callsCollector(**member);
    }
    consumeError(std::move(error));
    return calls;
  }
  const auto* native = dyn_cast<object::ELFObjectFileBase>(&binary);
  return native != nullptr && native->isRelocatableObject() &&
         any_of(native->symbols(), [](const object::ELFSymbolRef& symbol) {
           const StringRef name = cantFail(symbol.getName());
           return name.starts_with("GC_") && name.contains("alloc") &&
                  (cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined) != 0;
         });
}

std::string findUnseenCollectorUser(ArrayRef<std::string> inputs) {
  const auto isNamed = [](StringRef path, StringRef name) {
    return sys::path::filename(path) == name;
  };
  if (none_of(inputs, [&](StringRef path) { return isNamed(path, "libgc.a"); })) return {};
  for (const std::string& path : inputs) {
    // The second defines operator new, whose births twins report.
    if (isNamed(path, "libgc.a") || isNamed(path, "libgccpp.a")) continue;
    const auto file = expectedToStdOptional(object::createBinary(path));
    if (file && callsCollector(*file->getBinary())) return path;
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
  for (const StringRef path : inputs) {
    if (path.contains(".so")) readLibrary(path, line);
  }
  line.unseenCollectorUser = findUnseenCollectorUser(inputs);
  return line;
}

}  // namespace revenant::transform

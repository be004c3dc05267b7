#include "rules/effects.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <csetjmp>
#include <ctime>

#include "rules/derivatives.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

using enum Effect::Kind;
constexpr int kNone = Extent::kNone;
constexpr int kResult = Extent::kResult;
constexpr int kText = Extent::kText;

Effect writes(Effect::Kind kind, Extent extent, Effect::Stream stream = Effect::Stream::None) {
  return {.kind = kind, .overwrites = extent, .stream = stream};
}

Effect extracts(unsigned bytes) {
  return {.kind = Retains,
          .overwrites = {1, kNone, kNone, bytes},
          .outcome = Effect::Outcome::Extraction};
}

Effect printsToMemory(int room) {
  return {.kind = Harmless,
          .overwrites = {0, kResult},
          .outcome = Effect::Outcome::Printed,
          .room = room};
}

// If it succeeds.
Effect fills(int pointer, unsigned bytes) {
  return {.kind = Harmless,
          .overwrites = {pointer, kNone, kNone, bytes},
          .outcome = Effect::Outcome::ErrorCode};
}

Effect sets(Effect::Kind kind, int pointer, unsigned bytes) {
  return writes(kind, {pointer, kNone, kNone, bytes});
}

// It changes some of those bytes, and which is not worth finding out.
Effect mayChange(Effect::Kind kind, Extent extent) { return {.kind = kind, .consumes = extent}; }

Effect returnsText(int pointer) {
  return {.kind = Retains, .overwrites = {pointer}, .outcome = Effect::Outcome::TextInResult};
}

Effect getsByFacet(unsigned bytes) {
  return writes(Retains, {kNumberOfFacet, kNone, kNone, bytes}, Effect::Stream::In);
}

Effect sends(Effect::Kind kind, Extent extent) {
  return {.kind = kind, .consumes = extent, .stream = Effect::Stream::Out};
}

Effect reads(Extent extent, Effect::Stream stream) {
  return {.kind = Retains,
          .overwrites = extent,
          .stream = stream,
          .outcome = Effect::Outcome::CountInStream};
}

std::vector<SymbolTable<Effect>::Row> rows() {
  constexpr auto kIn = Effect::Stream::In;
  constexpr auto kOut = Effect::Stream::Out;
  return {
      {"revenant_mark_inputs", {Inputs}},
      {"revenant_mark_outputs", {Outputs}},
      {"revenant_mark_overwritten", {Overwritten}},
      {"revenant_mark_consumed", {Consumed}},
      {"revenant_mark_read", {Active}},
      {"revenant_mark_refused", {Refused}},
      {"revenant_mark_block_size", {BlockSize}},
      {"revenant.compare.* revenant.guess.* revenant.shortcut.* revenant.patch.* "
       "revenant_report_if "
       "revenant_touch_if",
       {Computes}},
      {"revenant_call_* revenant_find_exported revenant_is_standard_library _ZN8revenant*",
       {Harmless}},

      {"malloc valloc _Zn[wa]m*", {Allocates, {kResult, 0}}},
      {"calloc", {Allocates, {kResult, 0, 1}}},
      {"aligned_alloc memalign mmap mmap64", {Allocates, {kResult, 1}}},
      // oneTBB's tasks. As chunks, they show what the threads that run them can reach.
      {"_ZN3tbb6detail2r18allocateERPNS0_2d117small_object_poolEm*", {Allocates, {kResult, 1}}},
      {"free _Zd[la]Pv*", {Frees}},
      {"munmap", {Unmaps}},
      // oneTBB's allocators and containers.
      {"_ZN3tbb6detail2r122cache_aligned_allocateEm _ZN3tbb6detail2r115allocate_memoryEm "
       "scalable_malloc",
       {Allocates, {kResult, 0}}},
      {"_ZN3tbb6detail2r124cache_aligned_deallocateEPv _ZN3tbb6detail2r117deallocate_memoryEPv "
       "scalable_free",
       {Frees}},
      {"_ZN3tbb6detail2r115{cache_line_size,throw_exception}*", {Harmless}},

      // The Boehm collector. Its wrappers (runtime/collector) report births and deaths.
      {"GC_malloc GC_debug_malloc GC_*malloc_atomic* GC_malloc_uncollectable GC_malloc_kind "
       "GC_debug_malloc_uncollectable GC_malloc_ignore_off_page GC_debug_malloc_ignore_off_page "
       "GC_debug_malloc_replacement GC_generic_malloc GC_generic_or_special_malloc GC_gcj_malloc "
       "GC_?alloc_explicitly_typed* GC_memalign",
       {Collects}},
      {"GC_free GC_debug_free GC_size GC_base GC_is_* GC_get_* GC_init* GC_enable* GC_disable "
       "GC_gcollect* GC_collect_a_little GC_invoke_finalizers GC_should_invoke_finalizers "
       "GC_finalize_all GC_expand_hp GC_*strdup GC_*strndup GC_*end_stubborn_change GC_noop1 "
       "GC_make_descriptor GC_abort_on_oom _Z*GC_throw_bad_alloc*",
       {Harmless}},
      {"GC_set_* GC_*register_* GC_move_*_link GC_*_roots", {Retains}},

      // The rest of MPI becomes operations (prepare/mpi_calls.cpp), or is unknown.
      {"revenant_mpi_* MPI_Wtime MPI_Wtick MPI_Abort MPI_Free_mem", {Harmless}},
      {"MPI_Get_address", {Retains}},

      {"bzero explicit_bzero", writes(Harmless, {0, 1})},
      {"getrandom", writes(Harmless, {0, kResult})},
      {"getloadavg", writes(Harmless, {0, kResult, kNone, sizeof(double)})},
      {"fread fread_unlocked", writes(Harmless, {0, 1, kResult}, kIn)},
      {"__fread_chk", writes(Harmless, {0, 2, kResult}, kIn)},
      {"read pread pread64 __read_chk", writes(Harmless, {1, kResult}, kIn)},
      {"recv recvfrom recvmsg readv preadv* MPI_File_{,i}read*", {.stream = kIn}},
      {"fwrite fwrite_unlocked", sends(Harmless, {0, 1, 2})},
      {"write pwrite pwrite64", sends(Harmless, {1, 2})},
      {"{,__isoc??_}{,v}{,w}scanf", {.kind = Harmless, .scanFormat = 0}},
      {"{,__isoc??_}{,v}sscanf", {.kind = Harmless, .consumes = {0, kText}, .scanFormat = 1}},
      {"{,__isoc??_}{,v}[fs]{,w}scanf", {.kind = Harmless, .scanFormat = 1}},
      {"{,v}sprintf __{,v}sprintf_chk", printsToMemory(kNone)},
      {"{,v}snprintf __{,v}snprintf_chk strftime", printsToMemory(1)},
      {"_ZSt8to_chars*", writes(Harmless, {0, kResult})},
      // What the optimiser makes of sprintf. The program's own have models.
      {"strcpy stpcpy",
       {.kind = Harmless,
        .overwrites = {0, kText},
        .consumes = {1, kText},
        .outcome = Effect::Outcome::Printed}},
      {"getcwd", returnsText(0)},
      {"ctime_r asctime_r realpath", returnsText(1)},
      {"time", sets(Harmless, 0, sizeof(time_t))},
      {"times", sets(Harmless, 0, sizeof(tms))},
      {"timespec_get", sets(Harmless, 0, sizeof(timespec))},
      {"mktime timegm", sets(Harmless, 0, sizeof(tm))},
      {"localtime_r gmtime_r", sets(Retains, 1, sizeof(tm))},
      {"nanosleep", mayChange(Harmless, {1, kNone, kNone, sizeof(timespec)})},
      {"rand_r", sets(Harmless, 0, sizeof(unsigned))},
      {"[enj]rand48", sets(Harmless, 0, 3 * sizeof(short))},
      {"uname", fills(0, sizeof(utsname))},
      {"getrlimit{,64}", fills(1, sizeof(rlimit))},
      {"gethostname",
       {.kind = Harmless,
        .overwrites = {0, kText},
        .outcome = Effect::Outcome::Printed,
        .room = 1}},
      {"strto[dfl] strtol[dl] strtoul strtoull __isoc??_strto*", sets(Retains, 1, sizeof(char*))},
      {"mkstemp{,64}", mayChange(Harmless, {0, kText})},
      {"strtok strtok_r dirname __xpg_basename", mayChange(Retains, {0, kText})},
      {"strsep", mayChange(Retains, {.pointer = 0, .length = kText, .isIndirect = true})},
      {"getline {,__}getdelim",
       {.kind = Retains,
        .overwrites = {.pointer = 0, .length = kResult, .isIndirect = true},
        .outcome = Effect::Outcome::Printed}},
      {"getopt_long{,_only}", mayChange(Retains, {4, kNone, kNone, sizeof(int)})},
      {"setbuf", mayChange(Retains, {1, kNone, kNone, BUFSIZ})},
      {"setvbuf", mayChange(Retains, {1, 3})},
      {"pthread_mutex_init", fills(0, sizeof(pthread_mutex_t))},
      {"pthread_rwlock_init", fills(0, sizeof(pthread_rwlock_t))},
      {"pthread_spin_init", fills(0, sizeof(pthread_spinlock_t))},
      {"omp_init_*lock*", mayChange(Harmless, {0, kNone, kNone, sizeof(void*)})},
      {"_setjmp setjmp __sigsetjmp", mayChange(Retains, {0, kNone, kNone, sizeof(jmp_buf)})},
      {"gettimeofday", fills(0, sizeof(timeval))},
      {"clock_gettime clock_getres", fills(1, sizeof(timespec))},
      {"getrusage", fills(1, sizeof(rusage))},
      {"{,f,l}stat{,64}", fills(1, sizeof(struct stat))},
      {"setenv", {.kind = Retains, .consumes = {1, kText}}},
      {"_ZNSt*_{error,argument,range}C[12]EPKc", {.kind = Retains, .consumes = {1, kText}}},
      {"_ZNSt*_{error,argument,range}C[12]ERKNSt7__cxx1112basic_string*",
       {.kind = Retains, .copiesString = 1}},
      // A path begins with its string, and every one is split.
      {"_ZNSt10filesystem7__cxx114path14_M_split_cmptsEv", {.kind = Retains, .copiesString = 0}},
      {"_ZNSt8ios_base13_M_grow_wordsE*", {.kind = Retains, .copiesWords = 1}},
      {"_ZNSt8ios_base7_M_{move,swap}E* _ZNSt9basic_iosI*7copyfmtE*",
       {.kind = Retains, .copiesWords = 2}},
      {"puts fputs fputs_unlocked", sends(Harmless, {0, kText})},
      {"fgets fgets_unlocked __fgets_chk",
       {.kind = Harmless, .overwrites = {0}, .outcome = Effect::Outcome::Line}},
      {"_ZNSi4readEPcl _ZNSi3getEPcl*", reads({1}, kIn)},
      {"_ZNSi7getlineEPcl*", reads({1}, Effect::Stream::None)},
      {"_ZNSi8readsomeEPcl _ZNSt15basic_streambuf*5sgetnEPcl", writes(Retains, {1, kResult}, kIn)},
      {"_ZNSo5writeEPKcl _ZNSt15basic_streambuf*5sputnEPKcl _ZSt16__ostream_insertIc*",
       sends(Retains, {1, 2})},
      {"{,f}getc{,_unlocked} getchar{,_unlocked} getw", {.kind = Harmless, .stream = kIn}},
      {"_ZNSi3getE* _ZStrsI*basic_istream*_R{S3_,h,a} "
       "_ZNS[io][lr]sEPSt15basic_streambuf* "
       "_ZNSt15basic_streambufIc*{6sbumpc,6snextc}Ev",
       {.kind = Retains, .stream = kIn}},
      {"_ZStlsIc*basic_ostream*basic_string*", {.kind = Retains, .copiesString = 1}},
      {"_ZSt7getlineIc*NSt7__cxx11* _ZStrsIc*basic_istream*NSt7__cxx11*",
       {.kind = Retains, .copiesString = 1, .fillsString = 1}},
      {"{,f}putc{,_unlocked}", {.kind = Harmless, .stream = kOut, .sentByte = 0}},
      {"_ZStlsISt11char_traitsIcEE*ES5_PK[cah]", sends(Retains, {1, kText})},
      {"_ZNSo3putEc _ZStlsISt11char_traitsIcEE*ES5_[cah] _ZNSt15basic_streambufIc*5sputcEc",
       {.kind = Retains, .stream = kOut, .sentByte = 1}},
      {"_ZNSt7__cxx111?basic_{,i,o}string{stream,buf}Ic*C[12]E{RK,O}NS_12basic_string* "
       "_ZNSt7__cxx111?basic_{,i,o}string{stream,buf}Ic*3strE{RK,O}NS_12basic_string*",
       {.kind = Retains, .stream = kOut, .copiesString = 1}},
      {"_ZNSt15basic_streambufIc*9pubsetbufE*", sends(Retains, {1, 2})},
      {"_ZNSt*strstream*C[12]E*", {Unknown}},
      // Their inline bodies would hide the number in a virtual call.
      {"_ZNKSt{7num,7__cxx119money}_putI*3putE*[de]", {.kind = Retains, .stream = kOut}},
      {"_ZNKSt7num_getI*3getE*Rf", getsByFacet(4)},
      {"_ZNKSt7num_getI*3getE*Rd", getsByFacet(8)},
      {"_ZNKSt7num_getI*3getE*Re", getsByFacet(16)},
      {"_ZNSt15basic_streambufIc*4setgE*", sends(Retains, {2, 3})},
      {"_ZNSt15basic_streambufIc*4setpE*", sends(Retains, {1, 2})},
      {"_ZNSirsER[dlmxy] _ZNSi10_M_extractI[dlmxy]* _ZStrsIf*complex*", extracts(8)},
      {"_ZNSirsER[fij] _ZNSi10_M_extractI[fj]*", extracts(4)},
      {"_ZNSirsERe _ZNSi10_M_extractIe* _ZStrsId*complex*", extracts(16)},
      {"_ZNSt13basic_istreamIw*{EErsERf,_M_extractIf*}", extracts(4)},
      {"_ZNSt13basic_istreamIw*{EErsERd,_M_extractId*}", extracts(8)},
      {"_ZNSt13basic_istreamIw*{EErsERe,_M_extractIe*}", extracts(16)},
      {"_ZStrsIe*complex*", extracts(32)},
      {"_ZSt10from_charsPKcS0_Re*", fills(2, 16)},
      {"_ZSt10from_charsPKcS0_Rd*", fills(2, 8)},
      {"_ZSt10from_charsPKcS0_Rf*", fills(2, 4)},

      // Only the drivers give these a body, through detail/library/bits/c++config.h.
      {"_ZN{,K}St7__cxx1112basic_stringI*", {Unknown}},

      {"_ZSt*_Rb_tree_* _ZNSt8__detail15_List_node_base* __dynamic_cast", {Relinks}},
      {"_ZNKSt8__detail20_Prime_rehash_policy* _ZSt11_Hash_bytesPKvmm _ZSt*__throw_* "
       "__cxa_guard_* __assert_fail abort exit _exit _Exit",
       {Harmless}},
      {"_ZNSt6thread15_M_start_thread*", {Unknown}},
      {"*printf *printf_chk putchar ungetc fflush fopen{,64} fdopen tmpfile{,64} "
       "fclose feof ferror clearerr fseek{,o,o64} ftell{,o,o64} lseek{,64} rewind fileno perror "
       "open{,64} close fsync fdatasync ftruncate{,64} isatty setlinebuf",
       {Harmless}},
      {"rename remove unlink mkdir rmdir chdir access closedir getuid getppid setrlimit{,64} "
       "get_nprocs sched_getcpu",
       {Harmless}},
      {"ctime asctime basename opendir readdir{,64} freopen{,64} getopt unsetenv", {Retains}},
      {"strlen strnlen strcmp strncmp strcasecmp strncasecmp strchr strrchr strstr "
       "strspn strcspn strpbrk memcmp bcmp memchr memrchr wcslen wmemcmp ato[ifl] atoll toupper "
       "tolower is{alnum,alpha,digit,lower,print,punct,space,upper,xdigit} __fpclassify* __isnan* "
       "__isinf* __finite* __signbit* nan nan[fl] abs labs llabs div ldiv lldiv fe[gs]etround "
       "fe*except",
       {Harmless}},
      {"omp_realloc omp_target_mem* __kmpc_atomic_*", {Unknown}},
      {"clock difftime usleep sleep sched_yield rand srand random srandom [dlms]rand48 getpid "
       "sysconf pthread_self pthread_mutex_* pthread_rwlock_* pthread_spin_* madvise omp_*",
       {Harmless}},
      {"strerror getenv setlocale localtime gmtime __errno_location __ctype_* atexit __cxa_* "
       "_Unwind_* pthread_[gs]etspecific __kmpc_*",
       {Retains}},
  };
}

Effect effectNamed(StringRef name) {
  static SymbolTable<Effect> table(rows());
  if (const std::optional<Effect> effect = table.find(name)) return *effect;
  // The rest of libstdc++'s compiled code formats, throws, and keeps books.
  return {name.starts_with("_Z") && isInStandardLibraries(name) ? Retains : Unknown};
}

Effect effectOfIntrinsic(const IntrinsicInst& call) {
  // No lane would carry the poison of numbers that are so small.
  const StringRef name = call.getCalledFunction()->getName();
  if (name.contains("ps2ph") || name.contains("2bf16")) return {Unknown};
  switch (call.getIntrinsicID()) {
    case Intrinsic::prefetch:
    case Intrinsic::stacksave:
    case Intrinsic::stackrestore:
    case Intrinsic::vaend:
    case Intrinsic::trap:
    case Intrinsic::ubsantrap:
      return {Computes};
    default:
      return {call.doesNotAccessMemory() || call.onlyAccessesInaccessibleMemory() ||
                      call.isAssumeLikeIntrinsic() || isa<MemIntrinsic>(call)
                  ? Computes
                  : Unknown};
  }
}

}  // namespace

// This process has them too, and a search of libstdc++ goes on to those that it needs.
bool isInStandardLibraries(StringRef name) {
  static void* const library = dlopen("libstdc++.so.6", RTLD_LAZY);
  static StringMap<bool> known;
  const auto [entry, isNew] = known.try_emplace(name);
  if (isNew) entry->second = dlsym(library, entry->getKeyData()) != nullptr;
  return entry->second;
}

bool isUnknownLibraryFunction(const Function& function) {
  const StringRef name = function.getName();
  static SymbolTable<bool> tools({{"revenant_* __{a,m,t,ub}san_* __sanitizer_*", true}});
  return function.isDeclaration() && !function.isIntrinsic() && !tools.find(name) &&
         effectNamed(name).kind == Unknown && !isInStandardLibraries(name);
}

CallInst& markUnknown(IRBuilderBase& builder, StringRef mark, ArrayRef<Value*> arguments) {
  CallInst* call = builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                          mark, FunctionType::get(builder.getVoidTy(), true)),
                                      arguments);
  call->setDoesNotThrow();
  // So the build goes on, and a replay has nothing to skip.
  for (const StringRef name : {kGuessedAttribute, kModelAttribute}) {
    call->addFnAttr(Attribute::get(call->getContext(), name));
  }
  return *call;
}

bool isBlockOperation(const Instruction& instruction) {
  static SymbolTable<bool> names({{"{,__}mem{cpy,pcpy,move,set}{,_chk}", true}});
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr &&
         (isa<MemIntrinsic>(call) || names.find(call->getCalledOperand()->getName()));
}

StringRef calleeName(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  return call != nullptr ? call->getCalledOperand()->getName() : "";
}

bool isLibm(const Value* call, StringRef name) {
  StringRef callee = calleeName(call);
  if (callee.consume_front("llvm.")) return callee.split('.').first == name;
  return callee.consume_front(name) && is_contained({"", "f", "l"}, callee);
}

SmallVector<CallBase*> callsNaming(Function& function, StringRef part) {
  SmallVector<CallBase*> calls = all<CallBase>(function);
  erase_if(calls, [&](const CallBase* each) { return !calleeName(each).contains(part); });
  return calls;
}

bool isNamed(const Function* function, StringRef name) {
  return function != nullptr && function->getName().split('.').first == name;
}

Effect effectOf(const CallBase& call) {
  if (call.hasFnAttr(kForeignAttribute)) return {Foreign};
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&call)) return effectOfIntrinsic(*intrinsic);
  if (ruleFor(call) != nullptr) return {Computes};
  const Function* callee = call.getCalledFunction();
  if (isNamed(callee, "revenant_operate")) return {Operates};
  if (isNamed(callee, "revenant_mark_active")) return {Active};
  if (callee != nullptr && callee->hasFnAttribute("revenant-copy")) return {Body};
  const bool named = callee != nullptr && !callee->hasFnAttribute("revenant-has-body");
  const Effect effect = named ? effectNamed(callee->getName()) : Effect{};
  if (!call.hasFnAttr(kPassiveAttribute)) return effect;
  if (effect.kind == Unknown && call.doesNotAccessMemory() && call.doesNotThrow())
    return {Computes};
  return effect.kind == Unknown || effect.consumes.pointer != kNone ? Effect{Retains} : effect;
}

bool isUsersVariable(const GlobalVariable& variable) {
  static SymbolTable<bool> others(
      {{"_Z{,N,ZN,ZNK}St* _ZT* std{in,out,err} ompi_* revenant[._]*", true}});
  return !variable.isConstant() && !others.find(variable.getName());
}

bool mayHoldNumbers(const GlobalVariable& variable) {
  return isUsersVariable(variable) && !variable.getValueType()->isIntegerTy();
}

Value* emitTextLength(IRBuilderBase& builder, Value* text) {
  Module& module = *builder.GetInsertBlock()->getModule();
  text = builder.CreateSelect(builder.CreateIsNull(text), builder.CreateGlobalString(""), text);
  CallInst* length = builder.CreateCall(
      module.getOrInsertFunction("strlen", builder.getInt64Ty(), builder.getPtrTy()), text);
  length->setDoesNotThrow();
  return length;
}

Value* emitFirst(IRBuilderBase& builder, CallBase& call, const Extent& extent) {
  Value* argument = call.getArgOperand(extent.pointer);
  return extent.isIndirect ? builder.CreateLoad(builder.getPtrTy(), argument) : argument;
}

Value* emitBytes(IRBuilderBase& builder, CallBase& call, const Extent& extent) {
  if (extent.length == Extent::kText)
    return emitTextLength(builder, emitFirst(builder, call, extent));
  Value* bytes = builder.getInt64(extent.unit);
  for (const int source : {extent.length, extent.count}) {
    if (source == kNone) continue;
    Value* factor = source == kResult ? &call : call.getArgOperand(source);
    if (factor->getType()->isStructTy()) factor = builder.CreateExtractValue(factor, 0);
    if (factor->getType()->isPointerTy()) {
      factor =
          builder.CreatePtrDiff(builder.getInt8Ty(), factor, call.getArgOperand(extent.pointer));
    }
    factor = builder.CreateSExtOrTrunc(factor, builder.getInt64Ty());
    // A negative result reports an error.
    if (source == kResult) {
      factor = builder.CreateBinaryIntrinsic(Intrinsic::smax, factor, builder.getInt64(0));
    }
    bytes = builder.CreateMul(bytes, factor);
  }
  return bytes;
}

}  // namespace revenant::transform

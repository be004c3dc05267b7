#include "rules/replays.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

using enum Replay::Kind;

std::vector<SymbolTable<Replay>::Row> rows() {
  return {
      // Text and bytes.
      {"strlen atoi atol atoll atof strchr strrchr GC_*strdup nan nan[fl]", {Repeat, "t0"}},
      {"strnlen GC_*strndup", {Repeat, "t0:1"}},
      {"strcmp strcasecmp strstr strspn strcspn strpbrk", {Repeat, "t0 t1"}},
      {"strncmp strncasecmp", {Repeat, "t0:2 t1:2"}},
      {"strto[dfl] strtol[dl] strtoul strtoull __isoc??_strto*", {Repeat, "t0 w1=8"}},
      {"strcpy stpcpy", {Repeat, "t1 c0"}},
      {"memcmp bcmp", {Repeat, "r0:2 r1:2"}},
      {"memchr memrchr", {Repeat, "r0:2"}},
      {"_ZSt11_Hash_bytesPKvmm", {Repeat, "r0:1"}},
      {"bzero explicit_bzero", {Repeat, "w0:1"}},
      {"_ZSt10from_chars*", {Repeat, "r0 *"}},
      {"_ZSt8to_chars*", {Repeat, "w0"}},
      {"snprintf vsnprintf __snprintf_chk __vsnprintf_chk strftime", {Skip, "w0:1"}},
      {"sprintf vsprintf __sprintf_chk __vsprintf_chk", {Skip, "w0"}},
      {"sscanf __isoc??_sscanf", {Skip, "f1"}},

      // Files, clocks, random numbers and locks.
      {"fread fread_unlocked", {Skip, "w0:1:2"}},
      {"__fread_chk", {Skip, "w0:2:3"}},
      {"read pread pread64 __read_chk", {Skip, "w1:2"}},
      {"revenant_call_reads_line getrandom", {Skip, "w0:1"}},
      {"scanf __isoc??_scanf", {Skip, "f0"}},
      {"fscanf __isoc??_fscanf", {Skip, "f1"}},
      {"time", {Skip, "w0=8"}},
      {"gettimeofday timespec_get", {Skip, "w0=16"}},
      {"clock_gettime", {Skip, "w1=16"}},
      {"getrusage", {Skip, "w1=144"}},
      {"rand_r", {Skip, "w0=4"}},
      {"[enj]rand48", {Skip, "w0=6"}},
      {"localtime_r gmtime_r", {Skip, "w1=56"}},
      {"asprintf vasprintf __asprintf_chk __vasprintf_chk", {Refuse, ""}},
      {"*printf *printf_chk puts fputs* putchar {,f}{put,get}c{,_unlocked} getchar* ungetc fflush "
       "fopen* fclose feof ferror fseek* ftell* lseek* rewind fileno perror open{,64} close write "
       "fwrite* pwrite* fsync fdatasync ftruncate* rename remove unlink mkdir clock MPI_Wtime "
       "MPI_Wtick nanosleep usleep sleep sched_yield rand srand random srandom [dlms]rand48 getpid "
       "sysconf getenv strerror pthread_mutex_* pthread_rwlock_* pthread_spin_* madvise atexit "
       "__cxa_atexit __cxa_thread_atexit omp_get_wtime _ZNSt6chrono*3nowEv "
       "_ZNSt13random_device9_M_getvalEv llvm.x86.rd{rand,seed,tsc,pid,pmc,pru}* llvm.read*counter",
       {Skip, ""}},
      {"GC_gcollect* GC_collect_a_little GC_invoke_finalizers GC_should_invoke_finalizers "
       "GC_expand_hp GC_get_heap_size GC_get_*_bytes* GC_get_gc_no GC_enable GC_disable",
       {Skip, ""}},
      {"GC_*disappearing_link* GC_*_long_link GC_*_roots GC_finalize_all GC_set_*", {Refuse, ""}},
      {"__cxa_allocate_exception __cxa_begin_catch", {Repeat, "x"}},
      {"__cxa_guard_*", {Repeat, "w0=8"}},
      {"__dynamic_cast", {Repeat, "r0=8"}},
      {"GC_* __cxa_* _Unwind_* __errno_location __ctype_* to[ul][po][pw]er abs labs llabs div ldiv "
       "lldiv difftime __fpclassify* __isnan* __isinf* __finite* __signbit* fegetround omp_* "
       "__kmpc_* pthread_self __assert_fail abort exit _exit _Exit _setjmp setjmp __sigsetjmp "
       "_ZN3tbb6detail2r115{cache_line_size,throw_exception}* "
       "MPI_Abort MPI_Get_address revenant_* _ZN8revenant* _ZSt*__throw_* "
       "is{alnum,alpha,digit,lower,print,punct,space,upper,xdigit}",
       {Repeat, ""}},

      // The containers.
      {"_ZSt18_Rb_tree_??crement*", {Repeat, "b0"}},
      {"_ZSt29_Rb_tree_insert_and_rebalance*", {Repeat, "w1=32 B2 w3=32"}},
      {"_ZSt28_Rb_tree_rebalance_for_erase*", {Repeat, "B0 w1=32"}},
      {"_ZNSt8__detail15_List_node_base7_M_hook*", {Repeat, "w0=16 l1"}},
      {"_ZNSt8__detail15_List_node_base9_M_unhook*", {Repeat, "l0"}},
      {"_ZNSt8__detail15_List_node_base11_M_transfer*", {Repeat, "l0 l1 l2"}},
      {"_ZNSt8__detail15_List_node_base10_M_reverse*", {Repeat, "L0"}},
      {"_ZNSt8__detail15_List_node_base4swap*", {Repeat, "l0 l1"}},

      // Streams. Those that return an object through their first argument are left to the last row.
      {"_ZNSt14basic_ofstreamIc*C[12]EPKc*", {Local, "o0 P1"}},
      {"_ZNSt14basic_ofstreamIc*C[12]ERKNSt7__cxx11*", {Local, "o0 Q1"}},
      {"_ZNSt1[34]basic_{,i}fstreamIc*C[12]EPKc*", {Local, "o0 p1"}},
      {"_ZNSt1[34]basic_{,i}fstreamIc*C[12]ERKNSt7__cxx11*", {Local, "o0 q1"}},
      {"_ZNSt14basic_ofstreamIc*4openEPKc*", {Skip, "i0 P1"}},
      {"_ZNSt14basic_ofstreamIc*4openERKNSt7__cxx11*", {Skip, "i0 Q1"}},
      {"_ZNSt1[34]basic_{,i}fstreamIc*4openEPKc*", {Skip, "i0 p1"}},
      {"_ZNSt1[34]basic_{,i}fstreamIc*4openERKNSt7__cxx11*", {Skip, "i0 q1"}},
      {"_ZNSt13basic_filebufIc*4openEPKc*", {Skip, "o0 p1"}},
      {"_ZNSt13basic_filebufIc*4openERKNSt7__cxx11*", {Skip, "o0 q1"}},
      {"_ZNSt*basic_*fstream*C[12]E* _ZNSt*basic_*stringstream*C[12]E* "
       "_ZNSt13basic_filebuf*C[12]E* "
       "_ZNSt8ios_baseC[12]E* _ZNSt13random_device7_M_init*",
       {Local, "o0"}},
      {"_ZSt7getline*", {Skip, "I0 g1"}},
      {"_ZStrsIc*basic_istream*basic_string*", {Skip, "I0 g1"}},
      {"_ZNSi4readE* _ZNSi8readsomeE* _ZNSi7getlineE* _ZNSi3getEPc*", {Skip, "I0 w0=16 w1:2"}},
      {"_ZNSirsER* _ZNSi10_M_extract* _ZNSi3getERc _ZStrs*basic_istream*", {Skip, "I0 w1"}},
      {"_ZNSo[CD][012]E* _ZNSi[CD][012]E* _ZNSt*basic_*stream*D[012]Ev _ZNSt13basic_filebuf* "
       "_ZNKSt13basic_filebuf* _ZN*St12__basic_file* _ZNSt8ios_baseD[012]Ev",
       {Skip, "o0"}},
      {"_ZNS[io]6sentry* _ZNSt15basic_streambuf*5sgetn*", {Local, "o1"}},
      {"_ZNSt15basic_streambuf*{5sput,6sbumpc,6snextc,7pubsync}*", {Skip, "o0"}},
      {"_ZNSi[0-9r]* _ZSt2ws*", {Skip, "I0"}},
      {"_ZNSo[0-9l]* _ZSt16__ostream_insert* _ZSt4endl* _ZSt5flush* _ZStls* "
       "_ZNSt*basic_*fstream*4open* _ZNSt*basic_*fstream*5close*",
       {Skip, "i0"}},
      {"_ZNSt3pmr* _ZNSt10filesystem* _ZNSt6thread* _ZNSt18condition_variable*", {Refuse, ""}},
      {"_Z*", {Repeat, "*"}},
  };
}

}  // namespace

Replay replayOf(const CallBase& call) {
  static SymbolTable<Replay> table(rows());
  const Function* callee = call.getCalledFunction();
  constexpr Replay kPlain{Repeat, ""};
  if (call.doesNotAccessMemory()) return kPlain;
  if (isa<IntrinsicInst>(call)) {
    const bool usesUnseenMemory =
        effectOf(call).kind == Effect::Unknown && any_of(call.args(), [](const Value* each) {
          return each->getType()->isPtrOrPtrVectorTy() &&
                 !isa<AllocaInst>(getUnderlyingObject(each)) && !isConstantData(each);
        });
    return table.find(callee->getName()).value_or(usesUnseenMemory ? Replay{Refuse, ""} : kPlain);
  }
  if (call.hasFnAttr(kModelAttribute)) {
    // A model's own code shows all that it touches, except the text that it measures.
    const StringRef name = call.getCalledOperand()->getName();
    return is_contained({"strlen", "strnlen"}, name) ? table.find(name).value_or(kPlain) : kPlain;
  }
  if (call.hasFnAttr(kPassiveAttribute)) {
    return callee == nullptr ? Replay{Repeat, "*"} : Replay{Skip, "?"};
  }
  if (callee == nullptr || effectOf(call).kind == Effect::Unknown) return {Refuse, ""};
  return table.find(callee->getName()).value_or(Replay{Refuse, ""});
}

}  // namespace revenant::transform

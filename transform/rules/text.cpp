#include "rules/text.hpp"

#include "rules/effects.hpp"
#include "rules/symbol_table.hpp"

namespace revenant::transform {

namespace {

using enum TextUse::Kind;
using enum detail::Channel;

std::vector<SymbolTable<TextUse>::Row> rows() {
  return {
      {"{,w}printf __{,w}printf_chk", {Prints, StandardOutput}},
      {"v{,w}printf __v{,w}printf_chk", {PrintsList, StandardOutput}},
      {"vf{,w}printf __vf{,w}printf_chk", {PrintsList, File}},
      {"vdprintf __vdprintf_chk", {PrintsList, Descriptor}},
      {"vs*printf vasprintf __vs*printf_chk __vasprintf_chk", {PrintsList, Memory}},
      {"f{,w}printf __f{,w}printf_chk", {Prints, File}},
      {"dprintf __dprintf_chk", {Prints, Descriptor}},
      {"s*printf asprintf __s*printf_chk __asprintf_chk _ZSt8to_chars* _ZNSt13basic_ostreamIw* "
       "_ZNKSt{7num,7__cxx119money}_putI*3putE*",
       {Prints, Memory}},
      {"_ZNSolsE[dfe] _ZNSo9_M_insertI[de]*", {Prints, Stream}},
      {"_ZNSolsE[ijlmxy] _ZNSo9_M_insertI[lmxy]*", {PrintsInteger, Stream}},
      {kPrintsIntegerMark, {PrintsInteger, Memory}},
      {"_ZStlsIfc*complex*", {Prints, Stream, 1, 4, 2}},
      {"_ZStlsIdc*complex*", {Prints, Stream, 1, 8, 2}},
      {"_ZStlsIec*complex*", {Prints, Stream, 1, 16, 2}},

      {"atof strto[df] strtold strto[df]_l strtold_l wcsto[df] wcstold *scanf", {Parses}},
      {"ato[il] atoll {,__isoc??_}strto{,u}l{,l} _ZNSirsER[ijlmxy] _ZNSi10_M_extractI[jlmxy]*",
       {ParsesInteger}},
      {"_ZNSirsERf _ZNSi10_M_extractIf* _ZNSt13basic_istreamIw*{EErsERf,_M_extractIf*}",
       {Parses, Memory, 1, 4, 1}},
      {"_ZNSirsERd _ZNSi10_M_extractId* _ZNSt13basic_istreamIw*{EErsERd,_M_extractId*}",
       {Parses, Memory, 1, 8, 1}},
      {"_ZNSirsERe _ZNSi10_M_extractIe* _ZNSt13basic_istreamIw*{EErsERe,_M_extractIe*}",
       {Parses, Memory, 1, 16, 1}},
      {"_ZStrsIf*complex*", {Parses, Memory, 1, 4, 2}},
      {"_ZStrsId*complex*", {Parses, Memory, 1, 8, 2}},
      {"_ZStrsIe*complex*", {Parses, Memory, 1, 16, 2}},
      {"_ZNKSt7num_getI*3getE*Rf", {Parses, Memory, kNumberOfFacet, 4, 1}},
      {"_ZNKSt7num_getI*3getE*Rd", {Parses, Memory, kNumberOfFacet, 8, 1}},
      {"_ZNKSt7num_getI*3getE*Re", {Parses, Memory, kNumberOfFacet, 16, 1}},
      {"_ZSt10from_charsPKcS0_Rf*", {Parses, Memory, 2, 4, 1}},
      {"_ZSt10from_charsPKcS0_Rd*", {Parses, Memory, 2, 8, 1}},
      {"_ZSt10from_charsPKcS0_Re*", {Parses, Memory, 2, 16, 1}},

      {"revenant_call_reads_line getline {,__}getdelim _ZNSi7getline* _ZSt7getline* "
       "_ZSt17__istream_extract* "
       "_ZStrsIc*basic_istream*basic_string*",
       {Reads}},
      {"fopen{,64} freopen{,64} tmpfile{,64}", {Opens, File}},
      {"open{,64} openat{,64} __open{,64}_2 mkstemp{,64}", {Opens, Descriptor}},
      {"_ZNSt14basic_[io]fstreamIc*C[12]E[PR]K* _ZNSt14basic_[io]fstreamIc*4open* "
       "_ZNSt13basic_fstreamIc*C[12]E[PR]K* _ZNSt13basic_fstreamIc*4open*",
       {Opens, Stream}},
      {"_ZNSt13basic_filebufIc*4open*", {Opens, StreamBuffer}},
      {"_ZNSt1?basic_{,i}fstreamIw*{C[12]E[PR]K,4open}* _ZNSt13basic_filebufIw*4open* "
       "_ZNSt10filesystem{4copy,9copy_file}E*",
       {Opens, Memory}},

      {"system popen pclose wait waitpid", {RunsProgram}},
  };
}

}  // namespace

TextUse textUseOf(const CallBase& call) {
  static SymbolTable<TextUse> table(rows());
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || call.hasFnAttr(kPassiveAttribute) || effectOf(call).kind == Effect::Body)
    return {};
  return table.find(callee->getName()).value_or(TextUse{});
}

}  // namespace revenant::transform

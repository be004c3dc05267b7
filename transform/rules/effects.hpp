// The one table of what functions without a body do to memory. Those that compute have a rule
// (derivatives.hpp), and those that copy or call back have a model (bitcode/models.cpp).
#pragma once

#include <optional>

#include "ir.hpp"

namespace revenant::transform {

// A range of memory, described by a call's arguments.
struct Extent {
  static constexpr int kNone = -1;
  static constexpr int kResult = -2;
  // For a length: that of the text there.
  static constexpr int kText = -3;

  int pointer = kNone;
  // The size is `unit` times each of these that is given. A pointer gives the range's end.
  int length = kNone;
  int count = kNone;
  unsigned unit = 1;
  // The argument points to the pointer.
  bool isIndirect = false;
};

struct Effect {
  enum Kind : std::uint8_t {
    Body,       // Not a library call: the callee was copied.
    Computes,   // Touches no memory that matters; its result follows a rule or is passive.
    Harmless,   // Reads, or writes only characters and integers, and keeps no pointer.
    Relinks,    // Also makes the structures that it is given point at each other.
    Retains,    // Harmless, but may keep the pointers that it is given and hand back its own.
    Allocates,  // The result is a new block of `extent`.
    Collects,   // The same, but its wrapper reports the birth, and other chunks may die in it.
    Frees,
    Unmaps,
    // The marks of entry.hpp and bitcode/marks.hpp.
    Inputs,
    Outputs,
    Overwritten,
    Consumed,
    Refused,
    BlockSize,
    // Those of operation.hpp.
    Active,
    Operates,
    Foreign,  // Goes to twins in another module.
    Unknown,
  };
  enum class Stream : std::uint8_t { None, Out, In };
  // What tells how much of `overwrites` a call that may fall short has written.
  enum class Outcome : std::uint8_t {
    Whole,
    Extraction,
    ErrorCode,
    CountInStream,
    Line,
    TextInResult,
    Printed
  };

  Kind kind = Unknown;
  Extent extent{};
  // Besides its kind: the call writes constants there, or copies those bytes out of sight.
  Extent overwrites{};
  Extent consumes{};
  // A binary write loses derivatives only if something may read the bytes back.
  Stream stream = Stream::None;
  // The std::string argument whose characters it copies out of sight, and the one that it may fill.
  int copiesString = Extent::kNone;
  int fillsString = Extent::kNone;
  // How many of its first arguments are streams whose `iword` arrays it copies, or copies over.
  unsigned copiesWords = 0;
  // The argument that holds one byte, which it writes to a stream.
  int sentByte = Extent::kNone;
  // The argument that holds a scanf format.
  int scanFormat = Extent::kNone;
  Outcome outcome = Outcome::Whole;
  // The argument that limits what it prints.
  int room = Extent::kNone;
};

// Among the arguments of std::num_get::get, whose iterators are two words each.
inline constexpr int kNumberOfFacet = 7;

Effect effectOf(const CallBase& call);

// Those of C and C++.
bool isInStandardLibraries(StringRef name);
// It has no body, and is neither one of those, nor Revenant's or a sanitizer's, nor in the table.
bool isUnknownLibraryFunction(const Function& function);

// Calls a mark that is in no table, and so stands for an unknown call that only might happen.
CallInst& markUnknown(IRBuilderBase& builder, StringRef mark, ArrayRef<Value*> arguments);

// memcpy, memset and the like. With _FORTIFY_SOURCE or -fno-builtin they are no intrinsics.
bool isBlockOperation(const Instruction& instruction);

// For the inline functions of operation.hpp: linking adds a suffix to a second copy's name.
bool isNamed(const Function* function, StringRef name);
// Empty unless the value is a call.
StringRef calleeName(const Value* value);
// A call of libm's function in any precision, or of its intrinsic.
bool isLibm(const Value* call, StringRef name);
// Those of its calls whose callee has `part` in its name.
SmallVector<CallBase*> callsNaming(Function& function, StringRef part);

// False for constants, and for the variables of the standard library, MPI and Revenant.
bool isUsersVariable(const GlobalVariable& variable);
// False for integers too.
bool mayHoldNumbers(const GlobalVariable& variable);

// For these two the builder must stand where the arguments, or the result, are known.
Value* emitFirst(IRBuilderBase& builder, CallBase& call, const Extent& extent);
Value* emitBytes(IRBuilderBase& builder, CallBase& call, const Extent& extent);

// A null pointer has length 0.
Value* emitTextLength(IRBuilderBase& builder, Value* text);

// Stands for what a rule may do beyond its numbers and operands.
inline constexpr StringLiteral kUnseenMark = "revenant_mark_unseen";
// Stands for what a library's own thread may do when the code synchronises at an address.
// Its second argument says whether that is a std::shared_ptr's count.
inline constexpr StringLiteral kHandOverMark = "revenant_mark_hand_over";
// Stands for what an operator of the program's own may do in a reduction of MPI's.
inline constexpr StringLiteral kOperatorMark = "revenant_mark_operator";
// The cause of the marks around one.
inline constexpr StringLiteral kAtomicUpdate = "an atomic update";
// Likewise, for whatever a rule uses besides its operands.
inline constexpr StringLiteral kApply = "revenant_apply";

// Attributes that the prepare stage leaves on calls and functions.
inline constexpr StringLiteral kPassiveAttribute = "revenant-passive";
inline constexpr StringLiteral kModelAttribute = "revenant-in-model";  // Passive too.
inline constexpr StringLiteral kForeignAttribute = "revenant-foreign";
inline constexpr StringLiteral kGuessedAttribute = "revenant-guessed";  // Made through a pointer.
inline constexpr StringLiteral kCauseAttribute = "revenant-cause";

}  // namespace revenant::transform

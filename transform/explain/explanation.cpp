#include "explain/explanation.hpp"

#include <llvm/ADT/StringExtras.h>

#include "explain/needs.hpp"
#include "explain/obstacles.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

std::string describe(const Step& step, const Instruction& at) {
  if (std::holds_alternative<LinearStep>(step)) return "arithmetic";
  if (std::holds_alternative<LoadStep>(step)) return "a read";
  if (std::holds_alternative<StoreStep>(step)) return "a write";
  if (std::holds_alternative<CopyStep>(step)) return "a copy";
  if (std::holds_alternative<CodeStep>(step)) return "bits that are checked at run time";
  if (std::holds_alternative<ShortcutStep>(step) || std::holds_alternative<TrialStep>(step) ||
      std::holds_alternative<IdleStep>(step))
    return "a shortcut that is checked at run time";
  if (std::holds_alternative<UnknownStep>(step)) return "a call that is checked at run time";
  const auto* call = dyn_cast<CallBase>(&at);
  return call != nullptr && effectOf(*call).kind == Effect::Operates ? "a rule or a mark"
                                                                     : "a call";
}

std::string describe(Need::Purpose purpose, bool isLookup) {
  switch (purpose) {
    case Need::Partial:
      return "operands that its derivative needs";
    case Need::Address:
      return isLookup ? "which block it reads or writes" : "where in a block it reads or writes";
    case Need::Path:
      return "which way it branched";
    case Need::SavedRange:
      return "where its saved arrays lie";
    case Need::Count:
      break;
  }
  return "how often the loop ran";
}

}  // namespace

class Explanation::Teller {
 public:
  Teller(Explanation& explanation, const Twin& twin, const Plan& plan)
      : lines_(explanation.lines_),
        twin_(twin),
        plan_(plan),
        copy_(*twin.instance->function),
        needs_(findNeeds(twin, plan)) {
    for (const Anchor& anchor : plan.anchors) anchors_[anchor.token] = &anchor;
  }

  void run() {
    for (const auto& [instruction, steps] : plan_.steps) {
      Notes& notes = notesOf(*instruction);
      for (const Step& step : steps) {
        notes.active.insert(describe(step, *instruction));
        const auto* write = std::get_if<StoreStep>(&step);
        if (write != nullptr &&
            plan_.analyses->loops.getLoopFor(instruction->getParent()) != nullptr) {
          notes.hints.insert(obstacleToPassiveWrite(*write));
        }
      }
    }
    for (const auto& [load, reread] : plan_.rereads) {
      if (needs_.contains(load) && !plan_.stored.contains(load))
        tellReread(*cast<Instruction>(load), reread);
    }
    for (const BasicBlock* block : twin_.liveInOrder()) {
      const auto leadsHere = [&](const BasicBlock* fallback) {
        return plan_.analyses->dominators.dominates(fallback, block);
      };
      if (none_of(fallbacks_, leadsHere)) tellRecord(*block);
    }
  }

 private:
  Notes& notesOf(const Instruction& at) { return lines_[lineOf(at, copy_)]; }

  void tellReread(const Instruction& load, const Reread& reread) {
    // The range is saved just after the test that chooses between the nest's two versions.
    const BasicBlock* start = cast<Instruction>(reread.savedBase)->getParent();
    fallbacks_.insert(start->getSinglePredecessor()->getTerminator()->getSuccessor(1));
    const Loop* nest = plan_.analyses->loops.getLoopFor(start->getSingleSuccessor());
    notesOf(load).saved.insert("an array that it reads, once for the loop at " +
                               lineOf(*nest, copy_).position() +
                               ". Each read is taped instead if that loop is short, or writes an "
                               "array that overlaps another");
  }

  void tellRecord(const BasicBlock& block) {
    const BlockPlan& here = plan_.blocks.find(&block)->second;
    const Loop* loop = plan_.analyses->loops.getLoopFor(&block);
    const std::string when =
        loop != nullptr ? "in each iteration of the loop at " + lineOf(*loop, copy_).position()
                        : "once";
    std::map<std::pair<Notes*, std::string>, std::uint64_t> bytes;
    for (Value* value : here.record) {
      const Need need = needs_.at(value);
      const Anchor* anchor = anchors_.lookup(value);
      Notes& notes = notesOf(*need.by);
      bytes[{&notes, when + ": " + describe(need.purpose, anchor != nullptr)}] +=
          bytesOf(value->getType(), block.getDataLayout());
      if (loop == nullptr || need.purpose == Need::Count) continue;
      notes.hints.insert(anchor != nullptr ? obstacleToOneLookup(*anchor, *loop)
                                           : obstacleToRereading(*value, *loop, twin_, plan_));
    }
    for (const auto& [note, size] : bytes) {
      std::uint64_t& most = note.first->taped[note.second];
      most = std::max(most, size);
    }
    for (const auto& [counter, last] : here.loopsLeft) {
      const auto* counted = dyn_cast<PHINode>(last);
      if (counted == nullptr || counted->getParent() != &block) continue;
      const Loop& left = *plan_.analyses->loops.getLoopFor(counter->getParent());
      lines_[lineOf(left, copy_)].hints.insert(obstacleToCounting(left));
    }
  }

  std::map<SourceLine, Notes>& lines_;
  const Twin& twin_;
  const Plan& plan_;
  const Function& copy_;
  DenseMap<const Value*, Need> needs_;
  DenseMap<const Value*, const Anchor*> anchors_;
  SetVector<const BasicBlock*> fallbacks_;
};

void Explanation::add(const Twin& twin, const Plan& plan) { Teller(*this, twin, plan).run(); }

void Explanation::print(raw_ostream& out) const {
  out << "Revenant's plan for gradients. Lines that are not listed are passive and push nothing.\n";
  for (const auto& [line, notes] : lines_) {
    if (!line.isUsers) continue;
    out << line.position() << ": in " << line.function << '\n';
    if (!notes.active.empty()) out << "  active: " << join(notes.active, ", ") << '\n';
    for (const auto& [what, bytes] : notes.taped) {
      out << "  taped:  " << bytes << (bytes == 1 ? " byte " : " bytes ") << what << '\n';
    }
    for (const std::string& what : notes.saved) out << "  saved:  " << what << ".\n";
    for (const std::string& hint : notes.hints) {
      if (!hint.empty()) out << "  hint:   " << hint << ".\n";
    }
  }
}

}  // namespace revenant::transform

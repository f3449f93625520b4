// Compares the part of a large function that a loop pass can reach. To compare
// all of it after each loop would take time in the square of its size.
#pragma once

#include "bodies.h"

#include "llvm/IR/CFG.h"

namespace {

// Nearby starts from the loop and from what value handles have reported, and
// spreads from each change along the edges of control flow and of use.
class Nearby {
public:
  Nearby(Bodies &Parts, Shadows &Known, Shadow &Of) : Parts(Parts), Known(Known), Of(Of) {}

  // Starts the list of flags anew, from the shadows.
  static void watchFlags(Shadows &Known, Shadow &Function) {
    Known.Flagged.clear();
    for (Shadow *Part : Function.Holds->Children)
      if (Part->Holds)
        for (Shadow *Statement : Part->Holds->Children)
          Known.watchFlags(*Statement);
  }

  // A pass that expands scalar evolutions drops the flags of any value that it
  // thinks of using again, however far away, and even if it then gives up.
  void findChangedFlags() {
    for (auto &[I, Bits] : Known.Flagged)
      if (I && I->getRawSubclassOptionalData() != Bits)
        add(I->getParent());
  }

  void compare(ArrayRef<Shadow *> Start) {
    SmallVector<Shadow *, 32> All(Start.begin(), Start.end());
    append_range(All, Known.Distrusted);
    for (Shadow *S : All) {
      if (S->Of == Class::Block && !S->Subject)
        compareLayout();
      else if (S->Of == Class::Block && S->Subject)
        add(&S->as<BasicBlock>());
    }
    for (size_t N = 0; N < Blocks.size(); ++N)
      compare(*Blocks[N]);
  }

private:
  void add(const BasicBlock *Block) {
    if (Block && Block->getParent() == Of.Subject)
      Blocks.insert(Block);
  }

  void compareLayout() {
    if (!std::exchange(LaidOut, true))
      Parts.compareLayout(Of, [&](Shadow &S, const BasicBlock &Block) {
        if (!S.Digest)
          add(&Block);
      });
  }

  bool inPlace(const Shadow *S, const BasicBlock &Block) const {
    if (!S || S->Parent != &Of)
      return false;
    auto &Siblings = Of.Holds->Children;
    auto at = [&](size_t N) { return N < Siblings.size() && Siblings[N]->Of == Class::Block ? Siblings[N]->Subject : nullptr; };
    return at(S->Position - 1) == Block.getPrevNode() && at(S->Position + 1) == Block.getNextNode();
  }

  void compare(const BasicBlock &Block) {
    if (!inPlace(Known.find(&Block), Block))
      compareLayout();
    Shadow &S = *Known.find(&Block);
    if (Parts.unchanged(Block))
      return;
    for (const BasicBlock *Neighbour : successors(&Block))
      add(Neighbour);
    for (const BasicBlock *Neighbour : predecessors(&Block))
      add(Neighbour);
    for (Shadow *Had : S.Holds->Children)
      followOld(*Had);
    for (const Instruction &I : Block)
      if (differs(I))
        followNew(I);
    Parts.compareBlock(S, Block);
    for (Shadow *Has : S.Holds->Children)
      Known.watchFlags(*Has);
  }

  bool differs(const Instruction &I) const {
    Shadow *S = Known.find(&I);
    return !S || !S->Parent || S->Parent->Subject != I.getParent() || !matches(*S, I);
  }

  void followOld(Shadow &Had) {
    if (Had.Of == Class::Instruction && Had.Subject)
      add(Had.as<Instruction>().getParent());
  }

  void followNew(const Instruction &I) {
    for (const User *U : I.users())
      if (auto *Using = dyn_cast<Instruction>(U))
        add(Using->getParent());
    for (const Value *Operand : I.operands())
      if (auto *Definition = dyn_cast_or_null<Instruction>(Operand); Definition && differs(*Definition))
        add(Definition->getParent());
    // Debug records outside a loop are pointed at a new phi without any use changing.
    if (isa<PHINode>(I))
      for (const Value *Operand : I.operands())
        if (Shadow *S = isa<Instruction>(Operand) && Operand->isUsedByMetadata() ? Known.find(Operand) : nullptr)
          Known.forEachUser(*S, [&](Shadow &User) {
            if (User.Parent && User.Parent->Subject)
              add(&User.Parent->as<BasicBlock>());
          });
  }

  Bodies &Parts;
  Shadows &Known;
  Shadow &Of;
  SetVector<const BasicBlock *> Blocks;
  bool LaidOut = false;
};

} // namespace

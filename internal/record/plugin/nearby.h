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
  Nearby(Bodies &Parts, Shadows &Known, Holder &Of) : Parts(Parts), Known(Known), Of(Of) {}

  // Starts the list of flags anew, from the shadows.
  static void watchFlags(Shadows &Known, Holder &Function) {
    Known.forgetFlags();
    for (Shadow *Part : Function.Children)
      if (Part->Of == Class::Block)
        for (Shadow *Statement : Part->holder().Children)
          Known.watchFlags(*Statement);
  }

  // A pass that expands scalar evolutions drops the flags, metadata and return attributes
  // of any value that it thinks of using again, however far away, and even if it then gives up.
  void findChangedFlags() {
    for (auto &[I, Bits, Annotated] : Known.Flagged)
      if (I && (Annotated ? differs(*I) : I->getRawSubclassOptionalData() != Bits))
        add(I->getParent());
  }

  void compare(ArrayRef<Shadow *> Start) {
    SmallVector<Shadow *, 32> All(Start.begin(), Start.end());
    append_range(All, Known.Invalidated);
    for (Shadow *S : All) {
      if (S->Of == Class::Block && S->Subject)
        add(&S->as<BasicBlock>());
      else if (S->Of == Class::Block && S->Parent == &Of)
        displace(position(*S));
    }
    for (size_t N = 0; N < Blocks.size(); ++N)
      compare(*Blocks[N]);
    if (Displaced && !compareWindow())
      Parts.compareLayout(Of, [&](Holder &S, const BasicBlock &Block) {
        if (!S.Digest)
          Parts.compareBlock(S, Block);
      });
  }

private:
  void add(const BasicBlock *Block) {
    if (Block && Block->getParent() == Of.Subject)
      Blocks.insert(Block);
  }

  // Returns where the function had a block, or the length of its list if it had not.
  size_t position(Shadow &S) {
    // Blocks that came or went before this one have shifted it about as far as the last.
    size_t Guess = std::min<size_t>(uint32_t(S.Position + Known.Drift), Had.size());
    for (size_t Step = 0; S.Parent == &Of && Step < Had.size() + 1; ++Step) {
      for (size_t At : {Guess + Step, Guess - Step}) {
        if (At < Had.size() && Had[At] == &S) {
          Known.Drift = At - S.Position;
          return At;
        }
      }
    }
    return Had.size();
  }

  const BasicBlock *blockAt(size_t At) const {
    return At < Had.size() && Had[At]->Of == Class::Block && Had[At]->Subject ? &Had[At]->as<BasicBlock>() : nullptr;
  }

  void displace(size_t At) {
    Displaced = true;
    if (At == Had.size())
      return;
    First = std::min(First, At);
    Last = std::max(Last, At);
    add(blockAt(At - 1));
    add(blockAt(At + 1));
  }

  // Compares the order of the blocks between two that are in place, if that covers all that has moved.
  bool compareWindow() {
    const BasicBlock *Before = blockAt(First - 1), *After = blockAt(Last + 1);
    if (First > Last || !Before || !After)
      return false;
    SmallVector<Shadow *, 32> Now;
    size_t Fresh = 0, Kept = 0;
    for (const BasicBlock *Block = Before->getNextNode(); Block != After; Block = Block->getNextNode()) {
      Shadow *S = Block ? Known.find(Block) : nullptr;
      if (!S || !S->holder().Digest)
        return false;
      ++(New.count(S) ? Fresh : Kept);
      Now.push_back(S);
    }
    SmallPtrSet<Shadow *, 32> Present(Now.begin(), Now.end());
    size_t Alive = 0;
    for (size_t At = First; At <= Last; ++At) {
      if (Had[At]->Subject && !Present.count(Had[At]))
        return false;
      Alive += Had[At]->Subject != nullptr;
    }
    if (Kept != Alive || Fresh != New.size())
      return false;
    Parts.replaceChildren(Of, First, Last + 1, Now);
    return true;
  }

  void compare(const BasicBlock &Block) {
    Holder &S = Parts.shadow(Block).holder();
    size_t At = position(S);
    if (At == Had.size()) {
      S.Parent = &Of;
      New.insert(&S);
    }
    if (At == Had.size() || blockAt(At - 1) != Block.getPrevNode() || blockAt(At + 1) != Block.getNextNode()) {
      displace(At);
      add(Block.getPrevNode());
      add(Block.getNextNode());
    }
    if (Parts.unchanged(Block))
      return;
    for (const BasicBlock *Neighbour : successors(&Block))
      add(Neighbour);
    for (const BasicBlock *Neighbour : predecessors(&Block))
      add(Neighbour);
    for (Shadow *Old : S.Children)
      followOld(*Old);
    for (const Instruction &I : Block)
      if (differs(I))
        followNew(I);
    Parts.compareBlock(S, Block);
    for (Shadow *Has : S.Children)
      Known.watchFlags(*Has);
  }

  bool differs(const Instruction &I) const {
    Shadow *S = Known.find(&I);
    return !S || !S->Parent || S->Parent->Subject != I.getParent() || !matches(*S, I);
  }

  void followOld(Shadow &Old) {
    if (Old.Of == Class::Instruction && Old.Subject)
      add(Old.as<Instruction>().getParent());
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
  Holder &Of;
  SetVector<const BasicBlock *> Blocks;
  const SmallVectorImpl<Shadow *> &Had = Of.Children;
  // The blocks that the function did not have, and the range of Had that is not as it was.
  SmallPtrSet<Shadow *, 8> New;
  size_t First = SIZE_MAX, Last = 0;
  bool Displaced = false;
};

} // namespace

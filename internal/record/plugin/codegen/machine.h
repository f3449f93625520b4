// Keeps the reader's copy of a machine function in step with LLVM's.
#pragma once

#include "speller.h"

namespace {

// LLVM gives the memory of an erased instruction or block to the next that it makes, and tells nobody. So each
// gets a mark that a new one lacks, and that changes nothing in the output.

// Targets count their comment flags up from 4, and none has come near this.
constexpr uint8_t InstructionMark = 0x80;
inline bool marked(const MachineInstr &MI) { return MI.getAsmPrinterFlags() & InstructionMark; }
inline void mark(const MachineInstr &MI) { const_cast<MachineInstr &>(MI).setAsmPrinterFlag(InstructionMark); }

// A vector doubles as it grows, so only one that was given room for three has a multiple of three.
inline bool marked(const MachineBasicBlock &Block) {
  size_t Room = probabilities(Block).capacity();
  return Room && Room % 3 == 0;
}
inline void mark(const MachineBasicBlock &Block) { probabilities(Block).reserve(3 * std::max<size_t>(probabilities(Block).capacity(), 1)); }

class MachineMirror {
public:
  MachineMirror(Stream &Out, Ids &Numbers, MachineSpeller &Speller) : Out(Out), Numbers(Numbers), Speller(Speller) {
    Whole.Id = Numbers.next();
    Out.send(Message::Place, Whole.Id, 0);
  }

  // Call it when the function's IR has changed.
  void noteIRChange() { ++IRVersion; }

  void compare(const MachineFunction &MF) {
    ++Round;
    Reused.clear();
    compareChildren(Whole, MF, [](Node &, const MachineBasicBlock &) {});
    if (!Reused.empty())
      forgetUsersOfReused(MF);
    compareText(Whole, MF, digest(MF));
    Surroundings Around{MF.getRegInfo(), IRVersion, MF.getFrameInfo().getNumFixedObjects()};
    for (Node *Holder : Whole.Children) {
      auto &Block = *static_cast<const MachineBasicBlock *>(Holder->Subject);
      compareText(*Holder, Block, digest(Block, Around));
      compareChildren(*Holder, Block.instrs(), [&](Node &N, const MachineInstr &MI) { compareText(N, MI, digest(MI, Around)); });
    }
  }

private:
  // Node is what the reader was last told of the function, a block or an instruction.
  struct Node {
    const void *Subject = nullptr;
    Word Digest = 0;
    uint32_t Id = 0;
    uint32_t Round = 0; // the last in which it was in the function
    bool Debug = false;
    std::vector<Node *> Children;
  };

  static bool isDebug(const MachineInstr &MI) { return MI.isDebugInstr(); }
  static bool isDebug(const MachineBasicBlock &) { return false; }

  // The reader's nodes never change class, and never come back once they are erased.
  template <class Part> bool standsFor(const Node &N, const Part &P) const {
    return N.Subject == &P && marked(P) && N.Round + 1 >= Round && N.Debug == isDebug(P);
  }

  template <class Part> LLVM_ATTRIBUTE_NOINLINE Node &find(const Part &P) {
    Node *&Known = BySubject[&P];
    if (Known && standsFor(*Known, P))
      return *Known;
    if (Known && Known->Round + 1 >= Round && std::is_same_v<Part, MachineBasicBlock>)
      Reused.insert(&P);
    mark(P);
    return *(Known = &All.emplace_back(Node{&P, 0, Numbers.next(), Round, isDebug(P), {}}));
  }

  // Digests name a block by its address, so they miss that it is another block now.
  void forgetUsersOfReused(const MachineFunction &MF) {
    auto isReused = [&](const MachineBasicBlock *Block) { return Reused.count(Block); };
    Whole.Digest = 0;
    for (const MachineBasicBlock &Block : MF) {
      if (any_of(Block.predecessors(), isReused) || any_of(Block.successors(), isReused))
        find(Block).Digest = 0;
      for (const MachineInstr &MI : Block.instrs())
        if (any_of(MI.operands(), [&](const MachineOperand &Operand) { return Operand.isMBB() && isReused(Operand.getMBB()); }))
          find(MI).Digest = 0;
    }
  }

  template <class Parts, class Take> void compareChildren(Node &Parent, const Parts &Now, Take take) {
    std::vector<Node *> &Had = Parent.Children;
    size_t Same = 0;
    auto At = Now.begin(), End = Now.end();
    for (; At != End && Same < Had.size() && standsFor(*Had[Same], *At); ++At, ++Same) {
      Had[Same]->Round = Round;
      take(*Had[Same], *At);
    }
    if (At == End && Same == Had.size())
      return;
    Rest.clear();
    for (; At != End; ++At) {
      Rest.push_back(&find(*At));
      Rest.back()->Round = Round;
      take(*Rest.back(), *At);
    }
    size_t Tail = std::mismatch(Had.rbegin(), Had.rend() - Same, Rest.rbegin(), Rest.rend()).first - Had.rbegin();
    SmallVector<uint32_t, 64> Between;
    for (size_t N = 0; N < Rest.size() - Tail; ++N)
      Between.push_back(Rest[N]->Id);
    Out.send(Message::Children, Parent.Id, Same ? Had[Same - 1]->Id : 0, Tail ? Had[Had.size() - Tail]->Id : 0, Between);
    Had.resize(Same);
    append_range(Had, Rest);
  }

  template <class Part> void compareText(Node &N, const Part &P, Word Digest) {
    if (LLVM_UNLIKELY(std::exchange(N.Digest, Digest | 1) != (Digest | 1)))
      send(N, P);
  }

  template <class Part> LLVM_ATTRIBUTE_NOINLINE void send(const Node &N, const Part &P) {
    Speller.send(N.Id, P, [&](const MachineBasicBlock &Block) {
      const Node *Known = BySubject.lookup(&Block);
      return Known && Known->Round == Round ? Known->Id : 0;
    });
  }

  Stream &Out;
  Ids &Numbers;
  MachineSpeller &Speller;
  Node Whole;
  std::deque<Node> All;
  DenseMap<const void *, Node *> BySubject;
  std::vector<Node *> Rest;
  SmallPtrSet<const void *, 8> Reused; // addresses that have passed from one block to another in this round
  uint32_t Round = 0, IRVersion = 0;
};

} // namespace

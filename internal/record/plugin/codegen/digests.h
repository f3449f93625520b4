// Hashes all that LLVM's print of a piece of machine code depends on, so that only what changed is printed.
#pragma once

#include "../digest.h"

#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

namespace {

// A block keeps the probabilities of its edges private. An explicit instantiation may name a private member.
std::vector<BranchProbability> &probabilities(const MachineBasicBlock &Block);
BranchProbability probability(const MachineBasicBlock &Block, MachineBasicBlock::const_succ_iterator Edge);
template <auto List, auto Get> struct ProbabilityAccess {
  friend std::vector<BranchProbability> &probabilities(const MachineBasicBlock &Block) {
    return const_cast<MachineBasicBlock &>(Block).*List;
  }
  friend BranchProbability probability(const MachineBasicBlock &Block, MachineBasicBlock::const_succ_iterator Edge) {
    return (Block.*Get)(Edge);
  }
};
template struct ProbabilityAccess<&MachineBasicBlock::Probs, &MachineBasicBlock::getSuccProbability>;

// Returns the word at an offset in an object.
inline Word bytesOf(const void *Object, size_t Offset = 0) {
  Word Bytes;
  memcpy(&Bytes, static_cast<const char *>(Object) + Offset, sizeof Bytes);
  return Bytes;
}

// Surroundings holds what the print of a block or an instruction takes from elsewhere.
struct Surroundings {
  const MachineRegisterInfo &Registers;
  Word IRVersion;    // unnamed values of the IR go by their numbers
  Word FixedObjects; // on the stack, whose numbers count from the last
};

inline void addOperand(Digest &All, const MachineOperand &Operand, const Surroundings &Around) {
  // An operand is a word of kind, flags and register, its instruction, and two words of contents.
  static_assert(sizeof(MachineOperand) == 4 * sizeof(Word));
  Word Head = bytesOf(&Operand);
  if (Operand.isReg()) {
    if (Register R = Operand.getReg(); R.isVirtual()) {
      LLT Type = Around.Registers.getType(R);
      All.trait(word(Around.Registers.getRegClassOrRegBank(R).getOpaqueValue()) ^ bytesOf(&Type) * 3);
    }
    return All.trait(Head);
  }
  // The bytes that a kind does not use hold leftovers, which cost a needless print at worst.
  if (Operand.isImm())
    return All.trait(Operand.getImm() * 0x2545F4914F6CDD1D + uint32_t(Head));
  All.trait(Head ^ (Operand.isMBB() && Operand.getMBB()->getNumber() < 0));
  if (Operand.isFI() || Operand.isBlockAddress())
    All.trait(Around.IRVersion << 32 | Around.FixedObjects);
  All.trait(bytesOf(&Operand, 2 * sizeof(Word)));
  All.trait(bytesOf(&Operand, 3 * sizeof(Word)));
}

__attribute__((flatten)) inline Word digest(const MachineInstr &MI, const Surroundings &Around) {
  Digest All(1);
  All.trait(Word(MI.getOpcode()) << 32 | MI.getFlags());
  All.trait(word(MI.getDebugLoc().get()) ^ Word(MI.peekDebugInstrNum()) << 44);
  for (const MachineOperand &Operand : MI.operands())
    addOperand(All, Operand, Around);
  for (const MachineMemOperand *Memory : MI.memoperands()) {
    All.trait(Memory->getPseudoValue() ? Around.FixedObjects : Around.IRVersion);
    for (size_t At = 0; At < sizeof(MachineMemOperand); At += sizeof(Word))
      All.trait(bytesOf(Memory, At));
  }
  Word Extras = word(MI.getPreInstrSymbol()) ^ word(MI.getPostInstrSymbol()) * 3 ^ word(MI.getHeapAllocMarker()) * 5;
#if LLVM_VERSION_MAJOR >= 16
  Extras ^= word(MI.getPCSections()) * 7 ^ MI.getCFIType();
#endif
#if LLVM_VERSION_MAJOR >= 19
  Extras ^= word(MI.getMMRAMetadata()) * 9;
#endif
  All.trait(Extras);
  return All.value();
}

inline Word digest(const MachineBasicBlock &Block, const Surroundings &Around) {
  Digest All(1);
  All.trait(Around.IRVersion << 32 | unsigned(Block.getNumber()));
  All.trait(word(Block.getBasicBlock()));
  All.trait(Block.hasAddressTaken() | Block.isEHPad() << 1 | Block.isInlineAsmBrIndirectTarget() << 2 | Block.isEHFuncletEntry() << 3 |
            Block.getSectionID().Type << 4 | Log2(Block.getAlignment()) << 8 | Word(Block.getSectionID().Number) << 16);
#if LLVM_VERSION_MAJOR >= 18
  All.trait(Word(Block.getCallFrameSize()) << 2 | Block.isMachineBlockAddressTaken() << 1 | Block.getBBID().has_value());
#endif
  for (const MachineBasicBlock *Predecessor : Block.predecessors())
    All.trait(word(Predecessor));
  for (const MachineBasicBlock *Successor : Block.successors())
    All.trait(word(Successor) + 1);
  for (BranchProbability Probability : probabilities(Block))
    All.trait(Probability.getNumerator());
  if (Around.Registers.tracksLiveness())
    for (auto &Live : Block.liveins())
      All.trait(Live.LaneMask.getAsInteger() * 0x10001 + unsigned(Live.PhysReg));
  return All.value();
}

// Calls take with each block that a function's header names: where registers are saved and restored, and in jump tables.
template <class Take> void forEachBlockInHeader(const MachineFunction &MF, Take take) {
#if LLVM_VERSION_MAJOR >= 22
  for (auto *Points : {&MF.getFrameInfo().getSavePoints(), &MF.getFrameInfo().getRestorePoints()})
    for (auto &Point : *Points)
      take(*Point.first);
#endif
  if (const MachineJumpTableInfo *Tables = MF.getJumpTableInfo())
    for (const MachineJumpTableEntry &Table : Tables->getJumpTables())
      for (const MachineBasicBlock *Target : Table.MBBs)
        take(*Target);
}

// Covers what is printed before the first block.
inline Word digest(const MachineFunction &MF) {
  using Property = MachineFunctionProperties::Property;
  Word Properties = 0;
  for (unsigned N = 0; N <= unsigned(Property::LastProperty); ++N)
    Properties |= Word(MF.getProperties().hasProperty(Property(N))) << N;
  Digest All(1);
  All.trait(Properties);
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  for (int N = Frame.getObjectIndexBegin(); N < Frame.getObjectIndexEnd(); ++N) {
    All.trait(Frame.getObjectSize(N) << 16 | Frame.getStackID(N) << 8 | Log2(Frame.getObjectAlign(N)));
    All.trait(Frame.getObjectOffset(N));
  }
  if (const MachineJumpTableInfo *Tables = MF.getJumpTableInfo())
    for (const MachineJumpTableEntry &Table : Tables->getJumpTables())
      All.trait(Table.MBBs.size());
  forEachBlockInHeader(MF, [&](const MachineBasicBlock &Block) { All.trait(word(&Block) ^ (Block.getNumber() < 0)); });
  for (const MachineConstantPoolEntry &Entry : MF.getConstantPool()->getConstants())
    All.trait(word(Entry.Val.ConstVal) << 8 | Log2(Entry.getAlign()));
  for (auto &[Physical, Virtual] : MF.getRegInfo().liveins())
    All.trait(Word(Physical.id()) << 32 | Virtual.id());
  return All.value();
}

} // namespace

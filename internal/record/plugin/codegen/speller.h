// Spells machine code as LLVM's dumps do, a node at a time, and says which words in it are references.
#pragma once

#include "../mirror.h"
#include "digests.h"
#include "messages.h"

#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Support/Format.h"

#include <cmath>

namespace {

// TextBuffer collects a text. Unlike LLVM's string streams it is buffered, which halves the cost of printing.
class TextBuffer final : public raw_ostream {
public:
  TextBuffer() { SetBufferSize(1024); }
  ~TextBuffer() override { flush(); }

  StringRef text() {
    flush();
    return Text;
  }
  void clear() {
    flush();
    Text.clear();
  }

private:
  void write_impl(const char *Bytes, size_t Count) override { Text.append(Bytes, Bytes + Count); }
  uint64_t current_pos() const override { return Text.size(); }

  SmallString<256> Text;
};

class MachineSpeller {
public:
  // Gives the ID of a block, or zero if it is in no function.
  using BlockIds = function_ref<uint32_t(const MachineBasicBlock &)>;

  MachineSpeller(const Module &M, Stream &Out, Mirror &Copy)
      : Out(Out), Copy(Copy), Tracker(&M, /*ShouldInitializeAllMetadata=*/false),
        Nowhere(Function::Create(FunctionType::get(Type::getVoidTy(M.getContext()), false), GlobalValue::ExternalLinkage, 0u)) {
    Tracker.setProcessHook([this](AbstractSlotTrackerStorage *Storage, const Module *, bool) { Slots = Storage; });
  }

  // Call it when the IR has changed, since machine code names unnamed values by their numbers.
  void renumber() { Tracker.incorporateFunction(*Nowhere); }

  void send(uint32_t Id, const MachineFunction &MF, BlockIds idOf) {
    start(MF);
    MF.getProperties().print(To);
    To << '\n';
    MF.getFrameInfo().print(MF, To);
    if (const MachineJumpTableInfo *Tables = MF.getJumpTableInfo())
      Tables->print(To);
    forEachBlockInHeader(MF, [&](const MachineBasicBlock &Block) { refer(Block, idOf); });
    MF.getConstantPool()->print(To);
    StringRef Lead = "Function Live Ins: ";
    for (auto &[Physical, Virtual] : MF.getRegInfo().liveins()) {
      To << std::exchange(Lead, ", ") << printReg(Physical, Registers);
      if (Virtual)
        To << " in " << printReg(Virtual, Registers);
    }
    finish(Id, Class::Function, &MF.getFunction(), MF.getName(), To.text().drop_back(MF.getRegInfo().livein_empty()));
  }

  void send(uint32_t Id, const MachineBasicBlock &Block, BlockIds idOf) {
    start(*Block.getParent());
    Block.printName(To, MachineBasicBlock::PrintNameIr | MachineBasicBlock::PrintNameAttributes, &Tracker);
    To << ':';
    StringRef Lead = "\n; predecessors: ";
    for (const MachineBasicBlock *Predecessor : Block.predecessors()) {
      To << std::exchange(Lead, ", ") << printMBBReference(*Predecessor);
      refer(*Predecessor, idOf);
    }
    spellSuccessors(Block, idOf);
    Lead = "\n  liveins: ";
    if (Block.getParent()->getRegInfo().tracksLiveness()) {
      for (auto &Live : Block.liveins()) {
        To << std::exchange(Lead, ", ") << printReg(Live.PhysReg, Registers);
        if (!Live.LaneMask.all())
          To << ":0x" << PrintLaneMask(Live.LaneMask);
      }
    }
    std::string Name = "bb." + itostr(Block.getNumber());
    finish(Id, Class::Block, Block.getBasicBlock(), Name, To.text().drop_front(Name.size()));
  }

  void send(uint32_t Id, const MachineInstr &MI, BlockIds idOf) {
    const MachineFunction &MF = *MI.getMF();
    start(MF);
    for (const MachineOperand &Operand : MI.operands()) {
      if (Operand.isMBB())
        refer(*Operand.getMBB(), idOf);
      else if (Operand.isGlobal())
        refer(Operand.getGlobal());
      else if (Operand.isMetadata())
        refer(Operand.getMetadata());
    }
    const Value *Pointer = referToMemory(MI);
    refer(MI.getHeapAllocMarker());
#if LLVM_VERSION_MAJOR >= 16
    refer(MI.getPCSections());
#endif
#if LLVM_VERSION_MAJOR >= 19
    refer(MI.getMMRAMetadata());
#endif
    refer(MI.getDebugLoc().get());
    MI.print(To, Tracker, /*IsStandalone=*/true, /*SkipOpers=*/false, /*SkipDebugLoc=*/false, /*AddNewLine=*/false,
             MF.getSubtarget().getInstrInfo());
    finish(Id, MI.isDebugInstr() ? Class::DebugRecord : Class::Instruction, Pointer, "", To.text(),
           MI.isBundledWithPred() | MI.isBundledWithSucc() << 1);
  }

private:
  void start(const MachineFunction &MF) {
    Tracker.incorporateFunction(MF.getFunction());
    Tracker.getLocalSlot(&MF.getFunction().front()); // makes it number the function now, and give us Slots
    Registers = MF.getSubtarget().getRegisterInfo();
    To.clear();
    Words.clear();
    Targets.clear();
  }

  void finish(uint32_t Id, Class Of, const Value *Origin, StringRef Name, StringRef Text, unsigned Bundle = 0) {
    bool Known = Origin && (!isa<Constant>(Origin) || isa<GlobalValue>(Origin));
    Out.send(MachineNode, Id, Of, Known ? Copy.id(*Origin) : 0, Bundle, Name, Text, Words.text(), Targets);
  }

  void spellSuccessors(const MachineBasicBlock &Block, BlockIds idOf) {
    StringRef Lead = "\n  successors: ";
    for (auto At = Block.succ_begin(); At != Block.succ_end(); ++At) {
      To << std::exchange(Lead, ", ") << printMBBReference(**At);
      refer(**At, idOf);
      if (Block.hasSuccessorProbabilities())
        To << '(' << format_hex(probability(Block, At).getNumerator(), 10) << ')';
    }
    Lead = "; ";
    for (auto At = Block.succ_begin(); Block.hasSuccessorProbabilities() && At != Block.succ_end(); ++At) {
      double Share = double(probability(Block, At).getNumerator()) / BranchProbability::getDenominator();
      unsigned Hundredths = std::rint(Share * 100 * 100);
      To << std::exchange(Lead, ", ") << printMBBReference(**At) << '(' << Hundredths / 100 << '.' << Hundredths / 10 % 10
         << Hundredths % 10 << "%)";
    }
  }

  // Returns the IR pointer of the first memory operand that has one.
  const Value *referToMemory(const MachineInstr &MI) {
    const Value *Pointer = nullptr;
    for (const MachineMemOperand *Memory : MI.memoperands()) {
      Pointer = Pointer ? Pointer : Memory->getValue();
      refer(dyn_cast_or_null<GlobalValue>(Memory->getValue()));
      AAMDNodes Aliasing = Memory->getAAInfo();
      for (const MDNode *Node : {Aliasing.TBAA, Aliasing.Scope, Aliasing.NoAlias})
        refer(Node);
#if LLVM_VERSION_MAJOR >= 22
      refer(Aliasing.NoAliasAddrSpace);
#endif
      refer(Memory->getRanges());
    }
    return Pointer;
  }

  void refer(const MachineBasicBlock &Block, BlockIds idOf) {
    if (uint32_t Id = idOf(Block)) {
      Words << "%bb." << Block.getNumber() << '\n';
      Targets.push_back(makeRef(Values, Id));
    }
  }

  void refer(const GlobalValue *Global) {
    if (uint32_t Id = Global ? Copy.id(*Global) : 0) {
      Global->printAsOperand(Words, /*PrintType=*/false, Tracker);
      Words << '\n';
      Targets.push_back(makeRef(Values, Id));
    }
  }

  void refer(const MDNode *Node) {
    if (!Node || isa<DIExpression>(Node))
      return;
    Slots->createMetadataSlot(Node);
    Words << '!' << Slots->getMetadataSlot(Node) << '\n';
    Targets.push_back(Copy.terms().metadata(Node));
  }

  Stream &Out;
  Mirror &Copy;
  ModuleSlotTracker Tracker;
  AbstractSlotTrackerStorage *Slots = nullptr;
  std::unique_ptr<Function> Nowhere; // for the tracker to turn to
  const TargetRegisterInfo *Registers = nullptr;
  TextBuffer To, Words; // the node, and a line for each of its references
  SmallVector<Ref, 8> Targets;
};

} // namespace

// What makes up each sort of node. A visit tells a sink, without printing:
//
//   trait(word)        something that the node's shape depends on
//   operand(value)     what fills the next hole, in text order
//   metadata(node)     the same, for metadata
//   attributes(owner)  the same, for the owner's attribute group if it has one
//   repeat()           that the operands to come do not affect the shape
//   name(text), attachment(kind, node)
#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

#include <cstring>

#define HAS_DEBUG_RECORDS (LLVM_VERSION_MAJOR >= 19)

namespace {
using namespace llvm;

using Word = uint64_t;
inline Word word(const void *Pointer) { return reinterpret_cast<uintptr_t>(Pointer); }

template <class Take> void forEachWord(StringRef Text, Take take) {
  take(Text.size());
  const char *Bytes = Text.data();
  auto load = [&](size_t At, auto Chunk) { return memcpy(&Chunk, Bytes + At, sizeof Chunk), Word(Chunk); };
  // The last word overlaps those before it, which spares a loop over single bytes.
  if (size_t Size = Text.size(); Size >= 8) {
    for (size_t At = 0; At + 8 < Size; At += 8)
      take(load(At, Word()));
    take(load(Size - 8, Word()));
  } else if (Size >= 4) {
    take(load(0, uint32_t()) << 32 | load(Size - 4, uint32_t()));
  } else if (Size > 0) {
    take(load(0, uint8_t()) << 16 | load(Size / 2, uint8_t()) << 8 | load(Size - 1, uint8_t()));
  }
}

// Flags, predicates, alignments, orderings and calling conventions all live in these bits.
inline Word packedBits(const Value &V) {
  struct Access : Value {
    using Value::getSubclassDataFromValue;
  };
  return V.getValueID() | V.getRawSubclassOptionalData() << 8 | Word((V.*&Access::getSubclassDataFromValue)()) << 16;
}

// From LLVM 23 these are not among the packed bits. Their bytes are taken, so that no new flag is missed.
inline Word fastMathBits(FastMathFlags Flags) {
  static_assert(sizeof Flags <= sizeof(Word) && std::has_unique_object_representations_v<FastMathFlags>);
  Word Bits = 0;
  memcpy(&Bits, &Flags, sizeof Flags);
  return Bits;
}

template <class Sink> void visitText(StringRef Text, Sink &S) {
  forEachWord(Text, [&](Word W) { S.trait(W); });
}

template <class Sink> void visitName(const Value &V, Sink &S) {
  if (V.hasName())
    S.name(V.getName());
}

using Attachments = SmallVector<std::pair<unsigned, MDNode *>, 8>;

template <class Sink> void visitMetadataOperand(const Metadata *MD, Sink &S) {
  if (auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(MD)) {
    S.trait(1);
    S.operand(Wrapped->getValue());
  } else if (auto *List = dyn_cast_or_null<DIArgList>(MD)) {
    S.trait(2 + List->getArgs().size());
    for (const ValueAsMetadata *Argument : List->getArgs())
      S.operand(Argument->getValue());
  } else {
    S.trait(0);
    S.metadata(MD);
  }
}

template <class Range, class Sink> void visitArguments(const Range &Arguments, Sink &S) {
  for (const Value *Argument : Arguments) {
    if (auto *MD = dyn_cast_or_null<MetadataAsValue>(Argument))
      visitMetadataOperand(MD->getMetadata(), S);
    else
      S.operand(Argument);
  }
}

template <class Sink> void visitCall(const CallBase &Call, Sink &S) {
  S.trait(word(Call.getFunctionType()));
  S.trait(word(Call.getAttributes().getRawPointer()));
  S.operand(Call.getCalledOperand());
  visitArguments(Call.args(), S);
  S.attributes(Call);
  if (Call.hasOperandBundles()) {
    for (const CallBase::BundleOpInfo &Bundle : Call.bundle_op_infos()) {
      S.trait(word(Bundle.Tag));
      S.trait(Bundle.End - Bundle.Begin);
      visitArguments(make_range(Call.op_begin() + Bundle.Begin, Call.op_begin() + Bundle.End), S);
    }
  }
  if (Call.isTerminator()) {
    for (unsigned I = 0, Count = Call.getNumSuccessors(); I < Count; ++I)
      S.operand(Call.getSuccessor(I));
  } else if (Call.isMustTailCall()) {
    S.trait(Call.getFunction()->isVarArg());
  }
}

template <class Sink> void visitOperands(const Instruction &I, Sink &S) {
  switch (I.getOpcode()) {
  case Instruction::Call:
  case Instruction::Invoke:
  case Instruction::CallBr:
    return visitCall(cast<CallBase>(I), S);
#if LLVM_VERSION_MAJOR < 23 // from then on, a branch's operands are in text order
  case Instruction::Br:
    if (I.getNumOperands() == 1)
      break;
    S.operand(I.getOperand(0));
    S.operand(cast<BranchInst>(I).getSuccessor(0));
    return S.operand(cast<BranchInst>(I).getSuccessor(1));
#endif
  case Instruction::Switch:
    S.operand(I.getOperand(0));
    S.operand(I.getOperand(1));
    S.repeat();
    for (auto &Case : cast<SwitchInst>(I).cases()) {
      S.operand(Case.getCaseValue());
      S.operand(Case.getCaseSuccessor());
    }
    return;
  case Instruction::PHI:
    S.repeat();
    for (unsigned N = 0; N < I.getNumOperands(); ++N) {
      S.operand(I.getOperand(N));
      S.operand(cast<PHINode>(I).getIncomingBlock(N));
    }
    return;
  case Instruction::Alloca: {
    S.trait(word(cast<AllocaInst>(I).getAllocatedType()));
    auto *Count = dyn_cast_or_null<ConstantInt>(I.getOperand(0));
    if (Count && Count->getBitWidth() == 32 && Count->isOne())
      return;
    break;
  }
  case Instruction::CatchSwitch: {
    auto &Switch = cast<CatchSwitchInst>(I);
    S.operand(Switch.getParentPad());
    for (const BasicBlock *Handler : Switch.handlers())
      S.operand(Handler);
    if (Switch.hasUnwindDest())
      S.operand(Switch.getUnwindDest());
    return;
  }
  case Instruction::CatchPad:
  case Instruction::CleanupPad:
    S.operand(cast<FuncletPadInst>(I).getParentPad());
    return visitArguments(cast<FuncletPadInst>(I).arg_operands(), S);
  case Instruction::GetElementPtr:
    S.trait(word(cast<GetElementPtrInst>(I).getSourceElementType()));
    break;
  case Instruction::ShuffleVector: // the reader takes the mask from the shape's sample
    S.trait(word(cast<ShuffleVectorInst>(I).getShuffleMaskForBitcode()));
    break;
  case Instruction::ExtractValue:
    for (unsigned Index : cast<ExtractValueInst>(I).indices())
      S.trait(Index);
    break;
  case Instruction::InsertValue:
    for (unsigned Index : cast<InsertValueInst>(I).indices())
      S.trait(Index);
    break;
  case Instruction::Load:
    S.trait(cast<LoadInst>(I).getSyncScopeID());
    break;
  case Instruction::Store:
    S.trait(cast<StoreInst>(I).getSyncScopeID());
    break;
  case Instruction::Fence:
    S.trait(cast<FenceInst>(I).getSyncScopeID());
    break;
  case Instruction::AtomicCmpXchg:
    S.trait(cast<AtomicCmpXchgInst>(I).getSyncScopeID());
    break;
  case Instruction::AtomicRMW:
    S.trait(cast<AtomicRMWInst>(I).getSyncScopeID());
    break;
  }
  for (const Value *Operand : I.operands())
    S.operand(Operand);
}

template <class Sink> void visit(const Instruction &I, Sink &S) {
  S.trait(packedBits(I));
  S.trait(word(I.getType()));
#if LLVM_VERSION_MAJOR >= 23
  if (isa<FPMathOperator>(I))
    S.trait(fastMathBits(I.getFastMathFlags()));
#endif
  visitOperands(I, S);
  visitName(I, S);
  if (MDNode *Location = I.getDebugLoc().getAsMDNode())
    S.attachment(LLVMContext::MD_dbg, Location);
  if (I.hasMetadataOtherThanDebugLoc()) {
    Attachments All;
    I.getAllMetadataOtherThanDebugLoc(All);
    for (auto &[Kind, Node] : All)
      S.attachment(Kind, Node);
  }
}

template <class Sink> void visit(const BasicBlock &Block, Sink &S) {
  S.trait(Value::BasicBlockVal);
  visitName(Block, S);
}

template <class Sink> void visit(const Argument &A, Sink &S) {
  S.trait(Value::ArgumentVal);
  S.trait(word(A.getType()));
  visitName(A, S);
}

#if HAS_DEBUG_RECORDS
template <class Sink> void visit(const DbgRecord &Record, Sink &S) {
  if (auto *Variable = dyn_cast<DbgVariableRecord>(&Record)) {
    S.trait(~Word(1 + unsigned(Variable->getType())));
    visitMetadataOperand(Variable->getRawLocation(), S);
    S.metadata(Variable->getRawVariable());
    S.metadata(Variable->getRawExpression());
    if (Variable->isDbgAssign()) {
      S.metadata(Variable->getRawAssignID());
      visitMetadataOperand(Variable->getRawAddress(), S);
      S.metadata(Variable->getRawAddressExpression());
    }
  } else {
    S.trait(~Word(0));
    S.metadata(cast<DbgLabelRecord>(Record).getRawLabel());
  }
  S.metadata(Record.getDebugLoc().getAsMDNode());
}
#endif

// Calls take with each global and block that a constant's text names, in order.
template <class Take> void forEachReference(const Value *V, Take &&take) {
  if (isa<GlobalValue>(V)) {
    take(V);
  } else if (auto *Address = dyn_cast<BlockAddress>(V)) {
    take(Address->getFunction());
    take(Address->getBasicBlock());
  } else if (auto *Compound = dyn_cast<Constant>(V)) {
    for (const Value *Part : Compound->operands())
      forEachReference(Part, take);
  }
}

} // namespace

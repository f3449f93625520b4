// Prints one sample of a shape. LLVM's printer walks the whole module on each
// call for a value that is in one, so a sample is a copy that is in none.
#pragma once

#include "fields.h"

#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Support/raw_ostream.h"

namespace {

template <class Print> std::string printed(Print print) {
  std::string Text;
  raw_string_ostream Out(Text);
  Out.SetBufferSize(1000); // LLVM prints a token or a byte at a time
  print(Out);
  Out.flush();
  return Text;
}

inline std::string textOf(const Type *T) {
  return printed([&](raw_ostream &Out) { T->print(Out, false, /*NoDetails=*/true); });
}

inline std::string textOf(const Value &Copy) {
  ModuleSlotTracker NoSlots(nullptr);
  return printed([&](raw_ostream &Out) { Copy.print(Out, NoSlots); });
}

inline Metadata *standIn(LLVMContext &Context, Metadata *MD) {
  auto undefined = [](ValueAsMetadata *V) { return ValueAsMetadata::get(UndefValue::get(V->getType())); };
  if (auto *Wrapped = dyn_cast<ValueAsMetadata>(MD))
    return undefined(Wrapped);
  auto *List = dyn_cast<DIArgList>(MD);
  if (!List)
    return MDString::get(Context, "");
  SmallVector<ValueAsMetadata *> Arguments;
  for (ValueAsMetadata *Argument : List->getArgs())
    Arguments.push_back(undefined(Argument));
  return DIArgList::get(Context, Arguments);
}

inline std::string sample(const Instruction &I) {
  LLVMContext &Context = I.getContext();
  // A musttail call ends in "..." if its function does.
  auto *Signature = FunctionType::get(Type::getVoidTy(Context), I.getFunction()->isVarArg());
  std::unique_ptr<Function> Holder(Function::Create(Signature, GlobalValue::ExternalLinkage, 0u));
  BasicBlock *Block = BasicBlock::Create(Context, "", Holder.get());
  Instruction *Copy = I.clone();
#if LLVM_VERSION_MAJOR >= 16
  Copy->insertInto(Block, Block->end());
#else
  Block->getInstList().push_back(Copy);
#endif
  Attachments All;
  Copy->getAllMetadata(All);
  for (auto &Attachment : All)
    Copy->setMetadata(Attachment.first, nullptr);
  for (Use &Operand : Copy->operands()) {
    if (!Operand || isa<ConstantInt>(Operand))
      continue;
    if (auto *MD = dyn_cast<MetadataAsValue>(Operand))
      Operand = MetadataAsValue::get(Context, standIn(Context, MD->getMetadata()));
    else if (isa<BasicBlock>(Operand))
      Operand = Block;
    else
      Operand = UndefValue::get(Operand->getType());
  }
  if (auto *Phi = dyn_cast<PHINode>(Copy))
    for (unsigned N = 0; N < Phi->getNumIncomingValues(); ++N)
      Phi->setIncomingBlock(N, Block);
  return textOf(*Copy);
}

inline std::string sample(const BasicBlock &) { return ""; }
inline std::string sample(const Argument &A) { return textOf(A.getType()); }

inline std::string textOfObject(GlobalObject &Copy, const GlobalObject &Original) {
  if (const Comdat *Group = Original.getComdat()) {
    Copy.setComdat(const_cast<Comdat *>(Group));
    if (Group->getName() == Original.getName())
      Copy.setName(Original.getName());
  }
  return textOf(Copy);
}

inline std::string sample(const Function &F) {
  std::unique_ptr<Function> Copy(Function::Create(F.getFunctionType(), F.getLinkage(), F.getAddressSpace()));
  Copy->copyAttributesFrom(&F);
  if (F.isDeclaration())
    return textOfObject(*Copy, F);
  BasicBlock::Create(F.getContext(), "", Copy.get());
  std::string Text = textOfObject(*Copy, F);
  return Text.substr(0, Text.rfind('{'));
}

inline std::string sample(const GlobalVariable &V) {
  Constant *Initializer = V.hasInitializer() ? UndefValue::get(V.getValueType()) : nullptr;
  std::unique_ptr<GlobalVariable> Copy(
      new GlobalVariable(V.getValueType(), V.isConstant(), V.getLinkage(), Initializer, "", V.getThreadLocalMode(), V.getAddressSpace()));
  Copy->copyAttributesFrom(&V);
  return textOfObject(*Copy, V);
}

template <class Indirect> std::string sampleIndirect(const GlobalValue &G) {
  auto *Target = cast_or_null<Constant>(G.getOperand(0));
  std::unique_ptr<Indirect> Copy(Indirect::create(G.getValueType(), G.getAddressSpace(), G.getLinkage(), "", Target, nullptr));
  if constexpr (std::is_same_v<Indirect, GlobalAlias>)
    Copy->copyAttributesFrom(cast<GlobalAlias>(&G));
  Copy->setVisibility(G.getVisibility());
  Copy->setDSOLocal(G.isDSOLocal());
  Copy->setPartition(G.getPartition());
  return textOf(*Copy);
}

inline std::string sample(const GlobalValue &G) {
  if (auto *F = dyn_cast<Function>(&G))
    return sample(*F);
  if (auto *V = dyn_cast<GlobalVariable>(&G))
    return sample(*V);
  return isa<GlobalAlias>(G) ? sampleIndirect<GlobalAlias>(G) : sampleIndirect<GlobalIFunc>(G);
}

#if HAS_DEBUG_RECORDS
inline std::string sampleOperand(const Metadata *MD) {
  if (auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(MD))
    return textOf(Wrapped->getType()) + " undef";
  auto *List = dyn_cast_or_null<DIArgList>(MD);
  if (!List)
    return "!0";
  std::string Text;
  for (const ValueAsMetadata *Argument : List->getArgs())
    Text += (Text.empty() ? "" : ", ") + sampleOperand(Argument);
  return "!DIArgList(" + Text + ")";
}

inline std::string sample(const DbgRecord &Record) {
  auto *Variable = dyn_cast<DbgVariableRecord>(&Record);
  if (!Variable)
    return "#dbg_label(!0, !0)";
  std::string Operands = "(" + sampleOperand(Variable->getRawLocation()) + ", !0, !0, !0";
  if (Variable->isDbgAssign())
    return "#dbg_assign" + Operands + ", " + sampleOperand(Variable->getRawAddress()) + ", !0, !0)";
  if (Variable->getType() == DbgVariableRecord::LocationType::Value)
    return "#dbg_value" + Operands + ")";
  return (Variable->isAddressOfVariable() ? "#dbg_declare" : "#dbg_declare_value") + Operands + ")";
}
#endif

} // namespace

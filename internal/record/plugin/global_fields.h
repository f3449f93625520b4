// What makes up a global variable, an alias, an ifunc or a function's header. See fields.h.
#pragma once

#include "fields.h"

namespace {

template <class Sink> void visitFunction(const Function &F, Sink &S) {
  S.trait(word(F.getAttributes().getRawPointer()));
  S.trait(F.isDeclaration() | Word(encode(F.getAlign())) << 1);
  if (F.hasGC())
    visitText(F.getGC(), S);
  S.attributes(F);
  if (F.hasPrefixData())
    S.operand(F.getPrefixData());
  if (F.hasPrologueData())
    S.operand(F.getPrologueData());
  if (F.hasPersonalityFn())
    S.operand(F.getPersonalityFn());
}

template <class Sink> void visitVariable(const GlobalVariable &V, Sink &S) {
  S.trait(V.isConstant() | V.isExternallyInitialized() << 1 | V.hasAttributes() << 2 | Word(encode(V.getAlign())) << 3);
#if LLVM_VERSION_MAJOR >= 18
  S.trait(V.getCodeModelRaw());
#endif
  if (V.hasInitializer())
    S.operand(V.getInitializer());
  if (V.hasAttributes()) {
    visitText(V.getAttributes().getAsString(), S);
    S.attributes(V);
  }
}

template <class Sink> void visitObject(const GlobalObject &Object, Sink &S) {
  S.trait(Object.hasSection() | Object.hasComdat() << 1);
  if (Object.hasSection())
    visitText(Object.getSection(), S);
  if (const Comdat *Group = Object.getComdat()) {
    S.trait(Group->getSelectionKind());
    visitText(Group->getName() == Object.getName() ? "" : Group->getName(), S);
  }
  if (Object.hasMetadata()) {
    Attachments All;
    Object.getAllMetadata(All);
    for (auto &[Kind, Node] : All)
      S.attachment(Kind, Node);
  }
}

template <class Sink> void visit(const GlobalValue &G, Sink &S) {
  S.trait(packedBits(G));
  S.trait(G.getLinkage() | G.getVisibility() << 8 | unsigned(G.getUnnamedAddr()) << 12 | G.getDLLStorageClass() << 16 |
          G.getThreadLocalMode() << 20 | G.isDSOLocal() << 24 | G.hasPartition() << 25);
  S.trait(word(G.getType()));
  S.trait(word(G.getValueType()));
  if (G.hasPartition())
    visitText(G.getPartition(), S);
#if LLVM_VERSION_MAJOR >= 15
  if (G.hasSanitizerMetadata()) {
    auto &Sanitizer = G.getSanitizerMetadata();
    S.trait(16 | Sanitizer.NoAddress | Sanitizer.NoHWAddress << 1 | Sanitizer.Memtag << 2 | Sanitizer.IsDynInit << 3);
  }
#endif
  if (auto *F = dyn_cast<Function>(&G)) {
    visitFunction(*F, S);
  } else if (auto *V = dyn_cast<GlobalVariable>(&G)) {
    visitVariable(*V, S);
  } else {
    S.trait(isa_and_nonnull<ConstantExpr>(G.getOperand(0))); // which is printed without its type
    S.operand(G.getOperand(0));
  }
  if (auto *Object = dyn_cast<GlobalObject>(&G))
    visitObject(*Object, S);
  visitName(G, S);
}

inline AttributeSet groupOf(const CallBase &Call) { return Call.getAttributes().getFnAttrs(); }
inline AttributeSet groupOf(const Function &F) { return F.getAttributes().getFnAttrs(); }
inline AttributeSet groupOf(const GlobalVariable &V) { return V.getAttributes(); }

} // namespace

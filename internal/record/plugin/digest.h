// Tells in one quick walk whether a block may have changed. Most passes leave
// most blocks alone, so this is where the plugin spends its time.
#pragma once

#include "fields.h"

namespace {

template <class Take> void forEachStatement(const BasicBlock &Block, Take take) {
  for (const Instruction &I : Block) {
#if LLVM_VERSION_MAJOR >= 23
    for (const DbgRecord &Record : I.getDbgRecordRange())
      take(Record);
#elif HAS_DEBUG_RECORDS
    if (I.DebugMarker)
      for (const DbgRecord &Record : I.DebugMarker->StoredDbgRecords)
        take(Record);
#endif
    take(I);
  }
}

// Digest is the sink that hashes addresses and bits. It reads no shadow, so it
// cannot tell a value from an earlier one at the same address: see Shadows::retire.
class Digest {
public:
  explicit Digest(Word Seed) : State(Seed) {}
  Word value() const { return State; }

  void trait(Word W) {
    __uint128_t Product = __uint128_t(State ^ W) * 0x9E3779B97F4A7C15;
    State = Word(Product) ^ Word(Product >> 64);
  }
  void operand(const Value *V) { trait(word(V)); }
  void metadata(const Metadata *MD) { trait(word(MD)); }
  template <class Owner> void attributes(const Owner &) {}
  void repeat() {}
  void name(StringRef Name) {
    forEachWord(Name, [&](Word W) { trait(W); });
  }
  void attachment(unsigned Kind, const MDNode *Node) { trait(word(Node) ^ Word(Kind) << 48); }

private:
  Word State;
};

// The result is never zero.
__attribute__((flatten, noinline)) Word digest(const BasicBlock &Block, Word Salt) {
  Digest All(~Salt);
  visit(Block, All);
  forEachStatement(Block, [&](auto &Statement) {
    Digest One(0); // a hash of its own, so that the processor can work on several at once
    One.trait(word(&Statement));
    visit(Statement, One);
    All.trait(One.value());
  });
  return All.value() | 1;
}

// Hashes what a pass on one function may change of a global that it names. It looks nothing up.
inline Word quickDigest(const GlobalValue &G) {
  Digest All(packedBits(G) | Word(G.getLinkage()) << 32 | Word(G.getUnnamedAddr()) << 40 | Word(G.isDSOLocal()) << 48);
  if (auto *F = dyn_cast<Function>(&G)) {
    All.trait(encode(F->getAlign()));
    All.trait(word(F->getAttributes().getRawPointer()));
  } else if (auto *V = dyn_cast<GlobalVariable>(&G)) {
    All.trait(encode(V->getAlign()) << 1 | V->isConstant());
    All.operand(V->hasInitializer() ? V->getInitializer() : nullptr);
  }
  return All.value();
}

} // namespace

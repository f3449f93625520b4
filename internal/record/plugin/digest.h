// Hashes nodes: the plugin keeps a node's digest, and no copy of it. Most passes leave most
// blocks alone, so the walk that tells whether one may have changed is where it spends its time.
#pragma once

#include "global_fields.h"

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

// Hashes all of a node but its children. The result is never zero.
template <class Node> Word ownDigest(const Node &N) {
  Digest All(1);
  visit(N, All);
  return All.value() | 1;
}

// Hashes a block with its statements, whose own digests it lists in Each. The result is never zero.
__attribute__((flatten, noinline)) Word digest(const BasicBlock &Block, SmallVectorImpl<Word> &Each) {
  Digest All(ownDigest(Block));
  Each.clear();
  forEachStatement(Block, [&](auto &Statement) {
    Word Own = ownDigest(Statement);
    Each.push_back(Own);
    All.trait(Own + word(&Statement));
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

// Compares functions' bodies with their shadows, and sends what differs.
#pragma once

#include "dictionary.h"

namespace {

// Describer is the sink that sends a node.
class Describer {
public:
  Describer(Dictionary &Terms, Shadow &S) : Terms(Terms), S(S), Function(S.isGlobal() ? nullptr : S.function()) {}

  template <class Node> void send(Stream &Out, const Node &N, Word OwnDigest) {
    S.Sent = OwnDigest;
    visit(N, *this);
    unsigned Shape = Terms.shape(Key, S.Of, N);
    Out.send(Message::Node, S.Id, Shape, Name, Operands, Attached);
  }

  void trait(Word W) { Key.push_back(W); }
  void operand(const Value *V) {
    if (!Repeating)
      Key.push_back(word(V ? V->getType() : nullptr));
    if (!V)
      return Operands.push_back(0);
    Shadow &Operand = Terms.operand(V, S);
    Operands.push_back(Operand.ref());
    if (Function)
      noteGlobals(Operand);
  }
  void metadata(const Metadata *MD) { Operands.push_back(Terms.metadata(MD)); }
  template <class Owner> void attributes(const Owner &O) {
    if (AttributeSet Set = groupOf(O); Set.hasAttributes())
      Operands.push_back(Terms.group(Set));
  }
  void repeat() { Repeating = true; }
  void name(StringRef Text) { Name = Text; }
  void attachment(unsigned Kind, const MDNode *Node) { Attached.append({Terms.attachmentKind(Kind), Terms.metadata(Node)}); }

private:
  void noteGlobals(Shadow &Operand) {
    if (Operand.isGlobal())
      Function->Globals.insert(&Operand.global());
    else if (Operand.Of == Class::Constant)
      for (Shadow *Reference : Operand.holder().Children)
        noteGlobals(*Reference);
  }

  Dictionary &Terms;
  Shadow &S;
  GlobalShadow *Function;
  SmallVector<Word, 16> Key;
  SmallVector<Ref, 8> Operands, Attached;
  StringRef Name;
  bool Repeating = false;
};

class Bodies {
public:
  Bodies(Stream &Out, Shadows &Known, Ids &Numbers, Dictionary &Terms) : Out(Out), Known(Known), Numbers(Numbers), Terms(Terms) {}

  void compare(Holder &Of) {
    do {
      Retyped = false;
      compareLayout(Of, [&](Holder &S, const BasicBlock &Block) {
        if (Word Now = digest(Block, OwnDigests); Now != S.Digest)
          compareStatements(S, Block, Now);
      });
    } while (Retyped);
  }

  // Compares a function's arguments and the order of its blocks, and calls take with each block.
  template <class Take> void compareLayout(Holder &Of, Take take) {
    auto &F = Of.as<Function>();
    Walk Parts(*this, Of);
    if (!F.isDeclaration())
      for (const Argument &A : F.args())
        compare(Parts.next(A), A, ownDigest(A));
    for (const BasicBlock &Block : F)
      take(Parts.next(Block).holder(), Block);
    Parts.finish();
  }

  void compareBlock(Holder &Of, const BasicBlock &Block) { compareStatements(Of, Block, digest(Block, OwnDigests)); }

  // Reports whether a block is as its shadow says, and sends nothing.
  bool unchanged(const BasicBlock &Block) {
    Shadow *Of = Known.find(static_cast<const Value *>(&Block));
    return Of && Of->holder().Digest == digest(Block, OwnDigests);
  }

  Shadow &shadow(const Value &V) { return Terms.shadow(&V); }

  // Replaces a range of children. There must be a child on either side of it.
  void replaceChildren(Holder &Parent, size_t Begin, size_t End, ArrayRef<Shadow *> With) {
    auto &All = Parent.Children;
    for (size_t At = Begin; At < End; ++At)
      All[At]->Parent = nullptr;
    SmallVector<uint32_t, 32> Ids;
    for (Shadow *S : With) {
      S->Parent = &Parent;
      S->Position = Begin + Ids.size() - Known.Drift;
      Ids.push_back(S->Id);
    }
    Out.send(Message::Children, Parent.Id, All[Begin - 1]->Id, All[End]->Id, Ids);
    All.insert(All.erase(All.begin() + Begin, All.begin() + End), With.begin(), With.end());
  }

  // Retires what was taken out of a function or a block and put in no other.
  void retireOrphans() {
    for (Shadow *S : Unlinked)
      if (!S->Parent)
        Known.retire(*S);
    Unlinked.clear();
  }

private:
  static const void *subject(const Value &V) { return &V; }

#if HAS_DEBUG_RECORDS
  // LLVM does not say when it frees a record, so one is known by its address and
  // its variable. The result is odd, unlike the address of any value.
  static const void *subject(const DbgRecord &Record) {
    auto *Variable = dyn_cast<DbgVariableRecord>(&Record);
    return reinterpret_cast<void *>((word(&Record) ^ word(Variable ? Variable->getRawVariable() : nullptr) * 0x9E3779B97F4A7C15) | 1);
  }

  Shadow &shadow(const DbgRecord &Record) {
    if (Shadow *S = Known.find(subject(Record)))
      return *S;
    Shadow &S = Known.add(subject(Record), nullptr, Class::DebugRecord);
    S.Id = Numbers.next();
    return S;
  }
#endif

  // Walk compares a parent's children, given one by one, with the list that it had, and sends the part that differs.
  class Walk {
  public:
    Walk(Bodies &B, Holder &Parent) : B(B), Parent(Parent), Had(Parent.Children) {}

    template <class Node> Shadow &next(const Node &N) {
      return !Differs && At < Had.size() && Had[At]->Subject == subject(N) ? *Had[At++] : outOfOrder(N);
    }

    void finish() {
      if (!Differs && At == Had.size())
        return;
      diverge();
      size_t Same = std::mismatch(Had.begin(), Had.end(), Has.begin(), Has.end()).first - Had.begin();
      size_t Tail = std::mismatch(Had.rbegin(), Had.rend() - Same, Has.rbegin(), Has.rend() - Same).first - Had.rbegin();
      for (Shadow *S : ArrayRef<Shadow *>(Had).drop_front(Same).drop_back(Tail)) {
        if (S->Parent == &Parent) {
          S->Parent = nullptr;
          B.Unlinked.push_back(S);
        }
      }
      SmallVector<uint32_t, 64> Between;
      for (size_t N = Same; N < Has.size(); ++N) {
        Has[N]->Parent = &Parent;
        Has[N]->Position = N;
        if (N < Has.size() - Tail)
          Between.push_back(Has[N]->Id);
      }
      B.Out.send(Message::Children, Parent.Id, Same ? Has[Same - 1]->Id : 0, Tail ? Has[Has.size() - Tail]->Id : 0, Between);
      Had.assign(Has.begin(), Has.end());
    }

  private:
    void diverge() {
      if (!Differs)
        Has.assign(Had.begin(), Had.begin() + At);
      Differs = true;
    }

    template <class Node> LLVM_ATTRIBUTE_NOINLINE Shadow &outOfOrder(const Node &N) {
      // A debug record that is made anew just as it was is no change, whatever address it gets.
      if constexpr (!std::is_base_of_v<Value, Node>) {
        if (!Differs && At < Had.size() && Had[At]->Of == Class::DebugRecord && Had[At]->Subject && Had[At]->Parent == &Parent &&
            matches(*Had[At], N)) {
          B.Known.rebind(*Had[At], subject(N));
          return *Had[At++];
        }
      }
      diverge();
      Shadow &S = At < Had.size() && Had[At]->Subject == subject(N) ? *Had[At] : B.shadow(N);
      if (S.Parent == &Parent)
        At = S.Position + 1;
      else if (GlobalShadow *From = S.function(), *To = Parent.function(); From && From != To)
        To->Globals.insert(From->Globals.begin(), From->Globals.end());
      S.Parent = &Parent;
      Has.push_back(&S);
      return S;
    }

    Bodies &B;
    Holder &Parent;
    SmallVectorImpl<Shadow *> &Had;
    SmallVector<Shadow *, 64> Has;
    size_t At = 0;
    bool Differs = false;
  };

  LLVM_ATTRIBUTE_NOINLINE void compareStatements(Holder &Of, const BasicBlock &Block, Word Digest) {
    Of.Digest = Digest;
    compare(Of, Block, ownDigest(Block));
    Walk Statements(*this, Of);
    const Word *Own = OwnDigests.data();
    forEachStatement(Block, [&](auto &N) { compare(Statements.next(N), N, *Own++); });
    Statements.finish();
  }

  template <class Node> void compare(Shadow &S, const Node &N, Word OwnDigest) {
    if (OwnDigest != S.Sent)
      describe(S, N, OwnDigest);
  }

  template <class Node> LLVM_ATTRIBUTE_NOINLINE void describe(Shadow &S, const Node &N, Word OwnDigest) {
    if constexpr (std::is_same_v<Node, Instruction> || std::is_same_v<Node, Argument>) {
      uint16_t Had = std::exchange(S.TypeNumber, Terms.typeNumber(N.getType()));
      S.Flags = N.getRawSubclassOptionalData();
      if (Had && Had != S.TypeNumber) { // a user's text spells its operands' types, which its digest does not cover
        Retyped = true;
        Known.resendUsers(S);
      }
    }
    Describer(Terms, S).send(Out, N, OwnDigest);
  }

  Stream &Out;
  Shadows &Known;
  Ids &Numbers;
  Dictionary &Terms;
  SmallVector<Word, 0> OwnDigests; // of the statements of the block that was hashed last
  std::vector<Shadow *> Unlinked;
  bool Retyped = false;
};

} // namespace

// A shadow is the plugin's record of a value: what the reader was last told of it.
// It is a value handle too, so LLVM says when the value is deleted or replaced.
#pragma once

#include "global_fields.h"
#include "lines.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>
#include <unordered_map>

namespace {

class Shadows;

// Operands are kept as pointers to shadows, not to values. A shadow stays allocated after its
// value is deleted, so a new value that LLVM puts at the same address counts as a different operand.
struct Shadow final : CallbackVH {
  Shadow(Shadows &Owner, const void *Subject, const Value *V, Class Of)
      : CallbackVH(const_cast<Value *>(V)), Subject(Subject), Of(Of), Owner(Owner) {}

  const void *Subject; // the value or debug record, or null once that is deleted
  Word Digest = 0;     // of a block or a global when it was last compared; zero forces a comparison
  uint32_t Id = 0;
  uint32_t Users = 0; // the head of its list in Shadows::Links
  uint32_t Position = 0; // among its parent's children, when they were last counted
  uint32_t Watch = 0;    // of an instruction: its place in Shadows::Flagged, if that entry names it
  Class Of;
  bool Placed = false;    // of a global: the reader has it
  bool Named = false;     // of a global: it was last seen with a name
  bool Addressed = false; // of a block: a constant names it
  bool LargeData = false; // of a constant: its text is long, and names no global
  // What a visit last found, with a shadow for each operand. Of a constant: its references.
  SmallVector<Word, 6> Fields;
  Shadow *Parent = nullptr;
  Shadows &Owner;

  // What only blocks and globals need.
  struct Body {
    std::vector<Shadow *> Children;
    SmallSetVector<Shadow *, 4> Globals; // those that a function's body has ever named
    std::string Comdat;
    uint32_t Compared = 0; // of a function: how many passes had run when it was last compared
  };
  std::unique_ptr<Body> Contents;

  bool isGlobal() const { return Of >= Class::Function && Of <= Class::IFunc; }
  Ref ref() const { return makeRef(Of == Class::Constant ? Constants : Values, Id); }
  template <class T> const T &as() const { return *static_cast<const T *>(static_cast<const Value *>(Subject)); }
  static Shadow *at(Word W) { return reinterpret_cast<Shadow *>(W); }

  Shadow *function() {
    Shadow *S = this;
    while (S && S->Of != Class::Function)
      S = S->Parent;
    return S;
  }

  void detach() { setValPtr(nullptr); }
  void deleted() override;
  void allUsesReplacedWith(Value *New) override;
};

class Shadows {
public:
  // What has happened since the last comparison.
  std::vector<Shadow *> Gone, Replaced;
  std::vector<Shadow *> Invalidated; // blocks and globals that lost an operand
  SetVector<Shadow *> Touched; // functions
  bool Anywhere = false;       // constants or metadata may have changed in place
  uint32_t Drift = 0;          // how far the block that was last looked for had shifted from its Position
  Word Salt = 0;               // of every digest

  // The handles follow further replacements, so each is the last in its chain.
  std::unordered_map<Shadow *, WeakTrackingVH> Replacements;

  // The instructions of one function that have something that makes poison, in a list that is quick to read.
  struct Flags {
    const Instruction *Of;
    unsigned Bits;
    bool Annotated; // with metadata or return attributes
  };
  std::vector<Flags> Flagged;

  void watchFlags(Shadow &S) {
    if (S.Of != Class::Instruction || !S.Subject || S.Fields.empty())
      return;
    auto &I = S.as<Instruction>();
    Flags Now{&I, unsigned(S.Fields[0] >> 8 & 0xFF), hasPoisonAnnotation(I)};
    if (watched(S)) {
      Flagged[S.Watch] = Now;
    } else if (Now.Bits || Now.Annotated) {
      S.Watch = Flagged.size();
      Flagged.push_back(Now);
    }
  }

  Shadow *find(const void *Subject) const { return BySubject.lookup(Subject); }

  Shadow &add(const void *Subject, const Value *V, Class Of) {
    Shadow &S = Spare.empty() ? All.emplace_back(*this, Subject, V, Of) : *new (Spare.pop_back_val()) Shadow(*this, Subject, V, Of);
    if (Of == Class::Block || S.isGlobal())
      S.Contents = std::make_unique<Shadow::Body>();
    return *(BySubject[Subject] = &S);
  }

  // Makes a debug record's shadow stand for another record. Any shadow of that one takes its place.
  void rebind(Shadow &S, const void *Subject) {
    if (Shadow *Other = find(Subject)) {
      BySubject[Other->Subject = S.Subject] = Other;
      invalidate(Other->Parent);
    } else {
      BySubject.erase(S.Subject);
    }
    BySubject[S.Subject = Subject] = &S;
  }

  // Ends an identity. If the value is seen again, it counts as a new one.
  void retire(Shadow &S) {
    if (!S.Subject)
      return;
    if (watched(S))
      Flagged[S.Watch].Of = nullptr;
    BySubject.erase(S.Subject);
    S.Subject = nullptr;
    S.detach();
    // Another value may come to have the address, and no digest would show it.
    invalidate(S.Of == Class::Block ? &S : S.Parent);
    invalidateUsers(S);
    while (uint32_t At = S.Users)
      S.Users = std::exchange(Links[At].Next, std::exchange(FreeLinks, At));
    if (S.Of != Class::Constant)
      Gone.push_back(&S);
  }

  // Lets the memory of a statement's shadow be used again, once its users have been compared.
  void recycle(Shadow &S) {
    decltype(S.Fields) Released(std::move(S.Fields));
    Spare.push_back(&S);
  }

  void noteUse(Shadow &Used, Shadow &User) {
    if (!FreeLinks) {
      FreeLinks = Links.size();
      Links.emplace_back();
    }
    uint32_t At = std::exchange(FreeLinks, Links[FreeLinks].Next);
    Links[At] = {&User, std::exchange(Used.Users, At)};
  }

  // Calls take with each node that has ever had S as an operand, and perhaps others.
  template <class Take> void forEachUser(const Shadow &S, Take take) {
    for (uint32_t At = S.Users; At; At = Links[At].Next)
      take(*Links[At].User);
  }

  void invalidateUsers(const Shadow &S) {
    forEachUser(S, [&](Shadow &User) { invalidate(User.isGlobal() ? &User : User.Parent); });
  }

  void touch(Shadow &S) {
    if (Shadow *F = S.function())
      Touched.insert(F);
  }

  // Makes every node differ from its shadow.
  void forgetFields() {
    ++Salt;
    for (Shadow &S : All) {
      if (S.Of == Class::Constant)
        retire(S);
      S.Fields.clear();
    }
  }

private:
  static bool hasPoisonAnnotation(const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return (Call && Call->getAttributes().hasRetAttrs()) ||
           (I.hasMetadataOtherThanDebugLoc() &&
            (I.hasMetadata(LLVMContext::MD_range) || I.hasMetadata(LLVMContext::MD_nonnull) || I.hasMetadata(LLVMContext::MD_align)));
  }

  bool watched(const Shadow &S) const { return S.Watch < Flagged.size() && Flagged[S.Watch].Of == S.Subject; }

  void invalidate(Shadow *Holder) {
    if (!Holder)
      return;
    Holder->Digest = 0;
    if (Invalidated.empty() || Invalidated.back() != Holder)
      Invalidated.push_back(Holder);
  }

  struct Link {
    Shadow *User = nullptr;
    uint32_t Next = 0;
  };
  std::deque<Link> Links{1};
  uint32_t FreeLinks = 0;
  std::deque<Shadow> All;
  SmallVector<Shadow *, 0> Spare;
  DenseMap<const void *, Shadow *> BySubject;
};

void Shadow::deleted() {
  Owner.Anywhere |= Addressed || (Of >= Class::Function && getValPtr()->isUsedByMetadata());
  Owner.touch(*this);
  Owner.retire(*this);
}

void Shadow::allUsesReplacedWith(Value *New) {
  Value *Old = getValPtr();
  Owner.Anywhere |= Addressed || (Of >= Class::Function && (Old->isUsedByMetadata() || !Old->use_empty()));
  if (Of == Class::Constant)
    return;
  Owner.touch(*this);
  Owner.invalidateUsers(*this);
  Owner.Replacements[this] = New;
  Owner.Replaced.push_back(this);
}

// Matcher is the sink that checks a node against its shadow.
class Matcher {
public:
  explicit Matcher(const Shadow &S) : At(S.Fields.begin()), End(S.Fields.end()) {}
  bool matched() const { return Same && At == End; }

  // Operands are tagged, so that another kind of word is never followed as a pointer when a node has gained one.
  static Word operandWord(const Shadow *S) { return word(S) | OperandBit; }

  void trait(Word W) { Same = Same && At != End && *At++ == W; }
  void operand(const Value *V) {
    Same = Same && At != End && (*At >> 56) == (OperandBit >> 56) && Shadow::at(*At++ ^ OperandBit)->Subject == V && V;
  }
  void metadata(const Metadata *MD) { trait(word(MD)); }
  template <class Owner> void attributes(const Owner &) {}
  void repeat() {}
  void name(StringRef Name) {
    forEachWord(Name, [&](Word W) { trait(W); });
  }
  void attachment(unsigned Kind, const MDNode *Node) {
    trait(Kind);
    trait(word(Node));
  }

private:
  static constexpr Word OperandBit = Word(1) << 63;
  const Word *At, *End;
  bool Same = true;
};

template <class Node> bool matches(const Shadow &S, const Node &N) {
  Matcher M(S);
  visit(N, M);
  return M.matched();
}

} // namespace

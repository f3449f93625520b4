// Shadows: what the reader was last told of each value, and what LLVM has said of it since.
#pragma once

#include "global_fields.h"
#include "lines.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>
#include <unordered_map>

namespace {

class Shadows;

// A shadow outlives its subject for as long as others may name it, so it tells a
// value from a later one at the same address.
struct Shadow final : CallbackVH {
  Shadow(Shadows &Owner, const void *Subject, const Value *V, Class Of)
      : CallbackVH(const_cast<Value *>(V)), Subject(Subject), Of(Of), Owner(Owner) {}

  const void *Subject; // a value or a debug record; null once that is gone
  Word Digest = 0;     // of a block: as it was last compared, or zero if it must be again; of a global: a glance
  uint32_t Id = 0;
  uint32_t Users = 0; // its list in Shadows::Links
  uint32_t Position = 0; // among its parent's children, when they were last counted
  uint32_t Watch = 0;    // of an instruction: perhaps its place in Shadows::Flagged
  Class Of;
  bool Placed = false;    // of a global: the reader has it
  bool Named = false;     // of a global: it was last seen with a name
  bool Addressed = false; // of a block: a constant names it
  // What a visit last found, with a shadow for each operand. Of a constant: its references.
  SmallVector<Word, 6> Fields;
  Shadow *Parent = nullptr;
  Shadows &Owner;

  // What only blocks and globals need.
  struct Holdings {
    std::vector<Shadow *> Children;
    SmallSetVector<Shadow *, 4> Globals; // those that a function's body has ever named
    std::string Comdat;
  };
  std::unique_ptr<Holdings> Holds;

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

  void letGo() { setValPtr(nullptr); }
  void deleted() override;
  void allUsesReplacedWith(Value *New) override;
};

class Shadows {
public:
  // What has happened since the last comparison.
  std::vector<Shadow *> Gone, Replaced, Distrusted;
  SetVector<Shadow *> Touched; // functions
  bool FarReaching = false;    // constants or metadata may have changed in place
  uint32_t Drift = 0;          // how far the block that was last sought had shifted from its Position
  Word Salt = 0;               // of every digest

  // These follow further replacements, so each is the value that stands now.
  std::unordered_map<Shadow *, WeakTrackingVH> Replacements;

  // The instructions of one function that have flags, in a list that is quick to read.
  struct Flags {
    const Instruction *Of;
    unsigned Bits;
  };
  std::vector<Flags> Flagged;

  void watchFlags(Shadow &S) {
    if (S.Of != Class::Instruction || !S.Subject || S.Fields.empty())
      return;
    if (unsigned Bits = S.Fields[0] >> 8 & 0xFF; watched(S)) {
      Flagged[S.Watch].Bits = Bits;
    } else if (Bits) {
      S.Watch = Flagged.size();
      Flagged.push_back({&S.as<Instruction>(), Bits});
    }
  }

  Shadow *find(const void *Subject) const { return BySubject.lookup(Subject); }

  Shadow &add(const void *Subject, const Value *V, Class Of) {
    Shadow &S = Spare.empty() ? All.emplace_back(*this, Subject, V, Of) : *new (Spare.pop_back_val()) Shadow(*this, Subject, V, Of);
    if (Of == Class::Block || S.isGlobal())
      S.Holds = std::make_unique<Shadow::Holdings>();
    return *(BySubject[Subject] = &S);
  }

  // Ends an identity. If the subject is met again it counts as new.
  void retire(Shadow &S) {
    if (!S.Subject)
      return;
    if (watched(S))
      Flagged[S.Watch].Of = nullptr;
    BySubject.erase(S.Subject);
    S.Subject = nullptr;
    S.letGo();
    // Another value may come to have the address, and no digest would show it.
    distrust(S.Of == Class::Block ? &S : S.Parent);
    distrustUsers(S);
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

  void distrustUsers(const Shadow &S) {
    forEachUser(S, [&](Shadow &User) { distrust(User.Parent); });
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
  bool watched(const Shadow &S) const { return S.Watch < Flagged.size() && Flagged[S.Watch].Of == S.Subject; }

  void distrust(Shadow *Holder) {
    if (!Holder)
      return;
    Holder->Digest = 0;
    if (Distrusted.empty() || Distrusted.back() != Holder)
      Distrusted.push_back(Holder);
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
  Owner.FarReaching |= Addressed || (Of >= Class::Function && getValPtr()->isUsedByMetadata());
  Owner.touch(*this);
  Owner.retire(*this);
}

void Shadow::allUsesReplacedWith(Value *New) {
  Value *Old = getValPtr();
  Owner.FarReaching |= Addressed || (Of >= Class::Function && (Old->isUsedByMetadata() || !Old->use_empty()));
  if (Of == Class::Constant)
    return;
  Owner.touch(*this);
  Owner.distrustUsers(*this);
  Owner.Replacements[this] = New;
  Owner.Replaced.push_back(this);
}

// Matcher is the sink that checks a node against its shadow.
class Matcher {
public:
  explicit Matcher(const Shadow &S) : At(S.Fields.begin()), End(S.Fields.end()) {}
  bool matched() const { return Same && At == End; }

  // The mark keeps a node that has gained an operand from taking some other word for a shadow.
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

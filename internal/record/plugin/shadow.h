// A shadow is the plugin's record of a value: a digest of what the reader was last told of it.
// It is a value handle too, so LLVM says when the value is deleted or replaced.
#pragma once

#include "digest.h"
#include "lines.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>
#include <unordered_map>

namespace {

class Shadows;

struct Holder;
struct GlobalShadow;

// There is one for each instruction, so its size counts.
struct Shadow : CallbackVH {
  Shadow(Shadows &Owner, const void *Subject, const Value *V, Class Of)
      : CallbackVH(const_cast<Value *>(V)), Subject(Subject), Owner(Owner), Of(Of) {}

  const void *Subject; // the value or debug record, or null once that is deleted
  Word Sent = 0;       // its own digest when it was last sent; zero forces a message
  Holder *Parent = nullptr;
  Shadows &Owner;
  uint32_t Id = 0;
  uint32_t Users = 0;    // the head of its list in Shadows::Links
  uint32_t Position = 0; // among its parent's children, when they were last counted
  Class Of;
  // Of an instruction or an argument, as it was last sent.
  uint8_t Flags = 0;
  uint16_t TypeNumber = 0;

  bool isGlobal() const { return Of >= Class::Function && Of <= Class::IFunc; }
  bool isHolder() const { return Of == Class::Block || Of >= Class::Function; }
  Ref ref() const { return makeRef(Of == Class::Constant ? Constants : Values, Id); }
  template <class T> const T &as() const { return *static_cast<const T *>(static_cast<const Value *>(Subject)); }
  static Shadow *at(Word W) { return reinterpret_cast<Shadow *>(W); }

  Holder &holder();
  GlobalShadow &global();
  GlobalShadow *function();

  void detach() { setValPtr(nullptr); }
  void deleted() final;
  void allUsesReplacedWith(Value *New) final;
};

// Holder is the shadow of a block, a global or a constant.
struct Holder : Shadow {
  using Shadow::Shadow;

  Word Digest = 0; // a quick one, of a block or a global when it was last compared; zero forces a comparison
  SmallVector<Shadow *, 0> Children; // of a constant: the globals and blocks that it names
  bool Addressed = false;            // of a block: a constant names it
  bool LargeData = false;            // of a constant: its text is long, and names no global
};

struct GlobalShadow final : Holder {
  using Holder::Holder;

  bool Placed = false;   // the reader has it
  bool Named = false;    // it was last seen with a name
  uint32_t Compared = 0; // of a function: how many passes had run when it was last compared
  SmallSetVector<GlobalShadow *, 4> Globals; // those that a function's body has ever named
  std::string Comdat;
};

Holder &Shadow::holder() { return static_cast<Holder &>(*this); }
GlobalShadow &Shadow::global() { return static_cast<GlobalShadow &>(*this); }
GlobalShadow *Shadow::function() {
  Shadow *S = this;
  while (S && S->Of != Class::Function)
    S = S->Parent;
  return static_cast<GlobalShadow *>(S);
}

template <class Node> bool matches(const Shadow &S, const Node &N) { return S.Sent == ownDigest(N); }

class Shadows {
public:
  // What has happened since the last comparison.
  std::vector<Shadow *> Gone, Replaced;
  std::vector<Holder *> Invalidated; // blocks and globals that lost an operand
  SetVector<GlobalShadow *> Touched; // functions
  bool Anywhere = false;             // constants or metadata may have changed in place
  uint32_t Drift = 0;                // how far the block that was last looked for had shifted from its Position

  // The handles follow further replacements, so each is the last in its chain.
  std::unordered_map<Shadow *, WeakTrackingVH> Replacements;

  // The instructions of one function that have something that makes poison, in a list that is quick to read.
  struct Flags {
    const Instruction *Of;
    unsigned Bits;
    bool Annotated; // with metadata or return attributes
  };
  std::vector<Flags> Flagged;

  void forgetFlags() {
    Flagged.clear();
    FlaggedAt.clear();
  }

  void watchFlags(Shadow &S) {
    if (S.Of != Class::Instruction || !S.Subject || !S.TypeNumber)
      return;
    auto &I = S.as<Instruction>();
    Flags Now{&I, S.Flags, hasPoisonAnnotation(I)};
    if (auto At = FlaggedAt.find(&S); At != FlaggedAt.end()) {
      Flagged[At->second] = Now;
    } else if (Now.Bits || Now.Annotated) {
      FlaggedAt[&S] = Flagged.size();
      Flagged.push_back(Now);
    }
  }

  Shadow *find(const void *Subject) const { return BySubject.lookup(Subject); }

  Shadow &add(const void *Subject, const Value *V, Class Of) {
    Shadow *S;
    if (Of == Class::Block || Of == Class::Constant)
      S = &Holders.emplace_back(*this, Subject, V, Of);
    else if (Of >= Class::Function)
      S = &Globals.emplace_back(*this, Subject, V, Of);
    else
      S = Spare.empty() ? &Leaves.emplace_back(*this, Subject, V, Of) : new (Spare.pop_back_val()) Shadow(*this, Subject, V, Of);
    return *(BySubject[Subject] = S);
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
    if (auto At = FlaggedAt.find(&S); At != FlaggedAt.end()) {
      Flagged[At->second].Of = nullptr;
      FlaggedAt.erase(At);
    }
    BySubject.erase(S.Subject);
    S.Subject = nullptr;
    S.detach();
    // Another value may come to have the address, and no digest would show it.
    invalidate(S.Of == Class::Block ? &S.holder() : S.Parent);
    resendUsers(S);
    while (uint32_t At = S.Users)
      S.Users = std::exchange(Links[At].Next, std::exchange(FreeLinks, At));
    if (S.Of != Class::Constant)
      Gone.push_back(&S);
  }

  // Lets the memory of a statement's shadow be used again, once its users have been compared.
  void recycle(Shadow &S) { Spare.push_back(&S); }

  // The use counts for as long as the user's Sent is what it is now.
  void noteUse(Shadow &Used, Shadow &User) {
    if (Link &Last = Links[Used.Users]; Last.User == &User) {
      Last.Version = User.Sent;
      return;
    }
    if (!FreeLinks) {
      FreeLinks = Links.size();
      Links.emplace_back();
    }
    uint32_t At = std::exchange(FreeLinks, Links[FreeLinks].Next);
    Links[At] = {&User, std::exchange(Used.Users, At), uint32_t(User.Sent)};
  }

  // Calls take with each node that was last sent with S as an operand, and perhaps others that must be sent again.
  template <class Take> void forEachUser(const Shadow &S, Take take) {
    for (uint32_t At = S.Users; At; At = Links[At].Next)
      if (Shadow &User = *Links[At].User; !User.Sent || uint32_t(User.Sent) == Links[At].Version)
        take(User);
  }

  void invalidateUsers(const Shadow &S) {
    forEachUser(S, [&](Shadow &User) { invalidate(User.isGlobal() ? &User.holder() : User.Parent); });
  }

  void resendUsers(const Shadow &S) {
    invalidateUsers(S);
    forEachUser(S, [](Shadow &User) { User.Sent = 0; });
  }

  void touch(Shadow &S) {
    if (GlobalShadow *F = S.function())
      Touched.insert(F);
  }

  // Makes every node differ from its shadow.
  void forgetDigests() {
    for (Holder &S : Holders) {
      if (S.Of == Class::Constant)
        retire(S);
      S.Sent = S.Digest = 0;
    }
    for (Shadow &S : Globals)
      S.Sent = 0;
    for (Shadow &S : Leaves)
      S.Sent = 0;
  }

private:
  static bool hasPoisonAnnotation(const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return (Call && Call->getAttributes().hasRetAttrs()) ||
           (I.hasMetadataOtherThanDebugLoc() &&
            (I.hasMetadata(LLVMContext::MD_range) || I.hasMetadata(LLVMContext::MD_nonnull) || I.hasMetadata(LLVMContext::MD_align)));
  }

  void invalidate(Holder *S) {
    if (!S)
      return;
    S->Digest = 0;
    if (Invalidated.empty() || Invalidated.back() != S)
      Invalidated.push_back(S);
  }

  struct Link {
    Shadow *User = nullptr;
    uint32_t Next = 0, Version = 0;
  };
  std::deque<Link> Links{1};
  uint32_t FreeLinks = 0;
  std::deque<Shadow> Leaves;
  std::deque<Holder> Holders;
  std::deque<GlobalShadow> Globals;
  SmallVector<Shadow *, 0> Spare;
  DenseMap<const void *, Shadow *> BySubject;
  DenseMap<const Shadow *, uint32_t> FlaggedAt;
};

void Shadow::deleted() {
  Owner.Anywhere |= (Of == Class::Block && holder().Addressed) || (Of >= Class::Function && getValPtr()->isUsedByMetadata());
  Owner.touch(*this);
  Owner.retire(*this);
}

void Shadow::allUsesReplacedWith(Value *New) {
  Value *Old = getValPtr();
  Owner.Anywhere |= (Of == Class::Block && holder().Addressed) || (Of >= Class::Function && (Old->isUsedByMetadata() || !Old->use_empty()));
  if (Of == Class::Constant)
    return;
  Owner.touch(*this);
  Owner.invalidateUsers(*this);
  Owner.Replacements[this] = New;
  Owner.Replaced.push_back(this);
}

} // namespace

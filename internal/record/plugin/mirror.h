// Keeps the reader's copy of a module in step with LLVM's.
#pragma once

#include "nearby.h"

#include "llvm/IR/ValueSymbolTable.h"

namespace {

// Say with include what a pass could have touched, then call send. What LLVM
// reported through value handles is looked at as well.
class Mirror {
public:
  Mirror(const Module &M, Stream &Out) : M(M), Out(Out) {}

  Shadow &shadow(const BasicBlock &Block) { return Terms.shadow(&Block); }
  GlobalShadow &shadow(const GlobalValue &G) { return Terms.shadow(&G).global(); }
  uint32_t id(const Value &V) const {
    Shadow *S = Known.find(&V);
    return S ? S->Id : 0;
  }

  bool isLargeData(const Constant &C) const {
    Shadow *S = Known.find(static_cast<const Value *>(&C));
    return S && S->holder().LargeData;
  }

  Dictionary &terms() { return Terms; }
  Ids &ids() { return Numbers; }

  // Says that a pass has run, so that anything may be out of date.
  void notePass() { ++PassCount; }
  // These report whether the whole module, or a function, has been compared since the last pass.
  bool current() const { return AllCompared == PassCount; }
  bool current(const GlobalShadow &Function) const { return current() || Function.Compared == PassCount; }
  bool unchanged(const BasicBlock &Block) { return Parts.unchanged(Block); }

  void include(GlobalShadow &Function) { Known.Touched.insert(&Function); }
  // Limits the comparison of a function to what is near these blocks, and to flags anywhere if Expands.
  void narrow(GlobalShadow &Function, SmallVector<Shadow *, 0> Blocks, bool Expands) { Near = {&Function, std::move(Blocks), Expands}; }
  // Call this before a pass for which Expands will be given.
  void watchFlags(GlobalShadow &Function) {
    if (FlagsWatched != &Function)
      Nearby::watchFlags(Known, Function);
    FlagsWatched = &Function;
  }
  void includeEverything() { Known.Anywhere = true; }

  // A call-graph pass that changes a function's attributes may change those of its calls too.
  void includeChangedCallers(const Shadow &Callee) {
    if (!Callee.Subject)
      return;
    for (const User *U : Callee.as<Function>().users()) {
      auto *Call = dyn_cast<Instruction>(U);
      if (!Call || !Call->getParent() || !Call->getFunction())
        continue;
      if (Shadow *S = Known.find(U); !S || !matches(*S, *Call))
        include(shadow(*Call->getFunction()));
    }
  }

  // With a profile, inlining lowers the callee's entry count and the weights of its calls. Those
  // calls may be inlined in the same run, so the search goes on below all that may have been inlined.
  void includeChangedCallees(ArrayRef<GlobalShadow *> Callers) {
    if (!M.getProfileSummary(false) && none_of(Callers, [](Shadow *S) { return S->Subject && S->as<Function>().hasProfileData(); }))
      return;
    SmallVector<GlobalShadow *, 16> Open(Callers.begin(), Callers.end());
    SmallPtrSet<Shadow *, 32> Seen(Callers.begin(), Callers.end());
    while (!Open.empty()) {
      for (GlobalShadow *S : Open.pop_back_val()->Globals) {
        if (S->Of != Class::Function || !Seen.insert(S).second || !S->Subject)
          continue;
        auto &F = S->as<Function>();
        bool Changed = !matches(*S, static_cast<const GlobalValue &>(F));
        if (Changed)
          include(*S);
        if (Changed || !hasEntries(F))
          Open.push_back(S);
      }
    }
  }

  // Reports whether anything is included, or is known to have changed.
  bool pending() {
    size_t Entries = M.getModuleInlineAsm().size();
    for (const NamedMDNode &Named : M.named_metadata())
      Entries += 1 + Named.getNumOperands();
    Headers |= NamedEntries != Entries;
    NamedEntries = Entries;
    return Known.Anywhere || Headers || !Known.Touched.empty() || !Known.Gone.empty() || !Terms.NewGlobals.empty() ||
           M.getValueSymbolTable().size() != NamedGlobals || endsInNew(M.getFunctionList(), LastFunction) ||
           endsInNew(M.globals(), LastVariable);
  }

  // Reports whether the module is known to exist still.
  bool alive() const {
    return any_of(Globals, [](Shadow *S) { return S->Subject; });
  }

  // Reports whether a change may be older than the last pass: it was in something
  // that had not been compared before that pass, and nothing ties it to the pass.
  bool send() {
    Doubtful = false;
    if (pending())
      compare();
    LastSent = PassCount;
    return Doubtful;
  }

private:
  static bool hasEntries(const Function &F) {
    const MDNode *Profile = F.getMetadata(LLVMContext::MD_prof);
    auto *Count = Profile && Profile->getNumOperands() > 1 ? mdconst::dyn_extract<ConstantInt>(Profile->getOperand(1)) : nullptr;
    return Count && !Count->isZero() && !Count->isMinusOne();
  }

  void compare() {
    if (!Known.Anywhere) {
      findAppended(M.getFunctionList());
      findAppended(M.globals());
      for (GlobalShadow *F : Known.Touched)
        compareWithNeighbours(*F);
      defineNew();
      dropGone();
    }
    Known.Anywhere |= M.getValueSymbolTable().size() != NamedGlobals;
    if (Known.Anywhere || Headers)
      compareModule(Known.Anywhere);
    Parts.retireOrphans();
    dropGone();
    forgetUndoneReplacements();
    for (Shadow *S : Recyclable)
      if (S->Of <= Class::DebugRecord && (!S->Parent || !S->Parent->Subject))
        Known.recycle(*S);
    Recyclable.clear();
    Known.Touched.clear();
    Known.Invalidated.clear();
    Near.Function = nullptr;
    Known.Anywhere = Headers = false;
  }

  template <class List> bool endsInNew(const List &All, Shadow *&Last) {
    if (All.begin() == All.end())
      return false;
    const Value *Tail = &*std::prev(All.end());
    if (!Last || Last->Subject != Tail)
      Last = Known.find(Tail);
    return !Last;
  }

  template <class List> void findAppended(const List &All) {
    if (All.begin() != All.end())
      for (auto At = All.end(); At != All.begin() && !Known.find(static_cast<const Value *>(&*--At));)
        shadow(*At);
  }

  // A pass on a function may also align the variables that it names, or give attributes to its callees.
  void compareWithNeighbours(GlobalShadow &F) {
    if (!F.Subject || !F.Placed)
      return;
    if (F.as<Function>().getParent() != &M)
      return Known.retire(F);
    compareHeader(F);
    if (&F == Near.Function)
      compareNearby(F);
    else
      compareBody(F);
    if (const DISubprogram *Subprogram = F.as<Function>().getSubprogram())
      Terms.compare(*Subprogram);
    for (GlobalShadow *G : F.Globals)
      if (G->Subject && G->Placed && G->Digest != quickDigest(G->as<GlobalValue>()))
        compareHeader(*G);
  }

  void compareBody(GlobalShadow &F) {
    FlagsWatched = nullptr;
    Parts.compare(F);
    F.Compared = PassCount;
  }

  void compareNearby(GlobalShadow &F) {
    Nearby Part(Parts, Known, F);
    if (Near.Expands)
      Part.findChangedFlags();
    Part.compare(Near.Blocks);
  }

  void compareHeader(GlobalShadow &S) {
    auto &G = S.as<GlobalValue>();
    S.Digest = quickDigest(G);
    Word Now = ownDigest(G);
    if (Now == S.Sent)
      return;
    NamedGlobals += G.hasName() - std::exchange(S.Named, G.hasName());
    std::string Key;
    if (auto *Object = dyn_cast<GlobalObject>(&G); Object && Object->hasComdat()) {
      Key = ("$" + Object->getComdat()->getName()).str();
      Top.hold(Key, printed([&](raw_ostream &To) { Object->getComdat()->print(To); }));
    }
    Top.release(std::exchange(S.Comdat, Key));
    Describer(Terms, S).send(Out, G, Now);
  }

  // Sends the globals and the metadata that were seen for the first time, and any that they name.
  void defineNew() {
    for (Terms.defineMetadata(); !Terms.NewGlobals.empty(); Terms.defineMetadata()) {
      for (GlobalShadow *S : std::exchange(Terms.NewGlobals, {})) {
        if (!S->Subject || S->Placed || S->as<GlobalValue>().getParent() != &M)
          continue;
        switch (S->Of) {
        case Class::Function: placeRun(&S->as<Function>()); break;
        case Class::Variable: placeRun(&S->as<GlobalVariable>()); break;
        case Class::Alias: placeRun(&S->as<GlobalAlias>()); break;
        default: placeRun(&S->as<GlobalIFunc>());
        }
      }
    }
  }

  // Sends a new global, and the new ones that follow it.
  template <class Global> void placeRun(const Global *G) {
    SmallVector<GlobalShadow *> Run;
    for (; G && !shadow(*G).Placed; G = following(*G))
      Run.push_back(&shadow(*G));
    for (GlobalShadow *S : Run) {
      S->Placed = true;
      Globals.push_back(S);
      Out.send(Message::Place, S->Id, G ? id(*G) : 0);
      compareHeader(*S);
      if (S->Of == Class::Function)
        compareBody(*S);
    }
  }

  template <class Global, class End> static const Global *following(const Global &G, End Stop) {
    auto Next = std::next(G.getIterator());
    return Next == Stop ? nullptr : &*Next;
  }
  const Function *following(const Function &G) const { return following(G, M.end()); }
  const GlobalVariable *following(const GlobalVariable &G) const { return following(G, M.global_end()); }
  const GlobalAlias *following(const GlobalAlias &G) const { return following(G, M.alias_end()); }
  const GlobalIFunc *following(const GlobalIFunc &G) const { return following(G, M.ifunc_end()); }

  void compareModule(bool Whole) {
    bool Respelled = Whole && Spelling.forgetChangedTypes();
    if (Respelled)
      Terms.forgetText();
    if (Whole)
      Terms.compareAll();
    compareLines();
    erase_if(Globals, [&](Shadow *S) {
      if (S->Subject && S->as<GlobalValue>().getParent() != &M)
        Known.retire(*S);
      return !S->Subject;
    });
    bool Sure = AllCompared >= LastSent || Respelled;
    SmallPtrSet<Shadow *, 32> Expected;
    if (!Sure)
      Expected = expectedToChange();
    for (GlobalShadow *S : Globals) {
      uint64_t Before = Out.messages();
      compareHeader(*S);
      if (Whole && S->Of == Class::Function)
        compareBody(*S);
      Doubtful |= !Sure && Out.messages() != Before && !Expected.count(S);
    }
    if (Whole)
      AllCompared = PassCount;
    compareOrder(M.globals(), Class::Variable);
    compareOrder(M.aliases(), Class::Alias);
    compareOrder(M.ifuncs(), Class::IFunc);
    compareOrder(M.functions(), Class::Function);
    defineNew();
  }

  // Returns the globals that the last pass ran on or is known to have touched, and those that they name.
  SmallPtrSet<Shadow *, 32> expectedToChange() {
    SmallPtrSet<Shadow *, 32> All;
    for (GlobalShadow *F : Known.Touched) {
      All.insert(F);
      All.insert(F->Globals.begin(), F->Globals.end());
    }
    for (Shadow *S : Known.Invalidated)
      All.insert(S->isGlobal() ? S : S->function());
    return All;
  }

  template <class List> void compareOrder(const List &All, Class Of) {
    SmallVector<uint32_t, 0> Now, &Before = Orders[unsigned(Of) - unsigned(Class::Function)];
    for (const GlobalValue &G : All)
      Now.push_back(shadow(G).Id);
    if (Now != Before)
      Out.send(Message::Reorder, Of, Before = std::move(Now));
  }

  void compareLines() {
    auto Now = headerLines(M);
    for (const NamedMDNode &Named : M.named_metadata())
      Now.emplace_back(("!" + Named.getName()).str(), Terms.text(Named));
    for (auto &[Key, Text] : Now)
      Top.hold(Key, Text);
    for (auto &Line : std::exchange(ModuleLines, std::move(Now)))
      Top.release(Line.first);
  }

  static bool isPlaced(Shadow &S) { return S.isGlobal() && S.global().Placed; }

  void dropGone() {
    for (size_t N = 0; N < Known.Gone.size(); ++N) {
      Shadow &S = *Known.Gone[N];
      // The reader erases the rest when their parents' lists leave them out.
      if (Ref Replacement = takeReplacement(S); Replacement || isPlaced(S))
        Out.send(Message::Drop, S.Id, Replacement);
      if (!S.isHolder()) {
        Recyclable.push_back(&S);
        continue;
      }
      if (S.isGlobal()) {
        NamedGlobals -= S.global().Named;
        Top.release(S.global().Comdat);
        S.global().Globals.clear();
      }
      decltype(Holder::Children) Had(std::move(S.holder().Children));
      for (Shadow *Child : Had)
        if (Child->Parent == &S)
          Known.retire(*Child);
    }
    Known.Gone.clear();
  }

  Ref takeReplacement(Shadow &S) {
    auto Entry = Known.Replacements.extract(&S);
    const Value *New = Entry ? static_cast<Value *>(Entry.mapped()) : nullptr;
    if (isa_and_nonnull<ConstantData>(New))
      return Terms.shadow(New).ref();
    Shadow *Of = New ? Known.find(New) : nullptr;
    return Of && (Of->Parent || isPlaced(*Of) || Of->Of == Class::Constant) ? Of->ref() : 0;
  }

  // If a value is in use again, the pass has undone its replacement.
  void forgetUndoneReplacements() {
    for (Shadow *S : Known.Replaced)
      if (S->Subject && !S->as<Value>().use_empty())
        Known.Replacements.erase(S);
    Known.Replaced.clear();
  }

  const Module &M;
  Stream &Out;
  Ids Numbers;
  Shadows Known;
  Lines Top{Out, Numbers};
  Speller Spelling{M, Top};
  Dictionary Terms{M, Out, Known, Numbers, Spelling};
  Bodies Parts{Out, Known, Numbers, Terms};

  std::vector<GlobalShadow *> Globals;
  std::vector<Shadow *> Recyclable;
  SmallVector<uint32_t, 0> Orders[4];
  std::vector<std::pair<std::string, std::string>> ModuleLines;
  Shadow *LastFunction = nullptr, *LastVariable = nullptr, *FlagsWatched = nullptr;
  struct {
    Shadow *Function = nullptr;
    SmallVector<Shadow *, 0> Blocks;
    bool Expands;
  } Near;
  uint32_t PassCount = 0, AllCompared = 0, LastSent = 0; // the last two are earlier values of the first
  size_t NamedGlobals = 0, NamedEntries = 0;
  bool Headers = false; // of all globals need comparing
  bool Doubtful = false;
};

} // namespace

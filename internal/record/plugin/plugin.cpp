// The pass plugin. After each pass it tells sbstore what differs, with LLVM's own identities.
//
// It is built as one unit, so all but its entry point has internal linkage.

#include "mirror.h"
#include "passes.h"
#include "pipeline.h"
#include "remarks.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <chrono>
#include <optional>

namespace {

using Clock = std::chrono::steady_clock;

template <class T> const T *unwrap(const Any &IR) {
#if LLVM_VERSION_MAJOR >= 16
  const T *const *Pointer = any_cast<const T *>(&IR);
  return Pointer ? *Pointer : nullptr;
#else
  return any_isa<const T *>(IR) ? any_cast<const T *>(IR) : nullptr;
#endif
}

// Unit is what a pass runs on.
struct Unit {
  enum Kind { WholeModule, Component, OneFunction, OneLoop } Is = WholeModule;
  const Module *M = nullptr; // null for machine IR
  const Loop *L = nullptr;
  SmallVector<const Function *, 2> Functions;

  explicit Unit(const Any &IR) {
    if (auto *F = unwrap<Function>(IR)) {
      Is = OneFunction;
      Functions.push_back(F);
    } else if ((L = unwrap<Loop>(IR))) {
      Is = OneLoop;
      Functions.push_back(L->getHeader()->getParent());
    } else if (auto *SCC = unwrap<LazyCallGraph::SCC>(IR)) {
      Is = Component;
      for (const LazyCallGraph::Node &Node : *SCC)
        Functions.push_back(&Node.getFunction());
    }
    M = Functions.empty() ? unwrap<Module>(IR) : Functions[0]->getParent();
  }
};

// Recorder follows one run of a pipeline on one module.
class Recorder {
public:
  Recorder(PassBuilder &Builder, const char *Directory) : Passes(Builder), Directory(Directory) {}

  // The callbacks own the recorder, so this runs when the pipeline is over.
  ~Recorder() {
    if (!Copy || !Runs.empty())
      return;
    std::string Text;
    if (Copy->alive()) {
      Copy->includeEverything();
      sendInterlude();
      Out->flush(); // so that sbstore catches up meanwhile
      Text = printed([&](raw_ostream &To) { M->print(To, nullptr); });
    }
    Out->send(Message::Finish, Text);
    Out->flush();
    if (Remarks)
      Remarks->remove(*Context);
  }

  // -opt-bisect-limit counts these calls, but for those of pass managers and
  // their kin. From LLVM 22 it overlooks one only if that has no pipeline name.
  void offered(StringRef Name) {
    if (!classOf(Name, false).RunsOthers || (LLVM_VERSION_MAJOR >= 22 && !Passes.passName(Name).empty()))
      Limit = ++Offers;
  }
  void skipped() { Limit = 0; }

  void before(StringRef Name, const Any &IR) {
    Clock::time_point Entered = Clock::now();
    Unit On(IR);
    if (!M && On.M)
      start(*On.M);
    Run Next{classOf(Name, true), On.Is, On.M && On.M == M && Out->ok()};
    if (Next.Recorded) {
      for (const Function *F : On.Functions)
        Next.Functions.push_back(&Copy->shadow(*F));
      // A pass that runs a pipeline of its own may have made changes first.
      if (!Runs.empty() && !Runs.back().Pass.RunsOthers)
        include(Next);
      sendInterlude();
      if (On.L && Next.Pass.StaysNear && Next.Functions[0]->Holds->Children.size() > LargeFunction)
        addSurroundings(*On.L, Next);
      SmallVector<uint32_t, 2> Ids;
      for (Shadow *F : Next.Functions)
        Ids.push_back(F->Id);
      Out->send(Message::Begin, Next.Pass.Index, On.Is, Limit, On.L ? Copy->id(*On.L->getHeader()) : 0, Ids);
    }
    Limit = 0;
    Next.Entered = Entered;
    Runs.push_back(std::move(Next));
    Runs.back().Started = Clock::now();
  }

  // IR is null if the pass has deleted its unit.
  void after(const Any *IR, const PreservedAnalyses &Preserved) {
    if (Runs.empty())
      return;
    Clock::time_point Ended = Clock::now();
    Run Done = Runs.pop_back_val();
    if (Done.Recorded && Out->ok()) {
      bool Idle = Preserved.areAllPreserved();
      includeAfter(Done, IR, Idle);
      Copy->send();
      Out->send(Message::End, std::chrono::nanoseconds(Ended - Done.Started - Done.Nested).count(), Idle);
      if (Ended - Flushed > std::chrono::milliseconds(50)) {
        Out->flush();
        Flushed = Ended;
      }
    }
    if (!Runs.empty() && !Runs.back().Pass.RunsOthers)
      Runs.back().Nested += Clock::now() - Done.Entered;
  }

private:
  struct Run {
    PassClass Pass;
    Unit::Kind On;
    bool Recorded;
    SmallVector<Shadow *, 2> Functions = {};
    SmallVector<Shadow *, 0> Blocks = {}; // around a loop in a large function, before the pass and after
    Clock::time_point Entered = {}, Started = {};
    Clock::duration Nested = {};
  };

  void start(const Module &First) {
    M = &First;
    Context = &M->getContext();
    Out.emplace(Directory);
    if (!Out->ok())
      return;
    Out->send(Message::Hello, M->getModuleIdentifier(), Passes.stage());
    Out->send(Message::Pipeline, Passes.text());
    Copy.emplace(*M, *Out);
    Copy->includeEverything();
    Copy->send();
    Out->send(Message::Base);
    Out->flush();
    if (getenv("SBSTORE_PLUGIN_REMARKS"))
      Remarks = RemarkListener::install(*Context, *Out);
  }

  const PassClass &classOf(StringRef Name, bool Announce) {
    PassClass &Pass = Classes.try_emplace({Name.data(), Name.size()}, Name).first->second;
    if (Announce && !Pass.Index && Copy) {
      Pass.Index = ++Announced;
      Out->send(Message::Pass, Name, Passes.passName(Name), Pass.RunsOthers);
    }
    return Pass;
  }

  void sendInterlude() {
    if (!Copy->pending())
      return;
    Copy->send();
    Out->send(Message::Interlude);
  }

  void include(const Run &R) {
    if (R.On == Unit::WholeModule)
      Copy->includeEverything();
    for (Shadow *F : R.Functions)
      Copy->include(*F);
  }

  // A claim to have preserved everything is not believed, but it narrows where to look.
  void includeAfter(Run &Done, const Any *IR, bool Idle) {
    if (Exhaustive)
      return Copy->includeEverything();
    if (Done.Pass.OnlyReads)
      return;
    switch (Done.On) {
    case Unit::WholeModule:
      if (Done.Pass.RunsOthers || (Idle && Done.Pass.SparesBodies))
        return Copy->includeHeaders();
      break;
    case Unit::OneFunction:
      if (Done.Pass.RunsOthers && !Narrowed)
        return;
      Narrowed = false;
      break;
    case Unit::Component:
      if (Done.Pass.RunsOthers)
        return;
      if (!Idle && !Done.Pass.StaysNear)
        Copy->includeEverything();
      break;
    case Unit::OneLoop:
      if (Done.Pass.RunsOthers)
        return;
      if (!Done.Blocks.empty()) {
        if (IR)
          addSurroundings(*Unit(*IR).L, Done);
        Copy->narrow(*Done.Functions[0], std::move(Done.Blocks), Done.Pass.Expands);
        Narrowed = true;
      }
    }
    include(Done);
  }

  void addSurroundings(const Loop &L, Run &To) {
    SmallVector<BasicBlock *, 16> Blocks;
    L.getUniqueExitBlocks(Blocks);
    append_range(Blocks, L.blocks());
    for (const Loop *Outer = &L; Outer; Outer = Outer->getParentLoop())
      if (BasicBlock *Preheader = Outer->getLoopPredecessor())
        Blocks.push_back(Preheader);
    for (const BasicBlock *Block : Blocks)
      To.Blocks.push_back(&Copy->shadow(*Block));
  }

  Pipeline Passes;
  std::string Directory;
  const bool Exhaustive = getenv("SBSTORE_PLUGIN_EXHAUSTIVE");
  // In blocks. The variable is for tests.
  const size_t LargeFunction = getenv("SBSTORE_PLUGIN_LARGE") ? atoi(getenv("SBSTORE_PLUGIN_LARGE")) : 100;
  bool Narrowed = false; // since a function was last compared whole
  const Module *M = nullptr;
  LLVMContext *Context = nullptr;
  std::optional<Stream> Out;
  std::optional<Mirror> Copy;
  RemarkListener *Remarks = nullptr;
  DenseMap<std::pair<const char *, size_t>, PassClass> Classes; // a class's name is a constant
  SmallVector<Run, 8> Runs;
  unsigned Announced = 0, Offers = 0, Limit = 0;
  Clock::time_point Flushed;
};

void attach(PassBuilder &Builder) {
  const char *Directory = getenv("SBSTORE_PLUGIN_STREAMS");
  PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks();
  if (!Directory || !Callbacks)
    return;
  auto R = std::make_shared<Recorder>(Builder, Directory);
  Callbacks->registerShouldRunOptionalPassCallback([R](StringRef Name, Any) {
    R->offered(Name);
    return true;
  });
  Callbacks->registerBeforeSkippedPassCallback([R](StringRef, Any) { R->skipped(); });
  Callbacks->registerBeforeNonSkippedPassCallback([R](StringRef Name, Any IR) { R->before(Name, IR); });
  // First in line, so that a pass is recorded before -verify-each stops the tool for what it did.
#if LLVM_VERSION_MAJOR >= 17
#define FIRST , true
#else
#define FIRST
#endif
  Callbacks->registerAfterPassCallback([R](StringRef, Any IR, const PreservedAnalyses &P) { R->after(&IR, P); } FIRST);
  Callbacks->registerAfterPassInvalidatedCallback([R](StringRef, const PreservedAnalyses &P) { R->after(nullptr, P); } FIRST);
}

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "sbstore", "1", attach};
}

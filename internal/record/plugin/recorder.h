// Follows the new pass manager, and decides what to compare before and after each pass.
//
// To compare the whole module after every pass costs time in the square of its size, so a pass
// is followed by a comparison of what it can be expected to touch. Whatever of that was not
// compared after the pass before is compared ahead of the pass too. So a change that a pass
// makes further away is found before another can be charged with it.
#pragma once

#include "passes.h"
#include "pipeline.h"
#include "recording.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"

namespace {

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
  UnitKind Is = UnitKind::Module;
  const Module *M = nullptr; // null for machine IR
  const Loop *L = nullptr;
  SmallVector<const Function *, 2> Functions;

  explicit Unit(const Any &IR) {
    if (auto *F = unwrap<Function>(IR)) {
      Is = UnitKind::Function;
      Functions.push_back(F);
    } else if ((L = unwrap<Loop>(IR))) {
      Is = UnitKind::Loop;
      Functions.push_back(L->getHeader()->getParent());
    } else if (auto *SCC = unwrap<LazyCallGraph::SCC>(IR)) {
      Is = UnitKind::Component;
      for (const LazyCallGraph::Node &Node : *SCC)
        Functions.push_back(&Node.getFunction());
    }
    M = Functions.empty() ? unwrap<Module>(IR) : Functions[0]->getParent();
  }
};

// Recorder follows one run of a pipeline on one module. A process may have several, each on its own thread.
class Recorder {
public:
  Recorder(PassBuilder &Builder, const char *Directory) : Passes(Builder), Directory(Directory) {}

  // The callbacks own the recorder, so this runs when the pipeline is over.
  ~Recorder() {
    if (!History || !History->Out.ok() || !Runs.empty())
      return;
    if (HandOver)
      HandOver(std::move(History));
    else
      History->finish();
  }

  void offered(StringRef Name) {
    // -opt-bisect-limit counts on through the process, code generation included. Its numbers
    // are known until a second pipeline starts, and never where threads race to be the first.
    static std::atomic<unsigned> Pipelines;
    if (!Counts.Offer)
      Pipelines += Passes.runsOnThreads() ? 2 : 1;
    Next.Offer = ++Counts.Offer;
    // It overlooks pass managers and their kin; from LLVM 22, only those that have no pipeline name.
    if (Pipelines == 1 && (!classOf(Name).RunsOthers || (LLVM_VERSION_MAJOR >= 22 && !Passes.passName(Name).empty())))
      Next.BisectLimit = ++Counts.BisectLimit;
  }
  void skipped() { Next = {}; }

  void before(StringRef Name, const Any &IR) {
    Clock::time_point Entered = Clock::now();
    Unit On(IR);
    if (!History && On.M) {
      Passes.noteModule(*On.M);
      std::string Stage = Passes.stage().str(); // before text() passes the extension points again
      History = std::make_unique<Recording>(*On.M, Directory, Stage, Passes.text());
    }
    PassClass &Class = classOf(Name);
    Run Begun{Class, On.Is, On.M && On.M == &History->M && History->Out.ok()};
    if (Begun.Recorded) {
      SmallVector<uint32_t, 2> Ids;
      for (const Function *F : On.Functions) {
        Begun.Functions.push_back(&copy().shadow(*F));
        Ids.push_back(Begun.Functions.back()->Id);
      }
      if (On.L && mayNarrow(Begun, /*Idle=*/true))
        addSurroundings(*On.L, Begun);
      catchUp(Begun);
      if (!Class.Index)
        Class.Index = History->announce(Name, Passes.passName(Name), Class.RunsOthers);
      History->begin(Class.Index, On.Is, Next, On.L ? copy().id(*On.L->getHeader()) : 0, Ids, Entered);
    }
    Next = {};
    Begun.Entered = Entered;
    Runs.push_back(std::move(Begun));
    Runs.back().Started = Clock::now();
  }

  // IR is null if the pass has deleted its unit.
  void after(const Any *IR, const PreservedAnalyses &Preserved) {
    if (Runs.empty())
      return;
    Clock::time_point Ended = Clock::now();
    Run Done = Runs.pop_back_val();
    if (Done.Recorded && History->Out.ok()) {
      bool Idle = Preserved.areAllPreserved();
      includeAfter(Done, IR, Idle);
      History->end(Ended - Done.Started - Done.Nested, Idle, Ended);
    }
    if (!Runs.empty() && !Runs.back().Pass.RunsOthers)
      Runs.back().Nested += Clock::now() - Done.Entered;
  }

private:
  struct PassClass : PassTraits {
    unsigned Index = 0; // in the stream; zero until it is announced
  };

  struct Run {
    PassTraits Pass;
    UnitKind On;
    bool Recorded;
    SmallVector<GlobalShadow *, 2> Functions = {};
    SmallVector<Shadow *, 0> Blocks = {}; // around a loop in a large function, before the pass and after
    Clock::time_point Entered = {}, Started = {};
    Clock::duration Nested = {};

    // A pass that prints or writes the module may first tidy its declarations.
    bool mayChange() const { return !Pass.RunsOthers && (!Pass.OnlyReads || On == UnitKind::Module); }
  };

  Mirror &copy() { return History->Copy; }

  PassClass &classOf(StringRef Name) {
    auto [At, Fresh] = Classes.try_emplace({Name.data(), Name.size()});
    if (Fresh)
      At->second = {traitsOf(Name)};
    return At->second;
  }

  // Sends the changes that were made before a pass began.
  void catchUp(const Run &R) {
    // A pass that runs a pipeline of its own may have made changes first.
    if (!Runs.empty() && Runs.back().mayChange()) {
      copy().notePass();
      Exhaustive ? copy().includeEverything() : include(R, /*Always=*/true);
    }
    History->sendInterlude();
    if (R.mayChange() && !copy().current() && !isNeighbourhoodCurrent(R)) {
      include(R, /*Always=*/false);
      History->sendUnplaced();
    }
    if (!R.Blocks.empty() && R.Pass.Expands)
      copy().watchFlags(*R.Functions[0]);
  }

  // Includes what a pass is expected to touch. Unless Always, that leaves out the functions that are up to date.
  void include(const Run &R, bool Always) {
    if (R.On == UnitKind::Module)
      copy().includeEverything();
    for (GlobalShadow *F : R.Functions) {
      if (Always || !copy().current(*F))
        copy().include(*F);
      if (R.On == UnitKind::Component)
        copy().includeChangedCallers(*F);
    }
    if (R.Pass.Inlines)
      copy().includeChangedCallees(R.Functions);
  }

  void includeAfter(Run &Done, const Any *IR, bool Idle) {
    if (Exhaustive)
      copy().includeEverything();
    if (!Done.mayChange())
      return;
    copy().notePass();
    if (Done.On == UnitKind::Component && !Idle && !Done.Pass.StaysNear)
      copy().includeEverything();
    Narrowed = !Done.Blocks.empty() && mayNarrow(Done, Idle) ? Done.Functions[0] : nullptr;
    if (Narrowed) {
      if (IR)
        addSurroundings(*Unit(*IR).L, Done);
      copy().narrow(*Narrowed, std::move(Done.Blocks), Done.Pass.Expands);
    }
    include(Done, /*Always=*/true);
  }

  // Reports whether a loop pass's function is too large to be compared whole after each loop.
  // Most runs are idle, so a much larger one can be afforded after the others.
  bool mayNarrow(const Run &R, bool Idle) const {
    return R.Pass.StaysNear && R.Functions[0]->Children.size() > LargeFunction * (Idle && !R.Pass.Expands ? 1 : 10);
  }

  // Reports whether the last pass was on a loop of the same large function, and this loop is as it was last seen.
  bool isNeighbourhoodCurrent(const Run &R) {
    return !R.Blocks.empty() && Narrowed == R.Functions[0] &&
           all_of(R.Blocks, [&](Shadow *S) { return copy().unchanged(S->as<BasicBlock>()); });
  }

  void addSurroundings(const Loop &L, Run &To) {
    SmallVector<BasicBlock *, 16> Blocks;
    L.getUniqueExitBlocks(Blocks);
    append_range(Blocks, L.blocks());
    for (const Loop *Outer = &L; Outer; Outer = Outer->getParentLoop())
      if (BasicBlock *Preheader = Outer->getLoopPredecessor())
        Blocks.push_back(Preheader);
    for (const BasicBlock *Block : Blocks)
      To.Blocks.push_back(&copy().shadow(*Block));
  }

  Pipeline Passes;
  std::string Directory;
  const bool Exhaustive = getenv("SBSTORE_PLUGIN_EXHAUSTIVE");
  // In blocks. The variable is for tests.
  const size_t LargeFunction = getenv("SBSTORE_PLUGIN_LARGE") ? atoi(getenv("SBSTORE_PLUGIN_LARGE")) : 100;
  GlobalShadow *Narrowed = nullptr; // the function of which only a part was compared after the last pass
  std::unique_ptr<Recording> History;
  DenseMap<std::pair<const char *, size_t>, PassClass> Classes; // a class's name is a constant
  SmallVector<Run, 8> Runs;
  RunNumbers Counts, Next;
};

} // namespace

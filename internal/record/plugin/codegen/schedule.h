// Gets into the back end's pass manager, which has no instrumentation.
//
// Every back end needs the analysis GCModuleInfo, and makes it through the pass registry. We register a subclass.
// Its initialization runs when all passes are scheduled and none has run, so the observers that it puts between
// them cannot change the schedule.
#pragma once

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/CodeGen/GCMetadata.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/InitializePasses.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

#include <deque>

namespace {
using namespace llvm;

// ScheduledPass is one place in the back end's pipeline.
struct ScheduledPass {
  unsigned Index; // among those of its schedule
  StringRef Name, ShortName;
  bool OnMachineCode;
  // Other analyses of machine code set its flags, or take debug instructions out.
  bool OnlyReads;
};

// Subject is what a pass runs on. With no functions it is the module.
struct Subject {
  SmallVector<const Function *, 1> Functions;
  const BasicBlock *LoopHeader = nullptr;
};

// Schedule calls Between before each run of a pass, and with no pass where a pass manager's work ends.
class Schedule {
public:
  std::function<void(const ScheduledPass *Next, Subject On)> Between;

  // Omitted are the short names of passes that are not to run.
  Schedule(PMTopLevelManager &Top, ArrayRef<StringRef> Omitted) : Top(Top), Omitted(Omitted) {
    for (PMDataManager *Manager : Top.*Protected::Managers)
      observe(*Manager);
    *AfterAll = &finalization();
  }

  // The first two stand for what is done before any pass runs and after all have. The rest are the pipeline.
  const std::deque<ScheduledPass> &passes() const { return Passes; }
  const ScheduledPass &initialization() const { return Passes[0]; }
  const ScheduledPass &finalization() const { return Passes[1]; }

private:
  struct Protected : PMTopLevelManager, PMDataManager {
    static const SmallVector<PMDataManager *, 8> PMTopLevelManager::*const Managers;
    static SmallVector<Pass *, 16> PMDataManager::*const Contents;
  };

  // Observer stands before a pass, or in the place of one that is omitted.
  template <class Kind> struct Observer : Kind {
    static inline char ID;
    Observer(Schedule &Of, const ScheduledPass *Next) : Kind(ID), Of(Of), Next(Next) {}
    StringRef getPassName() const override { return "sbstore"; }
    void getAnalysisUsage(AnalysisUsage &Usage) const override { Usage.setPreservesAll(); }

    bool report(Subject On) {
      if (Of.Between)
        Of.Between(Next, std::move(On));
      if (Replaced) // frees the analyses that it was the last to use
        Replaced->getResolver()->getPMDataManager().removeDeadPasses(Replaced.get(), "", ON_FUNCTION_MSG);
      return false;
    }

    Schedule &Of;
    const ScheduledPass *Next;
    std::unique_ptr<Pass> Replaced;
  };
  struct ModuleObserver : Observer<ModulePass> {
    using Observer::Observer;
    bool runOnModule(Module &) override { return report({}); }
  };
  struct ComponentObserver : Observer<CallGraphSCCPass> {
    using Observer::Observer;
    bool runOnSCC(CallGraphSCC &Component) override {
      Subject On;
      for (CallGraphNode *Node : Component)
        if (Node->getFunction())
          On.Functions.push_back(Node->getFunction());
      return report(std::move(On));
    }
  };
  struct FunctionObserver : Observer<FunctionPass> {
    using Observer::Observer;
    bool runOnFunction(Function &F) override { return report({{&F}}); }
  };
  struct LoopObserver : Observer<LoopPass> {
    using Observer::Observer;
    bool runOnLoop(Loop *L, LPPassManager &) override { return report({{L->getHeader()->getParent()}, L->getHeader()}); }
  };

  // Reports whether the manager is of a kind that can hold an observer.
  bool observe(PMDataManager &Manager) {
    switch (Manager.getPassManagerType()) {
    case PMT_ModulePassManager: return interleave<ModuleObserver>(Manager);
    case PMT_CallGraphPassManager: return interleave<ComponentObserver>(Manager);
    case PMT_FunctionPassManager: return interleave<FunctionObserver>(Manager);
    case PMT_LoopPassManager: return interleave<LoopObserver>(Manager);
    default: return false;
    }
  }

  template <class Kind> bool interleave(PMDataManager &Manager) {
    SmallVector<Pass *, 16> &All = Manager.*Protected::Contents;
    for (Pass *P : std::exchange(All, {})) {
      auto *Before = new Kind(*this, nullptr);
      All.push_back(Before);
      const PassInfo *Info = Top.findAnalysisPassInfo(P->getPassID());
      if (Info && is_contained(Omitted, Info->getPassArgument())) {
        Before->Replaced.reset(P);
        continue;
      }
      if (PMDataManager *Inner = P->getAsPMDataManager(); !Inner || !observe(*Inner))
        Before->Next = &describe(*P, Info);
      All.push_back(P);
    }
    auto *Last = new Kind(*this, nullptr);
    All.push_back(Last);
    AfterAll = &Last->Next;
    return true;
  }

  const ScheduledPass &describe(Pass &P, const PassInfo *Info) {
    bool OnMachineCode = is_contained(Top.findAnalysisUsage(&P)->getRequiredSet(), &MachineModuleInfoWrapperPass::ID);
    bool OnlyReads = Info && Info->isAnalysis() && Top.findAnalysisUsage(&P)->getPreservesAll() && (!OnMachineCode || Info->isCFGOnlyPass());
    Passes.push_back({unsigned(Passes.size()), P.getPassName(), Info ? Info->getPassArgument() : "", OnMachineCode, OnlyReads});
    return Passes.back();
  }

  PMTopLevelManager &Top;
  ArrayRef<StringRef> Omitted;
  // The input may be machine code. By the end all of that has been freed.
  std::deque<ScheduledPass> Passes{{0, "(initialization)", "", /*OnMachineCode=*/true, false}, {1, "(finalization)", "", false, false}};
  const ScheduledPass **AfterAll = nullptr;
};

const SmallVector<PMDataManager *, 8> PMTopLevelManager::*const Schedule::Protected::Managers = &Protected::PassManagers;
SmallVector<Pass *, 16> PMDataManager::*const Schedule::Protected::Contents = &Protected::PassVector;

// Has every back end in this process make a Hook, which must be a GCModuleInfo.
template <class Hook> void enterBackEnds() {
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  initializeGCModuleInfoPass(Registry);
  const_cast<PassInfo *>(Registry.getPassInfo(&GCModuleInfo::ID))->setNormalCtor([]() -> Pass * { return new Hook; });
}

} // namespace

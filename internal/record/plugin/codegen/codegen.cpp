// The pass plugin, and its part that goes on through code generation. It is built apart from the plain
// plugin, and only for those who ask for that stage, since the back end's headers are slow to compile.

#include "../plugin.cpp"

#include "backend.h"
#include "waiting.h"

namespace {

// BackEndHook is made for each run of the back end; see schedule.h.
class BackEndHook final : public GCModuleInfo {
public:
  bool doInitialization(Module &M) override {
    const char *Directory = getenv("SBSTORE_PLUGIN_CODEGEN") ? getenv("SBSTORE_PLUGIN_STREAMS") : nullptr;
    SmallVector<StringRef> Omitted;
    StringRef(getenv("SBSTORE_PLUGIN_OMIT")).split(Omitted, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
    auto *Machine = getAnalysisIfAvailable<MachineModuleInfoWrapperPass>();
    if (!Passes && Machine && (Directory || !Omitted.empty())) {
      Passes.emplace(*getResolver()->getPMDataManager().getTopLevelManager(), Omitted);
      if (Directory)
        record(M, Directory, Machine->getMMI());
    }
    return GCModuleInfo::doInitialization(M);
  }

  bool doFinalization(Module &M) override {
    if (Follower) {
      Passes->Between = nullptr;
      Follower->finish();
      Follower.reset();
    }
    return GCModuleInfo::doFinalization(M);
  }

private:
  void record(const Module &M, const char *Directory, MachineModuleInfo &Machine) {
    std::unique_ptr<Recording> History = WaitingRecordings::take(M);
    if (!History)
      History = std::make_unique<Recording>(M, Directory, "codegen", "");
    if (!History->Out.ok())
      return;
    Follower.emplace(std::move(History), *Passes, Machine);
    Passes->Between = [this](const ScheduledPass *Next, Subject On) { Follower->between(Next, std::move(On)); };
  }

  std::optional<Schedule> Passes;
  std::optional<BackEndRecorder> Follower;
};

// llc calls no entry point of a plugin, so this happens on loading.
__attribute__((constructor)) void load() {
  enterBackEnds<BackEndHook>();
  if (getenv("SBSTORE_PLUGIN_CODEGEN"))
    HandOver = WaitingRecordings::add;
}

} // namespace

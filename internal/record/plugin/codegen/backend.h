// Follows one run of the back end on one module, and decides what to compare after each pass.
#pragma once

#include "../recording.h"
#include "machine.h"
#include "schedule.h"

#include <map>
#include <optional>

namespace {

class BackEndRecorder {
public:
  BackEndRecorder(std::unique_ptr<Recording> Started, const Schedule &Passes, MachineModuleInfo &Machine)
      : History(std::move(Started)), Copy(History->Copy), Machine(Machine) {
    History->listenToRemarks();
    for (const ScheduledPass &P : Passes.passes())
      Announced.push_back(History->announce(P.Name, P.ShortName, /*RunsOthers=*/false));
    History->Out.send(CodegenStarts, Passes.passes().size() - 2);
    between(&Passes.initialization(), {}); // which gets what the tool has changed since its optimizer ended, too
  }

  // Ends the run of a pass, if one is running, and begins that of Next, if there is one.
  void between(const ScheduledPass *Next, Subject NextOn) {
    if (!History->Out.ok())
      return;
    if (Running)
      end();
    if ((Running = Next)) {
      On = std::move(NextOn);
      begin();
    }
  }

  void finish() {
    between(nullptr, {});
    History->finish();
  }

private:
  void begin() {
    if (!Running->OnlyReads && !Running->OnMachineCode)
      catchUp();
    SmallVector<uint32_t, 2> Ids;
    for (const Function *F : On.Functions)
      Ids.push_back(Copy.shadow(*F).Id);
    History->begin(Announced[Running->Index], kind(), {}, On.LoopHeader ? Copy.id(*On.LoopHeader) : 0, Ids, Started = Clock::now());
  }

  UnitKind kind() const {
    if (On.LoopHeader)
      return UnitKind::Loop;
    return On.Functions.empty() ? UnitKind::Module : On.Functions.size() == 1 ? UnitKind::Function : UnitKind::Component;
  }

  // Sends what changed before the pass began, so that it is not charged with that.
  void catchUp() {
    if (On.Functions.empty() && !Copy.current())
      Copy.includeEverything();
    for (const Function *F : On.Functions)
      if (GlobalShadow &S = Copy.shadow(*F); !Copy.current(S))
        Copy.include(S);
    History->sendUnplaced();
  }

  void end() {
    Clock::time_point Ended = Clock::now();
    if (!Running->OnlyReads)
      compareIR();
    if (!Running->OnlyReads && Running->OnMachineCode) {
      if (On.Functions.empty())
        for (const Function &F : History->M)
          compareMachineCode(F);
      for (const Function *F : On.Functions)
        compareMachineCode(*F);
      Copy.terms().defineMetadata();
    }
    History->end(Ended - Started, /*PreservedAll=*/false, Ended);
  }

  // Of the passes on machine code, only instruction selection edits the IR in ways that value handles do not report.
  void compareIR() {
    bool Edited = Copy.pending();
    if (On.Functions.empty() || Exhaustive) {
      Copy.notePass();
      Copy.includeEverything();
    }
    for (const Function *F : On.Functions) {
      auto Known = Functions.find(F);
      if (!Running->OnMachineCode || Known == Functions.end()) {
        Copy.notePass();
        Copy.include(Copy.shadow(*F));
        Edited = true;
      }
      if (Edited && Known != Functions.end())
        Known->second.noteIRChange();
    }
    if (Edited && Speller)
      Speller->renumber();
    uint64_t Before = History->Out.messages();
    Copy.send();
    // The pass may have replaced a block's address, in any constant of the module.
    if (History->Out.messages() != Before && any_of(On.Functions, hasAddressedBlock)) {
      Copy.includeEverything();
      Copy.send();
    }
  }

  static bool hasAddressedBlock(const Function *F) {
    return any_of(*F, [](const BasicBlock &Block) { return Block.hasAddressTaken(); });
  }

  void compareMachineCode(const Function &F) {
    const MachineFunction *MF = Machine.getMachineFunction(F);
    auto Known = Functions.find(&F);
    if (!MF) { // not yet selected; or emitted and freed, and then its last state stays
      if (Known != Functions.end())
        Functions.erase(Known);
      return;
    }
    if (MF->empty() && Known == Functions.end()) // made by an analysis that runs before selection
      return;
    if (!Speller)
      Speller.emplace(History->M, History->Out, Copy);
    if (Known == Functions.end())
      Known = Functions.try_emplace(&F, History->Out, Copy.ids(), *Speller).first;
    Known->second.compare(*MF);
  }

  std::unique_ptr<Recording> History;
  Mirror &Copy;
  MachineModuleInfo &Machine;
  const bool Exhaustive = getenv("SBSTORE_PLUGIN_EXHAUSTIVE");
  std::optional<MachineSpeller> Speller;
  std::map<const Function *, MachineMirror> Functions;
  std::vector<unsigned> Announced; // by place
  const ScheduledPass *Running = nullptr;
  Subject On;
  Clock::time_point Started;
};

} // namespace

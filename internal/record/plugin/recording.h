// One module's stream, from its base to the print that its last state is checked against.
#pragma once

#include "mirror.h"
#include "remarks.h"

#include <chrono>

namespace {

using Clock = std::chrono::steady_clock;

// What a pass runs on. As passes.Unit.
enum class UnitKind : uint8_t { Module = 1, Component, Function, Loop };

// How LLVM's callbacks and -opt-bisect-limit count a pass run. Zero means not at all, or not known.
struct RunNumbers {
  unsigned Offer = 0, BisectLimit = 0;
};

class Recording {
public:
  const Module &M;
  Stream Out;
  Mirror Copy{M, Out};

  // Sends the base. Nothing else may be called unless Out.ok().
  Recording(const Module &M, const std::string &Directory, StringRef Stage, StringRef Pipeline) : M(M), Out(Directory) {
    if (!Out.ok())
      return;
    Out.send(Message::Hello, M.getModuleIdentifier(), Stage, microseconds(std::chrono::system_clock::now().time_since_epoch()));
    Out.send(Message::Pipeline, Pipeline);
    Copy.includeEverything();
    Copy.send();
    Out.send(Message::Base);
    Out.flush();
    listenToRemarks();
  }

  void listenToRemarks() {
    if (!Remarks && getenv("SBSTORE_PLUGIN_REMARKS"))
      Remarks = RemarkListener::install(Context, Out);
  }

  void stopRemarks() {
    if (Remarks)
      Remarks->remove(Context);
    Remarks = nullptr;
  }

  // Returns the number by which begin names a pass.
  unsigned announce(StringRef ClassName, StringRef PipelineName, bool RunsOthers) {
    Out.send(Message::Pass, ClassName, PipelineName, RunsOthers);
    return ++Announced;
  }

  void begin(unsigned Pass, UnitKind On, RunNumbers Numbers, uint32_t LoopHeader, const SmallVectorImpl<uint32_t> &Functions,
             Clock::time_point Now) {
    uint64_t Since = microseconds(Now - LastBegun);
    LastBegun += std::chrono::microseconds(Since);
    Out.send(Message::Begin, Pass, uint64_t(On), Numbers.Offer, Numbers.BisectLimit, Since, LoopHeader, Functions);
  }

  // Compares what is included, and charges the changes to the pass that began last.
  void end(Clock::duration Took, bool PreservedAll, Clock::time_point Now) {
    bool Doubtful = Copy.send();
    Out.send(Message::End, std::chrono::nanoseconds(Took).count(), PreservedAll, Doubtful);
    if (Now - Flushed > std::chrono::milliseconds(50)) {
      Out.flush();
      Flushed = Now;
    }
  }

  // Compares what is included, and charges the changes to the pass that is running, which goes on.
  void sendInterlude() {
    if (Copy.pending())
      Out.send(Message::Interlude, Copy.send());
  }

  // Compares what is included, and charges the changes to no pass.
  void sendUnplaced() {
    uint64_t Before = Out.messages();
    Copy.send();
    if (Out.messages() != Before)
      Out.send(Message::Unplaced);
  }

  void finish() {
    SmallVector<uint32_t> LeftOut;
    if (Copy.alive()) {
      bool WasCurrent = Copy.current();
      Copy.includeEverything();
      WasCurrent ? sendInterlude() : sendUnplaced();
      Out.flush(); // so that sbstore catches up meanwhile
      printWithoutTables(LeftOut);
    }
    Out.send(Message::Finish, LeftOut);
    Out.flush();
    stopRemarks();
  }

private:
  // A constant never changes, so a large initializer that was sent is not printed again.
  // LeftOut gets the positions of the variables that show undef instead.
  void printWithoutTables(SmallVectorImpl<uint32_t> &LeftOut) {
    SmallVector<std::pair<GlobalVariable *, Constant *>> Tables;
    uint32_t Position = 0;
    for (GlobalVariable &V : const_cast<Module &>(M).globals()) {
      Constant *Data = V.hasInitializer() ? V.getInitializer() : nullptr;
      // To put back one use of several would change their order. From LLVM 21 plain data has no list of uses.
      if (Data && Copy.isLargeData(*Data) && ((LLVM_VERSION_MAJOR >= 21 && isa<ConstantData>(Data)) || Data->hasOneUse())) {
        Tables.emplace_back(&V, Data);
        LeftOut.push_back(Position);
        V.setInitializer(UndefValue::get(Data->getType()));
      }
      ++Position;
    }
    Pieces Text(Out);
    M.print(Text, nullptr);
    for (auto [V, Data] : Tables)
      V->setInitializer(Data);
  }

  template <class Duration> static uint64_t microseconds(Duration Time) {
    return std::max<int64_t>(std::chrono::duration_cast<std::chrono::microseconds>(Time).count(), 0);
  }

  LLVMContext &Context = M.getContext(); // which outlives the module
  RemarkListener *Remarks = nullptr;
  unsigned Announced = 0;
  Clock::time_point LastBegun = Clock::now(), Flushed;
};

// If set, this takes each recording over when its pipeline ends, and must finish it.
void (*HandOver)(std::unique_ptr<Recording>) = nullptr;

} // namespace

// Spells the tool's pipeline with every pass's parameters. Instrumentation is
// told only class names, so the pipeline is built a second time, to be printed.
#pragma once

#include "samples.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

#include <mutex>

namespace {

template <class T> cl::opt<T> *toolOption(StringRef Name) {
  return static_cast<cl::opt<T> *>(cl::getRegisteredOptions().lookup(Name));
}

class Pipeline {
public:
  // Learns which default pipeline the tool builds, from the extension points that it passes.
  explicit Pipeline(PassBuilder &Builder) : Builder(Builder) {
    Builder.registerPipelineStartEPCallback([this](ModulePassManager &, OptimizationLevel Level) { note("default", Level); });
    Builder.registerPipelineEarlySimplificationEPCallback([this](ModulePassManager &, OptimizationLevel Level, auto... Phase) {
      note("thinlto", Level);
      (notePhase(Phase), ...);
    });
#if LLVM_VERSION_MAJOR >= 15
    Builder.registerFullLinkTimeOptimizationEarlyEPCallback([this](ModulePassManager &, OptimizationLevel Level) { note("lto", Level); });
#endif
  }

  StringRef passName(StringRef ClassName) {
#if LLVM_VERSION_MAJOR >= 19
    return Builder.getPassInstrumentationCallbacks()->getPassNameForClassName(ClassName);
#else
    // A builder keeps the names only if one of the options that print them is on.
    static PassInstrumentationCallbacks Names;
    static std::once_flag Filled;
    std::call_once(Filled, [] {
      if (cl::opt<bool> *Print = toolOption<bool>("print-pipeline-passes")) {
        bool Was = std::exchange(Print->getValue(), true);
        PassBuilder(nullptr, PipelineTuningOptions(), {}, &Names);
        Print->setValue(Was);
      }
    });
    return Names.getPassNameForClassName(ClassName);
#endif
  }

  // Returns "default", "thinlto" and so on, or nothing if the tool built no default pipeline.
  StringRef stage() const { return Stage; }

  std::string text() {
    std::string Asked = Stage.empty() ? "" : Stage + Level;
    if (auto *Passes = toolOption<std::string>("passes"); Passes && !Passes->empty())
      Asked = *Passes;
    ModulePassManager Passes;
    if (Asked.empty() || errorToBool(Builder.parsePassPipeline(Passes, Asked)))
      return "";
    return printed([&](raw_ostream &Out) {
      Passes.printPipeline(Out, [&](StringRef ClassName) {
        StringRef Name = passName(ClassName);
        return Name.empty() ? ClassName : Name;
      });
    });
  }

private:
  void note(StringRef Name, OptimizationLevel At) {
    if (!Stage.empty())
      return;
    Stage = Name.str();
    Level = {'<', 'O', At.getSizeLevel() ? "sz"[At.getSizeLevel() - 1] : char('0' + At.getSpeedupLevel()), '>'};
  }

  void notePhase(ThinOrFullLTOPhase Phase) {
    if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink)
      Stage = "thinlto-pre-link";
    else if (Phase == ThinOrFullLTOPhase::FullLTOPreLink)
      Stage = "lto-pre-link";
  }

  PassBuilder &Builder;
  std::string Stage, Level;
};

} // namespace

// Spells the tool's pipeline with every pass's parameters. Instrumentation is
// told only class names, so the pipeline is built a second time, to be printed.
#pragma once

#include "samples.h"

#include "llvm/IR/ModuleSummaryIndex.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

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

  // Reports whether this is one of a linker's or rustc's thin back ends, which run side by side.
  bool runsOnThreads() const { return Stage == "thinlto" && !toolOption<std::string>("passes"); }

  // Before LLVM 20 the extension points are not told that a link will follow, but clang marks the module.
  void noteModule(const Module &M) {
    if (LLVM_VERSION_MAJOR < 20 && Stage == "default" && !toolOption<std::string>("passes") && M.getModuleFlag("EnableSplitLTOUnit"))
      Stage = M.getModuleFlag("ThinLTO") ? "lto-pre-link" : "thinlto-pre-link";
  }

  std::string text() {
    ModulePassManager Passes;
    if (auto *Asked = toolOption<std::string>("passes"); Asked && !Asked->empty()) {
      if (errorToBool(Builder.parsePassPipeline(Passes, *Asked)))
        return "";
    } else if (!Stage.empty()) {
      Passes = build();
    }
    return printed([&](raw_ostream &Out) {
      Passes.printPipeline(Out, [&](StringRef ClassName) {
        StringRef Name = passName(ClassName);
        return Name.empty() ? ClassName : Name;
      });
    });
  }

private:
  // To parse "default<O2>" instead would override the tool's choice of whether to vectorize.
  ModulePassManager build() {
    if (Stage == "lto")
      return Builder.buildLTODefaultPipeline(Level, nullptr);
    if (Level == OptimizationLevel::O0)
      return Builder.buildO0DefaultPipeline(Level);
    if (Stage == "thinlto") {
      // A summary adds passes, which don't read it until they run. rustc gives none.
      static const ModuleSummaryIndex Summary(false);
      bool InRustc = sys::path::stem(sys::fs::getMainExecutable("", nullptr)) == "rustc";
      return Builder.buildThinLTODefaultPipeline(Level, InRustc ? nullptr : &Summary);
    }
    if (Stage == "thinlto-pre-link")
      return Builder.buildThinLTOPreLinkDefaultPipeline(Level);
    return Stage == "lto-pre-link" ? Builder.buildLTOPreLinkDefaultPipeline(Level) : Builder.buildPerModuleDefaultPipeline(Level);
  }

  void note(StringRef Name, OptimizationLevel At) {
    if (!Stage.empty())
      return;
    Stage = Name.str();
    Level = At;
  }

  void notePhase(ThinOrFullLTOPhase Phase) {
    if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink)
      Stage = "thinlto-pre-link";
    else if (Phase == ThinOrFullLTOPhase::FullLTOPreLink)
      Stage = "lto-pre-link";
  }

  PassBuilder &Builder;
  std::string Stage;
  OptimizationLevel Level = OptimizationLevel::O0;
};

} // namespace

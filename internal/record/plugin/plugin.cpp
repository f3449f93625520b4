// The pass plugin. After each pass it tells sbstore what differs, with LLVM's own identities.
//
// It is built as one unit, so all but its entry point has internal linkage.

#include "gate.h"
#include "recorder.h"

#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace {

void attach(PassBuilder &Builder) {
  attachGate(Builder);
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

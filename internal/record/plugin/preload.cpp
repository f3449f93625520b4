// Loads the plugin into a tool that has no stable option for it, such as rustc.
//
// It is built by itself and named in LD_PRELOAD. It stands in front of a function of
// a shared libLLVM that every tool calls on a new PassBuilder, before it builds a
// pipeline. It links to nothing of LLVM's, so it is harmless in any other program.

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <string>

// PassBuilder::registerModuleAnalyses(ModuleAnalysisManager &)
#define HOOKED "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

namespace {

// The start of llvm::PassPluginLibraryInfo, and room for what releases add to it.
struct PluginInfo {
  unsigned APIVersion;
  const char *Name, *Version;
  void (*Attach)(void *Builder);
  void *Spare[8];
};

const char *PluginPath;

// The first program with LLVM in it takes the plugin. Those that it starts, which may
// have another LLVM, get the environment as the user set it.
__attribute__((constructor)) void claimPlugin() {
  const char *Path = getenv("SBSTORE_PLUGIN_PRELOAD"), *Preloaded = getenv("LD_PRELOAD");
  if (!Path || !Preloaded || !dlsym(RTLD_NEXT, HOOKED))
    return;
  PluginPath = strdup(Path);
  unsetenv("SBSTORE_PLUGIN_PRELOAD");
  if (const char *Ours = strrchr(Preloaded, ':'))
    setenv("LD_PRELOAD", std::string(Preloaded, Ours).c_str(), 1);
  else
    unsetenv("LD_PRELOAD");
}

// A library that was opened privately is found only through the caller.
void *findOriginal(void *Caller) {
  Dl_info Info;
  if (void *Next = dlsym(RTLD_NEXT, HOOKED))
    return Next;
  return dladdr(Caller, &Info) ? dlsym(dlopen(Info.dli_fname, RTLD_LAZY | RTLD_NOLOAD), HOOKED) : nullptr;
}

} // namespace

extern "C" void hook(void *Builder, void *Analyses) asm(HOOKED);

void hook(void *Builder, void *Analyses) {
  static void *Plugin = PluginPath ? dlopen(PluginPath, RTLD_NOW) : nullptr;
  if (void *GetInfo = Plugin ? dlsym(Plugin, "llvmGetPassPluginInfo") : nullptr)
    reinterpret_cast<PluginInfo (*)()>(GetInfo)().Attach(Builder);
  reinterpret_cast<void (*)(void *, void *)>(findOriginal(__builtin_return_address(0)))(Builder, Analyses);
}

// Skips passes for bisect --build, module by module, in the optimizer and in the back end.
// Package gate writes the settings and reads the log, and describes both.
#pragma once

#include "recorder.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Pass.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

#include <map>
#include <mutex>

namespace {

// GateRule says which optional pass runs of one stage of one module take place. They count from 1.
struct GateRule {
  unsigned Limit = ~0u, WithoutFrom = 0, SplitFrom = 0;
  DenseSet<unsigned> Also;
  SmallVector<StringRef, 0> Without;
  bool Trace = false;
  StringRef Replacement;

  bool allows(unsigned Run, StringRef Pass) const {
    if (Run >= WithoutFrom && is_contained(Without, Pass))
      return false;
    return Run <= Limit || Also.count(Run);
  }
};

class GateSettings {
public:
  // Returns null if sbstore asked for no gate. Never freed: a back end's threads may outlive the statics.
  static GateSettings *get() {
    static GateSettings *Once = getenv("SBSTORE_PLUGIN_GATE") ? new GateSettings(getenv("SBSTORE_PLUGIN_GATE")) : nullptr;
    return Once;
  }

  const GateRule &rule(const std::string &Unit) const {
    auto Found = Rules.find(Unit);
    return Found == Rules.end() ? Default : Found->second;
  }

  bool keeps(StringRef Pass) const { return Kept.count(Pass); }

  void log(const Twine &Line) {
    std::lock_guard<std::mutex> Hold(Lock);
    Log << (Line + "\n").str();
  }

private:
  explicit GateSettings(const std::string &Path) : Log(Path + ".log", Unopened, sys::fs::OF_Append) {
    auto File = MemoryBuffer::getFile(Path);
    if (!File || Unopened)
      report_fatal_error(Twine("sbstore: cannot use ") + Path, false);
    Log.SetUnbuffered();
    Text = std::move(*File);
    for (StringRef Line : split(Text->getBuffer(), '\n')) {
      SmallVector<StringRef, 10> Field;
      Line.split(Field, '\t');
      Field.resize(10);
      if (Field[0] == "keep")
        Kept.insert(Field[1]);
      else if (Field[0] == "default")
        Field[1].getAsInteger(10, Default.Limit);
      else if (Field[0] == "option")
        setOption(Field[1], Field[2]);
      else if (Field[0] == "rule")
        readRule(Rules[(Field[1] + "\t" + Field[2]).str()], ArrayRef<StringRef>(Field).drop_front(3));
    }
  }

  static void setOption(StringRef Name, StringRef Value) {
    if (cl::Option *Option = cl::getRegisteredOptions().lookup(Name))
      Option->addOccurrence(0, Name, Value);
  }

  static void readRule(GateRule &Rule, ArrayRef<StringRef> Field) {
    Field[0].getAsInteger(10, Rule.Limit);
    for (StringRef Number : split(Field[1], ','))
      if (unsigned Run; to_integer(Number, Run))
        Rule.Also.insert(Run);
    Field[2].split(Rule.Without, '|', -1, false);
    Field[3].getAsInteger(10, Rule.WithoutFrom);
    Field[4].getAsInteger(10, Rule.SplitFrom);
    Rule.Trace = Field[5] == "true";
    Rule.Replacement = Field[6];
  }

  std::error_code Unopened;
  raw_fd_ostream Log;
  std::mutex Lock;
  std::unique_ptr<MemoryBuffer> Text;
  StringSet<> Kept;
  GateRule Default;
  std::map<std::string, GateRule> Rules;
};

// Puts each instruction in a block of its own, where instruction selection finds no pattern to match.
void splitBlocks(Function &F) {
  SmallVector<Instruction *, 0> Points;
  for (BasicBlock &Block : F) {
    for (Instruction &I : Block) {
      auto *Call = dyn_cast<CallInst>(&I);
      Intrinsic::ID Callee = Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
      if (Block.isEntryBlock() && (isa<AllocaInst>(I) || Callee == Intrinsic::localescape))
        Points.clear();
      else if (&I != &Block.front() && !isa<PHINode>(I) && !I.isEHPad())
        Points.push_back(&I);
      if (Call && (Call->isMustTailCall() || Callee == Intrinsic::experimental_deoptimize))
        break;
    }
  }
  for (Instruction *I : reverse(Points))
    I->getParent()->splitBasicBlock(I);
}

// Gives a module the contents of a .ll file. No analysis of it may be cached.
void replaceModule(Module &M, StringRef Path) {
  M.dropAllReferences();
  SmallVector<GlobalValue *, 0> Globals;
  for (GlobalValue &Global : M.global_values())
    Globals.push_back(&Global);
  for (GlobalValue *Global : Globals) {
    Global->removeDeadConstantUsers();
    Global->replaceAllUsesWith(UndefValue::get(Global->getType()));
    Global->eraseFromParent();
  }
  while (!M.named_metadata_empty())
    M.named_metadata_begin()->eraseFromParent();
  M.getComdatSymbolTable().clear();
  M.setModuleInlineAsm("");
  M.getContext().setDiscardValueNames(false);
  SMDiagnostic Problem;
  auto File = MemoryBuffer::getFile(Path);
  if (!File || parseAssemblyInto(**File, &M, nullptr, Problem))
    report_fatal_error("sbstore: cannot read " + Path + ": " + Problem.getMessage(), false);
}

// BackEndGate answers the legacy pass manager, under which code is generated.
class BackEndGate : public OptPassGate {
public:
  BackEndGate(Module &M, std::string Unit) : M(M), Unit(std::move(Unit)), Rule(GateSettings::get()->rule(this->Unit)) {}

  bool isEnabled() const override { return true; }
#if LLVM_VERSION_MAJOR >= 21
  bool shouldRunPass(StringRef Pass, StringRef On) const override { return allows(Pass, On); }
#elif LLVM_VERSION_MAJOR >= 16
  bool shouldRunPass(StringRef Pass, StringRef On) override { return allows(Pass, On); }
#else
  bool shouldRunPass(const Pass *P, StringRef On) override { return allows(P->getPassName(), On); }
#endif

private:
  bool allows(StringRef Pass, StringRef On) const {
    bool OnFunction = On.consume_front("function (") && On.consume_back(")");
    // A later pipeline of the new pass manager may ask too. It describes its units otherwise.
    if (!OnFunction && On != "loop" && !On.consume_front("module ("))
      return true;
    if (++Runs == 1)
      GateSettings::get()->log("unit\t" + Unit + "\t" + M.getModuleIdentifier());
    bool Selects = OnFunction && (Pass.contains("Instruction Selection") || Pass.take_back(5) == "-isel");
    if (Rule.Trace)
      GateSettings::get()->log("run\t" + Unit + "\t" + Pass + "\t" + (Selects ? "isel" : On == "loop" && !OnFunction ? "loop" : "") + "\t" +
                               (OnFunction ? On : ""));
    if (!Selects || !Rule.SplitFrom || Runs < Rule.SplitFrom)
      return Rule.allows(Runs, Pass);
    // Once refused, selection works as at -O0, and so reads no analysis of the old blocks.
    if (Function *F = M.getFunction(On))
      splitBlocks(*F);
    return false;
  }

  Module &M;
  std::string Unit;
  const GateRule &Rule;
  mutable unsigned Runs = 0;
};

// PipelineGate answers for one pipeline of the new pass manager, and then leaves a gate for the back end.
class PipelineGate {
public:
  explicit PipelineGate(PassBuilder &Builder) : Passes(Builder) {}

  // The first pass of a pipeline runs on the module.
  void start(const Any &IR) {
    if (Rule)
      return;
    const Module *First = unwrap<Module>(IR);
    if (!First)
      return;
    Module &M = const_cast<Module &>(*First);
    Thin = Passes.stage() == "thinlto";
    std::string Stage = Thin || Passes.stage() == "lto" ? "link" : "optimize", Name = stableName(M);
    Key = Stage + "\t" + Name;
    Rule = &GateSettings::get()->rule(Key);
    GateSettings::get()->log("unit\t" + Key + "\t" + M.getModuleIdentifier());
    if (!Rule->Replacement.empty())
      replaceModule(M, Rule->Replacement);
    M.getContext().setOptPassGate(*new BackEndGate(M, Stage + "+codegen\t" + Name)); // a context does not own its gate
  }

  bool allows(StringRef Name, const Any &IR) {
    start(IR);
    ++Runs;
    if (Rule && Rule->Trace) {
      Unit On(IR);
      GateSettings::get()->log("run\t" + Key + "\t" + Name + "\t\t" + (On.Functions.empty() ? "" : On.Functions[0]->getName()));
    }
    StringRef Class = Name.split('<').first;
    // Without these two, a ThinLTO object refers to symbols that the linker has dropped.
    bool Needed = Thin && (Class == "EliminateAvailableExternallyPass" || Class == "GlobalDCEPass");
    return !Rule || Needed || GateSettings::get()->keeps(Class) || Rule->allows(Runs, Name);
  }

private:
  // Leaves out what differs from one build to the next: the choice of the module that the
  // others are merged into, the name of a temporary object, and an offset in an archive.
  std::string stableName(const Module &M) {
    if (Passes.stage() == "lto")
      return "merged";
    return Regex(" at [0-9]+\\)$").sub(")", Regex("^.*/([^/]*)-[0-9a-f]{6}\\.o$").sub("\\1", M.getModuleIdentifier()));
  }

  Pipeline Passes;
  std::string Key;
  const GateRule *Rule = nullptr;
  bool Thin = false;
  unsigned Runs = 0;
};

void attachGate(PassBuilder &Builder) {
  PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks();
  if (!Callbacks || !GateSettings::get())
    return;
  auto Gate = std::make_shared<PipelineGate>(Builder);
  Callbacks->registerShouldRunOptionalPassCallback([Gate](StringRef Name, Any IR) { return Gate->allows(Name, IR); });
  Callbacks->registerBeforeNonSkippedPassCallback([Gate](StringRef, Any IR) { Gate->start(IR); });
}

} // namespace

// What is known of LLVM's own passes. It only spares work: a pass that is not named here gets no trust.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace {
using namespace llvm;

struct PassClass {
  explicit PassClass(StringRef Name) {
    StringRef Bare = Name.take_until([](char C) { return C == '<'; });
    auto among = [&](std::initializer_list<StringRef> Names) { return is_contained(Names, Bare); };
    RunsOthers = among({"PassManager", "ModuleToFunctionPassAdaptor", "ModuleToPostOrderCGSCCPassAdaptor", "CGSCCToFunctionPassAdaptor",
                        "FunctionToLoopPassAdaptor", "DevirtSCCRepeatedPass", "ModuleInlinerWrapperPass",
                        "ExtraLoopPassManager", "ExtraFunctionPassManager"});
    OnlyReads = among({"RequireAnalysisPass", "InvalidateAnalysisPass", "VerifierPass"});
    StaysNear = among({"InlinerPass", "PostOrderFunctionAttrsPass", "ArgumentPromotionPass", "LICMPass", "LoopRotatePass",
                       "IndVarSimplifyPass", "LoopInstSimplifyPass", "LoopSimplifyCFGPass", "SimpleLoopUnswitchPass",
                       "LoopIdiomRecognizePass", "LoopDeletionPass", "LoopFullUnrollPass"});
    Expands = among({"IndVarSimplifyPass", "LoopIdiomRecognizePass", "LoopFullUnrollPass"});
    SparesBodies = among({"ForceFunctionAttrsPass", "InferFunctionAttrsPass", "ReversePostOrderFunctionAttrsPass", "CoroEarlyPass",
                          "CoroCleanupPass", "OpenMPOptPass", "MemProfRemoveInfo", "EliminateAvailableExternallyPass",
                          "RecomputeGlobalsAAPass", "GlobalDCEPass", "ConstantMergePass", "CGProfilePass", "RelLookupTableConverterPass"});
  }

  unsigned Index = 0; // in the stream; zero until it is sent
  bool RunsOthers;    // and changes nothing by itself, but for erasing dead functions
  bool OnlyReads;
  // A call-graph pass that changes no other function without erasing part of it,
  // or a loop pass whose changes are all connected to its loop.
  bool StaysNear;
  bool Expands;      // scalar evolutions, which reaches further
  bool SparesBodies; // a module pass that has changed no body when it says that it changed nothing
};

} // namespace

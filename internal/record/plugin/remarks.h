// Listens to optimization remarks, and leaves the tool's own handler to see what it would have.
#pragma once

#include "stream.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LLVMContext.h"

namespace {

class RemarkListener final : public DiagnosticHandler {
public:
  static RemarkListener *install(LLVMContext &Context, Stream &Out) {
    auto *Listener = new RemarkListener(Context.getDiagnosticHandler(), Out);
    Context.setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(Listener));
    return Listener;
  }

  // Gives the context its own handler back, which deletes this one.
  void remove(LLVMContext &Context) {
    if (Context.getDiagHandlerPtr() != this)
      return;
    static_cast<DiagnosticHandler &>(*Inner) = *this;
    Context.setDiagnosticHandler(std::move(Inner));
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    if (auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info)) {
      if (Info.getSeverity() == DS_Remark)
        send(*Remark);
      // A linker has its context filter remarks, which a new handler turns off.
      if (Remark->isPassed() ? !Inner->isPassedOptRemarkEnabled(Remark->getPassName()) : Info.getSeverity() == DS_Remark && !Remark->isEnabled())
        return true;
    }
    return Inner->handleDiagnostics(Info);
  }

  // Enabling one kind makes passes emit all three, as a remarks file does.
  // Enabling missed remarks would change how the inliner works out its costs.
  bool isAnyRemarkEnabled() const override { return true; }
  bool isPassedOptRemarkEnabled(StringRef) const override { return true; }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override { return Inner->isMissedOptRemarkEnabled(Pass); }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override { return Inner->isAnalysisRemarkEnabled(Pass); }

private:
  RemarkListener(std::unique_ptr<DiagnosticHandler> Own, Stream &Out) : DiagnosticHandler(*Own), Inner(std::move(Own)), Out(Out) {}

  void send(const DiagnosticInfoOptimizationBase &Remark) {
    SmallVector<StringRef, 16> Arguments;
    for (auto &Argument : Remark.getArgs())
      Arguments.append({Argument.Key, Argument.Val});
    DiagnosticLocation At = Remark.getLocation();
    Out.send(Message::Remark, Remark.isPassed() ? 0 : Remark.isMissed() ? 1 : 2, Remark.getPassName(), Remark.getRemarkName(),
             Remark.getFunction().getName(), At.isValid() ? At.getRelativePath() : "", At.getLine(), At.getColumn(),
             Remark.getMsg(), Arguments);
  }

  std::unique_ptr<DiagnosticHandler> Inner;
  Stream &Out;
};

} // namespace

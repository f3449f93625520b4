// Keeps a module's recording from the end of its optimizer to the start of its back end, which may be on another thread.
#pragma once

#include "../recording.h"

#include <map>
#include <mutex>

namespace {

class WaitingRecordings {
public:
  static void add(std::unique_ptr<Recording> History) {
    if (!History->Copy.alive())
      return History->finish();
    History->stopRemarks();
    if (!History->Copy.current()) {
      History->Copy.includeEverything();
      History->sendUnplaced();
    }
    History->Out.flush();
    const Module *M = &History->M;
    end(remove(M)); // of an earlier pipeline on the module
    std::lock_guard<std::mutex> Held(Lock);
    all().try_emplace(M, std::move(History));
  }

  // Returns null if no recording of the module waits.
  static std::unique_ptr<Recording> take(const Module &M) {
    std::unique_ptr<Recording> History = remove(&M);
    if (History && !History->Copy.alive()) // its module is gone, and this one has the address
      end(std::move(History));
    return History;
  }

private:
  // A module may never reach a back end. Its context then ends the wait, as it deletes its constants.
  struct Waiting final : CallbackVH {
    explicit Waiting(std::unique_ptr<Recording> Of)
        : CallbackVH(UndefValue::get(Type::getInt1Ty(Of->M.getContext()))), History(std::move(Of)) {}
    void deleted() override { end(remove(&History->M)); }
    std::unique_ptr<Recording> History;
  };

  static std::unique_ptr<Recording> remove(const Module *M) {
    std::lock_guard<std::mutex> Held(Lock);
    auto Entry = all().extract(M);
    return Entry ? std::move(Entry.mapped().History) : nullptr;
  }

  // There is no module left to check the last state against.
  static void end(std::unique_ptr<Recording> History) {
    if (History)
      History->Out.send(Message::Finish, "");
  }

  // It is never destroyed, since contexts may outlive this library's statics.
  static std::map<const Module *, Waiting> &all() {
    static auto &All = *new std::map<const Module *, Waiting>;
    return All;
  }

  static inline std::mutex Lock;
};

} // namespace

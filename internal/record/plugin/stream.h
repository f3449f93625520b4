// The stream of messages for one module. spool.go reads it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace {
using namespace llvm;

// message.go gives each message's fields.
enum class Message : uint8_t {
  Hello = 1, Pipeline, Pass, Begin, End, Interlude, Base, Finish, Remark,
  Shape, Constant, Numbered, Kind, Line, Node, Children, Place, Reorder, Drop, Unplaced, Array, Piece,
};

// As events.Class.
enum class Class : uint8_t {
  Instruction = 1, DebugRecord, Block, Argument, Function, Variable, Alias, IFunc, Constant = 16,
};

// A Ref is an index and one of four spaces. Zero means none.
using Ref = uint64_t;
enum Space { Values, MetadataNodes, AttributeGroups, Constants };
constexpr Ref makeRef(Space In, uint64_t Index) { return Index << 2 | In; }

// Stream appends to a file. Its buffer is the start of the same file, mapped,
// so what was not yet appended outlives a crash at no cost in system calls.
class Stream {
public:
  explicit Stream(const std::string &Directory) {
    std::string Path = Directory + "/XXXXXX";
    File = mkstemp(Path.data());
    if (File < 0)
      return;
    fcntl(File, F_SETFD, FD_CLOEXEC);
    if (rlimit Size; !getrlimit(RLIMIT_FSIZE, &Size))
      Room = Size.rlim_cur;
    // Written rather than truncated, or a full disk would fault the compiler.
    if (!append(std::string(sizeof(Buffer), 0)))
      return;
    void *Mapped = mmap(nullptr, sizeof(Buffer), PROT_READ | PROT_WRITE, MAP_SHARED, File, 0);
    if (Mapped != MAP_FAILED)
      Shared = static_cast<Buffer *>(Mapped);
  }

  ~Stream() {
    flush();
    if (Shared)
      munmap(Shared, sizeof(Buffer));
    if (File >= 0)
      close(File);
  }

  bool ok() const { return Shared && !Shared->Error; }
  uint64_t messages() const { return Sent; }

  template <class... Fields> void send(Message Kind, const Fields &...Each) {
    ++Sent;
    Body.clear();
    Body.push_back(char(Kind));
    (put(Each), ...);
    uint8_t Length[10];
    write({reinterpret_cast<char *>(Length), encodeULEB128(Body.size(), Length)});
    write(Body);
    if (Body.capacity() > sizeof(Buffer))
      std::string().swap(Body);
  }

  void flush() {
    if (!ok())
      return;
    uint64_t Length = Shared->Length;
    if (!append({Shared->Bytes, size_t(Length)})) {
      Shared->Error = errno ? errno : EIO;
      return;
    }
    Shared->Length = 0;
    Shared->Start = Shared->Start + Length;
  }

private:
  struct Buffer {
    volatile uint64_t Start, Length, Error;
    char Bytes[(64 << 10) - 24];
  };

  void put(uint64_t Number) {
    for (; Number >= 0x80; Number >>= 7)
      Body.push_back(char(Number | 0x80));
    Body.push_back(char(Number));
  }
  void put(Class Of) { put(uint64_t(Of)); }
  void put(StringRef Text) {
    put(Text.size());
    if (Text.size() > sizeof(Buffer))
      Body.reserve(Body.size() + Text.size() + sizeof(Buffer)); // so that the next field does not double it
    Body.append(Text.data(), Text.size());
  }
  template <class T> void put(const SmallVectorImpl<T> &List) {
    put(List.size());
    for (const T &Item : List)
      put(Item);
  }

  void write(StringRef Bytes) {
    while (!Bytes.empty() && ok()) {
      uint64_t Length = Shared->Length;
      size_t Count = std::min<size_t>(Bytes.size(), sizeof(Shared->Bytes) - Length);
      memcpy(Shared->Bytes + Length, Bytes.data(), Count);
      std::atomic_signal_fence(std::memory_order_release);
      Shared->Length = Length + Count;
      Bytes = Bytes.drop_front(Count);
      if (!Bytes.empty())
        flush();
    }
  }

  bool append(StringRef Bytes) {
    if (Bytes.size() > Room) { // a write past the limit would kill the compiler with SIGXFSZ
      errno = EFBIG;
      return false;
    }
    Room -= Bytes.size();
    while (!Bytes.empty()) {
      ssize_t Count = ::write(File, Bytes.data(), Bytes.size());
      if (Count < 0 && errno != EINTR)
        return false;
      Bytes = Bytes.drop_front(std::max<ssize_t>(Count, 0));
    }
    return true;
  }

  int File = -1;
  uint64_t Room = RLIM_INFINITY, Sent = 0;
  Buffer *Shared = nullptr;
  std::string Body;
};

// Pieces sends what is written to it as Piece messages, so that neither side need hold it whole.
class Pieces final : public raw_ostream {
public:
  explicit Pieces(Stream &Out) : Out(Out) { SetBufferSize(Size); }
  ~Pieces() override { flush(); }

private:
  static constexpr size_t Size = 32 << 10;

  void write_impl(const char *Bytes, size_t Count) override {
    for (size_t At = 0; At < Count; At += Size)
      Out.send(Message::Piece, StringRef(Bytes + At, std::min(Size, Count - At)));
    Written += Count;
  }
  uint64_t current_pos() const override { return Written; }

  Stream &Out;
  uint64_t Written = 0;
};

} // namespace

// The top-level entities that LLVM gives no identity: header lines, named
// metadata, comdats and types. They are sent as text.
#pragma once

#include "samples.h"
#include "stream.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace {

// Ids gives out the indexes of space Values.
struct Ids {
  uint32_t Last = 0;
  uint32_t next() { return ++Last; }
};

// Lines keeps a set of lines in step with the reader, each under a key.
class Lines {
public:
  Lines(Stream &Out, Ids &Numbers) : Out(Out), Numbers(Numbers) {}

  // Sets a line and adds a holder to it.
  void hold(StringRef Key, const std::string &Text) {
    Line &L = ByKey[Key];
    if (!L.Id)
      L.Id = Numbers.next();
    if (L.Text != Text)
      Out.send(Message::Line, L.Id, L.Text = Text);
    ++L.Holders;
  }

  // Drops the line when its last holder lets go.
  void release(StringRef Key) {
    auto Found = ByKey.find(Key);
    if (Found != ByKey.end() && !--Found->second.Holders) {
      Out.send(Message::Drop, Found->second.Id, 0);
      ByKey.erase(Found);
    }
  }

private:
  struct Line {
    uint32_t Id = 0, Holders = 0;
    std::string Text;
  };
  Stream &Out;
  Ids &Numbers;
  StringMap<Line> ByKey;
};

// Returns the module's header lines, by key, in print order.
inline std::vector<std::pair<std::string, std::string>> headerLines(const Module &M) {
  std::vector<std::pair<std::string, std::string>> All;
  auto quoted = [](StringRef Text) { return '"' + printed([&](raw_ostream &Out) { printEscapedString(Text, Out); }) + '"'; };
  auto add = [&](const std::string &Key, const std::string &Start, StringRef Text) { All.emplace_back(Key, Start + quoted(Text)); };
#if LLVM_VERSION_MAJOR >= 21
  StringRef Target = M.getTargetTriple().str();
#else
  StringRef Target = M.getTargetTriple();
#endif
  if (!M.getSourceFileName().empty())
    add("source", "source_filename = ", M.getSourceFileName());
  if (!M.getDataLayoutStr().empty())
    add("layout", "target datalayout = ", M.getDataLayoutStr());
  if (!Target.empty())
    add("triple", "target triple = ", Target);
#if LLVM_VERSION_MAJOR >= 23
  for (const auto &Fragment : M.getModuleInlineAsm()) {
    std::string Text;
    for (auto &[Key, Value] : Fragment.Props.getAsStrings())
      Text += (Text.empty() ? "(" : ", ") + Key.str() + ": " + quoted(Value);
    Text = "module asm" + Text + (Text.empty() ? "" : ")");
    for (StringRef Rest = Fragment.Asm, Line; !Rest.empty();) {
      std::tie(Line, Rest) = Rest.split('\n');
      Text += "\n    " + quoted(Line);
    }
    All.emplace_back("asm" + utostr(All.size()), Text);
  }
#else
  for (StringRef Rest = M.getModuleInlineAsm(), Line; !Rest.empty();) {
    std::tie(Line, Rest) = Rest.split('\n');
    add("asm" + utostr(All.size()), "module asm ", Line);
  }
#endif
  return All;
}

// Speller corrects the text that LLVM prints for a value that is in no module, and sends the types that it names.
class Speller {
public:
  Speller(const Module &M, Lines &Top) : M(M), Top(Top) {}

  // Unnumbered stands in for each value that has neither name nor number.
  std::string mend(StringRef Text, StringRef Unnumbered) {
    std::string Mended;
    Mended.reserve(Text.size());
    while (!Text.empty()) {
      size_t Plain = std::min(Text.find_first_of("\"%<#("), Text.size());
      Mended.append(Text.data(), Plain);
      Text = Text.drop_front(Plain);
      if (Text.empty())
        break;
      if (Text.consume_front("<badref>"))
        Mended += Unnumbered;
      else if (Text.consume_front("#-1"))
        Mended += "#0";
      else if (Text.consume_front("%"))
        Mended += '%' + typeName(takeName(Text));
      else if (StringRef(Mended).take_back(10) == " addrspace" && !M.getDataLayout().getProgramAddressSpace() &&
               Text.consume_front("(0)"))
        Mended.resize(Mended.size() - 10);
      else
        Mended += take(Text, Text[0] == '"' ? Text.find('"', 1) + 1 : 1);
    }
    return Mended;
  }

  // Reports whether a type has been renamed or given a body, and if so forgets them all.
  bool forgetChangedTypes() {
    if (none_of(Defined, [](auto &D) { return D.first->getName() != D.second.Name || D.first->isOpaque() != D.second.Opaque; }))
      return false;
    for (auto &D : Defined)
      Top.release('%' + D.second.Spelling);
    Defined.clear();
    return true;
  }

private:
  static StringRef take(StringRef &Text, size_t Count) {
    StringRef Taken = Text.take_front(std::max<size_t>(Count, 1));
    Text = Text.drop_front(Taken.size());
    return Taken;
  }

  static StringRef takeName(StringRef &Text) {
    if (Text.take_front() == "\"")
      return take(Text, Text.find('"', 1) + 1);
    return take(Text, Text.find_if_not([](char C) { return isAlnum(C) || StringRef("-$._").contains(C); }));
  }

  static std::string unquoted(StringRef Spelling) {
    if (!Spelling.consume_front("\""))
      return Spelling.str();
    std::string Name;
    for (Spelling = Spelling.drop_back(); !Spelling.empty();) {
      if (Spelling.consume_front("\\\\"))
        Name += '\\';
      else if (Spelling.consume_front("\\"))
        Name += fromHex(take(Spelling, 2));
      else
        Name += take(Spelling, 1);
    }
    return Name;
  }

  std::string typeName(StringRef Spelling) {
    std::string Name = unquoted(Spelling);
    StructType *T = StructType::getTypeByName(M.getContext(), Name);
    // Outside a module, a type with no name is printed as its address.
    uintptr_t Address;
    if (StringRef Rest = Name; !T && Rest.consume_front("type 0x") && !Rest.getAsInteger(16, Address)) {
      T = reinterpret_cast<StructType *>(Address);
      Unnamed.try_emplace(Address, Unnamed.size());
    }
    if (!T)
      return Spelling.str();
    auto [At, Fresh] = Defined.try_emplace(T);
    if (Fresh) {
      At->second = {T->hasName() ? Spelling.str() : utostr(Unnamed[word(T)]), T->getName().str(), T->isOpaque()};
      Top.hold('%' + At->second.Spelling, mend(printed([&](raw_ostream &Out) { T->print(Out); }), ""));
    }
    return At->second.Spelling;
  }

  struct Definition {
    std::string Spelling, Name;
    bool Opaque;
  };
  const Module &M;
  Lines &Top;
  std::map<StructType *, Definition> Defined;
  std::map<uintptr_t, size_t> Unnamed;
};

} // namespace

// What is known of a pass class. The facts are those of the table in internal/llvm/passes,
// which traits.go hands over. They only spare work: a pass that has none gets no trust.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"

#include <cstdlib>

namespace {
using namespace llvm;

struct PassTraits {
  bool RunsOthers = false, OnlyReads = false, Inlines = false, StaysNear = false, Expands = false;
};

inline PassTraits traitsOf(StringRef ClassName) {
  // The variable holds "Class:letters,Class:letters", with a letter for each trait.
  static const StringMap<PassTraits> Table = [] {
    StringMap<PassTraits> All;
    const char *Setting = getenv("SBSTORE_PLUGIN_TRAITS");
    SmallVector<StringRef, 32> Rows;
    StringRef(Setting ? Setting : "").split(Rows, ',');
    for (StringRef Row : Rows) {
      auto [Name, Letters] = Row.split(':');
      All[Name] = {Letters.contains('o'), Letters.contains('r'), Letters.contains('i'), Letters.contains('n'), Letters.contains('e')};
    }
    return All;
  }();
  ClassName.consume_front("llvm::");
  return Table.lookup(ClassName.split('<').first);
}

} // namespace

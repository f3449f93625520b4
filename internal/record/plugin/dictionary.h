// Gives a Ref to all that can be an operand, and sends its definition when it is first seen.
#pragma once

#include "shadow.h"

#include "llvm/ADT/MapVector.h"

namespace {

class Dictionary {
public:
  std::vector<GlobalShadow *> NewGlobals;

  Dictionary(const Module &M, Stream &Out, Shadows &Known, Ids &Numbers, Speller &Spelling)
      : Context(M.getContext()), Out(Out), Known(Known), Numbers(Numbers), Spelling(Spelling) {
    // A tracker of an empty module numbers just the metadata that it is given, and for good.
    Tracker.setProcessHook([this](AbstractSlotTrackerStorage *Storage, const Module *, auto...) { Slots = Storage; });
    raw_null_ostream Nowhere; // nulls() has one buffer, and a linker runs us on many threads
    MDTuple::get(Elsewhere, {})->printAsOperand(Nowhere, Tracker);
  }

  Shadow &operand(const Value *V, Shadow &User) {
    Shadow &S = shadow(V);
    if (!isa<ConstantInt>(V)) // which is never deleted
      Known.noteUse(S, User);
    return S;
  }

  Shadow &shadow(const Value *V) {
    if (Shadow *S = Known.find(V))
      return *S;
    Shadow &S = Known.add(V, V, classOf(V));
    if (S.Of == Class::Constant)
      defineConstant(S.holder(), V);
    else
      S.Id = Numbers.next();
    if (S.isGlobal())
      NewGlobals.push_back(&S.global());
    return S;
  }

  Ref metadata(const Metadata *MD) {
    if (!MD)
      return 0;
    if (Ref R = MetadataRefs.lookup(MD))
      return R;
    auto *Node = dyn_cast<MDNode>(MD);
    if (!Node || isa<DIExpression>(MD)) {
      Out.send(Message::Constant, "metadata " + printed([&](raw_ostream &To) { MD->printAsOperand(To, Tracker); }), 0);
      return MetadataRefs[MD] = makeRef(Constants, ConstantCount++);
    }
    Slots->createMetadataSlot(Node);
    Undefined.push_back(Node);
    return MetadataRefs[MD] = makeRef(MetadataNodes, Slots->getMetadataSlot(Node));
  }

  Ref group(AttributeSet Set) {
    auto [At, Fresh] = Groups.try_emplace(Set, Groups.size());
    if (Fresh)
      Out.send(Message::Numbered, makeRef(AttributeGroups, At->second),
               Spelling.mend("attributes #0 = { " + Set.getAsString(true) + " }", ""), 0);
    return makeRef(AttributeGroups, At->second);
  }

  unsigned attachmentKind(unsigned Kind) {
    if (Kind >= KindCount) {
      SmallVector<StringRef> Names;
      for (Context.getMDKindNames(Names); KindCount < Names.size(); ++KindCount)
        Out.send(Message::Kind, Names[KindCount]);
    }
    return Kind;
  }

  // The result is never zero. It repeats after 65,535 types.
  uint16_t typeNumber(const Type *T) { return TypeNumbers.try_emplace(T, TypeNumbers.size() % UINT16_MAX + 1).first->second; }

  template <class Node> unsigned shape(ArrayRef<Word> Key, Class Of, const Node &N) {
    StringRef Bytes(reinterpret_cast<const char *>(Key.data()), Key.size() * sizeof(Word));
    auto [At, Fresh] = Shapes.try_emplace(Bytes, ShapeCount);
    if (Fresh) {
      Out.send(Message::Shape, Of, Spelling.mend(sample(N), Of >= Class::Function ? "@0" : "%0"));
      ++ShapeCount;
    }
    return At->second;
  }

  std::string text(const NamedMDNode &Named) {
    for (const MDNode *Operand : Named.operands())
      metadata(Operand);
    return printed([&](raw_ostream &To) { Named.print(To, Tracker); });
  }

  // Defines the metadata that was seen for the first time, and all that it reaches.
  void defineMetadata() {
    for (size_t N = 0; N < Undefined.size(); ++N)
      define(*Undefined[N]);
    Undefined.clear();
  }

  void compare(const MDNode &Node) {
    auto Found = NodeFields.find(&Node);
    if (Found != NodeFields.end() && !unchanged(Node, Found->second))
      Undefined.push_back(&Node);
  }

  // Finds the constants and the metadata that LLVM has changed in place.
  void compareAll() {
    erase_if(Referring, [&](Holder *S) {
      if (S->Subject && !unchanged(*S))
        Known.retire(*S);
      return !S->Subject;
    });
    for (auto &[Node, Fields] : NodeFields)
      if (!unchanged(*Node, Fields))
        Undefined.push_back(Node);
  }

  void forgetText() {
    Shapes.clear();
    Known.forgetDigests();
    for (auto &Entry : NodeFields)
      Entry.second.clear();
  }

private:
  using Words = SmallVector<Word, 0>;
  static constexpr size_t LongText = 4096;

  static Class classOf(const Value *V) {
    if (isa<Instruction>(V))
      return Class::Instruction;
    switch (V->getValueID()) {
    case Value::BasicBlockVal: return Class::Block;
    case Value::ArgumentVal: return Class::Argument;
    case Value::FunctionVal: return Class::Function;
    case Value::GlobalVariableVal: return Class::Variable;
    case Value::GlobalAliasVal: return Class::Alias;
    case Value::GlobalIFuncVal: return Class::IFunc;
    default: return Class::Constant;
    }
  }

  void defineConstant(Holder &S, const Value *V) {
    if (auto *Table = dyn_cast<ConstantDataArray>(V); Table && Table->getElementType()->isIntegerTy() && Table->getNumElements() > LongText)
      return defineTable(S, *Table);
    SmallVector<Ref> References;
    forEachReference(V, [&](const Value *Target) {
      Holder &T = shadow(Target).holder();
      T.Addressed = T.Of == Class::Block;
      S.Children.push_back(&T);
      References.push_back(T.ref());
    });
    if (!References.empty())
      Referring.push_back(&S);
    std::string Text = printed([&](raw_ostream &To) { V->printAsOperand(To, true, Tracker); });
    S.LargeData = References.empty() && Text.size() > LongText;
    if (!S.LargeData || !isa<ConstantDataSequential>(V)) // which names no type either
      Text = Spelling.mend(Text, "@0");
    Out.send(Message::Constant, Text, References);
    S.Id = ConstantCount++;
  }

  // Printing a table would take many times as long as compiling it.
  void defineTable(Holder &S, const ConstantDataArray &Table) {
    Out.send(Message::Array, Table.getElementByteSize(), Table.getNumElements());
    Pieces(Out) << Table.getRawDataValues();
    S.LargeData = true;
    S.Id = ConstantCount++;
  }

  static bool unchanged(const Holder &Constant) {
    size_t At = 0;
    bool Same = true;
    forEachReference(&Constant.as<Value>(), [&](const Value *Target) {
      Same = Same && At < Constant.Children.size() && Constant.Children[At++]->Subject == Target;
    });
    return Same && At == Constant.Children.size();
  }

  // A node's fields are whether it is distinct, then a word for each operand: a
  // value's shadow with the low bit set, or else the operand. Nodes and strings
  // last as long as their context, so their addresses are identities.
  static bool unchanged(const MDNode &Node, const Words &Fields) {
    if (Fields.size() != Node.getNumOperands() + 1 || Fields[0] != Node.isDistinct())
      return false;
    const Word *Field = Fields.begin();
    return all_of(Node.operands(), [&](const MDOperand &Operand) {
      if (!(*++Field & 1))
        return *Field == word(Operand.get());
      auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(Operand.get());
      return Wrapped && Shadow::at(*Field - 1)->Subject == Wrapped->getValue();
    });
  }

  void define(const MDNode &Node) {
    Words Fields{Node.isDistinct()};
    SmallVector<Ref> References;
    for (const Metadata *Operand : Node.operands()) {
      if (auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(Operand)) {
        Fields.push_back(word(&shadow(Wrapped->getValue())) + 1);
        forEachReference(Wrapped->getValue(), [&](const Value *Target) { References.push_back(shadow(Target).ref()); });
        continue;
      }
      Fields.push_back(word(Operand));
      if (isa_and_nonnull<MDNode>(Operand))
        metadata(Operand);
    }
    std::string Text = printed([&](raw_ostream &To) { Node.print(To, Tracker); });
    bool Plain = isa<DILocation>(Node); // it names no type, and never changes
    Out.send(Message::Numbered, MetadataRefs[&Node], Plain ? Text : Spelling.mend(Text, "@0"), References);
    if (!Plain)
      NodeFields[&Node] = std::move(Fields);
  }

  LLVMContext &Context;
  Stream &Out;
  Shadows &Known;
  Ids &Numbers;
  Speller &Spelling;

  LLVMContext Elsewhere;
  Module Empty{"", Elsewhere};
  ModuleSlotTracker Tracker{&Empty, false};
  AbstractSlotTrackerStorage *Slots = nullptr;

  StringMap<unsigned> Shapes;
  DenseMap<const Type *, uint16_t> TypeNumbers;
  DenseMap<AttributeSet, unsigned> Groups;
  DenseMap<const Metadata *, Ref> MetadataRefs;
  MapVector<const MDNode *, Words> NodeFields;
  std::vector<const MDNode *> Undefined;
  std::vector<Holder *> Referring; // constants that name a global or a block
  unsigned ShapeCount = 0, ConstantCount = 0, KindCount = 0;
};

} // namespace

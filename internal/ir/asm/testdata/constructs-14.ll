%node = type { %node*, i32 (i8*, ...)* addrspace(2)* }
%action = type void ()

@list = global %node { %node* @list, i32 (i8*, ...)* addrspace(2)* null }
@table = constant { [2 x i8*] } zeroinitializer
@entry = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)
@folded = global i32 select (i1 icmp ult (i64 ptrtoint (%node* @list to i64), i64 7), i32 udiv exact (i32 ptrtoint (%node* @list to i32), i32 3), i32 extractvalue ({ i32 } { i32 1 }, 0))

declare void @llvm.dbg.value(metadata, metadata, metadata)

define x86_mmx @f(x86_mmx %m, %action* %do) {
  call void bitcast (x86_mmx (x86_mmx, %action*)* @f to void (i32)*)(i32 1)
  call %action %do()
  %1 = load %node*, %node** getelementptr (%node, %node* @list, i32 0, i32 0)
  call void @llvm.dbg.value(metadata %node* %1, metadata !{}, metadata !DIExpression())
  callbr void asm "", "i"(i8* blockaddress(@f, %3))
          to label %2 [label %3]

2:                                                ; preds = %0
  br label %3

3:                                                ; preds = %2, %0
  ret x86_mmx %m
  uselistorder label %3, { 1, 0, 2 }
}

^0 = module: (path: "a.o", hash: (0, 0, 0, 0, 0))
^1 = gv: (guid: 1, summaries: (function: (module: ^0, flags: (linkage: external), insts: 1, params: ((param: 0, offset: [0, 5])), refs: (readonly ^1))))
^2 = blockcount: 3

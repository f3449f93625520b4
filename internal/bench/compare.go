package main

import "slices"

// comparing holds compare against one compile, on a module in which nearly every large function differs.
func (b *bench) comparing() {
	const name, old, new = "duktape", "compare-19.db", "compare-22.db"
	older := b.recordCompile(name, old)
	older[slices.Index(older, clang)] = "clang-19"
	run(older...)
	run(b.recordCompile(name, new)...)
	costs := b.inTurn([]string{b.sbstore, "compare", b.path(old), b.path(new)}, b.compile(name))
	report(b, "`compare` duktape, clang 19 against 22", "`clang -O2 -c`", costs[0].wall, costs[1].wall, 1)
	report(b, "… its processor time", "`clang -O2 -c`", costs[0].cpu, costs[1].cpu, 0)
}

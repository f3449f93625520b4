package overlay_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

func TestMisuseIsAnErrorThatChangesNothing(t *testing.T) {
	f, other := parse(t, straight), parse(t, straight)
	x, y, a, p, stale := f.i("x"), f.i("y"), f.v("a"), f.v("p"), f.i("dead")
	at, i32 := overlay.Before(y), f.IntType(32)
	f.ok(stale.EraseFromParent())
	for kind, calls := range map[error][]func() error{
		overlay.ErrInUse: {x.EraseFromParent, overlay.Run{x, y}.EraseFromParent},
		overlay.ErrType: {
			func() error { return x.SetOperand(0, p) },
			func() error { return x.ReplaceAllUsesWith(p) },
			func() error { return x.ReplaceUsesWithIf(p, func(overlay.Use) bool { return true }) },
			func() error { return second(x.ReplaceUsesOfWith(a, p)) },
			func() error { store := f.end("entry").Prev(); return store.OperandUse(0).Swap(store.OperandUse(1)) },
			func() error { return second(at.CreateBinary(overlay.OpAdd, a, p)) },
			func() error { return second(at.CreateBinary(overlay.OpFAdd, a, a)) },
			func() error { return second(at.CreateBinary(overlay.OpAdd, a, a, overlay.Exact)) },
			func() error { return second(at.CreateCast(overlay.OpZExt, a, i32)) },
			func() error { return second(at.CreateLoad(i32, a, overlay.Access{})) },
			func() error { return second(at.CreateStore(a, p, overlay.Access{Ordering: overlay.Acquire})) },
			func() error { return second(at.CreateGEP(f.typ("{ i8 }"), p, []overlay.Value{a, a})) },
			func() error { return second(at.CreateCall(nil, f.Function("g"), p)) },
			func() error { return second(at.CreateCall(nil, f.Function("g"))) },
			func() error { return second(at.CreateRet(nil)) },
			func() error { return second(at.CreateCondBr(a, f.b("entry"), f.b("entry"))) },
			func() error { return second(f.DeclareFunction("g", f.typ("void ()"))) },
		},
		overlay.ErrForeign: {
			func() error { return x.SetOperand(0, other.v("a")) },
			func() error { return x.SetOperand(0, other.i32(1)) },
			func() error { return x.SetOperand(0, f.v("other")) },
			func() error { return x.ReplaceAllUsesWith(f.v("other")) },
			func() error { return x.MoveBefore(f.end("elsewhere")) },
			func() error { return x.MoveBefore(other.i("x")) },
			func() error { return second(at.CreateBr(f.b("elsewhere"))) },
			func() error { return second(at.CreateAlloca(other.IntType(8), nil)) },
		},
		overlay.ErrStale: {
			stale.EraseFromParent, stale.RemoveFromParent,
			func() error { return stale.SetFlags(0) },
			func() error { return stale.SetOperand(0, a) },
			func() error { return x.SetOperand(0, stale) },
			func() error { return x.MoveAfter(stale) },
			func() error { return second(overlay.Before(stale).CreateUnreachable()) },
		},
		overlay.ErrArgument: {
			func() error { return x.SetOperand(2, a) },
			func() error { return x.SetOperand(0, nil) },
			func() error { return x.SetOperand(0, f.ConstInt(f.FloatType(), 1)) },
			func() error { return x.InsertBefore(y) },
			func() error { return x.OperandUse(0).Swap(y.OperandUse(0)) },
			func() error { return second(at.CreateBinary(overlay.OpLoad, a, a)) },
			func() error { return second(at.CreateLoad(i32, p, overlay.Access{Alignment: 3})) },
			func() error { return second(overlay.Position{}.CreateUnreachable()) },
			overlay.Run{x, f.i("z")}.RemoveFromParent,
		},
		overlay.ErrUnsupported: {
			f.i("z").SwapOperands,
			func() error { return x.SetPredicate(overlay.ICmpEQ) },
			func() error { return x.SetVolatile(true) },
			func() error { return x.AddFlags(overlay.Disjoint) },
			func() error { return f.end("entry").SetName("r") },
			func() error { return f.i32(1).ReplaceAllUsesWith(f.i32(2)) },
		},
	} {
		for k, call := range calls {
			t.Logf("%v, call %d", kind, k)
			f.refused(kind, call)
		}
	}
}

// candidates returns arguments of a type for a call, sensible or not.
func candidates(t reflect.Type, pool []any) (list []reflect.Value) {
	for _, x := range pool {
		if v := reflect.ValueOf(x); v.Type().AssignableTo(t) {
			list = append(list, v)
		}
	}
	switch t.Kind() {
	case reflect.Func:
		return []reflect.Value{reflect.MakeFunc(t, func([]reflect.Value) (results []reflect.Value) {
			for result := range t.Outs() {
				results = append(results, reflect.Zero(result))
			}
			return results
		})}
	case reflect.Slice:
		for _, element := range candidates(t.Elem(), pool) {
			list = append(list, reflect.Append(reflect.Zero(t), element))
		}
	}
	return append(list, reflect.Zero(t))
}

// Every method is called on every sort of receiver, with arguments of every sort.
func TestNoCallPanicsAndNoErrorChangesAnything(t *testing.T) {
	f, foreign := buildAll(t, "ptr", "ptr"), parse(t, overlaytest.Sample)
	stale, detached := must(overlay.AtEnd(f.b("entry")).CreateFreeze(f.n)), must(overlay.AtEnd(f.b("entry")).CreateFreeze(f.n))
	gone := must(f.Function("values").CreateBlock("gone"))
	f.ok(stale.EraseFromParent(), detached.RemoveFromParent(), gone.EraseFromParent())
	receivers := []any{
		f.Context, stale, detached, gone, f.n, f.x, f.p, f.v("v"), f.b("exit"), f.Function("values"), f.Function("callee"),
		f.i32(1), f.constant("[1 x ptr] [ptr @callee]"), must(f.InlineAsm("", "")), must(f.ParseValue("metadata !{}")),
		f.IntType(32), f.VoidType(), f.v("s").Type(), f.Function("callee").Signature(), (*overlay.Type)(nil),
		overlay.Before(f.end("entry")), overlay.Before(detached), overlay.Position{}, overlay.Use{}, f.end("entry").OperandUse(9),
		overlay.ShuffleMask{}, overlay.ShuffleMask{Elements: []int{-1, 9}, InputLen: 1}, overlay.Run{}, overlay.Run{detached, nil},
		foreign.v("@a"), foreign.i("item"), foreign.b("loop"), foreign.b("loop").Loop(), foreign.i("item").Metadata("dbg"),
		f.Function("callee").Attributes(), f.Function("callee").ParamAttributes(9), overlay.Attributes{}, overlay.Attribute("nounwind"),
		overlay.Clones{}, overlay.DebugLoc{Line: 1}, f.Function("values").NewRegion(nil),
	}
	pool := append([]any{-1, 1, 99, uint64(8), "x y", true, overlay.OpAdd, overlay.OpZExt, overlay.Acquire, overlay.RMWAdd, overlay.ICmpEQ,
		overlay.Fast, overlay.Access{Ordering: overlay.Monotonic}, foreign.IntType(8), f.end("entry").OperandUse(0)}, receivers...)
	for function := range f.Functions() {
		for i := range function.Instructions() {
			receivers = append(receivers, i)
		}
	}
	random, before := rand.New(rand.NewPCG(1, 1)), f.String()+foreign.String()
	for _, receiver := range receivers {
		for method, call := range reflect.ValueOf(receiver).Methods() {
			for range 1 + min(call.Type().NumIn(), 1)*int(seeds(3, 200)) {
				if method.Name != "WriteTo" && method.Name != "Save" {
					callAtRandom(f.fixture, foreign, call, pool, random)
				}
			}
		}
	}
	f.is(f.String()+foreign.String(), before)
}

func callAtRandom(f, foreign fixture, call reflect.Value, pool []any, random *rand.Rand) {
	var args []reflect.Value
	for t := range call.Type().Ins() {
		list := candidates(t, pool)
		args = append(args, list[random.IntN(len(list))])
	}
	m, invoke := overlayaccess.Module(f.Context), call.Call
	if call.Type().IsVariadic() {
		invoke = call.CallSlice
	}
	m.SetLogging(true)
	ours, theirs := f.Save(""), foreign.Save("")
	for _, result := range invoke(args) {
		if err, failed := result.Interface().(error); failed && len(m.Logged()) > 0 {
			f.t.Errorf("%v, and yet %d changes", err, len(m.Logged()))
		}
	}
	f.ok(ours.Revert(), theirs.Revert())
}

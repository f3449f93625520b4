package overlay_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

// fixture is a parsed module, whose values a test finds by name.
type fixture struct {
	*overlay.Context
	t *testing.T
}

func parse(t *testing.T, text string) fixture {
	t.Helper()
	c, err := overlay.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{c, t}
}

// v finds a local value in any function, or a global.
func (f fixture) v(name string) overlay.Value {
	f.t.Helper()
	for function := range f.Functions() {
		if v := function.Lookup(name); v != nil {
			return v
		} else if "@"+function.Name() == name {
			return function
		}
	}
	for g := range f.Globals() {
		if "@"+g.Name() == name {
			return g
		}
	}
	f.t.Fatalf("no value %s", name)
	return nil
}

func (f fixture) i(name string) *overlay.Instruction { return f.v(name).(*overlay.Instruction) }
func (f fixture) b(name string) *overlay.Block       { return f.v(name).(*overlay.Block) }

// end returns a block's terminator.
func (f fixture) end(block string) *overlay.Instruction { return f.b(block).Terminator() }

func (f fixture) i32(value int64) *overlay.Constant { return f.ConstInt(f.IntType(32), value) }
func (f fixture) typ(text string) *overlay.Type     { return must(f.ParseType(text)) }

func (f fixture) constant(text string) *overlay.Constant {
	return must(f.ParseValue(text)).(*overlay.Constant)
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func second[T any](_ T, err error) error { return err }

func (f fixture) ok(errs ...error) {
	f.t.Helper()
	if err := errors.Join(errs...); err != nil {
		f.t.Fatal(err)
	}
}

// is compares handles by identity, and anything else with a string by how it prints.
func (f fixture) is(got, want any) {
	f.t.Helper()
	if text, ok := want.(string); ok {
		if spell(got) != text {
			f.t.Errorf("got  %s\nwant %s", spell(got), text)
		}
	} else if got != want {
		f.t.Errorf("got %v, want %v", got, want)
	}
}

// spell prints a list of values by their names.
func spell(x any) string {
	list := reflect.ValueOf(x)
	if list.Kind() == reflect.Pointer && list.IsNil() {
		return "<nil>"
	} else if list.Kind() != reflect.Slice {
		return fmt.Sprint(x)
	}
	var words []string
	for k := range list.Len() {
		if v, ok := list.Index(k).Interface().(overlay.Value); ok {
			words = append(words, v.Ident())
		} else {
			words = append(words, fmt.Sprint(list.Index(k).Interface()))
		}
	}
	return strings.Join(words, " ")
}

// all gathers the results of a call, for is.
func all(results ...any) []any { return results }

// state is all that a revert must restore: the text, and each value's identity, operands and order of uses.
func state(c *overlay.Context) string {
	var text strings.Builder
	text.WriteString(c.String())
	describe := func(v overlay.Value) {
		fmt.Fprintf(&text, "\n%p %s uses", v, v.ID())
		for use := range v.Uses() {
			fmt.Fprintf(&text, " %p.%d", use.User(), use.OperandNo())
		}
	}
	for g := range c.Globals() {
		describe(g)
	}
	for function := range c.Functions() {
		describe(function)
		for _, arg := range function.Args() {
			describe(arg)
		}
		for b := range function.Blocks() {
			describe(b)
		}
		for i := range function.Instructions() {
			describe(i)
		}
	}
	return text.String()
}

// reverted runs edits that must change something, and checks that a revert restores everything.
func (f fixture) reverted(edits func()) {
	f.t.Helper()
	before := state(f.Context)
	tx := f.Save("test")
	edits()
	if state(f.Context) == before {
		f.t.Error("the edits changed nothing")
	}
	f.ok(tx.Revert())
	if after := state(f.Context); after != before {
		f.t.Errorf("after the revert:\n%s\nbefore:\n%s", after, before)
	}
}

// refused checks that a call fails with an error of a kind, and changes nothing.
func (f fixture) refused(kind error, call func() error) {
	f.t.Helper()
	before := state(f.Context)
	if err := call(); !errors.Is(err, kind) {
		f.t.Errorf("got %v, want %v", err, kind)
	}
	if state(f.Context) != before {
		f.t.Errorf("a refused call changed the module:\n%s", f)
	}
}

// valid checks the module with Verify and with a release of LLVM.
func (f fixture) valid(release string) {
	f.t.Helper()
	f.ok(f.Verify())
	testenv.Run(f.t, f.String(), "opt-"+release, "-passes=verify", "-disable-output")
}

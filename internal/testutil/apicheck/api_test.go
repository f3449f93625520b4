// Package apicheck_test holds the exported Go API to testdata/api.txt, which lists what is promised.
package apicheck_test

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

const module = "github.com/sbstore/sbstore/"

var promise = flag.Bool("promise", false, "add new exports to testdata/api.txt")

func TestExportedAPIIsThePromisedOne(t *testing.T) {
	path := testenv.Root(t, "testdata", "api.txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	exported := exportedAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("promised, and now changed or gone: %s", line)
		}
	}
	for _, line := range exported {
		if strings.Contains(line, "internal/") {
			t.Errorf("users can't name a type in: %s", line)
		}
		if !*promise && !slices.Contains(promised, line) {
			t.Errorf("not yet promised; hide it, or run 'go test ./internal/testutil/apicheck -promise': %s", line)
		}
	}
	if *promise && !t.Failed() {
		if err := os.WriteFile(path, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// exportedAPI returns a line for each thing that a program can depend on, sorted.
func exportedAPI(t *testing.T) (lines []string) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, module+"...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages don't load: %v", err)
	}
	for _, p := range loaded {
		if p.Name == "main" || strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		l := lister{pkg: p.Types}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				l.object(object)
			}
		}
		lines = append(lines, l.lines...)
	}
	slices.Sort(lines)
	return lines
}

type lister struct {
	pkg   *types.Package
	lines []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, strings.TrimPrefix(l.pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (l *lister) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		if o.Pkg().Name() == "migrations" && o.Name() == "Current" { // rises with each format
			l.add("const %s %s", o.Name(), l.spell(o.Type()))
		} else {
			l.add("const %s %s = %s", o.Name(), l.spell(o.Type()), o.Val().ExactString())
		}
	case *types.Var:
		l.add("var %s %s", o.Name(), l.spell(o.Type()))
	case *types.Func:
		l.add("func %s%s", o.Name(), l.signature(o.Signature()))
	case *types.TypeName:
		l.declaration(o.Name(), o.Type())
		l.methods(o.Name(), o.Type())
	}
}

func (l *lister) declaration(name string, t types.Type) {
	if types.Comparable(t) {
		l.add("type %s is comparable", name)
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", name)
		for field := range u.Fields() {
			if field.Exported() {
				l.add("field %s.%s %s", name, field.Name(), l.spell(field.Type()))
			}
		}
	case *types.Interface:
		if slices.ContainsFunc(slices.Collect(u.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			l.add("type %s sealed interface", name)
		} else { // a further method would break those who implement it
			l.add("type %s interface of %d methods", name, u.NumMethods())
		}
	default:
		l.add("type %s %s", name, l.spell(u))
	}
}

func (l *lister) methods(name string, t types.Type) {
	onValue, all := types.NewMethodSet(t), types.NewMethodSet(types.NewPointer(t))
	if types.IsInterface(t) {
		all = onValue
	}
	for selection := range all.Methods() {
		method, receiver := selection.Obj().(*types.Func), "*"+name
		if onValue.Lookup(method.Pkg(), method.Name()) != nil {
			receiver = name
		}
		if method.Exported() {
			l.add("method (%s) %s%s", receiver, method.Name(), l.signature(method.Signature()))
		}
	}
}

// signature leaves out the names of parameters and results, which callers can't depend on.
func (l *lister) signature(s *types.Signature) string {
	nameless := func(tuple *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range tuple.Variables() {
			list = append(list, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(list...)
	}
	plain := types.NewSignatureType(nil, nil, nil, nameless(s.Params()), nameless(s.Results()), s.Variadic())
	return strings.TrimPrefix(l.spell(plain), "func")
}

func (l *lister) spell(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.pkg {
			return ""
		}
		return strings.TrimPrefix(p.Path(), module)
	})
}

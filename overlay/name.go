package overlay

import (
	"sort"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// numbering is a printer that knows the numbers of a function's unnamed values, in one version of the module.
type numbering struct {
	printer  *asm.Printer
	function *ir.Node
	version  uint64
}

// printerFor returns a printer for n. It walks n's function only if that is not the last one, or the module has changed.
func (c *Context) printerFor(n *ir.Node) *asm.Printer {
	last, function := &c.numbering, n.Function()
	if last.printer == nil || last.version != c.module.Version() || function != nil && function != last.function {
		*last = numbering{asm.NewPrinter(c.module), function, c.module.Version()}
		last.printer.Number(function)
	}
	return last.printer
}

// rename gives a local value a name, made unique.
func (v *value) rename(name string) error {
	c, n := v.context(), &v.n
	if err := firstError(c.checkLive(n), checkName(name)); err != nil {
		return err
	}
	if name != "" && n.Class() == events.Instruction && !n.Shape().HasResult() {
		return misuse(ErrUnsupported, "%s has no value to name", n)
	}
	return c.edit(func() { c.module.Rename(n, freeName(n.Function(), n, name)) })
}

func checkName(name string) error {
	if strings.Contains(name, "\x00") {
		return misuse(ErrArgument, "the name %q holds a NUL byte", name)
	}
	return nil
}

// freeName adds a number to name if a value of the function, other than owner, has it.
// It searches and keeps no counter, so that a resumed session picks the same name.
func freeName(function, owner *ir.Node, name string) string {
	isFree := func(name string) bool {
		holder := function.Module().Local(function, name)
		return holder == nil || holder == owner
	}
	if name == "" || isFree(name) {
		return name
	}
	limit := 1
	for !isFree(name + strconv.Itoa(limit)) {
		limit *= 2
	}
	return name + strconv.Itoa(sort.Search(limit, func(k int) bool { return k > 0 && isFree(name+strconv.Itoa(k)) }))
}

package overlay

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Clones maps the arguments, blocks and instructions that were cloned to their clones.
type Clones map[Value]Value

// Value returns the clone of v, or v itself if it has none.
func (m Clones) Value(v Value) Value {
	if clone, ok := m[v]; ok {
		return clone
	}
	return v
}

// Block is [Clones.Value] for a block.
func (m Clones) Block(b *Block) *Block {
	if clone, ok := m[b].(*Block); ok {
		return clone
	}
	return b
}

// CreateClone creates a copy of an instruction, with the same operands, flags and
// metadata. One of another function may have only constants as operands, and
// gets the source location of the position.
func (p Position) CreateClone(original *Instruction) (*Instruction, error) {
	c, block, err := p.resolve()
	if err == nil {
		err = c.checkLive(original.node())
	}
	if err != nil {
		return nil, err
	}
	content, function := original.n.Content(), block.Parent()
	content.Name = ""
	if original.n.Function() != function {
		for _, operand := range content.Operands {
			err = firstError(err, c.checkOperand(operand, function))
		}
		if err := firstError(err, c.checkNew(content.Shape, content.Operands, function)); err != nil {
			return nil, err
		}
		content.Attachments = append(p.location(block), withoutKinds(content.Attachments, "dbg", "DIAssignID", "llvm.loop")...)
	}
	return c.place(p, block, content)
}

// CloneBlocks copies blocks of the function, and puts the copies after the last
// of the list. Where the blocks name each other or their instructions, the copies
// name the copies. Nothing branches to them yet, and no phi outside has an entry
// for them. A value that has a name gets it with the suffix.
func (f *Function) CloneBlocks(blocks []*Block, suffix string) (Clones, error) {
	c := f.context()
	err := firstError(c.checkLive(&f.n), checkName(suffix))
	var nodes []*ir.Node
	listed := map[*Block]bool{}
	for _, b := range blocks {
		if err = firstError(err, c.checkOperand(b.node(), &f.n)); err != nil {
			break
		}
		if listed[b] {
			return nil, misuse(ErrArgument, "%s is in the list twice", &b.n)
		}
		listed[b] = true
		nodes = slices.AppendSeq(append(nodes, &b.n), b.n.Children())
	}
	if err != nil || len(blocks) == 0 {
		return Clones{}, err
	}
	k := cloner{Context: c, copies: map[*ir.Node]*ir.Node{}}
	err = c.edit(func() {
		before := blocks[len(blocks)-1].n.Next()
		k.reserve(nodes)
		for _, n := range nodes {
			content := k.content(n)
			content.Name = freeName(&f.n, nil, when(n.Name() != "", n.Name()+suffix))
			if isBlock(n) {
				c.module.Create(k.copies[n], n.Class(), &f.n, before, content)
			} else {
				c.module.Create(k.copies[n], n.Class(), k.copies[n.Parent()], nil, content)
			}
		}
		k.announce(nodes)
	})
	return k.result(err)
}

// Clone copies the function under a name that is free, at the end of the module.
// The copy is in no comdat, has debug information of its own, and where the
// function calls itself the copy calls the original.
func (f *Function) Clone(name string) (*Function, Clones, error) {
	c := f.context()
	if err := firstError(c.checkDeclared(&f.n), c.checkFreeName(name)); err != nil {
		return nil, nil, err
	}
	nodes := slices.DeleteFunc(slices.Collect(f.n.Descendants()), func(n *ir.Node) bool { return n.Class() == events.Directive })
	k := cloner{Context: c, copies: map[*ir.Node]*ir.Node{}, original: &f.n}
	err := c.edit(func() {
		metadata := localMetadata(&f.n)
		k.function = c.module.Reserve(events.Values)
		k.reserve(nodes)
		k.reserve(metadata)
		for _, n := range metadata {
			c.module.Create(k.copies[n], n.Class(), nil, nil, k.content(n))
		}
		header := k.content(&f.n)
		header.Name, header.Shape = name, c.module.Shape(f.layout().With(opinfo.Comdat, ""))
		c.module.Create(k.function, events.Function, c.module.Root(), nil, header)
		for _, n := range nodes {
			c.module.Create(k.copies[n], n.Class(), cmp.Or(k.copies[n.Parent()], k.function), nil, k.content(n))
		}
		k.announce(nodes)
	})
	clones, err := k.result(err)
	if err != nil {
		return nil, nil, err
	}
	return asFunction(k.function), clones, nil
}

// cloner copies nodes that may name each other. All the copies are reserved before any is created.
type cloner struct {
	*Context
	copies map[*ir.Node]*ir.Node
	// original and function are set when a whole function is cloned.
	original, function *ir.Node
}

func (k *cloner) reserve(nodes []*ir.Node) {
	for _, n := range nodes {
		k.copies[n] = k.module.Reserve(n.ID().Space())
	}
}

func (k *cloner) content(n *ir.Node) ir.Content {
	content := n.Content()
	for i, operand := range content.Operands {
		content.Operands[i] = k.mapped(operand)
	}
	content.Attachments = slices.Clone(content.Attachments)
	for i, a := range content.Attachments {
		content.Attachments[i].Node = k.mapped(a.Node)
	}
	return content
}

// mapped looks inside a constant only for a whole function, whose block addresses and metadata must be its own.
func (k *cloner) mapped(n *ir.Node) *ir.Node {
	if n.Class() != events.Constant || n.NumOperands() == 0 || k.function == nil {
		return cmp.Or(k.copies[n], n)
	}
	operands := n.AppendOperands(nil)
	for i, operand := range operands {
		operands[i] = cmp.Or(k.copies[operand], operand)
		if isBlock(operand) && operand.Parent() == k.original && i > 0 {
			operands[i-1] = k.function
		}
	}
	return k.module.ConstantOf(n.Shape(), operands)
}

// announce runs the callbacks, once each copy has all its operands.
func (k *cloner) announce(nodes []*ir.Node) {
	for _, n := range nodes {
		if n.Class() == events.Instruction {
			k.callbacks.created(k.copies[n])
		}
	}
}

func (k *cloner) result(err error) (Clones, error) {
	if err != nil {
		return nil, err
	}
	clones := Clones{}
	for n, copied := range k.copies {
		if isLocal(n) {
			clones[wrap(n)] = wrap(copied)
		}
	}
	return clones, nil
}

// localMetadata returns the nodes that no other function may share: the function's
// subprogram, its assignment IDs, and all that it reaches and that leads to one of those.
func localMetadata(function *ir.Node) []*ir.Node {
	subprogram := function.Attachment("dbg")
	if subprogram == nil || subprogram.Class() != events.Metadata || function.First() == nil {
		return nil
	}
	var local []*ir.Node
	users := map[*ir.Node][]*ir.Node{} // of each node that is reached
	var reach func(user, n *ir.Node)
	reachAll := func(user, holder *ir.Node) {
		for _, operand := range holder.AppendOperands(nil) {
			reach(user, operand)
		}
		for _, a := range holder.Attachments() {
			reach(user, a.Node)
		}
	}
	reach = func(user, n *ir.Node) {
		if n.Class() == events.Constant {
			reachAll(user, n)
		}
		if n.Class() != events.Metadata {
			return
		}
		seen := len(users[n]) > 0
		users[n] = append(users[n], user)
		switch kind := n.Shape().Opcode(); {
		case seen, kind == "!DICompileUnit", kind == "!DISubprogram" && n != subprogram:
		case n == subprogram, kind == "!DIAssignID":
			local = append(local, n)
			fallthrough
		default:
			reachAll(n, n)
		}
	}
	reachAll(function, function)
	for n := range function.Descendants() {
		reachAll(function, n)
	}
	isLocal := map[*ir.Node]bool{function: true}
	for _, n := range local {
		isLocal[n] = true
	}
	for i := 0; i < len(local); i++ {
		for _, user := range users[local[i]] {
			if !isLocal[user] {
				isLocal[user], local = true, append(local, user)
			}
		}
	}
	return local
}

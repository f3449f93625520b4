package ir

// Local returns the argument, block or instruction of a function that has a name, or nil.
func (m *Module) Local(function *Node, name string) *Node {
	names := m.locals[function]
	if names == nil {
		names = map[string]*Node{}
		for n := range function.Descendants() {
			if n.name != "" && names[n.name] == nil {
				names[n.name] = n
			}
		}
		if m.locals == nil {
			m.locals = map[*Node]map[string]*Node{}
		}
		m.locals[function] = names
	}
	return names[name]
}

// addLocal and removeLocal keep the names of n's function current, if they have been asked for.

func (m *Module) addLocal(n *Node) {
	if m.locals == nil || n.name == "" {
		return
	}
	function := n.parent.Function()
	if names := m.locals[function]; names[n.name] != nil {
		delete(m.locals, function) // two have the name, as can happen within a step
	} else if names != nil {
		names[n.name] = n
	}
}

func (m *Module) removeLocal(n *Node) {
	if m.locals == nil {
		return
	}
	delete(m.locals, n)
	if names := m.locals[n.parent.Function()]; names[n.name] == n {
		delete(names, n.name)
	}
}

// relink moves n, which may take its names to another function.
func (m *Module) relink(n, parent, before *Node) {
	if m.locals != nil && n.parent.Function() != parent.Function() {
		m.locals = nil
	}
	n.unlink()
	n.link(parent, before)
}

package llir

import "reflect"

// graft maps objects to those that are to take their place.
type graft map[object]object

// apply makes the replacements in all that x points to. llir/llvm's Operands
// methods would miss bundles, constants, types and metadata.
func (g graft) apply(x object) {
	if g[x] == nil {
		g[x] = x
	}
	g.walk(reflect.ValueOf(x).Elem())
}

func (g graft) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				g.walk(field)
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for i := range v.Len() {
				g.walk(v.Index(i))
			}
		}
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			g.replace(v)
		}
	}
}

// replace handles a pointer, or an interface that holds a pointer or a struct such as ir.Byval.
func (g graft) replace(place reflect.Value) {
	x := place.Interface()
	held := reflect.ValueOf(x)
	if held.Kind() == reflect.Struct {
		changed := reflect.New(held.Type()).Elem()
		changed.Set(held)
		g.walk(changed)
		place.Set(changed)
	} else if held.Kind() == reflect.Pointer && !held.IsNil() {
		if real, known := g[x]; !known {
			g.apply(x)
		} else if real != x {
			place.Set(reflect.ValueOf(real))
		}
	}
}

// overwrite gives the struct behind dst the content of that behind src, and returns how to undo it.
func overwrite(dst, src object) (undo func()) {
	place := reflect.ValueOf(dst).Elem()
	old := reflect.New(place.Type()).Elem()
	old.Set(place)
	place.Set(reflect.ValueOf(src).Elem())
	return func() { place.Set(old) }
}

func sameStruct(x, y object) bool { return reflect.TypeOf(x) == reflect.TypeOf(y) }

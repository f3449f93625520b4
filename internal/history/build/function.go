package build

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// presence ranks a store as the home of a function.
type presence uint8

const (
	declared presence = iota
	definedOnce
	definedAtHead
)

// MatchFunction returns the exact name of the one function in the build that a query means.
// The error for a name that is unknown or ambiguous is a [*demangle.NotFound].
func (b *Build) MatchFunction(query string) (string, error) {
	name, _, err := b.match(query)
	return name, err
}

// match also returns the stores that name the function.
func (b *Build) match(query string) (string, *Build, error) {
	homes := map[string][]*Store{}
	i := 0
	for answer := range Each(b.Paths(), (*history.History).Functions) {
		if answer.Err != nil {
			return "", nil, answer.Err
		}
		for _, f := range answer.Result {
			if f.Name != "" && !slices.Contains(homes[f.Name], b.Stores[i]) {
				homes[f.Name] = append(homes[f.Name], b.Stores[i])
			}
		}
		i++
	}
	name, err := demangle.MatchFunction(history.BareName(query), slices.Sorted(maps.Keys(homes)))
	return name, &Build{Stores: homes[name]}, err
}

// FindFunction returns the store that tells most about a function, and the function's exact name.
// That is the latest stage that has its body, and there a store that keeps the body to the end.
func (b *Build) FindFunction(query string) (*Store, string, error) {
	name, naming, err := b.match(query)
	if err != nil {
		return nil, "", err
	}
	best, err := naming.homesOf(name)
	switch {
	case err != nil:
		return nil, "", err
	case len(best.Stores) == 0:
		return nil, "", fmt.Errorf("%s is only declared in this build: its body is in a module that was not recorded", demangle.Demangle(name))
	case len(best.Stores) > 1:
		return nil, "", errors.New(demangle.Demangle(name) + " is defined in several modules; give -s one of:\n  " + strings.Join(best.Paths(), "\n  "))
	}
	return best.Stores[0], name, nil
}

// homesOf returns the stores that rank highest for a function.
func (b *Build) homesOf(name string) (*Build, error) {
	best, top, i := &Build{}, 0, 0
	for answer := range Each(b.Paths(), func(h *history.History) (presence, error) { return presenceOf(h, name) }) {
		s := b.Stores[i]
		i++
		rank := int(s.Stage())*int(definedAtHead) + int(answer.Result)
		switch {
		case answer.Err != nil:
			return nil, answer.Err
		case answer.Result == declared:
		case rank > top:
			best.Stores, top = []*Store{s}, rank
		case rank == top:
			best.Stores = append(best.Stores, s)
		}
	}
	return best, nil
}

func presenceOf(h *history.History, name string) (presence, error) {
	f, err := h.FindFunction(name)
	if err != nil {
		return declared, err
	}
	gained, lost := 0, 0
	for _, unit := range f.Units() {
		touches, err := h.Touches(unit, h.Line(h.Head().Step), -1)
		if err != nil {
			return declared, err
		}
		for _, touch := range touches {
			if !touch.Reverted {
				gained, lost = gained+touch.Gained, lost+touch.Lost
			}
		}
	}
	switch {
	case gained > lost:
		return definedAtHead, nil
	case gained > 0:
		return definedOnce, nil
	}
	return declared, nil
}

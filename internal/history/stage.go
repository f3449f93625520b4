package history

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/store"
)

// Stages returns the stages that were recorded, in order. There is at least one.
func Stages(info store.Info) []store.StageInfo {
	if len(info.Stages) == 0 {
		return []store.StageInfo{{Stage: store.Optimize, Identity: info.Identity}}
	}
	return info.Stages
}

// HasStage reports whether a stage was recorded.
func HasStage(info store.Info, stage store.Stage) bool {
	return slices.ContainsFunc(Stages(info), func(s store.StageInfo) bool { return s.Stage == stage })
}

// ParseStage reads a stage's name.
func ParseStage(name string) (store.Stage, error) {
	for stage := range store.Codegen + 1 {
		if stage.String() == name {
			return stage, nil
		}
	}
	return 0, fmt.Errorf("%q is not a stage; give optimize, link or codegen", name)
}

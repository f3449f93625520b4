package record

import (
	"strings"

	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// passTraitsSetting returns the environment variable that tells the plugin what the
// table of passes knows, so that a new row needs no new build. See plugin/passes.h.
func passTraitsSetting() string {
	const letters = "orine"
	traits := [len(letters)]passes.Traits{passes.RunsOthers, passes.OnlyReads, passes.Inlines, passes.StaysNear, passes.ExpandsSCEV}
	var rows []string
	for _, pass := range passes.All() {
		var has []byte
		for i, trait := range traits {
			if pass.Has(trait) {
				has = append(has, letters[i])
			}
		}
		if has != nil {
			rows = append(rows, pass.Class+":"+string(has))
		}
	}
	return "SBSTORE_PLUGIN_TRAITS=" + strings.Join(rows, ",")
}

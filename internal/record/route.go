package record

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// chooseRoute returns the line that records the call. The route is Any if nothing can be, and result.Skipped says why.
func (j *job) chooseRoute(ctx context.Context) (driver.Line, Route, error) {
	call := &j.result
	compiles := call.Has(store.Optimize)
	var noPlugin error
	if j.Via != Dump {
		var line driver.Line
		if line, noPlugin = j.withPlugins(ctx); noPlugin == nil {
			return line, Plugin, nil
		}
		if j.Via == Plugin || ctx.Err() != nil {
			return line, Any, fmt.Errorf("cannot use the plugin: %w", noPlugin)
		}
	}
	if call.Linker != "" || !compiles {
		call.Skipped = "link time and code generation, which are recorded only through the plugin"
	}
	line, noDumps := j.tool.PrintChanges(j.line, !j.Partial)
	switch {
	case call.Has(store.Codegen) && noPlugin != nil:
		call.Skipped = "code generation: " + noPlugin.Error()
		return line, Any, nil
	case !compiles:
		if noPlugin != nil {
			call.Skipped = "link-time optimization: " + noPlugin.Error()
		}
		return line, Any, nil
	case noDumps != nil && noPlugin != nil:
		call.Skipped = fmt.Sprintf("%v; and %v", noPlugin, noDumps)
		return line, Any, nil
	case noDumps != nil:
		return line, Any, noDumps
	case noPlugin != nil:
		var lacking []string
		for what, asked := range map[string]bool{", without remarks": j.Remarks, ", without code generation": j.Codegen} {
			if asked {
				lacking = append(lacking, what)
			}
		}
		slices.Sort(lacking)
		j.Warn(fmt.Sprintf("recording through dumps%s, for want of the plugin: %v", strings.Join(lacking, ""), noPlugin))
	}
	return line, Dump, nil
}

// withPlugins returns the line that loads the plugin into the tool, and into the linker that it starts.
// If only the linker's is missing, result.Skipped says so.
func (j *job) withPlugins(ctx context.Context) (driver.Line, error) {
	call, line := &j.result.Call, j.line.With(passTraitsSetting())
	need := pluginNeed{Codegen: j.Codegen || call.Kind == driver.LLC}
	if need.Codegen {
		line = line.With(codegenVariable + "=1")
	}
	onlyLinks := call.Linker != "" && !call.Has(store.Optimize)
	if !onlyLinks {
		need := need
		need.KeepCommand = call.KeepsCommand && len(call.Jobs) == 1 && call.Output == call.Jobs[0].Output
		plugin, err := j.cache.plugin(ctx, j.tool, need, j.Progress)
		if err == nil {
			line, err = j.tool.LoadPlugin(line, plugin)
		}
		if err != nil {
			return line, err
		}
	}
	if call.Linker == "" {
		return line, nil
	}
	plugin, err := j.linkerPlugin(ctx, need)
	switch {
	case err == nil:
		return call.LoadLinkerPlugin(line, plugin), nil
	case onlyLinks:
		return line, err
	}
	j.result.Skipped = fmt.Sprintf("link-time optimization: %v", err)
	return line, nil
}

func (j *job) linkerPlugin(ctx context.Context, need pluginNeed) (driver.Plugin, error) {
	linker, err := driver.Find([]string{j.result.Linker})
	if err != nil {
		return driver.Plugin{}, err
	}
	if err := j.cache.identify(linker); err != nil || linker.Kind != driver.LLD {
		return driver.Plugin{}, errors.New(filepath.Base(j.result.Linker) + " cannot load the plugin; link with -fuse-ld=lld")
	}
	return j.cache.plugin(ctx, linker, need, j.Progress)
}

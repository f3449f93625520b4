package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/tools"
)

func disassemble(name string, bitcode io.Reader) (string, error) {
	tool := cmp.Or(os.Getenv("LLVM_DIS"), tools.Newest("llvm-dis")) // each reads older bitcode
	if tool == "" {
		return "", fmt.Errorf("%s is bitcode, and there is no llvm-dis on PATH to read it; install LLVM, or set LLVM_DIS", name)
	}
	var complaint bytes.Buffer
	cmd := exec.Command(tool, "-o", "-")
	cmd.Stdin, cmd.Stderr = bitcode, &complaint
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("reading the bitcode in %s: %w", name, err)
	}
	text, err := asm.ReadText(name, output, 0)
	output.Close()
	if failure := cmd.Wait(); failure != nil && err == nil {
		reason, _, _ := strings.Cut(complaint.String(), "\n")
		err = fmt.Errorf("%s cannot read %s: %s; set LLVM_DIS to the llvm-dis of the LLVM that wrote it", tool, name, cmp.Or(reason, failure.Error()))
	}
	return text, err
}

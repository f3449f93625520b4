//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestServePrintsItsURLAndStopsOnInterrupt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "demo.db")
	testenv.Run(t, "", "sbstore", "-s", path, "demo")
	server := exec.CommandContext(t.Context(), "sbstore", "-s", path, "serve", "--addr", ":0")
	stdout, err := server.StdoutPipe()
	historytest.Check(t, err)
	historytest.Check(t, server.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("it printed %q: %v", url, err)
	}

	testenv.Run(t, "", "sbstore", "-s", path, "tag", "hoisted", "licm#1")
	response, err := http.Get(strings.TrimSpace(url) + "api/diff?rev=hoisted")
	historytest.Check(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), `"change":"moved-to"`) {
		t.Errorf("LICM moved nothing: %s", body)
	}

	historytest.Check(t, server.Process.Signal(os.Interrupt))
	historytest.Check(t, server.Wait())
}

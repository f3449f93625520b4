package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// firefox is headless Firefox, driven through Marionette: WebDriver's commands as JSON on a local socket.
type firefox struct {
	socket net.Conn
	in     *bufio.Reader
}

// With no name resolved, the browser's own services reach nothing. The viewer is at an address.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

func startFirefox(tb testing.TB) browser {
	profile := tb.TempDir()
	check(tb, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o666))
	cmd := exec.Command(testenv.Tool(tb, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile, fmt.Sprint("MOZ_HEADLESS_WIDTH=", windowWidth), fmt.Sprint("MOZ_HEADLESS_HEIGHT=", windowHeight+100))
	check(tb, cmd.Start())
	f := &firefox{}
	tb.Cleanup(func() {
		if f.socket == nil || f.command("Marionette:Quit", struct{}{}, nil) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	var port []byte
	for start := time.Now(); len(port) == 0 && time.Since(start) < startPatience; time.Sleep(pollInterval) {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
	}
	socket, err := net.Dial("tcp", "127.0.0.1:"+string(port))
	check(tb, err)
	f.socket, f.in = socket, bufio.NewReader(socket)
	_, err = f.receive() // its greeting
	check(tb, err)
	check(tb, f.command("WebDriver:NewSession", struct{}{}, nil))
	return browser{tb, f}
}

func (f *firefox) receive() ([]byte, error) {
	_ = f.socket.SetDeadline(time.Now().Add(startPatience))
	var length int
	if _, err := fmt.Fscanf(f.in, "%d:", &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(f.in, message)
	return message, err
}

// command sends [0, ID, name, parameters], and reads [1, ID, error, result].
func (f *firefox) command(name string, parameters, result any) error {
	request, err := json.Marshal([]any{0, 1, name, parameters})
	if err != nil {
		return err
	}
	fmt.Fprintf(f.socket, "%d:%s", len(request), request)
	message, err := f.receive()
	if err != nil {
		return err
	}
	var failure *struct{ Message string }
	if err := json.Unmarshal(message, &[]any{new(int), new(int), &failure, result}); err != nil || failure == nil {
		return err
	}
	return fmt.Errorf("%s: %s", name, failure.Message)
}

func (f *firefox) evaluate(expression string) (json.RawMessage, error) {
	var result struct{ Value string }
	err := f.command("WebDriver:ExecuteScript", map[string]string{"script": "return " + asJSON(expression)}, &result)
	return json.RawMessage(result.Value), err
}

func (f *firefox) navigate(url string) error {
	return f.command("WebDriver:Navigate", map[string]string{"url": url}, nil)
}

// action is one of WebDriver's, or a source of input with its list of them.
type action struct {
	Type    string   `json:"type"`
	ID      string   `json:"id,omitempty"`
	Value   string   `json:"value,omitempty"`
	X       int      `json:"x"`
	Y       int      `json:"y"`
	Button  int      `json:"button"`
	Actions []action `json:"actions,omitempty"`
}

func (f *firefox) perform(source string, actions ...action) error {
	return f.command("WebDriver:PerformActions", map[string][]action{"actions": {{Type: source, ID: source, Actions: actions}}}, nil)
}

var webDriverKeys = map[string]string{
	kb.Tab: "\ue004", kb.Enter: "\ue006", kb.Escape: "\ue00c", kb.End: "\ue010", kb.Home: "\ue011",
	kb.ArrowLeft: "\ue012", kb.ArrowUp: "\ue013", kb.ArrowRight: "\ue014", kb.ArrowDown: "\ue015",
}

func (f *firefox) press(key rune) error {
	value, special := webDriverKeys[string(key)]
	if !special {
		value = string(key)
	}
	return f.perform("key", action{Type: "keyDown", Value: value}, action{Type: "keyUp", Value: value})
}

func (f *firefox) drag(from, to point) error {
	move := func(p point) action { return action{Type: "pointerMove", X: int(p[0]), Y: int(p[1])} }
	return f.perform("pointer", move(from), action{Type: "pointerDown"}, move(to), action{Type: "pointerUp"})
}

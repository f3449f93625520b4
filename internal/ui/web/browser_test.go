package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// patience is far above any real wait, so that a busy machine fails no test.
const patience = 45 * time.Second

const pollInterval = 40 * time.Millisecond

// browser is a tab of headless Chromium. Its methods end the test on an error.
type browser struct {
	tb  testing.TB
	ctx context.Context
}

// startBrowser also fails the test on a script error, or on anything that the content policy refuses.
func startBrowser(tb testing.TB) browser {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(testenv.Tool(tb, "chromium")), chromedp.WSURLReadTimeout(patience)}
	for _, flag := range strings.Fields("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	check(tb, chromedp.Do(ctx, chromedp.EmulateViewport(1440, 860)))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				tb.Errorf("in the page: %s", message)
			}
		}
	}()
	tb.Cleanup(func() {
		closeTab()
		stop()
		<-done
	})
	b := browser{tb, ctx}
	// Reports of each change to the page would cost more than making it.
	for _, disable := range []cdp.Command[cdp.Empty, cdp.Empty]{css.Disable, dom.Disable, network.Disable} {
		run(b, call(disable, cdp.Empty{}))
	}
	return b
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	check(b.tb, err)
	return result
}

func evaluate[T any](b browser, script string) T {
	b.tb.Helper()
	return run(b, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// until waits for a condition to hold while no pane is at work.
func (b browser) until(condition string) {
	b.tb.Helper()
	script := fmt.Sprintf(`document.body?.ariaBusy === 'false' && Boolean(%s)`, condition)
	for start := time.Now(); !evaluate[bool](b, script); time.Sleep(pollInterval) {
		if time.Since(start) > patience {
			b.tb.Fatalf("never true: %s\nat %s", condition, evaluate[string](b, `location.search + '\n' + document.body.innerText`))
		}
	}
}

func (b browser) do(action chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	run(b, action)
	b.until("true")
}

func (b browser) open(site string, parameters ...string) {
	b.tb.Helper()
	b.do(chromedp.Navigate(address(site+"/", parameters...)))
}

// press types each text, and waits after each.
func (b browser) press(texts ...string) {
	b.tb.Helper()
	for _, text := range texts {
		for _, key := range text {
			// As from a keyboard, the character comes with the key, so a page that takes the key can hold it back.
			strokes := kb.Encode(key)
			down, up := strokes[0], strokes[len(strokes)-1]
			down.Text = strokes[1].Text
			run(b, call(input.DispatchKeyEvent, *down))
			run(b, call(input.DispatchKeyEvent, *up))
		}
		b.until("true")
	}
}

func call[P, R any](command cdp.Command[P, R], parameters P) chromedp.Action[R] {
	return func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, parameters) }
}

func holding(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s) && e.checkVisibility())`, quote(selector), quote(text))
}

// see waits for an element that holds some text.
func (b browser) see(selector, text string) {
	b.tb.Helper()
	b.until(holding(selector, text))
}

// click puts the mouse on an element that holds some text, near its left end.
func (b browser) click(selector, text string) {
	b.tb.Helper()
	b.see(selector, text)
	at := evaluate[[2]float64](b, `{
		const element = `+holding(selector, text)+`;
		element.scrollIntoView({block: 'nearest'});
		const box = element.getBoundingClientRect();
		[box.x + 5, box.y + Math.min(box.height / 2, 10)]}`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// isAt waits for a parameter of the URL to have a value.
func (b browser) isAt(parameter, value string) {
	b.tb.Helper()
	b.until(fmt.Sprintf(`(new URLSearchParams(location.search).get(%s) ?? '') === %s`, quote(parameter), quote(value)))
}

func (b browser) count(selector string) int {
	b.tb.Helper()
	return evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%s).length`, quote(selector)))
}

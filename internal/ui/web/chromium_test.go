package web

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// chromium is a tab of headless Chromium.
type chromium struct{ ctx context.Context }

// startChromium also fails the test on a script error, or on anything that the content policy refuses.
func startChromium(tb testing.TB) browser {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(testenv.Tool(tb, "chromium")), chromedp.WSURLReadTimeout(startPatience)}
	for _, flag := range strings.Fields("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	check(tb, chromedp.Do(ctx, chromedp.EmulateViewport(windowWidth, windowHeight)))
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
	tab := chromium{ctx}
	// Reports of each change to the page would cost more than making it.
	for _, disable := range []cdp.Command[cdp.Empty, cdp.Empty]{css.Disable, dom.Disable, network.Disable} {
		check(tb, tab.run(call(disable, cdp.Empty{})))
	}
	return browser{tb, tab}
}

func (c chromium) run(action chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, action)
}

func call[P, R any](command cdp.Command[P, R], parameters P) chromedp.Action[chromedp.Void] {
	return func(ctx context.Context, t *chromedp.Target) (done chromedp.Void, err error) {
		_, err = cdp.Call(ctx, t, command, parameters)
		return done, err
	}
}

func (c chromium) evaluate(expression string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string](asJSON(expression), chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func (c chromium) navigate(url string) error { return c.run(chromedp.Navigate(url)) }

func (c chromium) press(key rune) error {
	// As from a keyboard, the character comes with the key, so a page that takes the key can hold it back.
	strokes := kb.Encode(key)
	down, up := strokes[0], strokes[len(strokes)-1]
	down.Text = strokes[1].Text
	return errors.Join(c.run(call(input.DispatchKeyEvent, *down)), c.run(call(input.DispatchKeyEvent, *up)))
}

func (c chromium) drag(from, to point) error {
	if from == to {
		return c.run(chromedp.MouseClickXY(from[0], from[1]))
	}
	return c.run(chromedp.DragAndDropXY(from[0], from[1], to[0], to[1]))
}

package web

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

// patience is far above any real wait, so that a busy machine fails no test.
const patience = 45 * time.Second

// startPatience is for a browser to start.
const startPatience = 3 * time.Minute

const pollInterval = 40 * time.Millisecond

// The size of a small laptop's window.
const windowWidth, windowHeight = 1280, 720

type point [2]float64

// driver is what a test needs of a browser.
type driver interface {
	// evaluate waits for an expression, and returns its value.
	evaluate(expression string) (json.RawMessage, error)
	navigate(url string) error
	// press takes a character, or one of package kb's keys.
	press(key rune) error
	// drag is a click if the two points are the same.
	drag(from, to point) error
}

// browser is a tab. Its methods end the test on an error.
type browser struct {
	tb  testing.TB
	tab driver
}

func asJSON(expression string) string {
	return fmt.Sprintf(`Promise.resolve(%s).then((value) => JSON.stringify(value ?? null))`, expression)
}

func evaluate[T any](b browser, expression string) (value T) {
	b.tb.Helper()
	text, err := b.tab.evaluate(expression)
	check(b.tb, err)
	check(b.tb, json.Unmarshal(text, &value))
	return value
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
			b.tb.Fatalf("never true: %s\nat %s", condition, evaluate[string](b, `location.search + '\n' + document.body.innerText.replace(/\s+/g, ' ').slice(0, 1500)`))
		}
	}
}

// settle waits for what an action has started.
func (b browser) settle(err error) {
	b.tb.Helper()
	check(b.tb, err)
	b.until("true")
}

func (b browser) run(expression string) {
	b.tb.Helper()
	_, err := b.tab.evaluate(expression)
	b.settle(err)
}

func (b browser) open(site string, parameters ...string) {
	b.tb.Helper()
	b.settle(b.tab.navigate(address(site+"/", parameters...)))
}

// press types each text, and waits after each.
func (b browser) press(texts ...string) {
	b.tb.Helper()
	for _, text := range texts {
		for _, key := range text {
			check(b.tb, b.tab.press(key))
		}
		b.until("true")
	}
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
	at := b.find(selector, text)
	b.settle(b.tab.drag(at, at))
}

// find returns a point near the left end of an element that holds some text, and brings that into sight.
func (b browser) find(selector, text string) point {
	b.tb.Helper()
	b.see(selector, text)
	return evaluate[point](b, `((element) => {
		element.scrollIntoView({block: 'nearest'});
		const box = element.getBoundingClientRect();
		return [box.x + Math.min(box.width / 2, 5), box.y + Math.min(box.height / 2, 10)];
	})(`+holding(selector, text)+`)`)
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

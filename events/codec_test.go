package events

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

func randomEvent(r *rand.Rand) Event {
	center := r.Uint64N(1 << r.IntN(34))
	id := func() ID { return ID(center ^ r.Uint64N(1<<r.IntN(34))) }
	number := func() uint32 { return r.Uint32() >> r.IntN(33) }
	name := strings.Repeat("é\xff\x00", r.IntN(1<<r.IntN(8)))
	var operands []ID
	var attachments []Attachment
	for range r.IntN(20) {
		operands = append(operands, id())
		attachments = append(attachments, Attachment{[]string{"dbg", "tbaa", name}[r.IntN(3)], id()})
	}
	e := Event{Kind: Kind(1 + r.IntN(int(Attach))), Class: Class(1 + r.IntN(int(Attributes))), Node: id(), Func: id()}
	switch e.Kind {
	case Create:
		e.Parent, e.Before, e.Name, e.Shape, e.Operands, e.Attachments = id(), id(), name, id(), operands, attachments
	case Erase:
		e.Value, e.Count = id(), number()
	case Move:
		e.Parent, e.Before, e.From = id(), id(), id()
	case UseSet:
		e.Index, e.Value = number(), id()
	case Reshape:
		e.Shape, e.Index, e.Count, e.Operands = id(), number(), number(), operands
	case Rename:
		e.Name = name
	case Attach:
		e.Attachments = attachments
	}
	return e
}

func TestEventsRoundTripAndNoPrefixDecodes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var encoder Encoder
	var decoder Decoder
	var got Event
	for range 3000 {
		want := randomEvent(r)
		data := encoder.AppendEvent(nil, &want)
		rest, err := decoder.Event(append(data, "rest"...), &got)
		if err != nil || string(rest) != "rest" || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v, %q, %v; want %v", got, rest, err, want)
		}
		if _, err := decoder.Event(data[:r.IntN(len(data))], &got); !errors.Is(err, ErrMalformed) {
			t.Fatalf("a prefix of %v: %v", want, err)
		}
	}
}

// randomRun returns events that often share what the short form leaves out.
func randomRun(r *rand.Rand) []Event {
	run := []Event{randomEvent(r)}
	for range 30 {
		e, last := randomEvent(r), run[len(run)-1]
		if r.IntN(5) > 0 {
			e.Func, e.Node = last.Func, last.Node^ID(r.IntN(1<<r.IntN(20)))<<2
		}
		switch again := r.IntN(2) == 0; {
		case again && (e.Kind == Create || e.Kind == Move):
			e.Parent, e.Before, e.From = last.Parent, last.Before, 0
		case again && (e.Kind == Erase || e.Kind == UseSet):
			e.Value, e.Index, e.Count = last.Value, 0, min(e.Count, uint32(r.IntN(2)))
		}
		run = append(run, e)
	}
	return run
}

func TestShortEventsRoundTripFromEachChangeOfUnit(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var encoder Encoder
	var got Event
	for range 200 {
		var decoder Decoder
		run := randomRun(r)
		for i, want := range run {
			data := encoder.AppendShort(nil, &want, i == 0)
			if i > 0 && want.Unit() != run[i-1].Unit() {
				decoder = Decoder{}
			}
			rest, err := decoder.Event(append(data, "rest"...), &got)
			if err != nil || string(rest) != "rest" || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("got %v, %q, %v; want %v", got, rest, err, want)
			}
			var elements []any
			if in := bytes.NewReader(data); msgpack.NewDecoder(in).Decode(&elements) != nil || in.Len() > 0 {
				t.Fatalf("%x is not one msgpack array", data)
			}
		}
	}
}

func TestShortBytesArePinned(t *testing.T) {
	var encoder Encoder
	var got []string
	for i, e := range []Event{
		{Kind: Create, Class: Block, Node: 400, Parent: 8, Shape: 3},
		{Kind: Create, Class: Instruction, Node: 404, Parent: 400, Name: "x", Shape: 7, Operands: []ID{396, 11}, Attachments: []Attachment{{"dbg", 5}, {"k", 9}}},
		{Kind: UseSet, Class: Instruction, Node: 380, Index: 1, Value: 404},
		{Kind: Erase, Class: Instruction, Node: 376, Count: 1, Value: 404},
	} {
		e.Func = 8
		got = append(got, hex.EncodeToString(encoder.AppendShort(nil, &e, i == 0)))
	}
	if got, want := strings.Join(got, " "), "947908cd019003 973101a17807fc0b940005a16b09 9424faf301 9232ff"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBytesArePinned(t *testing.T) {
	var encoder Encoder
	data := encoder.AppendEvent(nil, &Event{
		Kind: Create, Class: Instruction, Node: 400, Func: 8, Parent: 12, Name: "x", Shape: 7,
		Operands: []ID{396, 11}, Attachments: []Attachment{{"dbg", 5}},
	})
	data = encoder.AppendTerm(data, &Term{Text: "\x01", Type: "ptr", Operands: []ID{8}})
	if got, want := hex.EncodeToString(data), "9a0101cd0190080c00a1780792fe0b92a364626705"+"93a101a37074729108"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var malformedEvents = map[string]string{
	"no kind":                 "9400010408",
	"unknown kind":            "9508010408a0",
	"unknown class":           "9506100408a0",
	"a field too many":        "9606010408a000",
	"negative ID":             "950601ff08a0",
	"ID below zero":           "960401040800fc",
	"nil ID":                  "950601c008a0",
	"ID out of range":         "950601cf000000020000000008a0",
	"4 GiB name":              "9506010408dbffffffff",
	"4 Gi operands":           "9805010408070000ddffffffff",
	"short, and not first":    "922201",
	"short, of no kind":       "93280804",
	"short, a field too many": "962a0804000000",
	"short, with no shape":    "93390804",
	"half an attachment":      "950701040891a0",
}

func TestMalformedEventsAreRefused(t *testing.T) {
	for name, text := range malformedEvents {
		data, _ := hex.DecodeString(text)
		if _, err := new(Decoder).Event(data, new(Event)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestIDsParseAsTheyPrint(t *testing.T) {
	for space := range Terms + 1 {
		for _, index := range []uint64{0, 12, MaxIndex} {
			if got, err := ParseID(space.ID(index).String()); err != nil || got.Space() != space || got.Index() != index {
				t.Errorf("%s: got %s, %v", space.ID(index), got, err)
			}
		}
	}
	for _, text := range []string{"", "v", "12", "v-1", "v2147483648"} {
		if id, err := ParseID(text); err == nil {
			t.Errorf("%q parsed as %s", text, id)
		}
	}
}

// FuzzDecoder checks that whatever decodes is in proportion to its bytes, and survives another round.
func FuzzDecoder(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		e := randomEvent(r)
		f.Add(new(Encoder).AppendEvent(nil, &e))
		f.Add(new(Encoder).AppendShort(nil, &e, true))
	}
	f.Add(new(Encoder).AppendTerm(nil, &Term{Text: "\x01", Type: "ptr", Operands: []ID{8}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var encoder Encoder
		var decoder Decoder
		var e, eventAgain Event
		if _, err := decoder.Event(data, &e); err == nil {
			encoded := encoder.AppendEvent(nil, &e)
			if _, err := decoder.Event(encoded, &eventAgain); err != nil || len(encoded) > 16*len(data) || fmt.Sprint(e) != fmt.Sprint(eventAgain) {
				t.Fatalf("%v came back as %v, %v", e, eventAgain, err)
			}
		}
		var term, termAgain Term
		if _, err := decoder.Term(data, &term); err == nil {
			if _, err := decoder.Term(encoder.AppendTerm(nil, &term), &termAgain); err != nil || fmt.Sprint(term) != fmt.Sprint(termAgain) {
				t.Fatalf("%v came back as %v, %v", term, termAgain, err)
			}
		}
	})
}

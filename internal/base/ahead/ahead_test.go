package ahead

import "testing"

func TestBatchesComeInOrder(t *testing.T) {
	made, seen := 0, 0
	for batch := range Batches(func(batch *int) bool { made++; *batch = made; return made < 100 }) {
		if seen++; *batch != seen {
			t.Fatalf("batch %d holds %d", seen, *batch)
		}
	}
	if seen != 100 {
		t.Errorf("%d batches, want 100", seen)
	}
}

func TestLeavingTheLoopStopsTheFilling(t *testing.T) {
	made := 0
	for range Batches(func(*int) bool { made++; return true }) {
		break
	}
	if made > depth {
		t.Errorf("%d batches were made", made)
	}
}

func TestAPanicReachesTheLoop(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "fault" {
			t.Errorf("recovered %v", cause)
		}
	}()
	for range Batches(func(*int) bool { panic("fault") }) {
		t.Error("got a batch that was never filled")
	}
}

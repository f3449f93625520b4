package pack

import "time"

// passRuns is the runs of a pass that changed something, or the idle ones.
type passRuns struct {
	pass string
	idle bool
}

// band is how many ranks share a magnitude.
const band = 50

// rank numbers the durations of three significant digits in order, and returns what a duration has beyond those.
func rank(d time.Duration) (rank int, rest time.Duration) {
	unit := time.Duration(1)
	for ; d/unit >= 1000; unit *= 10 {
		rank += 900
	}
	return rank + int(d/unit), d % unit
}

func ofRank(rank int) time.Duration {
	unit := time.Duration(1)
	for ; rank >= 1000; rank -= 900 {
		unit *= 10
	}
	return time.Duration(rank) * unit
}

// duration keeps its magnitude, which is much like that of the pass's last run, apart from the rest, which is noise.
func (c *coder) duration(d *time.Duration, of passRuns) {
	if c.format < 2 {
		number(&c.columns, durationColumn, d)
		return
	}
	whole, rest := rank(max(*d, 0))
	magnitude, fine := whole/band, whole%band
	delta(&c.columns, magnitudeColumn, &magnitude, c.magnitudes[of])
	c.magnitudes[of] = magnitude
	number(&c.columns, fineColumn, &fine)
	number(&c.columns, durationColumn, &rest)
	const beyondAnyDuration = 1000
	assign(&c.columns, d, uint64(ofRank(min(magnitude, beyondAnyDuration)*band+fine%band)+rest))
}

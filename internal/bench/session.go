package main

import "github.com/sbstore/sbstore/internal/bench/resume"

func (b *bench) resuming() {
	const peer = "the same with 100 thousand"
	costs := must(resume.Measure(b.dir, b.workload("stb_image"), 100_000, 10_000_000))
	short, long := costs[0], costs[1]
	report(b, "Resuming a session of 10 million events on stb_image", peer, seconds(long.Resume.Seconds()), seconds(short.Resume.Seconds()), 2)
	report(b, "… its live heap", peer, megabytes(long.Resumed)/1e6, megabytes(short.Resumed)/1e6, 0)
	report(b, "… that of the session that wrote it", peer, megabytes(long.Writing)/1e6, megabytes(short.Writing)/1e6, 0)
}

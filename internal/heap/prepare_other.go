//go:build !linux

package heap

func prepare(int) bool { return true }

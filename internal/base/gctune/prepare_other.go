//go:build !linux

package gctune

func prepare(int) bool { return true }

func adviseHugePages([]byte) {}

package overlaytest

import _ "embed" // for Sample

// Sample is a small valid module with opaque pointers, in which every kind of edit finds work.
//
//go:embed sample.ll
var Sample string

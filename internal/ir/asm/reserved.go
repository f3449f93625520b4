package asm

// IsReserved reports whether a word starts a type, a constant, an instruction or a
// top-level entity, or goes on an invoke. Such a word cannot be the name of an attribute.
func IsReserved(word string) bool {
	return IsTypeWord(word) || startsConstant(word) || startsTopLevel(word) || word == "to"
}

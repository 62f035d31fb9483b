package main

import (
	"fmt"
	"slices"
	"strings"
)

// register is a variable of an arm64 function. The allocator gives it a number.
type register struct {
	vector bool
	number int
}

// instruction is a line of arm64 assembly. In its text, {i} stands for the number of
// its i-th operand, counting those that it writes first.
type instruction struct {
	text          string
	writes, reads []*register
	// word, if set, encodes what Go's assembler lacks, less the first three operands.
	// The text is then a comment, in Arm's syntax.
	word  uint32
	copy  bool // it only copies one register to another
	cold  bool // it is kept out of line, after the function's end
	depth int  // in loops

	// These mark the lines between which a loop runs.
	opens, closes bool
}

func (in instruction) operands() []*register { return slices.Concat(in.writes, in.reads) }

func (in instruction) String() string {
	text, word := in.text, in.word
	for i, r := range in.operands() {
		if place := fmt.Sprintf("{%d}", i); strings.Contains(text, place) {
			text, word = strings.ReplaceAll(text, place, fmt.Sprint(r.number)), word|uint32(r.number)<<in.shift(i)
		}
	}
	switch {
	case in.word != 0:
		return fmt.Sprintf("\tWORD $0x%08x // %s\n", word, text)
	case strings.HasSuffix(text, ":"):
		return text + "\n"
	}
	return "\t" + text + "\n"
}

// shift returns the position of an operand in the word.
func (in instruction) shift(operand int) int {
	if strings.HasPrefix(in.text, "prfm") { // the kind of prefetch takes the first place
		operand++
	}
	return []int{0, 5, 16}[operand]
}

// listing is a function. Its control flow is properly nested, so that the order of
// its lines and the bounds of its loops tell when a variable is alive.
type listing struct {
	lines []instruction
	frame int // bytes
}

// reserve returns the offset from the stack pointer of room in the frame.
func (l *listing) reserve(bytes int) int {
	const first = 16 // the link register is at 0, and vectors are aligned
	offset := first + l.frame
	l.frame += (bytes + 15) &^ 15
	return offset
}

// print returns the function's text, once its registers have numbers.
func (l *listing) print(name string, argBytes int) string {
	frame := l.frame
	if frame > 0 {
		frame += 8 // Go counts from the end of the link register
	}
	var hot, cold strings.Builder
	for _, in := range l.lines {
		switch {
		case in.copy && in.writes[0].number == in.reads[0].number:
		case in.cold:
			cold.WriteString(in.String())
		default:
			hot.WriteString(in.String())
		}
	}
	return fmt.Sprintf("\nTEXT ·%s(SB), $%d-%d\n%s\tRET\n%s", name, frame, argBytes, &hot, &cold)
}

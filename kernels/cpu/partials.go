package cpu

import (
	"slices"

	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// bank is scratch memory that the phases of a call share. Calls take turns at two, so
// that one can start while the last one's parts are still being added up.
type bank struct {
	start simd.Addr
	words int
}

// shared is a place in a bank.
type shared struct {
	*bank
	offset int
}

func (s shared) at(word int) simd.Addr { return s.start.Plus(s.offset + word) }

// reserveShared returns room that every worker sees, for the present call.
func (c *compiler) reserveShared(words int) shared {
	s := shared{&c.program.banks[c.turn], c.shared}
	c.shared += padded(words)
	s.words = max(s.words, c.shared)
	return s
}

// bankInUse stands in footprints for the present call's bank, which has no address yet.
func (c *compiler) bankInUse() region { return region{simd.Addr(4 + 4*c.turn), min(c.shared, 1)} }

// partials is a result that is the sum of several parts. The first part is written in
// place, and the others to shared memory.
type partials struct {
	result       simd.Addr // absent if unwanted
	others       shared
	words, parts int
}

func (c *compiler) partials(result simd.Addr, words, parts int) partials {
	p := partials{result: result, words: words, parts: parts}
	p.others = c.reserveShared((parts - p.inPlace()) * padded(words))
	return p
}

// optionalPartials is for a kernel that skips an unwanted result, whose parts are then absent too.
func (c *compiler) optionalPartials(result simd.Addr, words, parts int) partials {
	if result == 0 {
		return partials{others: shared{bank: new(bank)}}
	}
	return c.partials(result, words, parts)
}

func (p partials) inPlace() int {
	if p.result == 0 {
		return 0
	}
	return 1
}

func (p partials) part(i int) simd.Addr {
	if i < p.inPlace() {
		return p.result
	}
	return p.others.at((i - p.inPlace()) * padded(p.words))
}

// sum adds a phase that adds up the parts of each result, in order.
func (c *compiler) sum(results ...partials) {
	results = slices.DeleteFunc(results, func(p partials) bool { return p.parts == 1 || p.result == 0 })
	uses, words := footprint{reads: []region{c.bankInUse()}}, 0
	for _, p := range results {
		uses.writes, words = append(uses.writes, region{p.result, p.words}), words+p.words*p.parts
	}
	if words == 0 {
		return
	}
	const wordsAtOnce = 4096 // of the result, which then stay in the L1 cache
	items := c.itemsFor(words)
	c.addPhase(uses, items, func(item int, _ worker) {
		for _, p := range results {
			for _, s := range share(p.words, simd.Slack, items, item).pieces(wordsAtOnce) {
				for i, y := 1, p.result.Plus(s.first); i < p.parts; i++ {
					c.Add(simd.Binary{Len: s.len, X: y, Z: p.part(i).Plus(s.first), Y: y})
				}
			}
		}
	})
}

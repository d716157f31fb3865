package direct

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	blockSize = 64
	stride    = 16 // bytes that one instruction moves
)

// appendEscaped appends compact JSON as the inside of a JSON string. Such text is valid UTF-8 with no
// control characters, so only quotes and backslashes need escapes. They come every few bytes and at
// no pattern, so they are found a block at a time, without a branch for each byte. The
// libraries take three times as long, which adds a third to a call with a large reply.
func appendEscaped(out, text []byte) []byte {
	n := len(out)
	out = slices.Grow(out, 2*len(text)+blockSize)
	out = out[:cap(out)]
	for ; len(text) >= 2*blockSize; text = text[blockSize:] {
		n += escapeBlock((*[3 * blockSize]byte)(out[n:]), (*[2 * blockSize]byte)(text))
	}
	out = out[:n]
	for _, c := range text {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return out
}

// escapeBlock escapes the first blockSize bytes of text, and returns their new length. Each escape
// shifts the rest of the block by one more. What it copies beyond that is overwritten or cut off later.
func escapeBlock(out *[3 * blockSize]byte, text *[2 * blockSize]byte) int {
	var marks uint64
	for i := 0; i < blockSize; i += 8 {
		marks |= marksOf(binary.LittleEndian.Uint64(text[i:])) << i
	}
	move(out[:], text[:])
	shift := 0
	for ; marks != 0; marks &= marks - 1 {
		at := bits.TrailingZeros64(marks) % blockSize
		to := (at + shift) & (2*blockSize - 1)
		out[to] = '\\'
		move(out[to+1:], text[at:])
		shift++
	}
	return blockSize + shift
}

// move copies a block in steps that the compiler turns into single instructions.
func move(to, from []byte) {
	t, f := (*[blockSize]byte)(to), (*[blockSize]byte)(from)
	*(*[stride]byte)(t[:]) = [stride]byte(f[:])
	*(*[stride]byte)(t[stride:]) = [stride]byte(f[stride:])
	*(*[stride]byte)(t[2*stride:]) = [stride]byte(f[2*stride:])
	*(*[stride]byte)(t[3*stride:]) = [stride]byte(f[3*stride:])
}

// marksOf has a bit for each of a word's bytes that is a quote or a backslash.
func marksOf(word uint64) uint64 {
	const ones, low, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	ascii := word & low
	others := ((ascii^'"'*ones)+low)&((ascii^'\\'*ones)+low) | word // a byte's high bit is set if it is neither
	return (^others & high) * 0x0002040810204081 >> 56
}

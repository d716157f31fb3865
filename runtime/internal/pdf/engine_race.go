//go:build race

package pdf

// interpreted is set under the race detector, where compiling PDFium would outlast any call.
const interpreted = true

//go:build !race

package pdf

const interpreted = false

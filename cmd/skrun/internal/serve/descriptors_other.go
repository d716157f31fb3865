//go:build !unix

package serve

import "math"

// descriptorLimit is no limit on Windows.
func descriptorLimit() int { return math.MaxInt32 }

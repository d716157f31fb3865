package harness

import (
	"github.com/onsi/ginkgo/v2"

	"github.com/skrun/skrun/fixtures"
)

// StartServer starts a fixture on a loopback port, for a spec that runs skrun as a process, which a
// lab's sealed network cannot hold. The matchers take it as they take a lab's host. It closes when
// its spec ends, and fails the spec if it had any contact after Forbid.
func StartServer() *fixtures.Server {
	server := fixtures.NewServer()
	ginkgo.DeferCleanup(func() {
		server.Close()
		if leaks := server.Traffic().Leaks(); len(leaks) > 0 {
			ginkgo.Fail("A forbidden server was contacted:\n" + show(leaks))
		}
	})
	return server
}

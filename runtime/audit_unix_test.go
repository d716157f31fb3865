//go:build unix

package runtime_test

import (
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime"
)

var _ = Describe("the audit log in a named pipe", func() {
	It("can be reopened while the pipe has no reader, and serves the next one", func() {
		path := filepath.Join(GinkgoT().TempDir(), "pipe")
		Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
		newReader := func() *os.File {
			reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			Expect(err).NotTo(HaveOccurred())
			return reader
		}
		first := newReader()
		log, err := runtime.OpenAuditLog(path)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(log.Close)
		Expect(first.Close()).To(Succeed())

		reopened := make(chan error, 1)
		go func() { reopened <- log.Reopen() }()
		Eventually(reopened, "30s").Should(Receive(Succeed()))
		second := newReader()
		defer second.Close()
		Expect(log.Write([]byte("line\n"))).To(Equal(5))
		Expect(second.Read(make([]byte, 16))).To(Equal(5))
	})
})

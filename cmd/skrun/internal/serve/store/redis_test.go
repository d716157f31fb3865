package store_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// lossyProxy stands in front of Redis. While losses is above zero, it hangs up in place of passing on an
// answer. To the client that looks as a TLS connection does that was closed while idle.
type lossyProxy struct {
	losses atomic.Int64
}

func (p *lossyProxy) serve(listener net.Listener, socket string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go p.relay(client, socket)
	}
}

func (p *lossyProxy) relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	for answer := make([]byte, 4096); ; {
		n, err := server.Read(answer)
		isScripts := n > 0 && (answer[0] == ':' || answer[0] == '*')
		if err != nil || isScripts && p.losses.Add(-1) >= 0 {
			return
		}
		_, _ = client.Write(answer[:n])
	}
}

var _ = Describe("a store in Redis", func() {
	ctx := context.Background()

	It("runs a command again whose answer is lost, and counts it once", func() {
		server, proxy := startRedis(), new(lossyProxy)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
		go proxy.serve(listener, server.socket)
		s := connect("redis://" + listener.Addr().String())

		two := []runtime.Quota{{Key: "two", Rate: tool.Rate{Calls: 2, Per: time.Hour}}}
		for range 2 {
			proxy.losses.Store(5)
			Expect(s.Take(ctx, two)).To(BeZero())
			Expect(proxy.losses.Load()).To(BeNumerically("<", 0))
		}
		Expect(s.Take(ctx, two)).NotTo(BeZero())

		Expect(s.Issue(ctx, "a", "ticket", time.Hour)).To(Succeed())
		proxy.losses.Store(2)
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeTrue())
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeFalse())
		Expect(s.Failing()).To(BeFalse())
	})

	It("does not take a used ticket again after a restart from a snapshot", func() {
		server := startRedis()
		s := connect("unix://" + server.socket)
		admin := redis.NewClient(&redis.Options{Network: "unix", Addr: server.socket})
		DeferCleanup(admin.Close)
		Expect(s.Issue(ctx, "a", "ticket", time.Hour)).To(Succeed())
		Expect(admin.Save(ctx).Err()).To(Succeed())
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeTrue())

		server.stop()
		server.start()
		Eventually(func() (int64, error) { return admin.ZCard(ctx, "skrun:approvals:a").Result() }, time.Minute).
			Should(BeEquivalentTo(1))
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeFalse())
	})
})

// redisServer keeps its snapshot beside its socket.
type redisServer struct {
	socket  string
	process *exec.Cmd
}

func startRedis() *redisServer {
	if _, err := exec.LookPath("redis-server"); err != nil {
		Skip("redis-server is not installed")
	}
	dir, err := os.MkdirTemp("", "redis") // short, as a socket's path must be
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	server := &redisServer{socket: filepath.Join(dir, "socket")}
	server.start()
	DeferCleanup(server.stop)
	return server
}

func (s *redisServer) start() {
	s.process = exec.Command("redis-server", "--port", "0", "--unixsocket", s.socket, "--save", "",
		"--dir", filepath.Dir(s.socket))
	Expect(s.process.Start()).To(Succeed())
	Eventually(accepts, time.Minute).WithArguments(s.socket).Should(Succeed())
}

// accepts fails until a server listens on a socket, which is a moment after the file appears.
func accepts(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *redisServer) stop() {
	_, _ = s.process.Process.Kill(), s.process.Wait()
	Expect(os.Remove(s.socket)).To(Succeed())
}

func connect(url string) store.Store {
	s, err := store.NewRedis(url, "", slog.New(slog.DiscardHandler))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Close)
	return s
}

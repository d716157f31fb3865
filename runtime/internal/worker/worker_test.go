package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

func TestWorker(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Worker")
}

var (
	testKind   = &Kind{Name: "test", Start: func(string) (Handler, error) { return handle, nil }}
	brokenKind = &Kind{Name: "broken", Start: func(string) (Handler, error) { return nil, errors.New("no module") }}
	kept       [][]byte
)

func init() {
	if os.Args[0] == programName {
		fmt.Print("What another package prints as it starts, with no line end.")
	}
	testKind.Serve()
	brokenKind.Serve()
}

func handle(request Request) ([]byte, *tool.Error) {
	switch request.Task {
	case "pid":
		return []byte(strconv.Itoa(os.Getpid())), nil
	case "environment":
		return []byte(strings.Join(os.Environ(), " ")), nil
	case "refuse":
		return nil, tool.Errorf(tool.UnsupportedType, "not this")
	case "panic":
		panic(string(request.Input))
	case "sleep":
		time.Sleep(request.Time * 2)
	case "spin":
		for { //nolint:staticcheck // The job is meant never to end.
		}
	case "hoard":
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	}
	return request.Input, nil
}

func job(task string) Job {
	request := Request{Task: task, Input: []byte("private"), MaxOutput: 1 << 20, Memory: 32 << 20, Time: time.Hour}
	return Job{Name: "the job", Request: request}
}

var _ = Describe("a worker", func() {
	var workers *pool
	run := func(job Job) (string, *tool.Error) {
		output, failure := workers.run(context.Background(), testKind, job)
		return string(output), failure
	}
	idle := func() []*process {
		workers.mu.Lock()
		defer workers.mu.Unlock()
		return append([]*process(nil), workers.idle...)
	}
	// warm returns the worker that the next job will get.
	warm := func() *process {
		GinkgoHelper()
		Expect(run(job("echo"))).To(Equal("private"))
		Expect(idle()).To(HaveLen(1))
		return idle()[0]
	}
	reserved := func() int64 {
		workers.mu.Lock()
		defer workers.mu.Unlock()
		return workers.reserved
	}

	BeforeEach(func() {
		workers = newPool(defaultMemory, 1)
		DeferCleanup(workers.setMemory, int64(0))
	})

	It("is another process, and does one job after another", func() {
		pid := warm().command.Process.Pid
		Expect(pid).NotTo(Equal(os.Getpid()))
		_, failure := run(job("refuse"))
		Expect(failure).To(Equal(tool.Errorf(tool.UnsupportedType, "not this")))
		Expect(run(job("pid"))).To(Equal(strconv.Itoa(pid)))
		large := job("echo")
		large.Input = []byte(strings.Repeat("x", large.MaxOutput))
		Expect(run(large)).To(HaveLen(large.MaxOutput))
	})

	It("gets none of its parent's secrets", func() {
		GinkgoT().Setenv("API_TOKEN", "made-up-token")
		GinkgoT().Setenv("TZ", "Asia/Tokyo")
		Expect(run(job("environment"))).To(And(ContainSubstring("Asia/Tokyo"), Not(ContainSubstring("made-up"))))
	})

	DescribeTable("is replaced after a job that goes wrong",
		func(task string, change func(*Job), code tool.Code, detail string) {
			wrong := job(task)
			change(&wrong)
			_, failure := run(wrong)
			Expect(failure).To(And(HaveField("Code", code), HaveField("Detail", ContainSubstring(detail))))
			Expect(failure.Detail).NotTo(ContainSubstring("private"))
			Expect(idle()).To(BeEmpty())
			Expect(reserved()).To(BeZero())
			warm()
		},
		Entry(nil, "spin", func(j *Job) { j.Time = 100 * time.Millisecond }, tool.Timeout, "it may take 100ms"),
		Entry(nil, "hoard", func(*Job) {}, tool.TooLarge, "it may take 32 MiB"),
		Entry(nil, "panic", func(*Job) {}, tool.Internal, "worker process"),
		Entry(nil, "echo", func(j *Job) { j.MaxOutput = 1 }, tool.Internal, "worker process"),
	)

	It("is charged for the CPU time that it uses, not for time that passes", func() {
		sleep := job("sleep")
		sleep.Time = 300 * time.Millisecond
		Expect(run(sleep)).To(Equal("private"))
	})

	It("is killed when its caller leaves", func() {
		worker := warm()
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		_, failure := workers.run(ctx, testKind, job("spin"))
		Expect(failure).To(HaveField("Code", tool.Timeout))
		Eventually(reserved, time.Minute).Should(BeZero())
		Expect(worker.command.ProcessState).NotTo(BeNil())
	})

	It("goes on starting when its caller leaves, for the next one", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_, failure := workers.run(ctx, testKind, job("spin"))
		Expect(failure).To(HaveField("Code", tool.Timeout))
		Eventually(idle, time.Minute).Should(HaveLen(1))
	})

	It("costs no call its result by dying while it is idle", func() {
		Expect(warm().command.Process.Kill()).To(Succeed())
		Expect(run(job("echo"))).To(Equal("private"))
	})

	It("outlives an interrupt, so that its parent can finish its calls", func() {
		worker := warm().command.Process
		Expect(worker.Signal(os.Interrupt)).To(Succeed())
		Expect(run(job("pid"))).To(Equal(strconv.Itoa(worker.Pid)))
	})

	It("ends in the middle of a job when its parent's end of the pipe closes", func() {
		worker := warm()
		Expect(writeRequest(worker.requests, job("spin").Request)).To(Succeed())
		Expect(worker.requests.(io.Closer).Close()).To(Succeed())
		Expect(worker.replies.ReadByte()).Error().To(HaveOccurred())
		worker.stop()
		Expect(worker.command.ProcessState.ExitCode()).To(Equal(exitOrphaned))
	})

	It("is stopped while idle to make room, or when its time is up", func() {
		worker := warm()
		workers.expire(worker)
		Expect(idle()).To(BeEmpty())
		warm()
		workers.setMemory(idleMemory - 1)
		Expect(idle()).To(BeEmpty())
	})

	It("gives a job no more than all workers may have", func() {
		workers.setMemory(16 << 20)
		_, failure := run(job("hoard"))
		Expect(failure).To(MatchError(ContainSubstring("it may take 16 MiB")))
	})

	It("says why it could not start", func() {
		Expect(start(brokenKind)).Error().To(MatchError(ContainSubstring("no module")))
	})
})

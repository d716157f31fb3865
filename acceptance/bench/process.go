package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// freeAddress returns a loopback address that nothing listens on.
func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// command prepares a process that runs in the scratch folder, with the API's token and no telemetry.
func (b *bench) command(args ...string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = b.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TOKEN=" + apiToken,
		"DO_NOT_TRACK=1"}
	return command
}

// server prepares a process whose standard error goes to a file, which stays open until the bench ends.
func (b *bench) server(args ...string) (command *exec.Cmd, logPath string) {
	logFile := must(os.CreateTemp(b.dir, "log"))
	command = b.command(args...)
	command.Stderr = logFile
	return command, logFile.Name()
}

// listen starts a server, and waits until it accepts connections.
func (b *bench) listen(address string, args ...string) (*exec.Cmd, error) {
	command, logPath := b.server(args...)
	command.Stdout = command.Stderr
	check(command.Start())
	for range 2400 {
		if conn, err := net.Dial("tcp", address); err == nil {
			return command, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	stop(command)
	output, _ := os.ReadFile(logPath)
	return nil, fmt.Errorf("%s did not start:\n%s", args[0], output)
}

func stop(command *exec.Cmd) {
	_ = command.Process.Kill() // it may have ended already
	_ = command.Wait()
}

// cpuTime is the time that all of a process's threads have run, in user and kernel mode.
func cpuTime(command *exec.Cmd) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", command.Process.Pid))
	for _, thread := range threads {
		var ran time.Duration
		stat, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(stat), &ran)
		total += ran
	}
	return total
}

// peakMegabytes is the most that a running process has had resident.
func peakMegabytes(command *exec.Cmd) float64 {
	var kilobytes float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &kilobytes)
	return kilobytes * 1024 / 1e6
}

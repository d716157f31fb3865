package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

// A cost is the CPU time that a job took, and the most memory that its processes had resident.
type cost struct {
	cpu       time.Duration
	megabytes float64
}

// A job is work whose size can be chosen. Its unit says what the size counts.
type job struct {
	name, unit string
	size       int
	measure    func(size int) cost
}

// scaleBench runs the jobs of the table of growth against one API.
type scaleBench struct {
	*bench
	api string
}

// scale measures each job at its size and at ten times that size.
func (b *bench) scale() {
	api := httptest.NewServer(shopHandler())
	defer api.Close()
	wanted := regexp.MustCompile(b.rows)
	heading("Job", "Size", "CPU ms", "at ten times", "Ratio", "Peak MB", "at ten times", "Ratio")
	for _, j := range (scaleBench{b, api.URL}).jobs() {
		if !wanted.MatchString(j.name) {
			continue
		}
		one, ten := j.measure(j.size), j.measure(10*j.size)
		fmt.Printf("| %s | %d %s | %.0f | %.0f | %.1f | %.0f | %.0f | %.1f |\n", j.name, j.size, j.unit,
			1000*one.cpu.Seconds(), 1000*ten.cpu.Seconds(), ten.cpu.Seconds()/one.cpu.Seconds(),
			one.megabytes, ten.megabytes, ten.megabytes/one.megabytes)
	}
}

// policy writes a policy into a folder of its own, and returns its path.
func (b scaleBench) policy(text string) string {
	folder := must(os.MkdirTemp(b.dir, "policy"))
	return b.write(filepath.Base(folder)+"/tools.hcl", "%s", text)
}

// commandCost runs skrun from start to exit. It must succeed, and print the wanted text.
func (b scaleBench) commandCost(wanted string, args ...string) cost {
	// Linux starts a child's peak memory at its parent's, so this process's own peak is brought down first.
	debug.FreeOSMemory()
	check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	command := b.command(append([]string{b.skrun}, args...)...)
	output, err := command.CombinedOutput()
	if err != nil || !bytes.Contains(output, []byte(wanted)) {
		check(errors.Join(err, fmt.Errorf("skrun %s did not print %q:\n%.2000s", args[0], wanted, output)))
	}
	state := command.ProcessState
	// The field is read by name, so that the package still builds on Windows, which lacks it.
	kilobytes := reflect.ValueOf(state.SysUsage()).Elem().FieldByName("Maxrss").Int()
	return cost{state.UserTime() + state.SystemTime(), float64(kilobytes) * 1024 / 1e6}
}

// A daemon is a running `skrun serve`, with one connection to it.
type daemon struct {
	*connection
	process *exec.Cmd
	url     string
	// store is the Redis server that the daemon uses, if any.
	store *exec.Cmd
}

func (b scaleBench) serve(policy string, flags ...string) *daemon {
	address := freeAddress()
	args := append([]string{b.skrun, "serve", "-c", policy, "--listen", address}, flags...)
	return &daemon{connection: newConnection(), process: must(b.listen(address, args...)), url: "http://" + address}
}

// call calls a tool over MCP or HTTP, whichever the connection has been set up for. The answer must hold a text.
func (d *daemon) call(tool, arguments, wanted string) {
	url, body := d.url+"/v1/tools/"+tool, arguments
	if d.header.Get("Mcp-Session-Id") != "" {
		url, body = d.url+"/mcp", toolCall(requestIDs.Add(1), tool, arguments, "")
	}
	answer := must(d.send(http.MethodPost, url, body))
	if !bytes.Contains(answer, []byte(wanted)) {
		check(fmt.Errorf("the answer of %s lacks %q: %.1000s", tool, wanted, answer))
	}
}

// costOf is the CPU time that the daemon, its workers and its store spend on some work, and the sum of their peaks.
func (d *daemon) costOf(work func()) cost {
	before := d.costSoFar()
	work()
	after := d.costSoFar()
	return cost{after.cpu - before.cpu, after.megabytes}
}

func (d *daemon) costSoFar() (total cost) {
	processes := append(childrenOf(d.process), d.process)
	if d.store != nil {
		processes = append(processes, d.store)
	}
	for _, process := range processes {
		total.cpu += cpuTime(process)
		total.megabytes += peakMegabytes(process)
	}
	return total
}

func childrenOf(parent *exec.Cmd) (children []*exec.Cmd) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(path) // The process may have ended.
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent.Process.Pid)) {
			id := must(strconv.Atoi(filepath.Base(filepath.Dir(path))))
			children = append(children, &exec.Cmd{Process: must(os.FindProcess(id))})
		}
	}
	return children
}

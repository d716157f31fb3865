package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"syscall"
	"testing/fstest"
	"time"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/web/corpus"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/tool"
)

// siteVariable makes the program serve a corpus. The site is another process, so that its CPU is not counted.
const siteVariable = "PEERS_SERVE_CORPUS"

// compareCPU prints each contender's CPU per page, user and system time with garbage collection.
func compareCPU(folder string, pages []corpus.Page, rounds int) error {
	host, stop, err := startSite(folder)
	if err != nil {
		return err
	}
	defer stop()
	policy := fstest.MapFS{
		"tools.hcl": {Data: fmt.Appendf(nil, "web_reader \"web\" {\n  allowed_hosts = [%q]\n}\n", host)}}
	catalog, _, diags := runtime.Load("tools.hcl", dsl.Options{FS: policy}, runtime.Options{Audit: io.Discard})
	if diags.HasErrors() {
		return diags
	}
	var failure error
	call := func(path string) {
		result := catalog.Call(context.Background(), "web-read_page", fmt.Appendf(nil, `{"url":"http://%s/%s"}`, host, path))
		result.AppendJSON(nil)
		if result.Error != nil && result.Code() != tool.NeedsJavaScript {
			failure = fmt.Errorf("read %s: %w", path, result.Error)
		}
	}
	contenders := []struct {
		name  string
		read  func(corpus.Page)
		least time.Duration
	}{
		{name: "go-readability, HTML to text", read: func(page corpus.Page) { withReadability(page) }},
		{name: "skrun, HTML to Markdown",
			read: func(page corpus.Page) { extract.Page(page.HTML, extract.Options{URL: address(page)}) }},
		{name: "skrun, a whole read on loopback", read: func(page corpus.Page) { call(page.ID + ".html") }},
		{name: "skrun, a whole read of a tiny page", read: func(corpus.Page) { call("tiny") }},
	}
	for round := range rounds {
		for i := range contenders {
			c := &contenders[i]
			goruntime.GC()
			start := cpuTime()
			for _, page := range pages {
				c.read(page)
			}
			goruntime.GC()
			if spent := (cpuTime() - start) / time.Duration(len(pages)); round == 0 || spent < c.least {
				c.least = spent
			}
		}
	}
	if failure != nil {
		return failure
	}
	fmt.Printf("%-36s %10s %6s   (%d pages, least of %d rounds)\n", "CPU", "ms a page", "ratio", len(pages), rounds)
	for _, c := range contenders {
		fmt.Printf("%-36s %10.3f %6.2f\n", c.name, c.least.Seconds()*1000, float64(c.least)/float64(contenders[0].least))
	}
	return nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	exitOn(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// startSite runs this program again as a loopback server, which ends when its input is closed.
func startSite(folder string) (host string, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	site := exec.Command(self)
	site.Env, site.Stderr = append(os.Environ(), siteVariable+"="+folder), os.Stderr
	input, err := site.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	output, err := site.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := site.Start(); err != nil {
		return "", nil, err
	}
	host, err = bufio.NewReader(output).ReadString('\n')
	return strings.TrimSpace(host), func() { input.Close(); exitOn(site.Wait()) }, err
}

func serveSite(folder string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	files := http.FileServer(http.Dir(filepath.Join(folder, "html")))
	go func() {
		exitOn(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			if r.URL.Path == "/tiny" {
				fmt.Fprint(w, "<p>Tiny</p>")
				return
			}
			files.ServeHTTP(w, r)
		})))
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

package pdf

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/skrun/skrun/runtime/internal/worker"
	"github.com/skrun/skrun/runtime/tool"
)

// workers hold PDFium as machine code, which is most of their overhead.
var workers = &worker.Kind{
	Name: "pdf", Overhead: 64 << 20, Setting: cacheFolder, Start: startWorker, StartMemory: startMemory,
}

func init() { workers.Serve() }

// compileMemory is what a worker holds while it compiles PDFium, which it does if the cache lacks the result.
const compileMemory = 352 << 20

// cacheFolder returns where the machine code is kept between runs, or "" if the user has no such place.
func cacheFolder() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	name := []string{"pdfium"}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if base := path.Base(module.Path); base == "go-pdfium" || base == "wazero" {
				name = append(name, module.Version)
			}
		}
	}
	return filepath.Join(folder, "skrun", strings.Join(name, "-"))
}

func startMemory() int64 {
	// wazero keeps a folder for each platform, in which it names a finished file by a hash.
	cached, _ := fs.Glob(os.DirFS(cacheFolder()), "*-"+runtime.GOARCH+"-"+runtime.GOOS+"/"+strings.Repeat("?", 64))
	if len(cached) > 0 {
		return 0
	}
	return compileMemory
}

func startWorker(cacheFolder string) (worker.Handler, error) {
	debug.SetGCPercent(50) // This keeps compiling within compileMemory.
	instances, err := load(cacheFolder)
	if err != nil && cacheFolder != "" {
		_ = os.RemoveAll(cacheFolder) // If it is damaged, the next worker makes it anew.
		instances, err = load("")
	}
	if err != nil {
		return nil, err
	}
	return func(request worker.Request) ([]byte, *tool.Error) {
		// Each file has an instance to itself, so that it can learn nothing of another caller's.
		instance, err := instances.GetInstanceWithContext(context.Background())
		if err != nil {
			return nil, tool.Errorf(tool.Internal, "the PDF reader could not start")
		}
		defer instance.Kill() //nolint:errcheck // This drops the instance, whatever state the file has left it in.
		document, failure := readDocument(instance, request.Input, request.MaxOutput-maxSummaryBytes)
		if failure != nil {
			return nil, failure
		}
		summary, _ := json.Marshal(document) // It has only strings and a bool.
		return append(append(summary, '\n'), document.Text...), nil
	}, nil
}

func load(cacheFolder string) (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig()
	switch {
	case interpreted:
		config = wazero.NewRuntimeConfigInterpreter()
	case cacheFolder != "":
		cache, err := wazero.NewCompilationCacheWithDir(cacheFolder)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	return webassembly.Init(webassembly.Config{
		RuntimeConfig: config.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
		FSConfig:      wazero.NewFSConfig(), // This has no folders. The default would be the whole disk.
		Stdout:        io.Discard,
		Stderr:        io.Discard,
		MaxTotal:      1,
	})
}

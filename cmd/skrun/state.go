package main

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	goruntime "runtime"
	"sync"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/trace"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/runtime"
)

// stateFlags say where the commands that make real calls keep what must outlive them.
type stateFlags struct {
	folder         string
	redis          string
	auditArguments bool
	// policyFolder is that of the first policy that compiled.
	policyFolder string
}

func (f *stateFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.folder, "state-dir", "",
		"keep budgets in this `folder` (default: under the user's state folder)")
	cmd.Flags().StringVar(&f.redis, "redis", "", "share budgets, known values, rate limits and approvals through "+
		"the Redis or Valkey\nat this `URL`; its password may be in SKRUN_REDIS_PASSWORD")
	cmd.Flags().BoolVar(&f.auditArguments, "audit-arguments", false,
		"add each call's arguments, and the claims that the policy names, to its audit lines")
	cobra.CheckErr(cmd.MarkFlagDirname("state-dir"))
}

func redisPassword() string { return os.Getenv("SKRUN_REDIS_PASSWORD") }

// compile returns the catalog for one command's calls, with the terminal's person to ask. The tracer may be nil.
func (f *stateFlags) compile(view *viewFlags, tracer trace.Tracer) (*runtime.Catalog, error) {
	options := runtime.Options{Audit: os.Stderr, Approve: terminalApprover(), Store: f.onDisk()}
	options.AuditArguments, options.Tracer = f.auditArguments, tracer
	if f.redis != "" {
		shared, err := store.NewRedis(f.redis, redisPassword(), slog.Default())
		if err != nil {
			return nil, err
		}
		options.Store, options.Limiter = shared, shared
	}
	catalog, err := view.compile(options)
	f.notePolicy(catalog)
	return catalog, err
}

// notePolicy records the policy's folder, which names the default state folder. It must be called before the
// catalog uses a budget. A nil catalog is passed over.
func (f *stateFlags) notePolicy(catalog *runtime.Catalog) {
	if catalog != nil && f.policyFolder == "" {
		f.policyFolder = filepath.Clean(catalog.Policy().Dir)
	}
}

func (f *stateFlags) onDisk() runtime.Store {
	return runtime.NewDiskStore(sync.OnceValues(func() (string, error) {
		if f.folder != "" {
			return f.folder, nil
		}
		return defaultStateFolder(f.policyFolder)
	}))
}

// defaultStateFolder is named after the policy's folder, so that two projects do not share a budget whose
// name happens to be the same.
func defaultStateFolder(policyFolder string) (string, error) {
	base, err := userStateFolder()
	if err != nil {
		return "", fmt.Errorf("there is no state folder, so give --state-dir: %w", err)
	}
	if policyFolder, err = filepath.Abs(policyFolder); err != nil {
		return "", err
	}
	if policyFolder, err = filepath.EvalSymlinks(policyFolder); err != nil {
		return "", err
	}
	digest := sha256.Sum256([]byte(policyFolder))
	return filepath.Join(base, "skrun", fmt.Sprintf("%.40s-%x", filepath.Base(policyFolder), digest[:8])), nil
}

// userStateFolder follows the XDG base directory specification, except on Windows.
func userStateFolder() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	if goruntime.GOOS == "windows" {
		return os.UserCacheDir() // which is %LocalAppData%
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

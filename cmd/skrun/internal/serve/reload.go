package serve

import (
	"bytes"
	"crypto/tls"
	"errors"
	"slices"
	"time"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/watch"
	"github.com/skrun/skrun/runtime"
)

// watchInterval is how often watched files are looked at. They must hold still for one interval.
const watchInterval = 250 * time.Millisecond

// generation is all that one load gave. It does not change once it is serving.
type generation struct {
	catalog *runtime.Catalog
	files   []string
	// profiles holds each profile that has a token or an issuer, or else one view of the catalog that needs none.
	profiles []*servedProfile
	byName   map[string]*servedProfile
	// resources is empty unless callers can sign in with an issuer.
	resources   []resource
	certificate *tls.Certificate
}

// Reload opens the audit log anew, compiles the policy and swaps it in. Calls in flight finish under
// the old policy, which also goes on serving if the new one is faulty. The outcome is logged.
func (d *Daemon) Reload() error {
	d.loading.Lock()
	defer d.loading.Unlock()
	if d.stopping.Err() != nil {
		return errors.New("the daemon is stopping")
	}
	if err := d.auditLog.Reopen(); err != nil {
		d.options.Log.Error("the audit log cannot be reopened; lines still go to the old file", "cause", err)
	}
	err := d.load()
	d.reloadFailed.Store(err != nil)
	if err != nil {
		d.metrics.reloads.WithLabelValues("failure").Inc()
		d.options.Log.Error("reload failed; the old policy is still serving", "cause", err)
		return err
	}
	d.metrics.reloads.WithLabelValues("success").Inc()
	catalog := d.current.Load().catalog
	d.options.Log.Info("reloaded", "tools", len(catalog.Tools()), "policy", catalog.Digest())
	return nil
}

func (d *Daemon) load() (err error) {
	next := new(generation)
	d.files = d.files.During(func() []string {
		next.catalog, next.files, err = d.options.Load(d.options.Runtime)
		if err == nil {
			err = d.transport.admit(next)
		}
		return next.files
	})
	if err == nil {
		d.swap(next)
	}
	return err
}

// swap keeps the server of each profile that stays, and with it the profile's sessions.
func (d *Daemon) swap(next *generation) {
	servers := map[string]*profileServer{}
	for _, profile := range next.profiles {
		name := profile.catalog.ProfileName()
		profile.server = d.servers[name]
		if profile.server == nil {
			profile.server = newProfileServer(d, name)
		}
		servers[name] = profile.server
	}
	d.servers = servers
	if old := d.current.Load(); old != nil {
		next.catalog.InheritKeys(old.catalog)
	}
	old := d.current.Swap(next)
	if old == nil {
		return
	}
	old.catalog.Close()
	d.endWithdrawnStreams(next)
	for _, before := range old.profiles {
		i := slices.IndexFunc(next.profiles, func(p *servedProfile) bool { return p.server == before.server })
		if i < 0 {
			before.server.endStreams()
			before.server.sessions.closeAll()
		} else if !bytes.Equal(before.mcpList(), next.profiles[i].mcpList()) {
			before.server.announceChange()
		}
	}
}

// endWithdrawnStreams ends the open streams of callers whom a new policy no longer lets in.
func (d *Daemon) endWithdrawnStreams(next *generation) {
	for _, stored := range d.sdkRequests.Range {
		if sent := stored.(sdkRequest); sent.endStream != nil && !next.stillAdmits(sent.caller) {
			sent.endStream()
		}
	}
}

// watch reloads when the files differ from what was loaded and have stopped changing.
func (d *Daemon) watch() {
	last := d.loadedFiles()
	for d.stopping.Err() == nil {
		time.Sleep(watchInterval)
		loaded := d.loadedFiles()
		now := loaded.Again()
		if now.Equal(last) && !now.Equal(loaded) {
			_ = d.Reload() // it logs its failure, and the next change tries again
		}
		last = now
	}
}

func (d *Daemon) loadedFiles() watch.Snapshot {
	d.loading.Lock()
	defer d.loading.Unlock()
	return d.files
}

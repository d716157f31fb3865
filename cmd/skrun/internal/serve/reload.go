package serve

import (
	"crypto/tls"
	"errors"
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
	// doors holds a door for each profile that has a token, or else one door that needs none.
	doors       []door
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
	if err := d.audit.reopen(); err != nil {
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
		if next.catalog, next.files, err = d.options.Load(d.options.Runtime); err == nil {
			err = d.transport.admit(next)
		}
		return next.files
	})
	if err == nil {
		d.swap(next)
	}
	return err
}

// swap keeps the office of each profile that stays, and with it the profile's sessions.
func (d *Daemon) swap(next *generation) {
	offices := map[string]*office{}
	for i, door := range next.doors {
		profile := door.catalog.ProfileName()
		o := d.offices[profile]
		if o == nil {
			o = newOffice(d, profile)
		}
		o.offer(door.catalog)
		offices[profile], next.doors[i].office = o, o
	}
	if old := d.current.Swap(next); old != nil {
		old.catalog.Close()
	}
	for profile, o := range d.offices {
		if offices[profile] == nil {
			o.retire()
		}
	}
	d.offices = offices
}

// watch reloads when the files differ from what was loaded and have stopped changing.
func (d *Daemon) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for last := d.loadedFiles(); ; {
		select {
		case <-d.stopping.Done():
			return
		case <-ticker.C:
		}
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

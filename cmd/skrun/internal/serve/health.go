package serve

import "net/http"

// part is something that can fail while the daemon goes on serving.
type part struct {
	name    string
	failing func() bool
}

func (d *Daemon) parts() []part {
	return []part{{"reload", d.reloadFailed.Load}, {"audit_log", d.auditLog.Failing}, {"redis", d.store.Failing}}
}

// serveHealth names what is failing but not why, as it needs no token; the log has the causes. The
// status is 200 even then: a restart mends none of them, and would lose the last good policy.
func (d *Daemon) serveHealth(w http.ResponseWriter) {
	health := struct {
		Status  string   `json:"status"`
		Failing []string `json:"failing"`
		Policy  string   `json:"policy"`
	}{Status: "ok", Policy: d.current.Load().catalog.Digest()}
	for _, part := range d.parts() {
		if part.failing() {
			health.Status, health.Failing = "degraded", append(health.Failing, part.name)
		}
	}
	send(w, http.StatusOK, jsonType, encodeJSON(health))
}

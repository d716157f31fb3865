package harness

import (
	"errors"
	"slices"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/skrun/skrun/harness/policytest"
)

// openLabs holds the labs of the spec that is running. Ginkgo runs one spec at a time in a process.
var openLabs struct {
	sync.Mutex
	all []*policytest.Lab
}

// trackLab lists a lab until its spec ends.
func trackLab(lab *policytest.Lab) {
	openLabs.Lock()
	defer openLabs.Unlock()
	openLabs.all = append(openLabs.all, lab)
	ginkgo.DeferCleanup(func() {
		openLabs.Lock()
		defer openLabs.Unlock()
		openLabs.all = slices.DeleteFunc(openLabs.all, func(other *policytest.Lab) bool { return other == lab })
	})
}

var errNoCall = errors.New("no call has been made in the lab, so a lack of traffic shows nothing; make the call first")

// checkCalled returns an error if no call could have touched a host or added to some traffic. Bare traffic does
// not say which lab it is from, so a call in any of the spec's will do. Of a server outside a lab nothing is known.
func checkCalled(actual any) error {
	openLabs.Lock()
	defer openLabs.Unlock()
	labs := openLabs.all
	switch actual := actual.(type) {
	case *Host:
		labs = []*policytest.Lab{actual.lab}
	case addressed:
		return nil
	}
	if len(labs) > 0 && !slices.ContainsFunc(labs, (*policytest.Lab).HasBeenCalled) {
		return errNoCall
	}
	return nil
}

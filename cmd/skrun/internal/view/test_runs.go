package view

import (
	"fmt"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
)

// TestRun is the report of the tests under one set of values.
type TestRun struct {
	dsl.Values
	*policytest.Report
}

// TestRuns shows each run under its values and, if there are several, which of them failed.
func (s Style) TestRuns(runs []TestRun) string {
	var reports, failed []string
	for _, run := range runs {
		reports = append(reports, Values(run.Values)+s.Tests(run.Report))
		if !run.Passed {
			failed = append(failed, run.Name())
		}
	}
	if len(runs) > 1 && failed != nil {
		reports = append(reports, s.paint(boldRed, "FAIL")+"  with "+strings.Join(failed, " and ")+"\n")
	} else if len(runs) > 1 {
		reports = append(reports, fmt.Sprintf("%s  with all %d sets of values\n", s.paint(boldGreen, "PASS"), len(runs)))
	}
	return strings.Join(reports, "\n")
}

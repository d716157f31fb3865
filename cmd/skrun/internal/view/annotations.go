package view

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
)

var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate prints each diagnostic as one workflow command, which shows it beside its line in a pull
// request. It does nothing outside GitHub Actions. No text can end a command or start another.
func Annotate(w io.Writer, diags hcl.Diagnostics) {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return
	}
	property := func(text string) string { return propertyEscapes.Replace(dsl.Printable(text)) }
	for _, diag := range diags {
		severity, place := "error", ""
		if diag.Severity == hcl.DiagWarning {
			severity = "warning"
		}
		if at := diag.Subject; at != nil {
			place = fmt.Sprintf("file=%s,line=%d,", property(inWorkspace(at.Filename)), at.Start.Line)
		}
		message := messageEscapes.Replace(dsl.Printable(diag.Detail))
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", severity, place, property(diag.Summary), message)
	}
}

// inWorkspace is a path from the root of the job's checkout, which is how GitHub names files.
func inWorkspace(path string) string {
	absolute, _ := filepath.Abs(path) // with no working folder, Rel fails too
	relative, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), absolute)
	if err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return filepath.ToSlash(path)
}

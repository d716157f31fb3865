package extension

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,47}$`)

// CheckName reports a label that cannot be a part of a tool's name.
func CheckName(name string, at hcl.Range) hcl.Diagnostics {
	if validName.MatchString(name) {
		return nil
	}
	return hcl.Diagnostics{dsl.Errorf(at, "Invalid name",
		"%q cannot be a name. Use up to 48 letters, digits, _ and -, starting with a letter.", name)}
}

package runtime

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/credential"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// AddKind, AddCredential and AddRule each do what a line in extensions.go does.

func AddKind[B dsl.ToolBlock](name tool.Kind, compile func(*dsl.Policy, B) (extension.Kind, hcl.Diagnostics)) {
	kindTypes = append(kindTypes, kindOf(name, fromPolicy(compile)))
}

func AddCredential(added credential.Type) { credentialTypes = append(credentialTypes, added) }

func AddRule(added extension.NewRule) { ruleTypes = append(ruleTypes, added) }

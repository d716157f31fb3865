package dsl

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// functions are those of OpenTofu's that depend on nothing but their arguments, and the two
// references to secrets. Callers must not change the map.
var functions = sync.OnceValue(func() map[string]function.Function {
	return map[string]function.Function{
		"caller":      callerFunction,
		"secret_env":  secretFunction(func(name string) Secret { return Secret{Env: name} }),
		"secret_file": secretFunction(func(name string) Secret { return Secret{File: Path(name)} }),

		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "max": stdlib.MaxFunc,
		"min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc, "log": stdlib.LogFunc,
		"signum": stdlib.SignumFunc, "sum": sumFunction,

		"chomp": stdlib.ChompFunc, "format": bounded(stdlib.FormatFunc, paddingSize), "join": stdlib.JoinFunc,
		"formatlist": bounded(stdlib.FormatListFunc, paddingSize), "indent": bounded(stdlib.IndentFunc, indentSize),
		"lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc,
		"replace": replaceFunction, "split": stdlib.SplitFunc,
		"strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc, "trim": stdlib.TrimFunc,
		"trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc,
		"upper": stdlib.UpperFunc, "startswith": stringTest(strings.HasPrefix), "endswith": stringTest(strings.HasSuffix),
		"strcontains": stringTest(strings.Contains),

		"alltrue":   truthTest(func(values []cty.Value) bool { return count(values, cty.True) == len(values) }),
		"anytrue":   truthTest(func(values []cty.Value) bool { return count(values, cty.True) > 0 }),
		"chunklist": stdlib.ChunklistFunc, "coalesce": coalesceFunction, "coalescelist": stdlib.CoalesceListFunc,
		"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc,
		"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
		"keys": stdlib.KeysFunc, "length": lengthFunction, "lookup": lookupFunction, "merge": stdlib.MergeFunc,
		"range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc,
		"setproduct": bounded(stdlib.SetProductFunc, productSize), "setsubtract": stdlib.SetSubtractFunc,
		"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
		"setunion": stdlib.SetUnionFunc, "index": indexFunction, "one": oneFunction,

		"base64encode": stringMap(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
		"base64decode": base64DecodeFunction,
		"urlencode":    stringMap(url.QueryEscape), "csvdecode": stdlib.CSVDecodeFunc,
		"jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,

		"can": tryfunc.CanFunc, "try": tryfunc.TryFunc, "tobool": stdlib.MakeToFunc(cty.Bool),
		"tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":  stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":  stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	}
})

// pure makes a function whose type of result does not depend on its arguments.
func pure(returns cty.Type, impl func([]cty.Value) (cty.Value, error), takes ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(returns),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	}
	for _, t := range takes {
		spec.Params = append(spec.Params, function.Parameter{Name: "value", Type: t})
	}
	return function.New(spec)
}

func stringMap(f func(string) string) function.Function {
	return pure(cty.String, func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(f(args[0].AsString())), nil
	}, cty.String)
}

func stringTest(f func(text, part string) bool) function.Function {
	return pure(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

func truthTest(f func([]cty.Value) bool) function.Function {
	return pure(cty.Bool, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsValueSlice())), nil
	}, cty.List(cty.Bool))
}

func count(values []cty.Value, want cty.Value) int {
	return len(values) - len(slices.DeleteFunc(slices.Clone(values), want.RawEquals))
}

// lengthFunction also measures strings and objects, which cty's does not.
var lengthFunction = pure(cty.Number, func(args []cty.Value) (cty.Value, error) {
	switch t := args[0].Type(); {
	case t == cty.String:
		return stdlib.Strlen(args[0])
	case t.IsObjectType():
		return cty.NumberIntVal(int64(len(t.AttributeTypes()))), nil
	}
	return stdlib.Length(args[0])
}, cty.DynamicPseudoType)

// replaceFunction takes "/pattern/" as a regular expression.
var replaceFunction = pure(cty.String, func(args []cty.Value) (cty.Value, error) {
	if old := args[1].AsString(); len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
		return stdlib.RegexReplace(args[0], cty.StringVal(old[1:len(old)-1]), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}, cty.String, cty.String, cty.String)

// coalesceFunction skips empty strings as well as nulls.
var coalesceFunction = function.New(&function.Spec{
	VarParam: stdlib.CoalesceFunc.VarParam(),
	Type:     stdlib.CoalesceFunc.ReturnTypeForValues,
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		return stdlib.Coalesce(slices.DeleteFunc(slices.Clone(args), cty.StringVal("").RawEquals)...)
	},
})

// lookupFunction's default may be null or left out, which cty's does not allow.
var lookupFunction = function.New(&function.Spec{
	Params:   []function.Parameter{{Name: "map", Type: cty.DynamicPseudoType}, {Name: "key", Type: cty.String}},
	VarParam: &function.Parameter{Name: "default", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if t := args[0].Type(); !t.IsObjectType() && !t.IsMapType() || len(args) > 3 {
			return cty.NilVal, errors.New("it takes a map, a key and a default")
		}
		if value, ok := args[0].AsValueMap()[args[1].AsString()]; ok {
			return value, nil
		}
		if len(args) == 2 {
			return cty.NilVal, errors.New("the map has no such key")
		}
		return args[2], nil
	},
})

// listFunction is a function of a list, set or tuple, and of any further arguments.
func listFunction(impl func(items, rest []cty.Value) (cty.Value, error), more ...cty.Type) function.Function {
	return pure(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		if !isList(args[0]) {
			return cty.NilVal, errors.New("it takes a list")
		}
		return impl(args[0].AsValueSlice(), args[1:])
	}, append([]cty.Type{cty.DynamicPseudoType}, more...)...)
}

var indexFunction = listFunction(func(items, wanted []cty.Value) (cty.Value, error) {
	return positionValue(slices.IndexFunc(items, wanted[0].RawEquals))
}, cty.DynamicPseudoType)

// positionValue is the result of a search in a list, which is negative if nothing was found.
func positionValue(i int) (cty.Value, error) {
	if i < 0 {
		return cty.NilVal, errors.New("the list has no such item")
	}
	return cty.NumberIntVal(int64(i)), nil
}

var oneFunction = listFunction(func(items, _ []cty.Value) (cty.Value, error) {
	if len(items) > 1 {
		return cty.NilVal, errors.New("the list has more than one item")
	}
	return append(items, cty.NullVal(cty.DynamicPseudoType))[0], nil
})

var sumFunction = pure(cty.Number, func(args []cty.Value) (total cty.Value, err error) {
	total = cty.Zero
	for _, item := range args[0].AsValueSlice() {
		if total, err = stdlib.Add(total, item); err != nil {
			break
		}
	}
	return total, err
}, cty.List(cty.Number))

var base64DecodeFunction = pure(cty.String, func(args []cty.Value) (cty.Value, error) {
	text, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(text) {
		return cty.NilVal, errors.New("it takes UTF-8 text in base64")
	}
	return cty.StringVal(string(text)), nil
}, cty.String)

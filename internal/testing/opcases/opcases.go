// Package opcases holds tensor operations against what PyTorch gives for them, on any device.
// testdata/make_cases.py makes the cases.
package opcases

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

var (
	//go:embed testdata/cases.jsonl
	caseLines []byte
	//go:embed testdata/cases.safetensors
	tensorFile []byte

	tensors = sync.OnceValue(func() *safetensors.File { return testenv.Must(safetensors.Parse(tensorFile)) })
)

// Case is one call of a method of [tensor.Scope].
type Case struct {
	Op, Label string
	Args      []json.RawMessage
	Want      []string // the names of the results
}

// All returns every case.
func All() (cases []Case) {
	for line := range bytes.Lines(caseLines) {
		var c Case
		testenv.Must(0, json.Unmarshal(line, &c))
		cases = append(cases, c)
	}
	return cases
}

// Main returns a few cases of each operation, at awkward sizes, for a device on which each new
// type or layout costs a compilation.
func Main() []Case {
	return slices.DeleteFunc(All(), func(c Case) bool { return !strings.HasPrefix(c.Label, "main") })
}

// Run checks each of the cases in a subtest.
func Run(t *testing.T, dev *accel.Device, cases []Case) {
	for _, c := range cases {
		t.Run(c.Op+"/"+c.Label, func(t *testing.T) {
			testenv.OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
				results := call(s, reflect.ValueOf(s).MethodByName(c.Op), c.Args)
				for i, name := range c.Want {
					s.Fail(compare(t.Context(), s, results[i].Interface().(*tensor.Tensor), load(s, name)))
				}
			}))
		})
	}
}

func load(s *tensor.Scope, name string) *tensor.Tensor {
	info, _ := tensors().Info(name)
	x := s.Empty(testenv.Must(dtype.Parse(strings.ToLower(info.Stored))), info.Shape...)
	s.Fail(tensors().ReadInto(s.Stream(), name, x))
	return x
}

func call(s *tensor.Scope, method reflect.Value, args []json.RawMessage) []reflect.Value {
	signature, values := method.Type(), make([]reflect.Value, len(args))
	for i, arg := range args {
		param := signature.In(min(i, signature.NumIn()-1))
		if param.Kind() == reflect.Slice {
			param = param.Elem()
		}
		values[i] = reflect.New(param).Elem()
		decode(s, arg, values[i])
	}
	return method.Call(values)
}

func parse[T any](text json.RawMessage) (value T) {
	testenv.Must(0, json.Unmarshal(text, &value))
	return value
}

func decode(s *tensor.Scope, text json.RawMessage, into reflect.Value) {
	switch to := into.Addr().Interface().(type) {
	case *dtype.DType:
		*to = parse[dtype.DType](text)
	case **tensor.Quantized:
		input := parse[struct {
			Bytes        json.RawMessage
			Quantization tensor.Quantization
		}](text)
		var stored *tensor.Tensor
		decode(s, input.Bytes, reflect.ValueOf(&stored).Elem())
		*to = testenv.Must(tensor.AsQuantized(stored, input.Quantization))
	case *tensor.Weights:
		weights := reflect.New(reflect.TypeFor[*tensor.Tensor]()).Elem()
		if bytes.Contains(text, []byte(`"quantization"`)) {
			weights = reflect.New(reflect.TypeFor[*tensor.Quantized]()).Elem()
		}
		decode(s, text, weights)
		into.Set(weights)
	case **tensor.Tensor:
		input := parse[struct {
			Tensor string
			Views  [][]json.RawMessage
		}](text)
		if input.Tensor != "" {
			*to = load(s, input.Tensor)
		}
		for _, view := range input.Views {
			into.Set(call(s, into.MethodByName(parse[string](view[0])), view[1:])[0])
		}
	default:
		if into.Kind() != reflect.Struct {
			testenv.Must(0, json.Unmarshal(text, to))
			return
		}
		for name, field := range parse[map[string]json.RawMessage](text) {
			decode(s, field, into.FieldByName(name))
		}
	}
}

// tolerances are relative to an element's size plus one. Those of the halves are one unit in the last place.
var tolerances = map[dtype.DType]float64{dtype.F64: 1e-12, dtype.F32: 1e-5, dtype.F16: 0x1p-10, dtype.BF16: 0x1p-7}

func compare(ctx context.Context, s *tensor.Scope, got, want *tensor.Tensor) error {
	if got.String() != want.String() {
		return fmt.Errorf("got %s, want %s", got, want)
	}
	if !got.DType().IsFloat() {
		return compareAs(ctx, s, s.Cast(got, dtype.I64), s.Cast(want, dtype.I64), func(a, b int64) bool { return a == b })
	}
	tolerance := tolerances[got.DType()]
	return compareAs(ctx, s, s.Cast(got, dtype.F64), s.Cast(want, dtype.F64), func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || !math.IsInf(b, 0) && math.Abs(a-b) <= tolerance*(1+math.Abs(b))
	})
}

func compareAs[T int64 | float64](ctx context.Context, s *tensor.Scope, got, want *tensor.Tensor, agree func(a, b T) bool) error {
	a, err := tensor.Read[T](ctx, s.Stream(), got)
	if err != nil {
		return err
	}
	b, err := tensor.Read[T](ctx, s.Stream(), want)
	for i := range b {
		if !agree(a[i], b[i]) {
			return fmt.Errorf("element %d is %v, and PyTorch's is %v", i, a[i], b[i])
		}
	}
	return err
}

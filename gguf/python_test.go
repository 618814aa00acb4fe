package gguf_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/gguf"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// pythonFile is written by testdata/reference.py.
const pythonFile = "testdata/python.gguf"

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

var stream = Must(accel.OpenDevice("cpu")).DefaultStream()

func open(t *testing.T, path string) *gguf.File {
	t.Helper()
	f, err := gguf.Open(path)
	OK(t, err)
	t.Cleanup(func() { OK(t, f.Close()) })
	return f
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// storageOf returns the tensor that holds some weights.
func storageOf(w tensor.Weights) *tensor.Tensor {
	if q, ok := w.(*tensor.Quantized); ok {
		return q.Bytes()
	}
	return w.(*tensor.Tensor)
}

func TestFindsEveryTensorWherePythonDoes(t *testing.T) {
	var want, got []string
	OK(t, json.Unmarshal(Must(os.ReadFile("testdata/python.json")), &want))
	f := open(t, pythonFile)
	for i, name := range f.Names() {
		if name == "Q8_1" {
			Fails(t, ErrorOf(f.Bytes(name)), accel.ErrInvalid, "Q8_1, whose size accel does not know")
			got = append(got, want[i])
			continue
		}
		info, _ := f.Info(name)
		sum := sha256.Sum256(Must(f.Bytes(name)))
		got = append(got, fmt.Sprintf("%s: %s%d %x", info.Name, info.Stored, info.Shape, sum[:8]))
	}
	same(t, got, want)
}

func TestLoadsEachTypeOrNamesIt(t *testing.T) {
	loadable := strings.Fields("F64 F32 F16 BF16 I64 I32 I16 I8 Q8_0 Q4_0 Q5_0 Q4_K Q5_K Q6_K")
	f := open(t, pythonFile)
	for _, name := range f.Names() {
		info, _ := f.Info(name)
		w, err := f.Load(stream, name)
		if !slices.Contains(loadable, info.Stored) {
			Fails(t, err, accel.ErrInvalid, pythonFile, `tensor "`+name+`"`, "ggml's "+info.Stored+", which accel lacks")
			Equal(t, w, nil)
			continue
		}
		OK(t, err)
		Equal(t, strings.ToUpper(fmt.Sprint(w)), fmt.Sprintf("%s%d ON CPU:0", info.Stored, info.Shape))
		same(t, Must(tensor.ReadBytes(t.Context(), stream, storageOf(w))), Must(f.Bytes(name)))
		w.Free()
	}
	Fails(t, ErrorOf(f.Tensor(stream, "Q4_0")), accel.ErrInvalid, `"Q4_0"`, "File.Load")
	Fails(t, ErrorOf(f.Tensor(stream, "Q2_K")), accel.ErrInvalid, `"Q2_K"`, "lacks")
	Fails(t, ErrorOf(f.Load(stream, "absent")), accel.ErrInvalid, `no tensor "absent"`)
}

func TestDequantisesAsPythonDoes(t *testing.T) {
	f := open(t, pythonFile)
	for _, format := range []tensor.Quantization{tensor.Q8_0, tensor.Q4_0, tensor.Q5_0, tensor.Q4_K, tensor.Q5_K, tensor.Q6_K} {
		t.Run(format.String(), func(t *testing.T) {
			weights := Must(f.Load(stream, format.String())).(*tensor.Quantized)
			defer weights.Free()
			values := Must(f.Tensor(stream, format.String()+".values"))
			defer values.Free()
			OK(t, tensor.Do(stream, func(s *tensor.Scope) {
				got := s.Dequantize(weights)
				same(t, got.Shape(), values.Shape())
				same(t, Must(tensor.Read[float32](t.Context(), stream, got)), Must(tensor.Read[float32](t.Context(), stream, values)))
			}))
		})
	}
}

func TestReadsPythonsMetadata(t *testing.T) {
	f := open(t, pythonFile)
	OK(t, f.Close()) // the metadata outlives it
	const text = "naïve\n世界"
	for kind, want := range map[string]string{
		"uint8": "255", "uint16": "65535", "uint32": "4294967295", "uint64": "18446744073709551615",
		"int8": "-128", "int16": "-32768", "int32": "-2147483648", "int64": "-9223372036854775808",
		"float32": "0.1", "float64": "0.1", "bool": "true", "string": fmt.Sprintf("%q", text),
	} {
		v, array := f.Value(kind), f.Value(kind+".array")
		same(t, []string{v.Type(), v.String()}, []string{kind, want})
		same(t, []string{array.Type(), array.String(), Must(array.Elements())[1].String()}, []string{"[]" + kind, "[2]" + kind, want})
	}
	same(t, f.Keys()[:3], []string{"general.architecture", "general.alignment", "uint8"})
	Equal(t, Must(f.Value("uint32").Int()), math.MaxUint32)
	Equal(t, Must(f.Value("uint64").Uint64()), math.MaxUint64)
	Equal(t, Must(f.Value("float32").Float()), float64(float32(0.1)))
	Equal(t, Must(f.Value("bool").Bool()), true)
	Equal(t, Must(Must(f.Value("bool.array").Elements())[0].Bool()), false)
	same(t, Must(f.Value("int16.array").Ints()), []int{0, math.MinInt16})
	same(t, Must(f.Value("string.array").Texts()), []string{"", text})

	nested := Must(f.Value("nested").Elements())
	Equal(t, f.Value("nested").Type(), "[]array")
	same(t, Must(nested[0].Ints()), []int{1, -2})
	Equal(t, Must(Must(nested[0].Elements())[0].Uint64()), 1)
	same(t, Must(nested[1].Texts()), []string{"a", "bc"})
	same(t, Must(Must(nested[2].Elements())[1].Floats()), []float64{1.5, 2.5})
}

func TestValueOfAnotherTypeIsAnError(t *testing.T) {
	f := open(t, pythonFile)
	for want, err := range map[string]error{
		`"uint64": invalid argument: it has the uint64 18446744073709551615, which is not an int`: ErrorOf(f.Value("uint64").Int()),

		"the int8 -128, which is not a uint64":       ErrorOf(f.Value("int8").Uint64()),
		"the bool true, which is not a uint64":       ErrorOf(f.Value("bool").Uint64()),
		"the float32 0.1, which is not an int":       ErrorOf(f.Value("float32").Int()),
		"the uint8 255, which is not a bool":         ErrorOf(f.Value("uint8").Bool()),
		"the uint8 0, which is not a float":          ErrorOf(f.Value("uint8.array").Floats()),
		"the array [2]string, which is not a string": ErrorOf(f.Value("string.array").Text()),
		`"llama", which is not an array`:             ErrorOf(f.Value("general.architecture").Texts()),
	} {
		Fails(t, err, accel.ErrInvalid, pythonFile, want)
	}
	for _, v := range []gguf.Value{f.Value("absent"), {}} {
		same(t, fmt.Sprint(v.Exists(), v.Type(), v), "falseabsent")
		for _, err := range []error{ErrorOf(v.Bool()), ErrorOf(v.Int()), ErrorOf(v.Uint64()), ErrorOf(v.Float()), ErrorOf(v.Text()), ErrorOf(v.Elements())} {
			Fails(t, err, accel.ErrInvalid, "no such key")
		}
	}
	Fails(t, ErrorOf(f.Value("absent").Int()), accel.ErrInvalid, `key "absent"`)
}

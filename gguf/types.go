package gguf

import (
	"fmt"
	"strings"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// storedType is one of ggml's types of tensor. A row is a sequence of blocks.
type storedType struct {
	name                string
	blockLen, blockSize int // in weights and in bytes

	element      dtype.DType
	quantization tensor.Quantization
}

func plain(element dtype.DType) storedType {
	return storedType{name: strings.ToUpper(element.String()), blockLen: 1, blockSize: element.Size(), element: element}
}

func quantized(q tensor.Quantization) storedType {
	weights, size := q.Block()
	return storedType{name: q.String(), blockLen: weights, blockSize: size, quantization: q}
}

func lacking(name string, blockLen, blockSize int) storedType {
	return storedType{name: name, blockLen: blockLen, blockSize: blockSize}
}

// storedTypes is indexed by ggml's numbers. The gaps are types that it has withdrawn.
var storedTypes = [...]storedType{
	0:  plain(dtype.F32),
	1:  plain(dtype.F16),
	2:  quantized(tensor.Q4_0),
	3:  lacking("Q4_1", 32, 20),
	6:  quantized(tensor.Q5_0),
	7:  lacking("Q5_1", 32, 24),
	8:  quantized(tensor.Q8_0),
	9:  {name: "Q8_1"}, // ggml and its Python package disagree on the size
	10: lacking("Q2_K", 256, 84),
	11: lacking("Q3_K", 256, 110),
	12: quantized(tensor.Q4_K),
	13: quantized(tensor.Q5_K),
	14: quantized(tensor.Q6_K),
	15: lacking("Q8_K", 256, 292),
	16: lacking("IQ2_XXS", 256, 66),
	17: lacking("IQ2_XS", 256, 74),
	18: lacking("IQ3_XXS", 256, 98),
	19: lacking("IQ1_S", 256, 50),
	20: lacking("IQ4_NL", 32, 18),
	21: lacking("IQ3_S", 256, 110),
	22: lacking("IQ2_S", 256, 82),
	23: lacking("IQ4_XS", 256, 136),
	24: plain(dtype.I8),
	25: plain(dtype.I16),
	26: plain(dtype.I32),
	27: plain(dtype.I64),
	28: plain(dtype.F64),
	29: lacking("IQ1_M", 256, 56),
	30: plain(dtype.BF16),
	34: lacking("TQ1_0", 256, 54),
	35: lacking("TQ2_0", 256, 66),
	39: lacking("MXFP4", 32, 17),
	40: lacking("NVFP4", 64, 36),
	41: lacking("Q1_0", 128, 18),
}

// typeNumbered returns a type with no size if the number is unknown.
func typeNumbered(number uint32) storedType {
	if int(number) < len(storedTypes) && storedTypes[number].name != "" {
		return storedTypes[number]
	}
	return storedType{name: fmt.Sprintf("type %d", number)}
}

// loadableTypes lists those that accel has, for an error.
func loadableTypes() string {
	var names []string
	for _, t := range storedTypes {
		if t.element != 0 || t.quantization != 0 {
			names = append(names, t.name)
		}
	}
	return strings.Join(names, ", ")
}

package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"strings"
)

const (
	pixels    = 64 // in an 8 by 8 image
	brightest = 16
	classes   = 10
)

//go:embed data/digits.csv
var builtIn string

// digits is a set of labelled images.
type digits struct {
	pixels []float32 // one image after another
	labels []int64
}

func (d *digits) len() int { return len(d.labels) }

func (d *digits) add(image []float32, label int64) {
	d.pixels = append(d.pixels, image...)
	d.labels = append(d.labels, label)
}

// digest tells one set of digits from another.
func (d *digits) digest() string {
	hash := sha256.New()
	fmt.Fprint(hash, d.pixels, d.labels)
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// loadDigits reads the two files, or with none holds out every fifth built-in digit.
func loadDigits(trainFile, testFile string) (training, testing digits, err error) {
	if trainFile != "" || testFile != "" {
		if training, err = readFile(trainFile); err == nil {
			testing, err = readFile(testFile)
		}
		return training, testing, err
	}
	all, err := readCSV("digits.csv", strings.NewReader(builtIn))
	for i, label := range all.labels {
		part := &training
		if i%5 == 4 {
			part = &testing
		}
		part.add(all.pixels[i*pixels:][:pixels], label)
	}
	return training, testing, err
}

func readFile(name string) (digits, error) {
	file, err := os.Open(name)
	if err != nil {
		return digits{}, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return readCSV(name, file)
}

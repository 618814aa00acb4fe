package main

import (
	"fmt"
	"image"
	"math"

	"github.com/kovidgoyal/imaging"
)

const longestSide = 2048 // of a model's input

// preparation is how a model's photographs were made into its input while it was trained.
type preparation struct {
	Size          [3]int     `json:"input_size"` // channels, height and width
	Crop          float64    `json:"crop_pct"`   // the share of the shorter side that is kept
	Interpolation string     `json:"interpolation"`
	Mean          [3]float32 `json:"mean"`
	Deviation     [3]float32 `json:"std"`
}

var filters = map[string]imaging.ResampleFilter{"bilinear": imaging.Linear, "bicubic": imaging.CatmullRom}

func (p preparation) check() error {
	side := p.Size[1]
	if p.Size != [3]int{3, side, side} || side < 1 || side > longestSide {
		return fmt.Errorf("the input_size %v is not a square of 3 channels, with a side of up to %d", p.Size, longestSide)
	}
	if p.Crop < 0.5 || p.Crop > 1 {
		return fmt.Errorf("the crop_pct %v is not from 0.5 to 1", p.Crop)
	}
	if _, ok := filters[p.Interpolation]; !ok {
		return fmt.Errorf("this example lacks the interpolation %q", p.Interpolation)
	}
	if min(p.Deviation[0], p.Deviation[1], p.Deviation[2]) <= 0 {
		return fmt.Errorf("the std %v is not above 0", p.Deviation)
	}
	return nil
}

// middleOf shrinks a photograph, and returns the square in its middle.
func (p preparation) middleOf(photo image.Image) *image.NRGBA {
	size := photo.Bounds().Size()
	short := min(size.X, size.Y)
	if long := 4 * short; max(size.X, size.Y) > long { // the ends of a panorama are not worth resizing
		photo = imaging.CropCenter(photo, long, long)
		size = photo.Bounds().Size()
	}
	side := p.Size[1]
	size = size.Mul(int(float64(side) / p.Crop)).Div(short)
	resized := imaging.Resize(photo, size.X, size.Y, filters[p.Interpolation])

	margin := func(length int) int { return int(math.RoundToEven(float64(length-side) / 2)) }
	return imaging.Crop(resized, image.Rect(0, 0, side, side).Add(image.Pt(margin(size.X), margin(size.Y))))
}

// input reads a photograph, and returns it as [3, height, width].
func (p preparation) input(path string) ([]float32, error) {
	photo, err := openPhoto(path)
	if err != nil {
		return nil, fmt.Errorf("the photograph %s: %w", path, err)
	}
	rgba := p.middleOf(photo).Pix
	var planes []float32
	for channel := range 3 {
		for at := channel; at < len(rgba); at += 4 {
			planes = append(planes, (float32(rgba[at])/255-p.Mean[channel])/p.Deviation[channel])
		}
	}
	return planes, nil
}

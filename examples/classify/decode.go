package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"os"

	"github.com/kovidgoyal/imaging"
	"github.com/kovidgoyal/imaging/types"
)

const mostPixels = 1 << 28 // in a photograph

// openPhoto returns a picture as a viewer shows it: upright, in sRGB, and on white where it is transparent.
func openPhoto(path string) (image.Image, error) {
	content, err := readPhoto(path)
	if err != nil {
		return nil, err
	}
	photo, _, err := imaging.DecodeAll(bytes.NewReader(content),
		imaging.Backends(imaging.GO_IMAGE), imaging.Background(color.White), imaging.AutoOrientation(false))
	if err != nil {
		return nil, err
	}
	exif := photo.Metadata.ExifData()
	if photo.Metadata.Format == imaging.TIFF { // whose form EXIF has borrowed
		exif = content
	}
	photo.Transform(uprightings[orientationIn(exif)])
	return photo.SingleFrame(), nil
}

// readPhoto reads a file once, since it may be a pipe. It stops at the header of one that it refuses.
func readPhoto(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	var content bytes.Buffer
	header, _, err := image.DecodeConfig(io.TeeReader(file, &content))
	switch pixels := header.Width * header.Height; {
	case errors.Is(err, image.ErrFormat):
		return nil, fmt.Errorf("%w; save it as JPEG or PNG", err)
	case err != nil:
		return nil, err
	case pixels < 1 || pixels > mostPixels:
		return nil, fmt.Errorf("it has %d by %d pixels, and must have from 1 to %d", header.Width, header.Height, mostPixels)
	}
	_, err = content.ReadFrom(file)
	return content.Bytes(), err
}

// uprightings has what turns a picture of each EXIF orientation upright. Any other needs nothing.
var uprightings = map[uint16]types.TransformType{
	2: imaging.FlipHTransform, 3: imaging.Rotate180Transform, 4: imaging.FlipVTransform, 5: imaging.TransposeTransform,
	6: imaging.Rotate270Transform, 7: imaging.TransverseTransform, 8: imaging.Rotate90Transform,
}

// orientationIn returns that of some EXIF data, or 0. Cameras and editors often leave other tags empty or pointing nowhere, for
// which imaging would refuse the photograph, so this reads only the one.
func orientationIn(exif []byte) uint16 {
	const orientationTag = 274
	exif = bytes.TrimPrefix(exif, []byte("Exif\x00\x00"))
	var order binary.ByteOrder = binary.BigEndian
	if bytes.HasPrefix(exif, []byte("II")) {
		order = binary.LittleEndian
	}
	var header struct{ _, FirstDirectory uint32 }
	if _, err := binary.Decode(exif, order, &header); err != nil {
		return 0
	}
	directory := io.NewSectionReader(bytes.NewReader(exif), int64(header.FirstDirectory), int64(len(exif)))
	var entries uint16
	for err := binary.Read(directory, order, &entries); err == nil && entries > 0; entries-- {
		var entry struct {
			Tag, _   uint16
			_        uint32
			Value, _ uint16
		}
		if err = binary.Read(directory, order, &entry); err == nil && entry.Tag == orientationTag {
			return entry.Value
		}
	}
	return 0
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kovidgoyal/imaging"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

// reference returns what testdata/reference.py has written.
func reference(t *testing.T) (logits struct{ Cropped, Resized []float32 }) {
	OK(t, pretrained.ReadJSON("testdata/reference.json", &logits))
	return logits
}

// paint makes the pictures of testdata/reference.py.
func paint(width, height int) *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			dx, dy := x-width/3, y-height/2
			picture.Set(x, y, color.NRGBA{uint8((dx*dx + dy*dy) / 40), uint8((x + 2*y) / 24 % 2 * 200), uint8(255 * y / height), 255})
		}
	}
	return picture
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "photo")
	OK(t, os.WriteFile(path, content, 0o600))
	return path
}

func savePNG(t *testing.T, picture image.Image) string {
	var file bytes.Buffer
	OK(t, png.Encode(&file, picture))
	return save(t, file.Bytes())
}

func jpegOf(t *testing.T, picture image.Image) []byte {
	var file bytes.Buffer
	OK(t, jpeg.Encode(&file, picture, nil))
	return file.Bytes()
}

func execute(t *testing.T, args ...string) (string, error) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	var stdout strings.Builder
	cmd := command()
	cmd.SetArgs(append([]string{"--device", "cpu"}, args...))
	cmd.SetOut(&stdout)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func logitsOf(t *testing.T, args ...string) (all [][]float32) {
	var output struct{ Photos []result }
	OK(t, json.Unmarshal([]byte(Must(execute(t, append(args, "--json", "--top", "2000")...))), &output))
	for _, photo := range output.Photos {
		logits := make([]float32, len(photo.Classes))
		for _, g := range photo.Classes {
			logits[g.Class] = g.Logit
		}
		all = append(all, logits)
	}
	return all
}

// changed returns a folder with the default model, but for some text in its config.json.
func changed(t *testing.T, old, replacement string) string {
	source, folder := pretrainedtest.Fetch(t, defaultModel, modelFiles...), t.TempDir()
	Need(t, os.Symlink(filepath.Join(source, "model.safetensors"), filepath.Join(folder, "model.safetensors")))
	text := strings.ReplaceAll(string(Must(os.ReadFile(filepath.Join(source, "config.json")))), old, replacement)
	OK(t, os.WriteFile(filepath.Join(folder, "config.json"), []byte(text), 0o600))
	return folder
}

// The picture has the height that timm resizes to, so both sides give the model the same pixels.
func TestLogitsMatchTimm(t *testing.T) {
	for _, device := range []string{"cpu", "opencl"} {
		t.Run(device, func(t *testing.T) {
			Need(t, ErrorOf(accel.OpenDevice(device)))
			Near(t, logitsOf(t, "--device", device, savePNG(t, paint(300, 235)))[0], reference(t).Cropped, 0, 1e-3)
		})
	}
}

// Resizing rounds a few pixels otherwise than Pillow does, hence the margin. The last batch is not full.
func TestBatchesKeepTheirOrder(t *testing.T) {
	weights := filepath.Join(pretrainedtest.Fetch(t, defaultModel, modelFiles...), "model.safetensors")
	small, large, r := savePNG(t, paint(300, 235)), savePNG(t, paint(480, 640)), reference(t)
	got := logitsOf(t, append(slices.Repeat([]string{small, large}, batchSize/2), large, "--model", weights)...)
	Near(t, got, append(slices.Repeat([][]float32{r.Cropped, r.Resized}, batchSize/2), r.Resized), 0, 0.02)
}

func TestPhotosAreTakenAsTheyAreShown(t *testing.T) {
	p := Must(readConfig(filepath.Join(pretrainedtest.Fetch(t, defaultModel, modelFiles...), "config.json"))).Preparation
	input := func(path string) []float32 { return Must(p.input(path)) }

	// A camera that is held upright stores its rows sideways, and an EXIF orientation of 6.
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	sideways := jpegOf(t, paint(320, 240))
	upright := imaging.Rotate270(Must(openPhoto(save(t, sideways))))
	const emptyText = "\xff\xe1\x00\x2eExif\x00\x00II\x2a\x00\x08\x00\x00\x00\x02\x00\x0e\x01\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00\x00"
	lostThumbnail := exif[:len(exif)-2] + "\x27\x0f"
	for _, segment := range []string{exif, emptyText, lostThumbnail} {
		Near(t, input(save(t, slices.Concat(sideways[:2], []byte(segment), sideways[2:]))), input(savePNG(t, upright)), 0, 0)
	}

	white := input(savePNG(t, imaging.New(9, 9, color.White)))
	Near(t, input(savePNG(t, imaging.New(9, 9, color.Transparent))), white, 0, 0)
	Near(t, input(savePNG(t, &image.Gray{Pix: bytes.Repeat([]byte{255}, 50_000), Stride: 1, Rect: image.Rect(0, 0, 1, 50_000)})), white, 0, 0)
}

func TestAPhotoMayComeThroughAPipe(t *testing.T) {
	content := jpegOf(t, paint(320, 240))
	reader, writer, err := os.Pipe()
	OK(t, err)
	defer func() { OK(t, reader.Close()) }()
	path := fmt.Sprint("/dev/fd/", reader.Fd())
	Need(t, ErrorOf(os.Stat(path)))
	go func() {
		_, _ = writer.Write(content) // the reader sees whether it all came
		_ = writer.Close()
	}()
	Near(t, imaging.Clone(Must(openPhoto(path))).Pix, imaging.Clone(Must(openPhoto(save(t, content)))).Pix, 0, 0)
}

func TestClassesAreNamed(t *testing.T) {
	pretrainedtest.Fetch(t, imageNetLabels)
	Equal(t, Must(fetchImageNetLabels(t.Context()))[1], "goldfish, Carassius auratus")
	photo := savePNG(t, paint(300, 235))
	Equal(t, Must(execute(t, "--top", "2", photo)), photo+"\n  24.3%  envelope\n   6.5%  window shade\n")

	named := changed(t, `"architecture"`, `"label_names": ["first"], "architecture"`)
	Contains(t, Must(execute(t, "--top", "1000", "--model", named, photo)), "%  first\n", "%  class 1\n")
}

func TestFailuresNameTheirCause(t *testing.T) {
	whole := jpegOf(t, paint(64, 64))
	photo := save(t, whole)
	for _, c := range []struct{ old, new, want string }{
		{`"resnet18"`, `"convnext_tiny"`, `architecture "convnext_tiny"`},
		{`"architecture": "resnet18"`, `"model_type": "vit"`, `architecture "vit"`},
		{`"resnet18"`, `"resnet34"`, `no weight "layer1.2.conv1.weight"`},
		{`"bicubic"`, `"lanczos"`, `interpolation "lanczos"`},
		{"224,", "100000,", "input_size [3 100000 224]"},
	} {
		Fails(t, ErrorOf(execute(t, "--model", changed(t, c.old, c.new), photo)), nil, c.want)
	}

	vast := slices.Clone(whole)
	copy(vast[bytes.Index(vast, []byte("\xff\xc0"))+5:], "\xff\xff\xff\xff") // the frame's height and width
	for path, want := range map[string]string{
		save(t, []byte("words")):      "unknown format",
		save(t, whole[:len(whole)/2]): "short",
		save(t, vast):                 "65535 by 65535 pixels",
	} {
		Fails(t, ErrorOf(execute(t, photo, path)), nil, path, want)
	}
	Fails(t, ErrorOf(execute(t, "absent.jpg")), os.ErrNotExist, "absent.jpg")
	Fails(t, ErrorOf(execute(t, "--top", "0", photo)), nil, "--top is 0")
}

// BenchmarkBatch is accel's side of bench/classify.py. It goes from inputs in Go's memory to logits there.
func BenchmarkBatch(b *testing.B) {
	path := pretrainedtest.Fetch(b, defaultModel, modelFiles...)
	for _, batch := range []int{1, 8} {
		b.Run(fmt.Sprint(batch), func(b *testing.B) {
			OK(b, withClassifier(Must(accel.OpenDevice("cpu")).DefaultStream(), path, batch, func(c *classifier) error {
				input := make([]float32, c.images.Len()/batch)
				for i := range input {
					input[i] = float32(i%251)/125 - 1
				}
				inputs := slices.Repeat([][]float32{input}, batch)
				_, err := c.classify(b.Context(), inputs)
				for b.Loop() && err == nil {
					_, err = c.classify(b.Context(), inputs)
				}
				return err
			}))
		})
	}
}

package safetensors

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/accel/accel/internal/core/apierror"
)

func checkJSON(what string, text []byte) error {
	if !utf8.Valid(text) {
		return apierror.Invalid("%s is not UTF-8", what)
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return apierror.Invalid("%s is not JSON: %v", what, err)
	}
	return nil
}

// eachMember has use decode each value of an object in text that has been checked. A map would hide a key that comes twice.
func eachMember(what string, object *json.Decoder, use func(key string, value *json.Decoder) error) error {
	if token, _ := object.Token(); token != json.Delim('{') {
		return apierror.Invalid("%s is not a JSON object", what)
	}
	for object.More() {
		token, _ := object.Token() // the text is valid, so this is a key
		if err := use(token.(string), object); err != nil {
			return err
		}
	}
	_, err := object.Token() // the closing brace
	return err
}

package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"
)

var errDuration = errors.New("write a duration in h, m, s or ms with no spaces, such as 90s, 10m or 1h30m; a day is 24h")

// decodeKubelet names the setting that does not decode, which the decoder does not for a duration.
func decodeKubelet(data []byte) (*kubeletconfig.KubeletConfiguration, error) {
	config := new(kubeletconfig.KubeletConfiguration)
	unknown, err := strictjson.UnmarshalStrict(data, config)
	var settings map[string]json.RawMessage
	if err == nil || json.Unmarshal(data, &settings) != nil {
		return config, errors.Join(append(unknown, err)...)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: settings[name]}) // It was JSON a moment ago.
		if err := json.Unmarshal(alone, new(kubeletconfig.KubeletConfiguration)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, spelling(name, err)))
		}
	}
	if len(errs) == 0 {
		return config, err
	}
	return config, errors.Join(errs...)
}

// spelling turns the decoder's error into what to write.
func spelling(setting string, err error) error {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isDuration(setting) || strings.HasPrefix(err.Error(), "time: "): // Package time's errors have no type.
		return errDuration
	case !isMismatch:
		return err
	case mismatch.Type.Kind() == reflect.String && (mismatch.Value == "number" || mismatch.Value == "bool"):
		return errors.New(`put the value in quotes, as in "1"`)
	case mismatch.Type.Kind() == reflect.Bool:
		return errors.New("write true or false, with no quotes")
	case mismatch.Type.Kind() == reflect.Int32 || mismatch.Type.Kind() == reflect.Int64:
		return fmt.Errorf("write a whole number that fits in %d bits, with no quotes or unit", mismatch.Type.Bits())
	case mismatch.Type.Kind() == reflect.Slice:
		return errors.New("write a list, as in [a, b]")
	}
	return err
}

// isDuration reports whether a setting takes "1s" and no other text.
func isDuration(setting string) bool {
	takes := func(value string) bool {
		data, _ := json.Marshal(map[string]string{setting: value}) // Text always encodes.
		return json.Unmarshal(data, new(kubeletconfig.KubeletConfiguration)) == nil
	}
	return takes("1s") && !takes("text")
}

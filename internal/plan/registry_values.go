package plan

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1"
)

const (
	servicesKey = `SYSTEM\CurrentControlSet\Services`
	maxKeyName  = 255
)

// registryTypes has Windows' numbers, from REG_SZ to REG_QWORD.
var registryTypes = map[v1alpha1.RegistryType]uint32{
	v1alpha1.RegistryString: 1, v1alpha1.RegistryExpandString: 2, v1alpha1.RegistryBinary: 3,
	v1alpha1.RegistryDWord: 4, v1alpha1.RegistryMultiString: 7, v1alpha1.RegistryQWord: 11,
}

// RegistryValue is a pool's own value, in one spelling: a number in decimal, and bytes in lower-case hex.
type RegistryValue struct {
	// Key is below HKEY_LOCAL_MACHINE.
	Key    string                `json:"key"`
	Name   string                `json:"name,omitempty"`
	Type   v1alpha1.RegistryType `json:"type,omitempty"`
	Value  string                `json:"value,omitempty"`
	Values []string              `json:"values,omitempty"`
}

// String names the value.
func (v RegistryValue) String() string { return `HKLM\` + v.Key + " " + cmp.Or(v.Name, "(Default)") }

// machineKey is as reg.exe, PowerShell and the Registry Editor's address bar write it.
var machineKey = regexp.MustCompile(`(?i)^(?:Computer\\|Registry::)?(?:HKLM:?|HKEY_LOCAL_MACHINE)\\+((?:SOFTWARE|SYSTEM)\\+[^\\].*)$`)

func parseRegistryKey(given string) (string, error) {
	match := machineKey.FindStringSubmatch(given)
	switch {
	case strings.ContainsFunc(given, unicode.IsControl):
		return "", fmt.Errorf("the key %q has a control character: in YAML, put a key in single quotes", given)
	case match == nil:
		return "", fmt.Errorf(`the key %s must be below HKLM\SOFTWARE or HKLM\SYSTEM, with backslashes, such as HKLM\SOFTWARE\Contoso`, given)
	}
	names := strings.FieldsFunc(match[1], func(r rune) bool { return r == '\\' })
	if slices.ContainsFunc(names, func(name string) bool { return len([]rune(name)) > maxKeyName || name != strings.TrimSpace(name) }) {
		return "", fmt.Errorf("the key %q has a name of over %d characters, or with a space at one end", given, maxKeyName)
	}
	names[0] = strings.ToUpper(names[0])
	return strings.Join(names, `\`), nil
}

func parseRegistryValue(given v1alpha1.RegistryValue) (v RegistryValue, err error) {
	v = RegistryValue{Name: given.Name, Type: given.Type, Value: string(ptr.Deref(given.Value, ""))}
	if v.Key, err = parseRegistryKey(given.Key); err != nil {
		return v, err
	}
	if strings.EqualFold(v.Name, "(Default)") {
		v.Name = ""
	}
	if strings.ContainsFunc(v.Name, unicode.IsControl) || strings.Contains(v.Value+strings.Join(given.Values, ""), "\x00") {
		return v, errors.New("its name has a control character, or its value a NUL")
	}
	switch v.Type {
	case v1alpha1.RegistryString, v1alpha1.RegistryExpandString:
	case v1alpha1.RegistryDWord:
		v.Value, err = parseRegistryNumber(v.Value, 32)
	case v1alpha1.RegistryQWord:
		v.Value, err = parseRegistryNumber(v.Value, 64)
	case v1alpha1.RegistryBinary:
		v.Value, err = parseRegistryBytes(v.Value)
	case v1alpha1.RegistryMultiString:
		if v.Values = given.Values; slices.Contains(v.Values, "") {
			err = errors.New("a MultiString cannot hold an empty string, which would end it")
		}
	default:
		err = fmt.Errorf("the type %q is unknown", v.Type)
	}
	return v, err
}

// parseRegistryNumber refuses a leading zero: a .reg file's 00000010 is sixteen.
func parseRegistryNumber(given string, bits int) (string, error) {
	digits, isHex := strings.CutPrefix(strings.ToLower(strings.TrimSpace(given)), "0x")
	base := 10
	if isHex {
		base = 16
	}
	number, err := strconv.ParseUint(digits, base, bits)
	if err != nil || !isHex && len(digits) > 1 && digits[0] == '0' {
		return "", fmt.Errorf("the value %q must be a number from 0 to %d, in decimal with no leading zero or in hexadecimal after 0x",
			given, ^uint64(0)>>(64-bits))
	}
	return strconv.FormatUint(number, 10), nil
}

// parseRegistryBytes takes the commas and continued lines of a .reg file, and the Registry Editor's spaces.
func parseRegistryBytes(given string) (string, error) {
	var all string
	separator := func(r rune) bool { return r == ',' || r == '\\' || unicode.IsSpace(r) }
	for digits := range strings.FieldsFuncSeq(strings.TrimPrefix(strings.ToLower(given), "hex:"), separator) {
		if _, err := hex.DecodeString(digits); err != nil {
			return "", errors.New("a Binary value must be pairs of hexadecimal digits, such as 01,00,ff")
		}
		all += digits
	}
	return all, nil
}

// data is the value as Windows stores it.
func (v RegistryValue) data() []byte {
	number, _ := strconv.ParseUint(v.Value, 10, 64)
	switch v.Type {
	case v1alpha1.RegistryString, v1alpha1.RegistryExpandString:
		return terminated(v.Value)
	case v1alpha1.RegistryMultiString:
		return terminated(append(slices.Clone(v.Values), "")...)
	case v1alpha1.RegistryDWord:
		return binary.LittleEndian.AppendUint32(nil, uint32(number))
	case v1alpha1.RegistryQWord:
		return binary.LittleEndian.AppendUint64(nil, number)
	}
	data, _ := hex.DecodeString(v.Value)
	return data
}

// terminated is each text in UTF-16, with a NUL after it.
func terminated(texts ...string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(strings.Join(texts, "\x00") + "\x00")) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return data
}

func errOwnKey(key string) error {
	return fmt.Errorf(`the key HKLM\%s is that of one of Casement's own services`, key)
}

func validateRegistryValues(values []v1alpha1.RegistryValue) error {
	var errs []error
	var earlier []string
	for i, given := range values {
		v, err := parseRegistryValue(given)
		isOwn := func(service string) bool { return within(v.Key, servicesKey+`\`+service) }
		switch {
		case err != nil:
		case slices.ContainsFunc([]string{"casement-agent", kubeletService, "containerd"}, isOwn):
			err = errOwnKey(v.Key)
		case containsFold(earlier, v.String()):
			err = fmt.Errorf("%s is listed twice", v)
		}
		if earlier = append(earlier, v.String()); err != nil {
			errs = append(errs, fmt.Errorf("spec.host.registryValues[%d]: %w", i, err))
		}
	}
	return errors.Join(errs...)
}

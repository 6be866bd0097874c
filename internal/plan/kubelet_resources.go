package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

var (
	reservable      = []string{"cpu", "memory", "ephemeral-storage", "pid"}
	evictionSignals = []string{
		"memory.available", "allocatableMemory.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree", "pid.available",
	}
)

// checkKubeletResources checks the settings that are text to the decoder, and that the kubelet parses as it starts.
func checkKubeletResources(c *kubeletconfig.KubeletConfiguration) (errs []error) {
	for _, m := range []struct {
		field  string
		values map[string]string
		keys   []string
		check  func(string) error
	}{
		{"systemReserved", c.SystemReserved, reservable, checkQuantity},
		{"kubeReserved", c.KubeReserved, reservable, checkQuantity},
		{"evictionHard", c.EvictionHard, evictionSignals, checkThreshold},
		{"evictionSoft", c.EvictionSoft, evictionSignals, checkThreshold},
		{"evictionSoftGracePeriod", c.EvictionSoftGracePeriod, evictionSignals, checkGracePeriod},
		{"evictionMinimumReclaim", c.EvictionMinimumReclaim, evictionSignals, checkReclaim},
	} {
		for _, key := range slices.Sorted(maps.Keys(m.values)) {
			if err := oneOf(m.field, cmp.Or(key, " "), m.keys...); err != nil {
				errs = append(errs, err)
			} else if err := m.check(m.values[key]); err != nil {
				errs = append(errs, fmt.Errorf("%s.%s is %.40q: %w", m.field, key, m.values[key], err))
			}
		}
	}
	for _, signal := range evictionSignals {
		threshold := c.EvictionSoft[signal]
		if isOn := threshold != "" && threshold != "0%" && threshold != "100%"; isOn && c.EvictionSoftGracePeriod[signal] == "" {
			errs = append(errs, fmt.Errorf("evictionSoft.%s needs evictionSoftGracePeriod.%[1]s", signal))
		}
	}
	// A negative size turns rotation off.
	if err := checkQuantity(cmp.Or(strings.TrimPrefix(c.ContainerLogMaxSize, "-"), "0")); err != nil {
		errs = append(errs, fmt.Errorf("containerLogMaxSize is %.40q: %w", c.ContainerLogMaxSize, err))
	}
	return errs
}

var (
	sizeAsTyped = regexp.MustCompile(`(?i)^ *([0-9]{1,12}(?:\.[0-9]{1,6})?) *([KMGT])i?B? *$`)
	// hugeExponent would keep the parser busy for minutes.
	hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{4}`)
	errQuantity  = errors.New("write a quantity, such as 500m of CPU or 2Gi of memory")
)

func checkQuantity(value string) error {
	if hugeExponent.MatchString(value) {
		return errQuantity
	}
	quantity, err := resource.ParseQuantity(value)
	typed := sizeAsTyped.FindStringSubmatch(value)
	switch {
	case err != nil && typed != nil:
		return fmt.Errorf("write %s%si", typed[1], strings.ToUpper(typed[2]))
	case err != nil:
		return errQuantity
	case quantity.Sign() < 0:
		return errors.New("it must not be negative")
	}
	return nil
}

func checkThreshold(value string) error {
	if strings.HasSuffix(value, "%") {
		if percent, err := strconv.ParseFloat(strings.TrimRight(value, "%"), 32); err != nil || percent < 0 || percent > 100 {
			return errors.New("write a percentage from 0% to 100%, such as 10%")
		}
		return nil
	}
	if err := checkQuantity(value); err != nil {
		return err
	}
	if quantity := resource.MustParse(value); quantity.IsZero() {
		return errors.New("write 0% to turn it off")
	}
	return nil
}

func checkReclaim(value string) error {
	if !strings.HasSuffix(value, "%") {
		return checkQuantity(value)
	}
	if percent, err := strconv.ParseFloat(strings.TrimRight(value, "%"), 32); err != nil || percent <= 0 {
		return errors.New("write a percentage above 0%, such as 5%")
	}
	return nil
}

func checkGracePeriod(value string) error {
	if period, err := time.ParseDuration(value); err != nil || period < 0 {
		return errDuration
	}
	return nil
}

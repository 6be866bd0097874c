package inventory

import (
	"fmt"
	"regexp"
	"strings"
)

// placeholder matches the variables of shells and template tools. An account's name may hold $, % or _,
// so $(name), $NAME and __NAME__ count only as a whole name or domain, and the last two only in capitals.
var placeholder = regexp.MustCompile(strings.Join([]string{
	`[$#%]\{[^{}]{1,60}\}`,
	`\{\{[^{}]{1,60}\}\}`,
	`<[-_ .%=A-Za-z]{1,60}>`,
	`%[A-Za-z_]{2,60}%`,
	`\$[Ee]nv:\w{1,60}`,
	`(?:^|[\\@])(?:\$\([^()]{1,60}\)|\$[A-Z][A-Z0-9_]{1,60}|__[A-Z][A-Z0-9_]{0,60}__)(?:$|[\\@])`,
}, "|"))

// checkFilled refuses text that a template was meant to replace. Its error follows a field's name.
func checkFilled(value string) error {
	if found := strings.Trim(placeholder.FindString(value), `\@`); found != "" {
		return fmt.Errorf("holds the placeholder %q, which nothing filled in", found)
	}
	return nil
}

// orUnfilled gives a placeholder as the cause of a fault, if the value has one.
func orUnfilled(value string, fault error) error {
	if unfilled := checkFilled(value); fault != nil && unfilled != nil {
		return unfilled
	}
	return fault
}
